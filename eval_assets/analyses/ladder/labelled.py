"""The outputs that two judges and people all scored, one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eval_assets import sql, stats
from eval_assets.causes import Cause
from eval_assets.dataset.items import ITEMS, rated_cells
from eval_assets.dataset.rulings import with_rulings
from eval_assets.engine import Inputs
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.combining import exact_mean, rater_scores
from eval_assets.scoring.design import Key
from eval_assets.scoring.finding import Finding, as_finding
from eval_assets.scoring.scored_rows import key_number
from eval_assets.stats.arrays import Codes, Floats, Mask, count_distinct
from eval_assets.suite import Scoring

# Nine in ten of each system's outputs have at least as many raters as the test for a preference uses.
FEWEST_RATERS_QUANTILE = 0.1


@dataclass(frozen=True)
class Labelled:
    people: str
    of_system: dict[str, Mask]
    scores: dict[str, Floats]
    """By instrument: the two judges, and people."""
    even_labels: Floats
    """People's scores from as many raters in each system. More raters err less, which would pass for a preference."""
    units: Codes
    """Each output's item, or its cluster."""
    items: int
    missing: int
    clusters: int | None
    shortfall: str | None
    """Why too many of the outputs that were due are not here."""

    def sized(self, interval: stats.Interval) -> Finding:
        """With its counts in items, as other findings have them."""
        return replace(as_finding(interval), n=self.items, missing=self.missing, clusters=self.clusters)

    def means(self, instrument: str) -> dict[str, float]:
        return {system: float(self.scores[instrument][own].mean()) for system, own in self.of_system.items()}


def labelling_rung(
    config: Scoring, rungs: Sequence[str], judges: Sequence[str], systems: Sequence[str], inputs: Inputs
) -> str | None:
    """The first human rung that scored all of `systems`, if both judges did too."""
    rated = set(rated_cells(inputs))
    complete = [rung for rung in rungs if all((system, rung) in rated for system in systems)]
    humans = (rung for rung in complete if config.kind(rung) == "human")
    return next(humans, None) if set(judges) <= set(complete) else None


def load_labelled(
    config: Scoring, systems: Sequence[str], judges: Sequence[str], people: str, key: Key, only: str, inputs: Inputs
) -> Labelled:
    """`only` is a condition on the per-item table outside which no output is due."""
    instruments = [*judges, people]
    scores = (f"max(score) FILTER (instrument = {sql.literal(name)}) AS s{i}" for i, name in enumerate(instruments))
    by_people = f"FILTER (instrument = {sql.literal(people)})"
    due = sql.keep(
        inputs.con,
        f"""SELECT system, item_id, {key_number(key)} AS item, cluster, {", ".join(scores)},
                   s0 + s1 + s2 IS NOT NULL AS complete, max(lost_labels) {by_people} AS lost
            FROM {inputs.table(ITEMS)}
            WHERE list_contains({sql.literals(systems)}, system) AND covered AND ({only})
                AND list_contains({sql.literals(instruments)}, instrument)
            GROUP BY system, item_id, item, cluster
            HAVING count(*) = 3 AND max(cause) {by_people} IS DISTINCT FROM {sql.literal(Cause.NOT_APPLICABLE)}""",
    )
    rows = f"FROM {due} WHERE complete"
    found = inputs.con.execute(
        f"""SELECT list_position({sql.literals(systems)}, system) - 1 AS side, item, s0, s1, s2, even
            FROM ({rows}) JOIN ({_even_labels(config, people, due, inputs)}) USING (system, item_id)
            ORDER BY side, item, s0, s1, s2, even"""
    ).fetchnumpy()
    keys, units = np.unique(np.asarray(found["item"], dtype=np.uint64), return_inverse=True)
    if clustered := bool(config.cluster and len(keys)):
        units = ClusterLinks.load(inputs.con, rows, keys).codes()[units]
    missing = sql.scalar(inputs.con, f"SELECT count(DISTINCT item) FROM {due} WHERE NOT complete")
    return Labelled(
        people,
        {system: np.asarray(found["side"] == side) for side, system in enumerate(systems)},
        {name: np.asarray(found[f"s{i}"], dtype=float) for i, name in enumerate(instruments)},
        np.asarray(found["even"], dtype=float),
        units,
        len(keys),
        missing,
        count_distinct(units) if clustered else None,
        _shortfall(systems, people, due, inputs),
    )


def _even_labels(config: Scoring, people: str, due: str, inputs: Inputs) -> str:
    """Each output's mean over as many raters as both systems have. Those who rated most of both come first."""
    raters = " UNION ALL ".join(
        f"({rater_scores(with_rulings(inputs, config, member), config.grading(member))})"
        for member in config.members(people)
    )
    return f"""
        WITH rated AS (
                SELECT system, item_id, rater, score FROM ({raters}) JOIN {due} USING (system, item_id)
                WHERE complete AND score IS NOT NULL),
            workloads AS (
                SELECT rater, count(*) AS systems, min(outputs) AS outputs
                FROM (SELECT rater, system, count(*) AS outputs FROM rated GROUP BY ALL) GROUP BY rater),
            usual AS (
                SELECT quantile_disc(raters, {FEWEST_RATERS_QUANTILE}) AS raters
                FROM (SELECT system, item_id, count(*) AS raters FROM rated GROUP BY ALL) GROUP BY system)
        SELECT system, item_id, {exact_mean("score", config.grading(people).scale)} AS even
        FROM (FROM rated JOIN workloads USING (rater)
              QUALIFY row_number() OVER (PARTITION BY system, item_id ORDER BY systems DESC, outputs DESC, rater, score)
                      <= (SELECT min(raters) FROM usual))
        GROUP BY system, item_id"""


def _shortfall(systems: Sequence[str], people: str, due: str, inputs: Inputs) -> str | None:
    counts = inputs.con.execute(
        f"SELECT system, count(*) FILTER (complete), count(*) + max(lost) FROM {due} GROUP BY system"
    ).fetchall()
    by_system = {system: (complete, wanted) for system, complete, wanted in counts}
    for system in systems:
        complete, wanted = by_system.get(system, (0, 0))
        if not wanted:
            return f"No output of {system} has scores from both judges and from {people}."
        if stats.too_many_missing(wanted - complete, wanted):
            return f"{wanted - complete} of the {wanted} outputs of {system} due to {people} lack a score."
    return None
