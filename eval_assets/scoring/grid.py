"""Per-item scores of several systems and instruments, lined up on one axis of items."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.combining import MEAN_DECIMALS
from eval_assets.scoring.design import Key
from eval_assets.scoring.scored_rows import Cell, ScoredRows, read_scored_rows
from eval_assets.stats.arrays import Codes, Floats, Mask
from eval_assets.suite import Scale, Scoring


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


def load_grid(
    con: sql.Connection,
    items: str,
    config: Scoring,
    cells: Sequence[Cell],
    *,
    criterion: str | None = None,
    key: Key = "item_hash",
    only: str = "true",
    same_outputs: bool = False,
) -> Grid:
    """Average each item's outputs. `only` is a condition on `items` outside which no output is due.

    With `same_outputs`, a repeat that has no score under one instrument has none under the others either.
    """
    rows = read_scored_rows(con, items, cells, [criterion], key, only, same_outputs)
    return grid_from(rows[criterion], config, criterion)


def grid_from(rows: Mapping[Cell, ScoredRows], config: Scoring, criterion: str | None) -> Grid:
    scale = config.grading(next(iter(rows))[1]).scale_of(criterion)
    sizes = [len(own.item) for own in rows.values()]
    keys, places = np.unique(np.concatenate([own.item for own in rows.values()]), return_inverse=True)
    columns = {
        cell: _column(own, place, len(keys), scale)
        for (cell, own), place in zip(rows.items(), np.split(places, np.cumsum(sizes[:-1], dtype=int)), strict=True)
    }
    links = None
    if config.cluster and len(keys):
        clusters = np.unique(np.concatenate([own.cluster for own in rows.values()]), return_inverse=True)[1]
        links = ClusterLinks(np.repeat(np.arange(len(rows)), sizes), places, clusters, len(keys))
    return Grid(keys, columns, links, scale)


def _column(rows: ScoredRows, place: Codes, items: int, scale: Scale) -> Column:
    def by_item(counts: Mask | Codes) -> Floats:
        return np.asarray(np.bincount(place, counts, items), dtype=float) if counts.any() else np.zeros(items)

    has_value = ~np.isnan(rows.value)
    lacking = rows.meant & ~has_value
    missing, scored = lacking & ~rows.skipped, by_item(has_value)
    values = np.where(has_value, rows.value, 0)
    # Repeats are added in sorted order, so that the order of the rows cannot move a mean's last digit.
    order = np.argsort(values) if scored.max(initial=0) > 1 else slice(None)
    means = np.bincount(place[order], values[order], items) / np.where(scored > 0, scored, np.nan)
    return Column(
        score=means if scale.is_measure else means.round(MEAN_DECIMALS),
        outputs=np.bincount(place, minlength=items).astype(float),
        covered=by_item(rows.covered),
        scored=scored,
        missing=by_item(missing),
        skipped=by_item(lacking & rows.skipped),
        ruled=by_item(rows.ruled),
        disputed=by_item(rows.disputed),
        causes=dict(sorted(Counter(cause or str(Cause.ABSENT) for cause in rows.cause[missing].tolist()).items())),
        lost=int(rows.lost_labels.max(initial=0)),
        risk_share=float(rows.risk_share.min(initial=1)),
        each=(place[rows.meant], rows.value[rows.meant]) if scale.is_measure else None,
    )
