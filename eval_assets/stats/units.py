"""The groups of rows that get resampled together, for statistics whose rows are outputs or ratings."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import Codes, Floats, Mask, as_codes, clip, count_distinct, dense, group_totals, total
from eval_assets.stats.bounds import half_width
from eval_assets.stats.interval import Interval, shortage
from eval_assets.stats.percentile import percentile_bounds
from eval_assets.stats.samples import Range, hidden_share, standard_error, weighted_sample


class Units(NamedTuple):
    codes: Codes  # of each usable row's cluster, or else its item
    items: int
    clusters: int | None
    missing: int  # items that lost a row to a missing score, and have no usable one

    @classmethod
    def of(cls, units: ArrayLike | None, clusters: ArrayLike | None, usable: Mask, *, lost: Mask) -> Self:
        """Without `units`, each row is an item."""
        items = np.arange(len(usable)) if units is None else as_codes(units, "units", len(usable))
        codes = dense((items if clusters is None else as_codes(clusters, "clusters", len(usable)))[usable])
        n = count_distinct(items[usable])
        missing = count_distinct(items[usable | lost]) - n
        return cls(codes, n, None if clusters is None else count_distinct(codes), missing)

    def totals(self, values: Floats) -> Floats:
        return group_totals(self.codes, values)

    def blocked(self, reason: str, confidence: float, estimate: float | None = None) -> Interval:
        return self._described(Interval.blocked(reason, estimate=estimate), confidence)

    def report(self, interval: Interval, confidence: float) -> Interval:
        """The interval with these units' counts; only its estimate if they are too few."""
        if reason := shortage(self.items, self.clusters):
            return self.blocked(reason, confidence, interval.estimate)
        method = interval.method if self.clusters is None else f"{interval.method}+clusters"
        return self._described(replace(interval, method=method), confidence)

    def rate(self, shares: Floats, weights: Floats, confidence: float) -> Interval:
        """The weighted mean of one share per row."""
        within = Range.of([1], [total(shares * weights) / total(weights)], (0, 1))
        return self.mean(shares, weights, within, confidence)

    def mean(self, values: Floats, weights: Floats, within: Range, confidence: float) -> Interval:
        """The weighted mean of one value per row."""
        sizes = self.totals(weights)
        counted = sizes > 0
        sample = weighted_sample(self.totals(values * weights)[counted] / sizes[counted], sizes[counted], within)
        if self.clusters:
            sample = sample.of_clusters(hidden_share(values[weights > 0], self.codes[weights > 0]))
        low, high = (
            clip(sample.mean + side * half_width([sample.shape], (1 - confidence) / 2, side), within.possible)
            for side in (-1, 1)
        )
        interval = Interval(
            estimate=sample.mean,
            low=low,
            high=high,
            percentile=percentile_bounds([sample], within.possible, confidence),
            method="guarded-bootstrap",
            standard_error=standard_error([sample.shape]),
            shape=sample.shape,
        )
        return self.report(interval, confidence)

    def _described(self, interval: Interval, confidence: float) -> Interval:
        return replace(interval, n=self.items, missing=self.missing, clusters=self.clusters, confidence=confidence)
