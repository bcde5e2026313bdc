"""A weighted sum of means, cut into the independent samples that get resampled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eval_assets.stats.arrays import Codes, Floats, Mask, Scale, clip, count_distinct, group_totals
from eval_assets.stats.bounds import COMPOUND, DIFFERENCE, SCORE, bootstrap_bounds, unseen_share
from eval_assets.stats.percentile import percentile_bounds
from eval_assets.stats.samples import Sample, cluster_sample, influence_sample, leverage, standard_error

# A stratum with fewer units says too little about its own spread.
SMALL_STRATUM = 10


class Mean(NamedTuple):
    """One term. Every member has a score."""

    weight: float
    scores: Floats
    member: Mask


class SumOfMeans:
    """Strata are resampled separately, unless clusters span them or one is too small to show its own spread."""

    def __init__(self, means: Sequence[Mean], scale: Scale, clusters: Codes | None) -> None:
        self._means, self._scale, self._clusters = means, scale, clusters
        self._possible = _reach([mean.weight for mean in means], scale)
        self._terms = [self._sample(mean.scores[mean.member], mean.member, scale) for mean in means]
        estimate = math.fsum(mean.weight * term.mean for mean, term in zip(means, self._terms, strict=True))
        self.estimate = clip(estimate, self._possible)

        strata = _strata(means)
        spanning = self._clusters_span([items for items, _ in strata])
        if len(means) == 1 and means[0].weight == 1:
            self._resampled = self._terms
        elif spanning:
            self._resampled = [self._pooled()]
        else:
            self._resampled = [self._stratum(items, inside) for items, inside in strata]
        smallest_term = min(term.n for term in self._terms)
        has_small_stratum = min(sample.n for sample in self._resampled) < min(SMALL_STRATUM, smallest_term)
        self._samples = [self._pooled()] if has_small_stratum else self._resampled
        self._guard = COMPOUND if spanning or has_small_stratum else {1: SCORE, 2: DIFFERENCE}.get(len(means), COMPOUND)
        self.standard_error = standard_error(self._samples)

    def percentile(self, confidence: float) -> Scale:
        return percentile_bounds(self._resampled, self._possible, confidence)

    def bounds(self, confidence: float) -> Scale:
        low, high = bootstrap_bounds(self._samples, self._guard, confidence)
        # Systems that tie on almost every item can hide a rare regression, however much their own scores vary.
        ties = min(sample.commonest for sample in self._samples) ** 8
        for mean, term in zip(self._means, self._terms, strict=True):
            room = unseen_share(term, self._guard, confidence, ties)
            moves = [room * mean.weight * (end - term.mean) for end in self._scale]
            low, high = min(low, self.estimate + min(moves)), max(high, self.estimate + max(moves))
        return clip(low, self._possible), clip(high, self._possible)

    def _sample(self, values: Floats, items: Mask, possible: Scale) -> Sample:
        return cluster_sample(values, None if self._clusters is None else self._clusters[items], possible)

    def _stratum(self, items: Mask, inside: Sequence[Mean]) -> Sample:
        """These items' part of the sum, as a mean of one value per item."""
        count = np.count_nonzero(items)
        weights = [mean.weight * float(count / np.count_nonzero(mean.member)) for mean in inside]
        values = weights[0] * inside[0].scores[items]
        for weight, mean in zip(weights[1:], inside[1:], strict=True):
            values += weight * mean.scores[items]
        return self._sample(values, items, _reach(weights, self._scale))

    def _clusters_span(self, strata: Sequence[Mask]) -> bool:
        if self._clusters is None or len(strata) == 1:
            return False
        apart = sum(count_distinct(self._clusters[items]) for items in strata)
        return apart > count_distinct(self._clusters[np.any(strata, axis=0)])

    def _pooled(self) -> Sample:
        """All strata as one sample, in which each unit deviates from the means of the terms that it is in."""
        units = np.arange(len(self._means[0].scores)) if self._clusters is None else self._clusters
        count = int(units.max()) + 1
        pulls, inflated, present = np.zeros((3, count))
        for mean, term in zip(self._means, self._terms, strict=True):
            codes = units[mean.member]
            shares = np.bincount(codes, minlength=count) / len(codes)
            pull = mean.weight * group_totals(codes, mean.scores[mean.member] - term.mean, count) / len(codes)
            pulls += pull
            inflated += pull * leverage(shares)
            present += shares
        n = min(term.n for term in self._terms)
        return influence_sample(self.estimate, pulls[present > 0], inflated[present > 0], n, self._possible)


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


def _reach(weights: Sequence[float], scale: Scale) -> Scale:
    """The range of a weighted sum of scores."""
    return sum(w * scale[w < 0] for w in weights), sum(w * scale[w > 0] for w in weights)
