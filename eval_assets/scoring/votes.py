"""The votes between two systems, lined up on the items that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.scoring import gaps
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.design import Design
from eval_assets.scoring.finding import Finding, as_finding, blocked
from eval_assets.scoring.scored_rows import key_number
from eval_assets.stats.arrays import Codes, Mask, average, count_distinct, dense
from eval_assets.stats.interval import MIN_CLUSTERS
from eval_assets.stats.preferences import Duel, leans, net_preference, position_share
from eval_assets.suite import OVERALL, Scoring

FIRST_WON = "CASE winner WHEN 'a' THEN 1.0 WHEN 'b' THEN 0.0 WHEN 'tie' THEN 0.5 END::DOUBLE"
"""A vote's score for the output that was shown first."""
SAME_TEXT = "The two outputs read the same, so the judge was not asked."
_HAS_TEXT = f"a_hash <> {sql.text_hash(sql.literal(''))} AND min(a_hash) OVER () <> max(a_hash) OVER ()"
ARE_SAME = f"((a_hash = b_hash AND {_HAS_TEXT}) OR rationale IS NOT DISTINCT FROM '{SAME_TEXT}')"
"""Whether a vote is between outputs that read the same. Two conversations can, although their hashes differ.

An empty text, or one that every output has, may only stand in for what the voters saw.
"""


@dataclass(frozen=True)
class Contest:
    """One instrument's votes between the systems `a` and `b`. `votes` and `outputs` are tables."""

    instrument: str
    a: str
    b: str
    votes: str
    outputs: str
    is_sample: bool
    """Whether only the pairs that have a row were meant to be voted on."""

    def between(self) -> str:
        """The votes, each with its `net` for a, and the ids of a's and b's outputs as `a_id` and `b_id`."""
        a, b = sql.literal(self.a), sql.literal(self.b)
        return f"""(SELECT *, a = {a} AS a_first, if(a_first, 1, -1) * (2 * {FIRST_WON} - 1) AS net,
                           if(a_first, item_id, b_item_id) AS a_id, if(a_first, b_item_id, item_id) AS b_id
                    FROM {self.votes} WHERE (a = {a} AND b = {b}) OR (a = {b} AND b = {a}))"""

    def _sides(self) -> str:
        return f"(FROM {self.outputs} WHERE system IN ({sql.literal(self.a)}, {sql.literal(self.b)}))"

    def as_items(self) -> str:
        """Rows like those of the per-item table, in which an output's score is the share of the votes that it won."""
        means = "a_id, b_id, avg(net) AS net, min(cause) AS cause"
        orders = f"SELECT {means} FROM {self.between()} GROUP BY a_id, b_id, a_first"
        won = f"""SELECT system, item_id, avg(score) AS score, min(cause) AS cause, true AS has_rows
                  FROM (SELECT unnest({sql.literals([self.a, self.b])}) AS system, unnest([a_id, b_id]) AS item_id,
                               unnest([(1 + net) / 2, (1 - net) / 2]) AS score, cause
                        FROM (SELECT {means} FROM ({orders}) GROUP BY a_id, b_id))
                  GROUP BY system, item_id"""
        is_due = "false" if self.is_sample else "count(has_rows) OVER (PARTITION BY item_hash) = 0"
        return f"""(SELECT system, item_id, item_hash, {sql.literal(self.instrument)} AS instrument, score,
                           coalesce(has_rows, {is_due}) AS covered,
                           CASE WHEN score IS NULL THEN coalesce(cause, '{Cause.ABSENT}') END AS cause,
                           MAP {{'{OVERALL}': score}} AS criteria, []::VARCHAR[] AS not_applicable
                    FROM {self._sides()} LEFT JOIN ({won}) USING (system, item_id))"""

    def as_ratings(self) -> str:
        """The votes, like ratings of a's outputs. A rationale speaks of places, so the rater comes with the order."""
        return f"""(SELECT instrument, {sql.literal(self.a)} AS system, a_id AS item_id, '{OVERALL}' AS criterion,
                           rater || ', shown ' || a || ' first,' AS rater, (1 + net) / 2 AS score, rationale
                    FROM {self.between()})"""

    def _due(self, design: Design) -> str:
        """Each vote that was meant to be cast. An item that has none, as when one side lacks it, misses both orders."""
        a = sql.literal(self.a)
        # In a sample, a row marks its item as drawn even if the other output is of another item.
        is_drawn = f"bool_or(system = {a} AND item_id IN (SELECT a_id FROM {self.between()}))"
        is_compared = "count(DISTINCT system) = 2" if design.not_compared else "true"
        return f"""
            WITH sides AS (SELECT system, item_id, cluster, {key_number(design.key)} AS item FROM {self._sides()}),
                 voted AS (SELECT x.item, a_id, b_id, NOT {ARE_SAME} AS differ, [x.cluster, y.cluster] AS clusters,
                                  a_first, net, cause
                           FROM {self.between()}
                           JOIN sides x ON (x.system = {a} AND x.item_id = a_id)
                           JOIN sides y ON (y.system = {sql.literal(self.b)} AND y.item_id = b_id AND y.item = x.item))
            FROM voted UNION ALL
            SELECT item, '', '', true, list(cluster), unnest([true, false]), NULL, '{Cause.ABSENT}'
            FROM sides ANTI JOIN voted USING (item) GROUP BY item
            HAVING {is_compared} AND {is_drawn if self.is_sample else "true"}"""

    def net(self, con: sql.Connection, scoring: Scoring, design: Design, confidence: float, *, drop: bool) -> Finding:
        """The net preference for a, with the weaknesses of the votes behind it."""
        if design.design != "paired":
            return blocked(f"Votes need two outputs of each item, and these are not paired. {design.reason}")
        due = sql.keep(con, self._due(design))
        rows = con.execute(
            f"""SELECT item, dense_rank() OVER (ORDER BY item, a_id, b_id) - 1 AS pair, a_first, differ,
                       coalesce(net, 'NaN'::DOUBLE) AS net FROM {due}"""
        ).fetchnumpy()
        keys, item = np.unique(np.asarray(rows["item"], dtype=np.uint64), return_inverse=True)
        duel = Duel(np.asarray(rows["net"]), np.asarray(rows["a_first"]), np.asarray(rows["pair"], dtype=np.intp), item)
        why = f"SELECT cause, count(DISTINCT item) FROM {due} WHERE net IS NULL GROUP BY 1"
        lacking = self._lacking(scoring, causes := dict(con.execute(why).fetchall()))
        if not len(duel.cast().net):
            reason = f"{self.instrument} has no votes between {self.a} and {self.b}. {lacking or 'Add some'}."
            return replace(blocked(reason), missing=len(keys))
        clusters = None
        if scoring.cluster:
            clusters = ClusterLinks.load(con, f"SELECT item, unnest(clusters) AS cluster FROM {due}", keys).codes()
        interval = net_preference(duel, len(keys), confidence=confidence, clusters=clusters, drop_missing=drop)
        if interval.reason and lacking:
            advice = "" if drop else ", or set `missing: drop` to use the cast votes alone"
            interval = replace(interval, reason=f"{interval.reason}. {lacking}{advice}")
        unshared = design.only_a + design.only_b - design.not_compared
        share, room = _by_position(duel, np.asarray(rows["differ"]), clusters, scoring.confidence)
        return as_finding(
            interval,
            dropped=drop and bool(causes or unshared),
            targeted=scoring.sampling(self.instrument) == "targeted",
            one_order=self._one_order(duel.cast() if drop else duel, len(keys), clusters),
            by_position=share,
            position_room=room,
        )

    def _lacking(self, scoring: Scoring, causes: Mapping[str, int]) -> str:
        """Why votes are missing and what to do, with no full stop."""
        if not causes:
            return ""
        otherwise = "Supply them"
        if Cause.ABSENT in causes and not (self.is_sample or scoring.lead(self.instrument).is_live):
            otherwise += " (or, if the pairs were drawn at random, give the instrument `sampling: random`)"
        listed = ", ".join(f"{count:,} {cause}" for cause, count in sorted(causes.items()))
        return f"Items that lack votes: {listed}. {gaps.cure_of(scoring, [(self.instrument, causes)], otherwise)}"

    def _one_order(self, duel: Duel, items: int, clusters: Codes | None) -> str | None:
        if not leans(lean := duel.lean(items), clusters):
            return None
        more, less = (self.a, self.b) if lean.sum() > 0 else (self.b, self.a)
        counts = sorted((int(np.count_nonzero(lean > 0)), int(np.count_nonzero(lean < 0))))
        return (
            f"{more} was shown first on {counts[1]:,} of {items:,} items and {less} on {counts[0] or 'none'}, so a "
            "liking for one place cannot be told from a preference."
        )


def _by_position(
    duel: Duel, differ: Mask, clusters: Codes | None, confidence: float
) -> tuple[float | None, float | None]:
    """A finding's `by_position` and `position_room`.

    Between identical outputs nothing but the place can decide, and that hides no difference.
    """
    used = differ & ~np.isnan(duel.net)
    first_net = np.where(duel.a_first, duel.net, -duel.net)[used]
    units = dense(duel.item if clusters is None else clusters[duel.item])[used]
    if 0 < count_distinct(units) < MIN_CLUSTERS:
        differing = count_distinct(duel.item[used]) / count_distinct(duel.item)
        return None, abs(average(first_net)) * differing or None
    return position_share(first_net, units, confidence=confidence), None
