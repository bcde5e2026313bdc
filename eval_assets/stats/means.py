"""A weighted sum of means, cut into the independent samples that get resampled."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eval_assets.stats.arrays import TOLERANCE, Codes, Floats, Mask, Scale, dense, group_totals, tally, total
from eval_assets.stats.bounds import Sample, bounds, unseen_share
from eval_assets.stats.percentile import percentile_bounds


class Mean(NamedTuple):
    """One term. Every member has a score."""

    weight: float
    scores: Floats
    member: Mask


class Stratum(NamedTuple):
    sample: Sample
    histogram: tuple[Floats, Floats]


def plain_stratum(values: Floats, possible: Scale) -> Stratum:
    """Units that count equally."""
    ordered = np.sort(values)
    distinct, counts = tally(ordered, TOLERANCE * (possible[1] - possible[0]))
    n = len(ordered)
    mean = float(ordered.sum()) / n
    sample = Sample(
        n,
        mean,
        _moments(distinct - mean, counts / n) if len(distinct) > 1 else (0.0, 0.0, 0.0),
        (float(ordered[0]), float(ordered[-1])),
        possible,
        len(distinct),
        float(counts.max()) / n,
    )
    return Stratum(sample, (distinct, counts))


def weighted_stratum(values: Floats, sizes: Floats, possible: Scale) -> Stratum:
    """Units that count by their size, such as the means of clusters."""
    order = np.lexsort((sizes, values))
    values, shares = values[order], sizes[order] / total(sizes)
    tolerance = TOLERANCE * (possible[1] - possible[0])
    distinct, counts = tally(values, tolerance)
    n, mean = 1 / float(shares @ shares), float(shares @ values)
    # A large unit pulls the mean towards itself, and so hides part of its own deviation.
    deviations = (values - mean) * (1 - 1 / n) / np.maximum(1 - shares, TOLERANCE)
    sample = Sample(
        n,
        mean,
        _moments(deviations, n * shares**2) if len(distinct) > 1 else (0.0, 0.0, 0.0),
        (float(values[0]), float(values[-1])),
        possible,
        len(distinct),
        float(counts.max()) / len(values),
    )
    return Stratum(sample, tally(np.sort(mean + (values - mean) * shares * len(values)), tolerance))


def _moments(deviations: Floats, shares: Floats) -> tuple[float, float, float]:
    squares = deviations * deviations
    weighted = squares * shares
    return float(squares @ shares), float(weighted @ deviations), float(weighted @ squares)


def cluster_stratum(values: Floats, clusters: Codes | None, possible: Scale) -> Stratum:
    if clusters is None:
        return plain_stratum(values, possible)
    codes = dense(clusters)
    sizes = np.bincount(codes).astype(np.float64)
    return weighted_stratum(group_totals(codes, values) / sizes, sizes, possible)


def _reach(weights: Sequence[float], scale: Scale) -> Scale:
    """The range of a weighted sum of scores."""
    return sum(w * scale[w < 0] for w in weights), sum(w * scale[w > 0] for w in weights)


class SumOfMeans:
    def __init__(self, means: Sequence[Mean], scale: Scale, clusters: Codes | None) -> None:
        self.means, self.scale, self.clusters = means, scale, clusters
        self.possible = _reach([mean.weight for mean in means], scale)
        self.terms = [self._stratum(mean.scores[mean.member], mean.member, scale) for mean in means]
        self.estimate = math.fsum(mean.weight * term.sample.mean for mean, term in zip(means, self.terms, strict=True))
        self.strata = list(self._strata())

    def _stratum(self, values: Floats, items: Mask, possible: Scale) -> Stratum:
        return cluster_stratum(values, None if self.clusters is None else self.clusters[items], possible)

    def _strata(self) -> Iterator[Stratum]:
        patterns = sum(mean.member * (1 << k) for k, mean in enumerate(self.means))
        sizes = [np.count_nonzero(mean.member) for mean in self.means]
        for pattern, count in enumerate(np.bincount(patterns).tolist()):
            if pattern and count:
                items = patterns == pattern
                inside = [k for k in range(len(sizes)) if pattern >> k & 1]
                weights = [self.means[k].weight * float(count / sizes[k]) for k in inside]
                values = sum(w * self.means[k].scores[items] for w, k in zip(weights, inside, strict=True))
                yield self._stratum(values, items, _reach(weights, self.scale))

    @property
    def standard_error(self) -> float:
        return math.sqrt(sum(s.moments[0] / max(s.n - 1, 1) for s, _ in self.strata))

    def percentile(self, confidence: float) -> Scale:
        return percentile_bounds([stratum.histogram for stratum in self.strata], confidence)

    def bounds(self, confidence: float) -> Scale:
        low, high = bounds([stratum.sample for stratum in self.strata], confidence)
        chance = (1 - confidence) / (2 if len(self.means) == 1 else 1)
        alike = min(stratum.sample.commonest for stratum in self.strata)
        for mean, (term, _) in zip(self.means, self.terms, strict=True):
            room = unseen_share(term.n, chance) * max(term.commonest**2, alike**4)
            moves = [room * mean.weight * (end - term.mean) for end in self.scale]
            low, high = min(low, self.estimate + min(moves)), max(high, self.estimate + max(moves))
        return max(low, self.possible[0]), min(high, self.possible[1])
