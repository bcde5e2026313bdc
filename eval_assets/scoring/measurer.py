"""From a grid and a design to an interval: which items count, and which of them are missing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np

from eval_assets.scoring import gaps
from eval_assets.scoring.design import Design
from eval_assets.scoring.finding import Finding, as_finding, blocked
from eval_assets.scoring.graders import partly_ruled
from eval_assets.scoring.grid import Grid
from eval_assets.scoring.quantiles import outputs_of
from eval_assets.scoring.scored_rows import Cell
from eval_assets.stats import Interval, Term, contrast_interval, quantile_interval, unbounded_interval
from eval_assets.stats.arrays import Codes, Mask
from eval_assets.stats.stopping import confidence_with
from eval_assets.suite import OpenScale, Scoring

Weights = Mapping[Cell, float]
_FILL_MEASURE = "Give each output a plain number from 0 up (for a timeout, the time at which the call gave up)"


@dataclass(frozen=True)
class Measurer:
    config: Scoring
    grid: Grid
    drop: bool | None = None
    """None where the user has no such choice."""
    confidence: float | None = None
    quantile: float | None = None
    """Of a measure, to be taken in place of each mean."""

    def meant(self, cells: Sequence[Cell]) -> Mask:
        """Items that all of `cells` were meant to cover. One that a system lacks is among them, as missing."""
        columns = [self.grid.columns[cell] for cell in cells]
        everywhere = reduce(and_, (column.due | (column.outputs == 0) for column in columns))
        return np.asarray(everywhere & reduce(or_, (column.due for column in columns)))

    def paired(self, weights: Weights) -> Finding:
        """A weighted sum of means over the same items. A weight of 0 only asks that the item be complete there too."""
        return self.of_sides([weights])

    def between(self, design: Design, a: Weights, b: Weights) -> Finding:
        """`a` minus `b`, resampled as `design` says."""
        sides = [a, {cell: -weight for cell, weight in b.items()}]
        if design.design == "independent":
            return self._independent(design, sides)
        if design.design == "overlapping":
            return self.of_sides(sides)
        weights = {**sides[0], **sides[1]}
        compared = self.meant(list(weights))
        if design.not_compared:
            compared &= np.all([self.grid.columns[cell].outputs > 0 for cell in weights], axis=0)
        finding = self.of_sides([weights], masks=[compared])
        unshared = design.only_a + design.only_b - design.not_compared
        return replace(finding, dropped=True) if self.drop and unshared else finding

    def _independent(self, design: Design, sides: Sequence[Weights]) -> Finding:
        finding = self.of_sides(sides, separate_items=True, separate_clusters=True)
        if self.grid.links and finding.ok:
            # A cluster id on both sides may be one document, or a coincidence of numbering. This holds either way.
            linked = self.of_sides(sides, separate_items=True)
            _, lows, highs = zip(finding.numbers, linked.numbers, strict=True)
            finding = replace(
                finding, low=min(lows), high=max(highs), heavy_tail=finding.heavy_tail or linked.heavy_tail
            )
        if design.shared and finding.n:
            scored = [self.grid.columns[cell].scored > 0 for side in sides for cell in side]
            finding = replace(finding, n=finding.n - int(np.all(scored, axis=0).sum()))
        return finding

    def of_sides(
        self,
        sides: Sequence[Weights],
        *,
        separate_items: bool = False,
        separate_clusters: bool = False,
        masks: Sequence[Mask] | None = None,
    ) -> Finding:
        """Each side is averaged over its own items. Those on both sides are resampled together unless separate."""
        masks = masks or [self.meant(list(side)) for side in sides]
        for system, instrument in (cell for side in sides for cell in side):
            if not (column := self.grid.columns[system, instrument]).scored.any():
                cure = gaps.cure(
                    self.config,
                    {(system, instrument): column},
                    _FILL_MEASURE if self.grid.scale.is_measure else "Add or restore its per-item rows",
                )
                reason = f"{instrument} has no scores of {system}{gaps.causes_of(column)}. {cure}."
                return replace(blocked(reason), missing=int(np.any(masks, axis=0).sum()))
        share = min(self.grid.columns[cell].risk_share for side in sides for cell in side)
        at_look = replace(self, confidence=confidence_with(self.confidence or self.config.confidence, share))
        if self.quantile:
            interval = at_look._of_quantiles(self.quantile, sides, masks, separate_items, separate_clusters)
        else:
            interval = at_look._of_means(sides, masks, separate_items, separate_clusters)
        finding = self._describe(interval, sides, masks)
        return replace(finding, risk_share=share, sample_of=self._drawn_from(sides)) if share < 1 else finding

    def _drawn_from(self, sides: Sequence[Weights]) -> int | None:
        """How many items would count if the judge had not stopped. None if it went to the end."""
        columns = [[self.grid.columns[cell] for cell in side] for side in sides]
        whole = np.any([np.all([column.outputs > 0 for column in side], axis=0) for side in columns], axis=0)
        is_sample = any((column.covered < column.outputs)[whole].any() for side in columns for column in side)
        return int(whole.sum()) if is_sample else None

    def _options(self) -> dict[str, Any]:
        return {"confidence": self.confidence or self.config.confidence, "drop_missing": bool(self.drop)}

    def _clusters(self, sides: Sequence[Weights]) -> Codes | None:
        return self.grid.clusters([cell for side in sides for cell in side])

    def _of_quantiles(
        self,
        quantile: float,
        sides: Sequence[Weights],
        masks: Sequence[Mask],
        separate_items: bool,
        separate_clusters: bool,
    ) -> Interval:
        """Of one cell, or of the first less the second."""
        size, clusters, systems = len(self.grid.keys), self._clusters(sides), []
        for index, (side, mask) in enumerate(zip(sides, masks, strict=True)):
            columns = [self.grid.columns[cell] for cell in side]
            meant = reduce(and_, (column.scored > 0 for column in columns), mask) if self.drop else mask
            items = np.arange(size) + size * index * separate_items
            groups = None if clusters is None else clusters + size * index * separate_clusters
            systems += [outputs_of(column, meant, items, groups) for column in columns]
        interval = quantile_interval(*systems, quantile=quantile, **self._options())
        dropped = np.count_nonzero(masks[0]) - interval.n if self.drop and len(sides) == 1 else None
        return interval if dropped is None else replace(interval, missing=int(dropped))

    def _of_means(
        self, sides: Sequence[Weights], masks: Sequence[Mask], separate_items: bool, separate_clusters: bool
    ) -> Interval:
        size = len(self.grid.keys)
        places, end = [], size * len(sides)
        for index, (side, mask) in enumerate(zip(sides, masks, strict=True)):
            # Lost labels of a sample of known size have no item to sit on, so they get places past the end.
            lost = self._lost(list(side), mask)
            places.append(
                np.concatenate((mask.nonzero()[0] + size * index * separate_items, np.arange(end, end + lost)))
            )
            end += lost
        used = np.zeros(end, dtype=bool)
        used[np.concatenate(places)] = True
        axis = used.nonzero()[0]
        real, item = axis < size * len(sides), axis % size
        terms = []
        for side, own in zip(sides, places, strict=True):
            member = np.zeros(end, dtype=bool)
            member[own] = True
            usable = real.copy()
            for cell in (cell for cell, weight in side.items() if not weight):
                usable &= ~np.isnan(self.grid.columns[cell].score[item])
            for column, weight in ((self.grid.columns[cell], weight) for cell, weight in side.items() if weight):
                scores, unscored = (
                    np.where(usable, column.score[item], np.nan),
                    np.where(usable, column.unscored[item], 1),
                )
                terms.append(Term(weight, scores, unscored, member[axis]))
        if (clusters := self._clusters(sides)) is not None:
            clusters = np.where(real, clusters[item] + size * (axis // size) * separate_clusters, -axis)
        if self.grid.scale.is_measure:
            return unbounded_interval(terms, clusters=clusters, **self._options())
        return contrast_interval(terms, scale=self.grid.scale.bounds, clusters=clusters, **self._options())

    def _lost(self, cells: Sequence[Cell], meant: Mask) -> int:
        """How many items are gone from samples that declare only their size."""
        if not any(self.grid.columns[cell].lost for cell in cells):
            return 0
        lost, sizes = 0, []
        for column in (self.grid.columns[cell] for cell in cells):
            items = int(np.count_nonzero(column.covered))
            gone = math.ceil(column.lost * items / column.covered.sum()) if items else column.lost
            lost += gone
            sizes.append(items + gone)
        # An item lost from two samples at once is one missing item.
        return max(min(lost, min(sizes) - int(meant.sum())), 0)

    def _describe(self, interval: Interval, sides: Sequence[Weights], masks: Sequence[Mask]) -> Finding:
        cells = [(cell, mask) for side, mask in zip(sides, masks, strict=True) for cell in side]
        columns = {cell: self.grid.columns[cell] for cell, _ in cells}
        lacking = {cell: n for cell, mask in cells if (n := int(np.count_nonzero(columns[cell].unscored[mask])))}
        if interval.status == "blocked" and lacking:
            where = "; ".join(
                f"{s} lacks {n} under {i}{gaps.causes_of(columns[s, i])}" for (s, i), n in lacking.items()
            )
            advice = ", or set `missing: drop` to use the complete items alone" if self.drop is False else ""
            cure = gaps.cure(self.config, columns, _FILL_MEASURE if self.grid.scale.is_measure else "Supply the scores")
            if any(self.config.sampling(i) == "random" and columns[s, i].outputs.max() > 1 for s, i in columns):
                cure += " (where items have unequal repeats, a random sample needs every repeat of its items)"
            interval = replace(interval, reason=f"{interval.reason}: {where}. {cure}{advice}")
        marked, tilts = gaps.not_applicable(columns)
        return as_finding(
            interval,
            not_applicable=marked,
            mixed_graders=partly_ruled(self.grid, cells),
            unit=self.grid.scale.unit if isinstance(self.grid.scale, OpenScale) else None,
            dropped=tilts or bool(self.drop and (interval.missing or lacking)),
            targeted=any(self.config.sampling(instrument) == "targeted" for _, instrument in columns),
        )
