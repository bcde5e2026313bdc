"""The query that says what each row of ratings is: a score, a gap, left out, or at fault."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from eval_assets import sql
from eval_assets.causes import STATED_IN_FILES, Cause
from eval_assets.readers.headers import SEPARATORS, squashed
from eval_assets.readers.rating_layout import COLUMNS, Layout
from eval_assets.readers.score_cells import gap_of, is_one_of, score_of
from eval_assets.readers.text import person, trimmed
from eval_assets.suite import Grading

KEY = "system, item_id, rater, criterion"
# While ratings load, `cause` also marks the rows that will not stay as they are.
OTHER, REMOVED, STALE, FAULTY = "other", "removed", "stale", "faulty"
_STATES_CAUSE = is_one_of("lower(cause)", STATED_IN_FILES)


@dataclass(frozen=True)
class Asked:
    """Which questions a rating may be of. The default takes any."""

    accepted: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By criterion, the values of `question_hash` that count."""
    first: Mapping[str, str] = field(default_factory=dict)
    """By criterion, the question of an imported label that names none."""
    earlier: str | None = None
    """A table of the ratings, by KEY, that are of another question unless they name one."""
    earlier_text: str | None = None
    """A table of the outputs and raters whose ratings are of another text unless they have an `output_hash`."""


@dataclass(frozen=True)
class Rules:
    """What the rows are held to."""

    grading: Grading
    known: str
    asked: Asked
    off_scale_is_missing: bool


def _is_of_other_question(layouts: Sequence[Layout], asked: Asked) -> str:
    tests = []
    if asked.accepted and any(layout.guarded or "question_hash" in layout.columns for layout in layouts):
        labels = [i for i, layout in enumerate(layouts) if layout.guarded]
        for name, accepted in asked.accepted.items():
            given = f"coalesce(lower(question_hash), if(list_contains({labels}, part), '{asked.first[name]}', NULL))"
            tests.append(f"(named = {sql.literal(name)} AND NOT list_contains({sql.literals(accepted)}, {given}))")
    if asked.earlier:
        key = f"(system, item_id, {person('rater')}, named)"
        tests.append(f"(question_hash IS NULL AND {key} IN (SELECT ({KEY}) FROM {asked.earlier}))")
    return " OR ".join(tests) or "false"


def _rows(layouts: Sequence[Layout], numbered: bool) -> str:
    nothing = f"SELECT {', '.join(f'NULL::VARCHAR AS {name}' for name in COLUMNS)}, 0 AS record, 0 AS part WHERE false"
    parts = [f"SELECT *, {i} AS part FROM ({layout.query(numbered=numbered)})" for i, layout in enumerate(layouts)]
    return " UNION ALL ".join(parts) or nothing


def _rubric_position(cell: str, grading: Grading) -> str:
    squashing = f"regexp_replace(lower(nfc_normalize({trimmed(cell)})), '{SEPARATORS}', '', 'g')"
    loose = " ".join(f"WHEN {sql.literal(squashed(name))} THEN {i}" for i, name in enumerate(grading.criteria, 1))
    exact = " ".join(f"WHEN {sql.literal(name)} THEN {i}" for i, name in enumerate(grading.criteria, 1))
    return f"CASE {cell} {exact} ELSE CASE {squashing} {loose} END END"


def _score(grading: Grading) -> str:
    scales = {criterion.scale for criterion in grading.criteria.values()}
    names = {scale: tuple(n for n, c in grading.criteria.items() if c.scale == scale) for scale in scales}
    cases = (f"WHEN {is_one_of('named', names[scale])} THEN {score_of('score', scale, 'number')}" for scale in scales)
    return f"CASE {' '.join(cases)} END" if len(scales) > 1 else score_of("score", scales.pop(), "number")


def classified(layouts: Sequence[Layout], rules: Rules, *, numbered: bool = False) -> str:
    """The columns of a table of ratings, a hash of KEY as `key`, and what a message about the row needs."""
    grading, known = rules.grading, rules.known
    forgotten = "false"
    if earlier := rules.asked.earlier_text:
        forgotten = f"(system, item_id, {person('rater')}) IN (SELECT (system, item_id, rater) FROM {earlier})"
    as_causes = ", ".join(map(sql.literal, (OTHER, REMOVED, STALE, Cause.OTHER_QUESTION, Cause.OFF_SCALE)))
    return f"""
        WITH spelt AS (
            SELECT *, {_rubric_position("criterion", grading)} AS position, TRY_CAST(score AS DOUBLE) AS number,
                ({sql.literals(grading.criteria)})[position] AS named,
                CASE WHEN cause IS NOT NULL AND {_STATES_CAUSE} THEN lower(cause) END AS stated
            FROM ({_rows(layouts, numbered)})
        ), parsed AS (
            SELECT *, {_score(grading)} AS value FROM spelt
        ), joined AS (
            SELECT r.*, k.output_hash AS current_hash, hash(output_key, rater, position) AS key, CASE
                WHEN position IS NULL THEN if({trimmed("criterion")} IS NULL, 'criterion', '{OTHER}')
                WHEN k.item_id IS NULL THEN 'unknown'
                WHEN k.output_hash IS NULL THEN '{REMOVED}'
                WHEN rater IS NULL THEN 'rater'
                WHEN NOT regexp_full_match(r.output_hash, '[0-9a-fA-F]{{16}}([0-9a-fA-F]{{48}})?') THEN 'hash'
                WHEN coalesce(lower(r.output_hash[:16]) <> k.output_hash, changed OR {forgotten}) THEN '{STALE}'
                WHEN {_is_of_other_question(layouts, rules.asked)} THEN '{Cause.OTHER_QUESTION}'
                WHEN value IS NOT NULL THEN CASE WHEN stated IS NOT NULL THEN 'cause' END
                WHEN {rules.off_scale_is_missing} AND isfinite(number) THEN '{Cause.OFF_SCALE}'
                WHEN {gap_of("score")} IS NULL THEN 'score'
            END AS fault
            FROM parsed r LEFT JOIN (SELECT *, hash(system, item_id) AS output_key FROM {known}) k
                USING (system, item_id)
        )
        SELECT system, item_id, rater, coalesce(named, criterion) AS criterion,
            CASE WHEN fault IS NULL THEN value END::DOUBLE AS score,
            CASE WHEN fault IN ({as_causes}) THEN fault WHEN fault IS NOT NULL THEN '{FAULTY}'
                WHEN value IS NULL THEN coalesce(stated, {gap_of("joined.score")}) END AS cause,
            CASE WHEN fault IS NULL THEN rationale END AS rationale, current_hash AS output_hash,
            CASE WHEN fault IS NULL THEN prompt_version END AS prompt_version, returned_model,
            key, fault, joined.score AS cell, isfinite(number) AS is_number, stated, joined.output_hash AS given_hash,
            part, record
        FROM joined"""
