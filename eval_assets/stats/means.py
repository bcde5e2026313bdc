"""A weighted sum of means, cut into the independent samples that get resampled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eval_assets.stats.arrays import Codes, Floats, Mask, Scale, average, clip, count_distinct, dense, group_totals
from eval_assets.stats.bounds import half_width
from eval_assets.stats.percentile import percentile_bounds
from eval_assets.stats.samples import (
    Range,
    Sample,
    cluster_sample,
    effective_count,
    hidden_share,
    influence_sample,
    leverage,
)

# A stratum with fewer units says too little about its own spread.
SMALL_STRATUM = 10
# A difference needs room for a collapse on both sides. This much of it leaves a risk of 3% where a score's is 2.5%.
DIFFERENCE_ROOM = 0.95


@dataclass(frozen=True, eq=False)
class Mean:
    """One term. Every member has a score."""

    weight: float
    scores: Floats
    member: Mask

    @cached_property
    def value(self) -> float:
        return average(self.scores[self.member])


class SumOfMeans:
    """Strata are resampled separately, unless clusters span them or one is too small to show its own spread."""

    def __init__(self, means: Sequence[Mean], scale: Scale, clusters: Codes | None) -> None:
        self._means, self._scale, self._clusters = means, scale, clusters
        self._range = Range.of([mean.weight for mean in means], [mean.value for mean in means], scale)
        strata = _strata(means)
        self._resampled = [self._stratum(items, inside) for items, inside in strata]
        # Term by term, so that two systems with the same scores in another order differ by exactly 0.
        estimate = math.fsum(mean.weight * mean.value for mean in means)
        self.estimate = clip(estimate, self._range.possible)
        self.shapes = [sample.shape for sample in self._resampled]
        if len(strata) > 1:
            self._pool_if_needed([items for items, _ in strata])
        if len(means) > 1:
            self.shapes = [shape._replace(tightness=shape.tightness * DIFFERENCE_ROOM) for shape in self.shapes]

    def percentile(self, confidence: float) -> Scale:
        return percentile_bounds(self._resampled, self._range.possible, confidence)

    def bound(self, confidence: float, side: int) -> float:
        half = half_width(self.shapes, (1 - confidence) / 2, side)
        return clip(self.estimate + side * half, self._range.possible)

    def _stratum(self, items: Mask, inside: Sequence[Mean]) -> Sample:
        """These items' part of the sum, as a mean of one value per item."""
        count = np.count_nonzero(items)
        weights = [mean.weight * float(count / np.count_nonzero(mean.member)) for mean in inside]
        values = weights[0] * inside[0].scores[items]
        for weight, mean in zip(weights[1:], inside[1:], strict=True):
            values += weight * mean.scores[items]
        clusters = None if self._clusters is None else self._clusters[items]
        return cluster_sample(values, clusters, Range.of(weights, [mean.value for mean in inside], self._scale))

    def _pool_if_needed(self, strata: Sequence[Mask]) -> None:
        fewest = min(self._units(mean.member) for mean in self._means)
        telling = [shape for shape in self.shapes if shape.n >= min(SMALL_STRATUM, fewest)]
        spanning = self._clusters_span(strata)
        if spanning or len(telling) < len(strata):
            pooled = self._pooled(fewest)
            self.shapes = [pooled.shape._replace(tightness=max(shape.tightness for shape in [pooled.shape, *telling]))]
            if spanning:
                self._resampled = [pooled]

    def _units(self, items: Mask) -> float:
        count = int(np.count_nonzero(items))
        return count if self._clusters is None else effective_count(np.bincount(dense(self._clusters[items])) / count)

    def _clusters_span(self, strata: Sequence[Mask]) -> bool:
        if self._clusters is None:
            return False
        apart = sum(count_distinct(self._clusters[items]) for items in strata)
        return apart > count_distinct(self._clusters[np.any(strata, axis=0)])

    def _pooled(self, n: float) -> Sample:
        """All strata as one sample, in which each unit deviates from the means of the terms that it is in."""
        units = np.arange(len(self._means[0].scores)) if self._clusters is None else self._clusters
        count = int(units.max()) + 1
        pulls, inflated, present = np.zeros((3, count))
        for mean in self._means:
            codes, scores = units[mean.member], mean.scores[mean.member]
            shares = np.bincount(codes, minlength=count) / len(codes)
            pull = mean.weight * group_totals(codes, scores - mean.value, count) / len(codes)
            pulls += pull
            inflated += pull * leverage(shares)
            present += shares
        sample = influence_sample(self.estimate, pulls[present > 0], inflated[present > 0], n, self._range)
        if self._clusters is None:
            return sample
        return sample.of_clusters(
            max(hidden_share(mean.scores[mean.member], units[mean.member]) for mean in self._means)
        )


def _strata(means: Sequence[Mean]) -> list[tuple[Mask, list[Mean]]]:
    """Each set of items that belong to the same terms, with those terms."""
    first = means[0].member
    strata = [(first, [means[0]]), (~first, [])]
    for mean in means[1:]:
        outside = ~mean.member
        halves = [
            half
            for items, inside in strata
            for half in ((items & mean.member, [*inside, mean]), (items & outside, inside))
        ]
        strata = [(items, inside) for items, inside in halves if np.count_nonzero(items)]
    return [(items, inside) for items, inside in strata if inside]
