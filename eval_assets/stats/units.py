"""The groups of rows that get resampled together, for statistics whose rows are outputs or ratings."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import Codes, Floats, Mask, Scale, as_codes, count_distinct, dense, group_totals
from eval_assets.stats.bounds import bounds, unseen_share
from eval_assets.stats.interval import Interval, shortage
from eval_assets.stats.means import weighted_stratum
from eval_assets.stats.percentile import percentile_bounds


class Units(NamedTuple):
    codes: Codes  # of each row's cluster, or else its item
    items: int
    clusters: int | None
    missing: int  # items that have rows, none of them usable

    @classmethod
    def of(cls, units: ArrayLike | None, clusters: ArrayLike | None, usable: Mask) -> Self:
        """The units of the usable rows. Without `units`, each row is an item."""
        items = np.arange(len(usable)) if units is None else as_codes(units, "units", len(usable))
        codes = dense((items if clusters is None else as_codes(clusters, "clusters", len(usable)))[usable])
        n = count_distinct(items[usable])
        return cls(codes, n, None if clusters is None else count_distinct(codes), count_distinct(items) - n)

    def totals(self, values: Floats) -> Floats:
        return group_totals(self.codes, values)

    def blocked(self, reason: str, confidence: float, estimate: float | None = None) -> Interval:
        return Interval(
            "blocked",
            reason,
            estimate,
            n=self.items,
            missing=self.missing,
            confidence=confidence,
            clusters=self.clusters,
        )

    def interval(
        self, estimate: float, limits: Scale, percentile: Scale | None, error: float, method: str, confidence: float
    ) -> Interval:
        if reason := shortage(self.items, self.clusters):
            return self.blocked(reason, confidence, estimate)
        return Interval(
            estimate=estimate,
            low=limits[0],
            high=limits[1],
            percentile=percentile,
            n=self.items,
            missing=self.missing,
            method=method + ("" if self.clusters is None else "+clusters"),
            confidence=confidence,
            standard_error=error,
            clusters=self.clusters,
        )

    def rate(self, shares: Floats, weights: Floats, confidence: float) -> Interval:
        """The weighted mean of one share per row."""
        sizes = self.totals(weights)
        counted = sizes > 0
        sample, histogram = weighted_stratum(
            self.totals(shares * weights)[counted] / sizes[counted], sizes[counted], (0, 1)
        )
        low, high = bounds([sample], confidence)
        room = unseen_share(sample.n, (1 - confidence) / 2) * sample.commonest**2
        limits = max(min(low, sample.mean * (1 - room)), 0), min(max(high, sample.mean + room * (1 - sample.mean)), 1)
        error = (sample.moments[0] / max(sample.n - 1, 1)) ** 0.5
        return self.interval(
            sample.mean, limits, percentile_bounds([histogram], confidence), error, "guarded-bootstrap", confidence
        )
