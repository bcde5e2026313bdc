"""The outputs whose score changes from one rung to the next, with what each rung said of them."""

from dataclasses import dataclass
from itertools import pairwise

from eval_assets import sql
from eval_assets.analyses.ladder.model import Decomposed, Ladder
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.holdout import is_held_out
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.dataset.rulings import EXPLAINS, IS_RULING, beside_standing_rulings
from eval_assets.digits import TIE
from eval_assets.display.reasons import in_words, read_reasons
from eval_assets.engine import Inputs
from eval_assets.store.tables import TableSpec, numbers, texts
from eval_assets.suite import Scoring

FLIPS = TableSpec(
    "flips",
    texts("from", "to", "direction", "system", "item_id")
    | numbers("from_score", "to_score")
    | texts("input", "output", "from_rationale", "to_rationale"),
)
SHOWN_PER_STEP, SHOWN_IN_ALL = 50, 160


def load_pairs(ladder: Ladder, inputs: Inputs) -> str:
    """A table of each output that all rungs scored, once for each step, with its two scores. None is held out."""
    steps = ", ".join(f"({i}, {sql.literal(a)}, {sql.literal(b)})" for i, (a, b) in enumerate(pairwise(ladder.rungs)))
    return sql.keep(
        inputs.con,
        f"""WITH scored AS (
                SELECT system, item_id, item_hash, instrument, score FROM {inputs.table(ITEMS)}
                WHERE system = {sql.literal(ladder.system)} AND list_contains({sql.literals(ladder.rungs)}, instrument)
                    AND NOT {is_held_out(inputs)}
                QUALIFY count(score) OVER (PARTITION BY item_id) = {len(ladder.rungs)})
            SELECT steps.*, a.system, a.item_id, a.item_hash, a.score AS from_score, b.score AS to_score,
                   CASE WHEN a.score - b.score > {TIE} THEN 'down'
                        WHEN b.score - a.score > {TIE} THEN 'up' END AS direction
            FROM (VALUES {steps}) steps(step, "from", "to")
            JOIN scored a ON a.instrument = "from" JOIN scored b ON b.instrument = "to" AND b.item_id = a.item_id""",
    )


def flips_query(config: Scoring, ladder: Ladder, pairs: str, inputs: Inputs) -> str:
    worst_first = "score" if config.grading(ladder.rungs[0]).better == "higher" else "-score"
    verdict = "format('{} ({}, {})', criterion, rater, coalesce(format('{:g}', score), cause))"
    said = " UNION ALL ".join(
        f"""SELECT {sql.literal(rung)} AS rung, item_id,
                   string_agg(concat_ws(': ', {verdict}, rationale), chr(10)
                              ORDER BY NOT {IS_RULING}, {worst_first}, criterion, rater, rationale) AS rationale
            FROM (FROM {beside_standing_rulings(inputs, *ratings_assets(config, [rung]))}
                  WHERE system = {sql.literal(ladder.system)}
                      AND item_id IN (SELECT item_id FROM {pairs} WHERE direction IS NOT NULL)
                  QUALIFY {EXPLAINS})
            GROUP BY 2"""
        for rung in ladder.rungs
    )
    return f"""
        WITH said AS ({said})
        SELECT p.*, coalesce(o.input, o.context) AS input, o.output,
               a.rationale AS from_rationale, b.rationale AS to_rationale
        FROM {pairs} p JOIN {inputs.table(OUTPUTS)} o USING (system, item_id)
        LEFT JOIN said a ON (a.rung, a.item_id) = (p."from", p.item_id)
        LEFT JOIN said b ON (b.rung, b.item_id) = (p."to", p.item_id)
        WHERE direction IS NOT NULL ORDER BY step, direction, p.item_id"""


def step_rows(rung: str, inputs: Inputs) -> str:
    """For the viewer: every flip of the step that starts at `rung`."""
    return f"""SELECT system, item_id, from_score AS first_score, to_score AS second_score
               FROM {inputs.table(FLIPS)} WHERE "from" = {sql.literal(rung)}"""


@dataclass(frozen=True)
class Flip:
    item_id: str
    direction: str
    from_score: float
    to_score: float
    input: str | None
    context: str | None
    output: str | None
    said: dict[str, list[tuple[str, str | None]]]
    """By rung, who gave what and why."""


def largest_flips(config: Scoring, ladder: Decomposed, inputs: Inputs) -> dict[tuple[str, str], tuple[int, list[Flip]]]:
    """For the page: by step, how many outputs flipped, and those that moved most, from both directions alike."""
    shown, own = min(SHOWN_PER_STEP, SHOWN_IN_ALL // len(ladder.steps)), f"system = {sql.literal(ladder.system)}"
    chosen = sql.keep(
        inputs.con,
        f"""FROM (SELECT "from", "to", item_id, direction, from_score, to_score,
                         count(*) OVER (PARTITION BY "from", "to") AS total,
                         row_number() OVER (PARTITION BY "from", "to", direction
                                            ORDER BY abs(from_score - to_score) DESC, item_id) AS place
                  FROM {inputs.table(FLIPS)})
            QUALIFY row_number() OVER (PARTITION BY "from", "to" ORDER BY place, direction) <= {shown}""",
    )
    theirs = f"{own} AND item_id IN (SELECT item_id FROM {chosen})"
    reasons = {rung: read_reasons(inputs, config, rung, theirs) for rung in ladder.rungs}
    by_step: dict[tuple[str, str], tuple[int, list[Flip]]] = {}
    for row in inputs.rows(
        f"""SELECT c.* EXCLUDE (place), input, context, output
            FROM {chosen} c JOIN {inputs.table(OUTPUTS)} USING (item_id) WHERE {own} ORDER BY direction, place"""
    ):
        ends, total = (row.pop("from"), row.pop("to")), row.pop("total")
        said = {rung: in_words(config, rung, reasons[rung][row["item_id"]]) for rung in ends}
        by_step.setdefault(ends, (total, []))[1].append(Flip(**row, said=said))
    return by_step
