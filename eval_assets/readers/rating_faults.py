"""Messages for what is wrong in a table of ratings."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.readers import limits
from eval_assets.readers.headers import squashed
from eval_assets.readers.limits import quoted
from eval_assets.readers.rating_layout import Layout
from eval_assets.readers.rating_rows import FAULTY, KEY, Rules, classified
from eval_assets.readers.score_cells import not_a_score
from eval_assets.readers.text import trimmed
from eval_assets.suite import Grading
from eval_assets.suite.names import first_few, suggestion

NEAR_MISS = 0.8
_CAP = f"LIMIT {limits.PROBLEMS + 1}"


def _column(con: sql.Connection, query: str) -> list[str]:
    return [value for (value,) in con.execute(query).fetchall() if value is not None]


def _files(layouts: Sequence[Layout]) -> str:
    return first_few((layout.table.shown for layout in layouts), 3)


def unmatched_filter(con: sql.Connection, layouts: Sequence[Layout], instrument: str) -> Iterator[str]:
    filtered = [layout for layout in layouts if layout.where]
    if any(con.execute(f"{layout.query(numbered=False)} LIMIT 1").fetchall() for layout in filtered):
        return
    found: dict[str, set[str]] = {}
    for layout in filtered:
        for column in layout.where:
            query = (
                f"SELECT DISTINCT {trimmed('cell')} FROM ({layout.table.select({'cell': column})}) ORDER BY 1 {_CAP}"
            )
            found.setdefault(layout.table.headers[column], set()).update(_column(con, query))
    if any(con.execute(f"{layout.table.select(layout.columns)} LIMIT 1").fetchall() for layout in filtered):
        values = "; ".join(f"{name} has {', '.join(map(quoted, sorted(v))) or 'no value'}" for name, v in found.items())
        yield f"{_files(filtered)}: no row matches the `where:` of instrument {instrument!r}: {values}. Correct it."


def misspelt_criteria(
    con: sql.Connection, read: str, layouts: Sequence[Layout], grading: Grading, *, others: bool
) -> Iterator[str]:
    """A criterion with no rows, beside one of nearly its name, would otherwise only show up as missing."""
    spare = [
        header
        for layout in layouts
        if layout.wide
        for column, header in enumerate(layout.table.headers)
        if column not in (*layout.wide.values(), *layout.columns.values())
    ]
    if not (others or spare):
        return
    named = set(_column(con, f"SELECT DISTINCT criterion FROM {read}"))
    unknown = sorted(named - set(grading.criteria))
    if others and not named & set(grading.criteria):
        yield (
            f"{_files(layouts)}: no row has a criterion of the rubric ({', '.join(grading.criteria)}); "
            f"the rows have {first_few(map(quoted, unknown), 20)}. Correct the rubric or the file."
        )
        return
    candidates = {squashed(name): name for name in (*unknown[:1000], *spare)}
    for criterion in grading.criteria:
        alike = [name for name in candidates if re.findall(r"\d+", name) == re.findall(r"\d+", criterion)]
        close = difflib.get_close_matches(squashed(criterion), alike, n=1, cutoff=NEAR_MISS)
        if named and criterion not in named and close:
            yield (
                f"{_files(layouts)}: the criterion {criterion!r} has no ratings, but {quoted(candidates[close[0]])} "
                "has. Spell them alike."
            )


def unknown_output(con: sql.Connection, known: str, system: str | None, item_id: str | None) -> str:
    if system is None or item_id is None:
        return f"{'item_id' if item_id is None else 'system'} is blank. Fill it in, or remove the row."
    systems = _column(con, f"SELECT DISTINCT system FROM {known}")
    if system not in systems:
        alike = [name for name in systems if squashed(name) == squashed(system)]
        return (
            f"there is no system {quoted(system)} in the outputs. {suggestion(alike[0] if alike else system, systems)}"
        )
    given = sql.literal(item_id[:200])
    same_number = "abs(TRY_CAST(item_id AS DOUBLE) - number) <= abs(number) * if(abs(number) < 1e11, 0, 1e-5)"
    nearest = con.execute(f"""
        SELECT item_id, coalesce({same_number}, false) AS numeric,
            jaro_winkler_similarity(lower(item_id), lower({given})) AS likeness
        FROM (FROM {known}), (SELECT TRY_CAST(replace({given}, ',', '.') AS DOUBLE) AS number)
        WHERE system = {sql.literal(system)} AND (numeric OR likeness > {NEAR_MISS})
        ORDER BY numeric DESC, likeness DESC, item_id LIMIT 1""").fetchall()
    hint = "Add its output, or remove the rating."
    if nearest:
        why = " Ids are text, and spreadsheets rewrite those that look like numbers." if nearest[0][1] else ""
        hint = f"Did you mean {quoted(nearest[0][0])}?{why}"
    return f"system {quoted(system)} has no item {quoted(item_id)} in the outputs. {hint}"


def _fault(con: sql.Connection, row: dict[str, Any], rules: Rules) -> str:
    match row["fault"]:
        case "unknown":
            return unknown_output(con, rules.known, row["system"], row["item_id"])
        case "score":
            fault = not_a_score(row["cell"], row["criterion"], rules.grading.scale_of(row["criterion"]))
            setting = " If it stands for no score, give the instrument `off_scale: missing`."
            return fault + setting if row["is_number"] else fault
        case "hash":
            return f"the output_hash {quoted(row['given_hash'])} is not 16 or 64 hex digits. Restore it, as text."
        case "cause":
            return f"it has both a score and the cause {row['stated']!r}, which means it has none. Clear one of them."
    return f"{row['fault']} is blank. Fill it in, or remove the row."


def faulty_rows(con: sql.Connection, layouts: Sequence[Layout], rules: Rules) -> Iterator[str]:
    """One message for each distinct fault, so that one wrong name in many rows does not hide the others."""
    item = f"CASE WHEN system IN (SELECT system FROM {rules.known}) THEN item_id END"
    same = f"fault, CASE fault WHEN 'unknown' THEN [system, {item}] ELSE [record::VARCHAR, criterion] END"
    query = f"""
        SELECT *, count(*) OVER same AS repeats FROM ({classified(layouts, rules, numbered=True)})
        WHERE cause = '{FAULTY}' WINDOW same AS (PARTITION BY part, {same})
        QUALIFY record = min(record) OVER same ORDER BY part, record, criterion {_CAP}"""
    for row in sql.rows(con, query):
        more = f" The same goes for {row['repeats'] - 1:,} more." if row["repeats"] > 1 else ""
        yield f"{layouts[row['part']].table.place(row['record'])}: {_fault(con, row, rules)}{more}"


def conflicts(con: sql.Connection, read: str, layouts: Sequence[Layout], rules: Rules) -> Iterator[str]:
    skipped = Cause.NOT_APPLICABLE.value
    answers = f"(score IS NOT NULL OR cause = '{skipped}')"
    differing = f"""
        SELECT key FROM {read} WHERE {answers} GROUP BY ALL
        HAVING min(coalesce(score, 'inf')) < max(coalesce(score, 'inf'))"""
    if not con.execute(f"{differing} LIMIT 1").fetchall():
        return
    query = f"""
        SELECT {KEY}, arg_min((part, record, cell), (part, record)) AS place, coalesce(score, 'inf') AS answer
        FROM ({classified(layouts, rules, numbered=True)})
        WHERE {answers} AND key IN ({differing}) GROUP BY ALL"""
    pairs = f"SELECT {KEY}, min(place, 2) AS places FROM ({query}) GROUP BY ALL HAVING count(*) > 1"
    for _, item_id, rater, criterion, (first, second) in con.execute(f"{pairs} ORDER BY places {_CAP}").fetchall():
        layout = layouts[second[0]]
        fix = "Keep one" if "rater" in layout.columns else "Keep one, or add a `rater` column if two people gave them"
        yield (
            f"{layout.table.place(second[1])}: {quoted(rater)} scores {criterion!r} of item {quoted(item_id)} as "
            f"{quoted(second[2] or skipped)}, but as {quoted(first[2] or skipped)} in "
            f"{layouts[first[0]].table.place(first[1])}. {fix}."
        )
