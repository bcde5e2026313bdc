"""Bounds for a sum of means: the Bayesian bootstrap (Rubin 1981), allowing for a value that the sample has not shown.

With one whole pseudo-observation at the end of the scale this would be Gaffke's (2005) bound, which is safe for any
population but can be twice as wide as Student's. So the pseudo-observation goes only as far as the sample suggests,
and a tight sample, which suggests nothing, gets room for a collapse instead. Clusters get both in full. docs/methods.md
gives the reasons for the constants, and benchmarks/coverage.py must pass after any change to them.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import scipy

from eval_assets.stats.arrays import Scale, clip
from eval_assets.stats.dirichlet import Point, upper_quantile

# On pass/fail scores, 1/2 would give Jeffreys' interval and 1 Clopper and Pearson's. This keeps the risk under 3%.
PSEUDO_WEIGHT = 0.9
# Values that spread over less than the first share of a collapse's depth get full room for one, and over the second
# none. A difference loses it sooner, since it pays for room on both sides.
SCORE_FADE, DIFFERENCE_FADE = (0.14, 0.2), (0.1, 0.14)
# A difference collapses by at least this share of the scale, as the items that fall may be the best ones.
LEAST_DEPTH = 0.6


class Shape(NamedTuple):
    """All that the bounds need to know of one sample."""

    n: float  # units; where their sizes differ, the number of equal ones that they are worth
    second: float  # moments about the mean
    third: float
    stride: float  # the size of the deviations that make up the variance
    below: float  # how far from the mean a value can lie
    above: float
    tightness: float  # from 0 to 1

    def room(self, side: int) -> float:
        return self.above if side > 0 else self.below

    def of_clusters(self, hidden: float) -> "Shape":
        """The same, where the units are clusters whose means hide this share of the variance of their items.

        Such means look steady, though what the items share can fail them all. So both guards move towards the end of
        the scale, and reach it once half is hidden.
        """
        share = min(2 * hidden, 1)
        stride = max(self.stride, share * (self.below + self.above) / 2) if self.stride else 0.0
        return self._replace(stride=stride, tightness=max(self.tightness, share))


def tightness(spread: float, fade: Scale) -> float:
    """How much of the room for a collapse is left to values with this spread."""
    tight, loose = fade
    return clip((loose - spread) / (loose - tight), (0, 1))


def half_width(shapes: Sequence[Shape], tail: float, side: int) -> float:
    """From the sum of the means of independent samples to its bound on `side`, which is wrong with chance `tail`."""
    # The rule of three at any confidence: the share of a population that n draws can all have missed.
    collapse = max(-math.expm1(math.log(tail) / shape.n) * shape.tightness * shape.room(side) for shape in shapes)
    return max(_bootstrap_half(shapes, tail, side), collapse)


def _bootstrap_half(shapes: Sequence[Shape], tail: float, side: int) -> float:
    if len(shapes) == 1 and not shapes[0].second:
        return 0.0  # The room for a collapse is then the exact bound.
    distances = [_reach(shape, _caution(shape.n, tail)) * shape.room(side) for shape in shapes]
    pulls = [distance / shape.n for distance, shape in zip(distances, shapes, strict=True)]
    # The samples share one pseudo-observation, by how far it would move each.
    weights = [PSEUDO_WEIGHT * pull / sum(pulls) if pull else 0 for pull in pulls]
    units = sum(shape.n for shape in shapes) + sum(weights)
    centre, points = 0.0, []
    for shape, distance, weight in zip(shapes, distances, weights, strict=True):
        n = shape.n + weight
        shift = weight * distance / n
        centre += shift
        # As one sample of all the units, stretched so that each part keeps its variance.
        stretch = math.sqrt(units * (units + 1) / (n * (n + 1)))
        points += [
            ((value - shift) * stretch, count) for value, count in (*_two_points(shape, side), (distance, weight))
        ]
    return centre + upper_quantile(points, -float(scipy.special.ndtri(tail)))


def _two_points(shape: Shape, side: int) -> list[Point]:
    """The two deviations that have the sample's first three moments. For passes and fails they are the sample."""
    if not shape.second:
        return [(0.0, shape.n)]
    lean = side * shape.third / shape.second / 2
    gap = math.sqrt(lean**2 + shape.second)
    return [(lean + sign * gap, shape.n * (gap - sign * lean) / (2 * gap)) for sign in (1, -1)]


@lru_cache(maxsize=256)
def _caution(n: float, tail: float) -> float:
    """1 for a large sample at 95%. It grows with the confidence, and faster where n is small, as Student's t does."""
    student, normal = float(scipy.special.stdtrit(max(n - 1, 1), tail)), float(scipy.special.ndtri(tail))
    return max(student**2 / (2 * abs(normal)), 1.0)


def _reach(shape: Shape, caution: float) -> float:
    """How much of the way from the mean to the end of the scale the pseudo-observation goes; all, if none varies."""
    return min(2 * shape.stride * caution / (shape.below + shape.above), 1.0) if shape.stride else 1.0
