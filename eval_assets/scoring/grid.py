"""Per-item scores of several systems and instruments, lined up on one axis of items."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.combining import exact_mean
from eval_assets.scoring.design import Key
from eval_assets.stats.arrays import Codes, Floats, Mask
from eval_assets.suite import Scale, Scoring

Cell = tuple[str, str]
"""A system and an instrument."""


@dataclass(frozen=True)
class Column:
    """One system under one instrument. The counts are of each item's outputs."""

    score: Floats
    outputs: Floats
    covered: Floats
    """Those that the instrument was meant to rate, whether or not the grid uses them."""
    scored: Floats
    missing: Floats
    skipped: Floats
    """Those that are n/a: on the grid's criterion, if it has one."""
    ruled: Floats
    disputed: Floats
    """These two count questions: those that a lead has ruled on, and those on which raters still differ."""
    causes: dict[str, int]
    """Why scores are missing, with the number of outputs."""
    lost: int
    """Outputs that are gone from a sample of known size. Which items they were is unknown."""
    risk_share: float
    """1, unless the judge stops early and so has shared the risk among its looks."""
    each: tuple[Codes, Floats] | None = None
    """Of a measure, for its quantiles: every output's item, as a place on the axis, and its value."""

    @property
    def meant(self) -> Floats:
        return self.scored + self.missing + self.skipped

    def share(self, outputs: Floats) -> Floats:
        """Counts of each item's outputs, as shares of those that were meant to be rated."""
        return np.divide(outputs, self.meant, out=np.zeros_like(outputs), where=self.meant > 0)

    @cached_property
    def unscored(self) -> Floats:
        """The share of an item's outputs that lack a score; 1 for an item that the system does not have."""
        due = self.scored + self.missing
        return np.divide(self.missing, due, out=np.ones_like(due), where=due > 0)

    @cached_property
    def due(self) -> Mask:
        """Items that should have a score: in the sample, if there is one, and not wholly n/a."""
        return self.scored + self.missing > 0


@dataclass(frozen=True)
class Grid:
    keys: NDArray[np.uint64]
    columns: dict[Cell, Column]
    links: ClusterLinks | None
    scale: Scale

    def clusters(self, cells: Collection[Cell]) -> Codes | None:
        """Each item's cluster. How other systems group their items does not matter."""
        return self.links.codes([i for i, cell in enumerate(self.columns) if cell in cells]) if self.links else None


def key_number(key: Key) -> str:
    return "('0x' || item_hash)::UBIGINT" if key == "item_hash" else "md5_number_lower(item_id)"


def load_grid(
    con: sql.Connection,
    items: str,
    config: Scoring,
    cells: Sequence[Cell],
    *,
    criterion: str | None = None,
    key: Key = "item_hash",
    only: str | None = None,
    same_outputs: bool = False,
) -> Grid:
    """Average each item's outputs. `only` is a condition on `items` outside which no output is due.

    With `same_outputs`, a repeat that has no score under one instrument has none under the others either.
    """
    scale = config.grading(cells[0][1]).scale_of(criterion)
    score, asked = "score", "true"
    skipped = f"cause IS NOT DISTINCT FROM {sql.literal(Cause.NOT_APPLICABLE)}"
    if criterion is not None:
        score, asked = f"criteria[{sql.literal(criterion)}]", f"name = {sql.literal(criterion)}"
        skipped = f"list_contains(not_applicable, {sql.literal(criterion)})"
    wanted = ", ".join(f"({i}, {sql.literal(s)}, {sql.literal(name)})" for i, (s, name) in enumerate(cells))
    rows = f"""
        SELECT {key_number(key)} AS item, system, item_id, cell, cluster, covered, meant, lost_labels, risk_share,
               CASE WHEN meant THEN {score} END AS value, {skipped} AS skipped,
               len(list_filter(ruled, lambda name: meant AND {asked})) AS ruled,
               len(list_filter(disputed, lambda name: meant AND {asked})) AS disputed,
               CASE WHEN changed AND cause = '{Cause.ABSENT}' THEN '{Cause.EARLIER_TEXT}'
                    ELSE coalesce(cause, '{Cause.ABSENT}') END AS cause
        FROM (SELECT *, covered AND ({only or "true"}) AS meant FROM {items})
        JOIN (VALUES {wanted}) wanted(cell, system, instrument) USING (system, instrument)"""
    if same_outputs:
        rows = f"""
            SELECT * REPLACE (CASE WHEN NOT uneven THEN value END AS value, skipped OR (uneven AND unused) AS skipped)
            FROM (SELECT *, bool_or(meant AND skipped) OVER output AS unused,
                         bool_or(meant AND value IS NULL) OVER output AND count(*) OVER repeats > 1 AS uneven
                  FROM ({rows})
                  WINDOW output AS (PARTITION BY system, item_id), repeats AS (PARTITION BY item, cell))"""
    widest = max((config.grading(name).scale_of(criterion) for _, name in cells), key=lambda s: max(map(abs, s.bounds)))
    found = con.execute(
        f"""SELECT item, cell, coalesce({exact_mean("value", widest)}, 'NaN'::DOUBLE) AS score, count(*) AS outputs,
                   count(*) FILTER (covered) AS covered, count(value) AS scored,
                   count(*) FILTER (meant AND value IS NULL AND NOT skipped) AS missing,
                   count(*) FILTER (meant AND value IS NULL AND skipped) AS skipped,
                   sum(ruled)::BIGINT AS ruled, sum(disputed)::BIGINT AS disputed,
                   max(lost_labels) AS lost, coalesce(min(risk_share), 1) AS risk_share
            FROM ({rows}) GROUP BY item, cell"""
    ).fetchnumpy()
    keys, position = np.unique(np.asarray(found["item"], dtype=np.uint64), return_inverse=True)

    def spread(name: str, empty: float) -> Floats:
        table = np.full((len(cells), len(keys)), empty)
        table[np.asarray(found["cell"], dtype=np.intp), position] = found[name]
        return table

    counts = ("outputs", "covered", "scored", "missing", "skipped", "ruled", "disputed")
    tables = {name: spread(name, 0.0) for name in counts}
    causes: dict[int, dict[str, int]] = {}
    if tables["missing"].any():
        why = f"SELECT cell, histogram(cause) FROM ({rows}) WHERE meant AND value IS NULL AND NOT skipped GROUP BY 1"
        causes = dict(con.execute(why).fetchall())
    tables["score"] = spread("score", np.nan)
    lost = spread("lost", 0).max(axis=1, initial=0)
    risk_shares = spread("risk_share", 1.0).min(axis=1, initial=1)
    each = _each_output(con, rows, keys, len(cells)) if scale.is_measure else [None] * len(cells)
    columns = {
        cell: Column(
            **{name: table[i] for name, table in tables.items()},
            causes=causes.get(i, {}),
            lost=int(lost[i]),
            risk_share=float(risk_shares[i]),
            each=each[i],
        )
        for i, cell in enumerate(cells)
    }
    links = ClusterLinks.load(con, rows, keys, "cell") if config.cluster and len(keys) else None
    return Grid(keys, columns, links, scale)


def _each_output(
    con: sql.Connection, rows: str, keys: NDArray[np.uint64], cells: int
) -> list[tuple[Codes, Floats] | None]:
    query = f"SELECT cell, item, coalesce(value, 'NaN'::DOUBLE) AS value FROM ({rows}) WHERE meant ORDER BY cell"
    found = con.execute(query).fetchnumpy()
    position = keys.searchsorted(np.asarray(found["item"], dtype=np.uint64))
    starts = np.asarray(found["cell"]).searchsorted(np.arange(1, cells))
    return list(zip(np.split(position, starts), np.split(np.asarray(found["value"]), starts), strict=True))
