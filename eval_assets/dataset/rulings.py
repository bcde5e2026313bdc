"""A lead's rulings on what raters differed on. They decide the score, and are no part of the raters' agreement."""

from collections.abc import Collection

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.ratings import RATINGS, ratings_asset
from eval_assets.engine import Inputs
from eval_assets.scoring.graders import some_ruled
from eval_assets.store.tables import TableSpec
from eval_assets.suite import Scoring

RULINGS = TableSpec("rulings", RATINGS.columns, by_system=True, preview=RATINGS.preview)
"""Only an instrument that has rulings has this table."""
RULED_BY = " (final ruling)"
"""In files and locks, a ruling is a rating whose rater's name ends in this, so it has the lineage of any rating."""
IS_RULING = f"ends_with(lower(rater), {sql.literal(RULED_BY)})"
ANSWERED = f"(score IS NOT NULL OR cause IS NOT DISTINCT FROM '{Cause.NOT_APPLICABLE}')"
EXPLAINS = f"rationale IS NOT NULL OR bool_or({IS_RULING}) OVER (PARTITION BY system, item_id, instrument, criterion)"
"""For QUALIFY: the ratings that account for a score. A ruling and the votes that it replaced need no words."""


def with_rulings(inputs: Inputs, config: Scoring, instrument: str) -> str:
    """The instrument's ratings, with each ruling in the place of every rater's answer to that question.

    Where no rater has finished an output, the lead stands as its rater. A ruling that vanished leaves a gap.
    """
    asset = ratings_asset(config, instrument)
    ratings = inputs.table(RATINGS, asset)
    if RULINGS.name not in inputs.records[asset].tables:
        return ratings
    rulings, vanished = inputs.table(RULINGS, asset), f"cause IS NOT DISTINCT FROM '{Cause.VANISHED}'"
    return f"""(
        WITH ruled AS (
                SELECT system, item_id, criterion, avg(score) AS ruled_score,
                       if(count(score) = 0, '{Cause.NOT_APPLICABLE}', NULL) AS ruled_cause, true AS is_ruled
                FROM {rulings} WHERE {ANSWERED} GROUP BY ALL),
            finished AS (
                SELECT system, item_id FROM {ratings} WHERE {ANSWERED} GROUP BY system, item_id, rater
                HAVING count(*) = {len(config.grading(instrument).criteria)})
        SELECT r.* REPLACE (if(is_ruled AND {ANSWERED}, ruled_score, score) AS score,
                            if(is_ruled AND {ANSWERED}, ruled_cause, cause) AS cause)
        FROM {ratings} r LEFT JOIN ruled USING (system, item_id, criterion)
        UNION ALL BY NAME FROM {rulings}
        WHERE {vanished} OR ({ANSWERED} AND (system, item_id) NOT IN (SELECT (system, item_id) FROM finished)))"""


def disputes(said: str) -> str:
    """A query for each question on which raters' answers differ or a lead has ruled, with `is_ruled`.

    `said` holds one instrument's ratings and marked rulings. A ruling that vanished does not open its question again.
    """
    return f"""
        SELECT system, item_id, criterion, bool_or({IS_RULING}) AS is_ruled FROM {said}
        WHERE {ANSWERED} OR (cause = '{Cause.VANISHED}' AND {IS_RULING})
        GROUP BY ALL HAVING count(DISTINCT [score]) > 1 OR is_ruled"""


class Disputes:
    """How many are ruled and how many are open, among some rows of the per-item table."""

    def __init__(self, con: sql.Connection, items: str) -> None:
        self._counts = con.execute(
            f"""SELECT system, instrument, criterion, count(*) FILTER (is_ruled), count(*) FILTER (NOT is_ruled) FROM (
                    SELECT system, instrument, unnest(ruled) AS criterion, true AS is_ruled FROM {items}
                    UNION ALL SELECT system, instrument, unnest(disputed), false FROM {items})
                GROUP BY ALL ORDER BY ALL"""
        ).fetchall()

    def partly_ruled(self, instruments: Collection[str], criterion: str | None = None) -> str | None:
        counts: dict[tuple[str, str], tuple[int, int]] = {}
        for system, instrument, asked, ruled, still_open in self._counts:
            if instrument in instruments and criterion in (None, asked):
                so_far = counts.get((system, instrument), (0, 0))
                counts[system, instrument] = so_far[0] + ruled, so_far[1] + still_open
        return some_ruled(counts)


def beside_rulings(inputs: Inputs, *assets: str) -> str:
    """All that was said, for a reader: the ratings of these assets, and each ruling under its lead's marked name."""
    ratings = inputs.table(RATINGS, *assets)
    if not any(RULINGS.name in record.tables for asset, record in inputs.records.items() if asset in assets):
        return ratings
    marked = f"SELECT * REPLACE (rater || {sql.literal(RULED_BY)} AS rater) FROM {inputs.table(RULINGS, *assets)}"
    return f"(FROM {ratings} UNION ALL BY NAME {marked})"


def beside_standing_rulings(inputs: Inputs, *assets: str) -> str:
    """For a reader who is not shown causes, and would take a ruling that no longer counts for one that does."""
    return f"(FROM {beside_rulings(inputs, *assets)} WHERE {ANSWERED} OR NOT {IS_RULING})"
