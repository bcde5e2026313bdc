"""Quantiles of a mean under Dirichlet weights, by the saddlepoint approximation instead of random draws."""

import math
from collections.abc import Sequence

# A value, and how many observations have it.
Point = tuple[float, float]
# The approximation is singular at the centre, so a quantile nearer than this normal score is given as this one.
LEAST_SCORE = 0.6
# Beyond these log odds all the weight is on the top value, to within rounding.
MOST_ODDS = 30


def upper_quantile(points: Sequence[Point], score: float) -> float:
    """The quantile with this normal score. The points must have the mean 0."""
    points = [(value, count) for value, count in points if count > 0]
    top, score = max(value for value, _ in points), max(score, LEAST_SCORE)
    if top <= 0:
        return 0.0
    scaled = [(value / top, count) for value, count in points]
    # The secant method, on the log odds of the tilt, from where a normal distribution would have the quantile.
    odds = math.log(score) - math.log(sum(count * value**2 for value, count in scaled)) / 2
    step, (quantile, found) = 0.1, _tilted(scaled, odds)
    for _ in range(50):
        odds, before = min(odds + step, MOST_ODDS), found
        quantile, found = _tilted(scaled, odds)
        if abs(found - score) < 1e-7 or found == before:
            break
        step = min(max(abs(step / (found - before)) * (score - found), -2), 2)
    return quantile * top


def _tilted(points: Sequence[Point], odds: float) -> tuple[float, float]:
    """The mean when weight is tilted to the top value, 1, and the normal score of that mean: Barndorff-Nielsen's r*."""
    tilt = 1 / (1 + math.exp(-odds))
    n = moved = logs = curvature = 0.0
    for value, count in points:
        n += count
        moved += count * value / (1 - tilt * value)
        logs += count * math.log1p(-tilt * value)
    mean = moved / (n + tilt * moved)
    root = math.sqrt(2 * (logs + n * math.log1p(tilt * moved / n)))
    for value, count in points:
        curvature += count * ((value - mean) / (1 - tilt * value)) ** 2
    return mean, root + math.log(tilt * math.sqrt(curvature) / root) / root
