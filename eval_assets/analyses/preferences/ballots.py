"""One instrument's votes as arrays, and the queries for each share of them."""

import numpy as np
from numpy.typing import ArrayLike

from eval_assets import sql
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.scored_rows import key_number
from eval_assets.scoring.votes import ARE_SAME, FIRST_WON
from eval_assets.stats.arrays import Codes, Floats

_ANSWERS = (0, 0.5, 1)
_PAIR = "least(first_output, second_output) AS one, greatest(first_output, second_output) AS other"


class Ballots:
    """Each query gives an `item` and a `value` from 0 to 1, which is NULL where a vote is missing."""

    def __init__(self, con: sql.Connection, votes: str, outputs: str) -> None:
        self._con = con
        self.systems: list[str] = sql.scalar(
            con, f"SELECT list_sort(list_distinct(list(DISTINCT a) || list(DISTINCT b))) FROM {votes}"
        )
        self._outputs = sql.keep(
            con,
            f"""SELECT system, item_id, row_number() OVER (ORDER BY system, item_id) AS number,
                       list_position({sql.literals(self.systems)}, system) - 1 AS code, length(output) AS size,
                       {key_number("item_hash")} AS item, {sql.text_number("cluster")} AS cluster
                FROM {outputs} WHERE code IS NOT NULL""",
        )
        self._votes = sql.keep(con, self._numbered(votes))
        items = con.execute(f"SELECT DISTINCT item FROM {self._votes} ORDER BY 1").fetchnumpy()["item"]
        self._items = np.asarray(items, dtype=np.uint64)
        # Votes are independent only if neither an item nor a cluster links their outputs.
        links = f"""SELECT item, label::VARCHAR AS cluster FROM (
                        SELECT DISTINCT item, unnest([item, second_item, first_cluster, second_cluster]) AS label
                        FROM {self._votes}) WHERE label IS NOT NULL"""
        self._units = ClusterLinks.load(con, links, self._items).codes()

    def _numbered(self, votes: str) -> str:
        return f"""SELECT x.item, y.item AS second_item, x.cluster AS first_cluster, y.cluster AS second_cluster,
                          x.code AS first, y.code AS second, x.number AS first_output, y.number AS second_output,
                          sign(x.size - y.size) AS longer, {ARE_SAME} AS is_same, rater, {FIRST_WON} AS score
                   FROM {votes} v JOIN {self._outputs} x ON (x.system = a AND x.item_id = v.item_id)
                   JOIN {self._outputs} y ON (y.system = b AND y.item_id = b_item_id)"""

    def _units_of(self, items: ArrayLike) -> Codes:
        return self._units[self._items.searchsorted(np.asarray(items, dtype=np.uint64))]

    def values(self, query: str) -> tuple[Floats, Codes]:
        """A query's values, with NaN for NULL, and the independent unit of each."""
        found = self._con.execute(f"SELECT item, coalesce(value, 'NaN'::DOUBLE) AS value FROM ({query})").fetchnumpy()
        return np.asarray(found["value"]), self._units_of(found["item"])

    def games(self) -> tuple[Codes, Codes, Floats, Codes]:
        """For each vote: the places in `systems` of the first and the second, the first's score, and the unit."""
        query = f"SELECT first, second, coalesce(score, 'NaN'::DOUBLE) AS score, item FROM {self._votes}"
        found = self._con.execute(query).fetchnumpy()
        first, second, score = (np.asarray(found[name]) for name in ("first", "second", "score"))
        return first, second, score, self._units_of(found["item"])

    def first_wins(self) -> str:
        return f"SELECT item, score AS value FROM {self._votes} WHERE score IS DISTINCT FROM 0.5"

    def longer_wins(self) -> str:
        return f"""SELECT item, if(longer > 0, score, 1 - score) AS value FROM {self._votes}
                   WHERE score IS DISTINCT FROM 0.5 AND longer <> 0"""

    def consistency(self) -> str:
        """With several votes in an order, the chance that one from each agree. Identical outputs have no order."""
        orders = (f"(FROM {self._votes} WHERE first_output {sign} second_output AND NOT is_same)" for sign in "<>")
        return _agreeing(*orders, by="one, other, rater")

    def agreement(self, people: str) -> str:
        """For each pair, the chance that one of these votes and one of the people's agree."""
        return _agreeing(self._votes, f"({self._numbered(people)})", by="one, other")


def _agreeing(*sides: str, by: str) -> str:
    choice = "if(first_output < second_output, score, 1 - score)"
    shares = ", ".join(f"avg(({choice} = {answer})::INT) AS share{i}" for i, answer in enumerate(_ANSWERS))
    ours, theirs = (
        f"(SELECT {by}, min(item) AS item, {shares} FROM (SELECT *, {_PAIR} FROM {votes}) GROUP BY {by})"
        for votes in sides
    )
    chance = " + ".join(f"x.share{i} * y.share{i}" for i in range(len(_ANSWERS)))
    return f"SELECT x.item, {chance} AS value FROM {ours} x JOIN {theirs} y USING ({by})"
