"""One resampled set of units, reduced to the few numbers that bounds need."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eval_assets.stats.arrays import (
    TOLERANCE,
    Codes,
    Floats,
    Scale,
    average,
    clip,
    dense,
    dot,
    group_totals,
    tally,
    total,
)
from eval_assets.stats.bounds import DIFFERENCE_FADE, LEAST_DEPTH, SCORE_FADE, Shape, tightness


class Range(NamedTuple):
    """Where values can lie."""

    possible: Scale
    fall: float  # how far a value moves when one score in it crosses its whole scale
    fade: Scale  # the spreads between which values lose their room for a collapse

    @classmethod
    def of(cls, weights: Sequence[float], means: Sequence[float], scale: Scale) -> "Range":
        """For a weighted sum of scores that have these means."""
        possible = sum(w * scale[w < 0] for w in weights), sum(w * scale[w > 0] for w in weights)
        # A collapse takes one score from its mean to the further end of the scale.
        depth = max(abs(w) * max(mean - scale[0], scale[1] - mean) for w, mean in zip(weights, means, strict=True))
        fall, (tight, loose) = max(map(abs, weights)) * (scale[1] - scale[0]), SCORE_FADE
        if len(weights) > 1:
            depth, (tight, loose) = max(depth, LEAST_DEPTH * fall), DIFFERENCE_FADE
        return cls(possible, fall, (tight * depth, loose * depth))

    def rooms(self, mean: float) -> Scale:
        """How far below and above `mean` a value can lie, unless several of its scores collapse at once."""
        furthest = 0, self.fall + abs(mean)
        return clip(mean - self.possible[0], furthest), clip(self.possible[1] - mean, furthest)

    @property
    def tolerance(self) -> float:
        return TOLERANCE * (self.possible[1] - self.possible[0])


class Sample(NamedTuple):
    mean: float
    shape: Shape
    histogram: tuple[Floats, Floats]  # values and counts: resampling them gives the plain bootstrap of the mean

    def of_clusters(self, hidden: float) -> "Sample":
        return self._replace(shape=self.shape.of_clusters(hidden))


def plain_sample(values: Floats, within: Range) -> Sample:
    """Units that count equally."""
    ordered, n = np.sort(values), len(values)
    distinct, counts = tally(ordered, within.tolerance)
    mean = float(ordered.sum()) / n if len(distinct) > 1 else float(distinct[0])
    tight = _tightness(distinct - _median(ordered), counts, within.fade)
    return Sample(mean, Shape(n, *moments(distinct - mean, counts, n), *within.rooms(mean), tight), (distinct, counts))


def weighted_sample(values: Floats, sizes: Floats, within: Range) -> Sample:
    """Units that count by their size, such as the means of clusters."""
    shares = sizes / total(sizes)
    mean = clip(total(values * sizes) / total(sizes), within.possible)
    pulls = shares * (values - mean)
    return influence_sample(mean, pulls, pulls * leverage(shares), effective_count(shares), within)


def cluster_sample(values: Floats, clusters: Codes | None, within: Range) -> Sample:
    if clusters is None:
        return plain_sample(values, within)
    codes = dense(clusters)
    sizes = np.bincount(codes).astype(np.float64)
    sample = weighted_sample(group_totals(codes, values) / sizes, sizes, within)
    return sample.of_clusters(hidden_share(values, codes))


def hidden_share(values: Floats, clusters: Codes) -> float:
    """How much of the variance of the values lies within their clusters."""
    means = group_totals(clusters, values)[clusters] / np.bincount(clusters)[clusters]
    overall = total((values - average(values)) ** 2)
    return total((values - means) ** 2) / overall if overall else 0.0


def influence_sample(estimate: float, pulls: Floats, inflated: Floats, n: float, within: Range) -> Sample:
    """Any estimate, as a mean of n pseudo-values.

    Each unit moved the estimate by its pull; the pulls sum to zero. `inflated` are the pulls corrected for leverage.
    """
    tight = tightness_of(n * inflated, within.fade)
    shape = Shape(n, *moments(*tally(np.sort(n * inflated), within.tolerance), n), *within.rooms(estimate), tight)
    return Sample(estimate, shape, tally(np.sort(estimate + len(pulls) * pulls), within.tolerance))


def moments(deviations: Floats, counts: Floats, n: float) -> tuple[float, float, float]:
    """The second and third, and the stride."""
    squares = deviations * deviations * counts
    second = float(squares.sum())
    if len(deviations) == 1 or not second:
        return 0.0, 0.0, 0.0
    return second / n, dot(squares, deviations) / n, dot(squares, np.abs(deviations)) / second


def tightness_of(values: Floats, fade: Scale) -> float:
    ordered = np.sort(values)
    return _tightness(ordered - _median(ordered), np.ones(len(values)), fade)


def effective_count(shares: Floats) -> float:
    """Kish's effective sample size."""
    return 1 / total(shares * shares)


def leverage(shares: Floats) -> Floats:
    """A large unit draws the mean towards itself and so hides part of its deviation; this factor restores it.

    It is the jackknife's correction, scaled to be 1 when all units are equal.
    """
    return (1 - 1 / effective_count(shares)) / np.maximum(1 - shares, TOLERANCE)


def standard_error(shapes: Sequence[Shape]) -> float:
    return math.sqrt(sum(shape.second / max(shape.n - 1, 1) for shape in shapes))


def merged(shapes: Sequence[Shape]) -> Shape:
    """One sample that stands for several: the least certain of them, with the variance and skewness of all."""
    if len(shapes) == 1:
        return shapes[0]
    main = max(shapes, key=lambda s: (s.second + s.tightness * (s.below + s.above) ** 2 / s.n) / s.n)
    return main._replace(
        second=main.n * sum(shape.second / shape.n for shape in shapes),
        third=main.n**2 * sum(shape.third / shape.n**2 for shape in shapes),
    )


def _median(ordered: Floats) -> float:
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _tightness(deviations: Floats, counts: Floats, fade: Scale) -> float:
    """The spread is a mean of the power 1.5, so that a few steps on a coarse scale leave a sample tight."""
    sizes = np.abs(deviations)
    return tightness((dot(sizes * np.sqrt(sizes), counts) / float(counts.sum())) ** (2 / 3), fade)
