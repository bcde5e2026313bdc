"""The outputs on which a judge and people differ. None of them is held out."""

from collections import defaultdict
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.analyses.audit.model import ASSET, Audit
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.holdout import is_held_out
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.dataset.rulings import IS_RULING, beside_standing_rulings, with_rulings
from eval_assets.digits import TIE
from eval_assets.display.reasons import Reason
from eval_assets.engine import Inputs
from eval_assets.store.tables import TableSpec, numbers, texts
from eval_assets.suite import Scoring

DISAGREEING = TableSpec(
    "disagreeing",
    texts("judge", "people", "system", "item_id") | numbers("judge_score", "people_score"),
    views={
        "disagreements": """
            SELECT d.*, coalesce(o.input, o.context) AS input, o.output
            FROM disagreeing d JOIN outputs o USING (suite, system, item_id)
            ORDER BY d.suite, d.judge, abs(d.judge_score - d.people_score) DESC, d.item_id, d.system"""
    },
)


@dataclass(frozen=True)
class Disagreement:
    system: str
    item_id: str
    judge_score: float
    people_score: float
    input: str | None
    context: str | None
    output: str | None
    reasons: list[Reason]
    """The judge's and then the people's, on the criteria where they differ."""


def disagreeing(config: Scoring, audit: Audit, inputs: Inputs) -> str:
    """A query for the rows of `DISAGREEING`."""
    judges = [name for name in audit.judges(config) if config.share_scale([name, audit.people])]
    scored = f"FROM {inputs.table(ITEMS)} WHERE covered"
    return f"""
        SELECT j.instrument AS judge, p.instrument AS people, system, item_id,
               j.score AS judge_score, p.score AS people_score
        FROM ({scored} AND list_contains({sql.literals(judges)}, instrument)) j
        JOIN ({scored} AND instrument = {sql.literal(audit.people)} AND NOT {is_held_out(inputs)}) p
            USING (system, item_id)
        WHERE abs(j.score - p.score) > {TIE}"""


def stored_rows(judge: str, inputs: Inputs) -> str:
    """For the viewer."""
    return f"""SELECT system, item_id, judge_score AS first_score, people_score AS second_score
               FROM {inputs.table(DISAGREEING, ASSET)} WHERE judge = {sql.literal(judge)}"""


def largest(config: Scoring, people: str, judge: str, inputs: Inputs, most: int | None) -> list[Disagreement]:
    """The widest gaps first. Equal ones are in the order of a hash, so that no system or topic fills a short list."""
    chosen = sql.keep(
        inputs.con,
        f"""SELECT *, row_number() OVER (
                   ORDER BY round(abs(first_score - second_score), 9) DESC, md5(json_array(system, item_id))) AS place
            FROM ({stored_rows(judge, inputs)}) ORDER BY place {"" if most is None else f"LIMIT {most}"}""",
    )
    by_people = f"list_contains({sql.literals(config.members(people))}, instrument)"
    members = dict.fromkeys([*config.members(judge), *config.members(people)])
    counted = " UNION ALL BY NAME ".join(f"FROM {with_rulings(inputs, config, member)}" for member in members)
    differing = f"""SELECT place, system, item_id, criterion FROM ({counted}) JOIN {chosen} USING (system, item_id)
                    GROUP BY ALL
                    HAVING avg(score) FILTER ({by_people}) IS DISTINCT FROM avg(score) FILTER (NOT {by_people})"""
    reasons = defaultdict(list)
    for row in inputs.rows(
        f"""SELECT place, instrument, rater, criterion, score, rationale AS text
            FROM {beside_standing_rulings(inputs, *ratings_assets(config, [judge, people]))}
            JOIN ({differing}) USING (system, item_id, criterion)
            ORDER BY {by_people}, NOT {IS_RULING}, criterion, instrument, rater"""
    ):
        reasons[row.pop("place")].append(Reason(**row))
    rows = inputs.rows(
        f"""SELECT place, system, item_id, first_score AS judge_score, second_score AS people_score,
                   input, context, output
            FROM {inputs.table(OUTPUTS)} JOIN {chosen} USING (system, item_id) ORDER BY place"""
    )
    return [Disagreement(reasons=reasons[row.pop("place")], **row) for row in rows]
