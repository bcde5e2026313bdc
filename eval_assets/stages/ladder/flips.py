"""The outputs whose score changes from one rung to the next, with what each rung said of them."""

from itertools import pairwise

from eval_assets import sql
from eval_assets.engine import Inputs
from eval_assets.scoring.measure import TIE
from eval_assets.stages.ratings import ratings_assets
from eval_assets.suite import Ladder, SuiteConfig


def load_pairs(ladder: Ladder, inputs: Inputs) -> None:
    """Make the table `pairs`: each output that all rungs scored, once for each step, with its two scores."""
    steps = ", ".join(f"({i}, {sql.literal(a)}, {sql.literal(b)})" for i, (a, b) in enumerate(pairwise(ladder.rungs)))
    inputs.con.execute(
        f"""CREATE TEMP TABLE pairs AS
            WITH scored AS (
                SELECT system, item_id, item_hash, instrument, score FROM {inputs.table("items")}
                WHERE system = {sql.literal(ladder.system)} AND list_contains({sql.literals(ladder.rungs)}, instrument)
                QUALIFY count(score) OVER (PARTITION BY item_id) = {len(ladder.rungs)})
            SELECT steps.*, a.system, a.item_id, a.item_hash, a.score AS from_score, b.score AS to_score,
                   CASE WHEN a.score - b.score > {TIE} THEN 'down'
                        WHEN b.score - a.score > {TIE} THEN 'up' END AS direction
            FROM (VALUES {steps}) steps(step, "from", "to")
            JOIN scored a ON a.instrument = "from" JOIN scored b ON b.instrument = "to" AND b.item_id = a.item_id"""
    )


def flips_query(config: SuiteConfig, ladder: Ladder, inputs: Inputs) -> str:
    worst_first = "score" if config.grading(ladder.rungs[0]).better == "higher" else "-score"
    said = " UNION ALL ".join(
        f"""SELECT {sql.literal(rung)} AS rung, item_id,
                   string_agg(format('{{}} ({{}}, {{:g}}): {{}}', criterion, rater, score, rationale), chr(10)
                              ORDER BY {worst_first}, criterion, rater, rationale) AS rationale
            FROM {inputs.table("ratings", *ratings_assets(config, [rung]))}
            WHERE rationale IS NOT NULL AND system = {sql.literal(ladder.system)}
                AND item_id IN (SELECT item_id FROM pairs WHERE direction IS NOT NULL)
            GROUP BY 2"""
        for rung in ladder.rungs
    )
    return f"""
        WITH said AS ({said})
        SELECT p.*, coalesce(o.input, o.context) AS input, o.output,
               a.rationale AS from_rationale, b.rationale AS to_rationale
        FROM pairs p JOIN {inputs.table("outputs")} o USING (system, item_id)
        LEFT JOIN said a ON (a.rung, a.item_id) = (p."from", p.item_id)
        LEFT JOIN said b ON (b.rung, b.item_id) = (p."to", p.item_id)
        WHERE direction IS NOT NULL ORDER BY step, direction, p.item_id"""
