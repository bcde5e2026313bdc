"""One resampled set of units, reduced to the few numbers that bounds need."""

import math
from typing import NamedTuple

import numpy as np

from eval_assets.stats.arrays import TOLERANCE, Codes, Floats, Scale, clip, dense, group_totals, tally, total


class Sample(NamedTuple):
    n: float  # units; where their sizes differ, the number of equal ones that they are worth
    mean: float
    moments: tuple[float, float]  # second and third, about the mean
    observed: Scale
    possible: Scale
    distinct: int
    commonest: float  # the share of units that have the commonest value
    histogram: tuple[Floats, Floats]  # values and counts: resampling them gives the plain bootstrap of the mean

    @property
    def variance(self) -> float:
        """Of the mean."""
        return self.moments[0] / max(self.n - 1, 1)


def plain_sample(values: Floats, possible: Scale) -> Sample:
    """Units that count equally."""
    ordered, n = np.sort(values), len(values)
    distinct, counts = tally(ordered, _tolerance(possible))
    mean = float(ordered.sum()) / n if len(distinct) > 1 else float(distinct[0])
    moments = _power_sums(distinct - mean, counts / n) if len(distinct) > 1 else (0.0, 0.0)
    observed = float(distinct[0]), float(distinct[-1])
    return Sample(n, mean, moments, observed, possible, len(distinct), float(counts.max()) / n, (distinct, counts))


def weighted_sample(values: Floats, sizes: Floats, possible: Scale) -> Sample:
    """Units that count by their size, such as the means of clusters."""
    shares = sizes / total(sizes)
    mean = clip(total(values * sizes) / total(sizes), possible)
    pulls = shares * (values - mean)
    by_size = influence_sample(mean, pulls, pulls * leverage(shares), effective_count(shares), possible)
    alike = plain_sample(values, possible)
    return by_size._replace(observed=alike.observed, distinct=alike.distinct, commonest=alike.commonest)


def cluster_sample(values: Floats, clusters: Codes | None, possible: Scale) -> Sample:
    if clusters is None:
        return plain_sample(values, possible)
    codes = dense(clusters)
    sizes = np.bincount(codes).astype(np.float64)
    return weighted_sample(group_totals(codes, values) / sizes, sizes, possible)


def influence_sample(estimate: float, pulls: Floats, inflated: Floats, n: float, possible: Scale) -> Sample:
    """Any estimate, as a mean of n pseudo-values.

    Each unit moved the estimate by its pull; the pulls sum to zero. `inflated` are the pulls corrected for leverage.
    """
    tolerance = _tolerance(possible)
    deviations, counts = tally(np.sort(n * inflated), tolerance)
    return Sample(
        n,
        estimate,
        _power_sums(deviations, counts / n) if len(deviations) > 1 else (0.0, 0.0),
        (estimate + float(deviations[0]), estimate + float(deviations[-1])),
        possible,
        len(deviations),
        float(counts.max()) / len(pulls),
        tally(np.sort(estimate + len(pulls) * pulls), tolerance),
    )


def effective_count(shares: Floats) -> float:
    """Kish's effective sample size."""
    return 1 / total(shares * shares)


def leverage(shares: Floats) -> Floats:
    """A large unit draws the mean towards itself and so hides part of its deviation; this factor restores it.

    It is the jackknife's correction, scaled to be 1 when all units are equal.
    """
    return (1 - 1 / effective_count(shares)) / np.maximum(1 - shares, TOLERANCE)


def standard_error(samples: list[Sample]) -> float:
    return math.sqrt(sum(sample.variance for sample in samples))


def _tolerance(possible: Scale) -> float:
    return TOLERANCE * (possible[1] - possible[0])


def _power_sums(deviations: Floats, shares: Floats) -> tuple[float, float]:
    weighted = deviations * shares
    return float(weighted.dot(deviations)), float(weighted.dot(deviations * deviations))
