"""Quantiles of a mean under Dirichlet weights, by the saddlepoint approximation instead of random draws."""

import math
from collections.abc import Sequence

# A value, and how many observations have it.
Point = tuple[float, float]
# The approximation is singular at the centre, so a quantile nearer than this normal score is given as this one.
LEAST_SCORE = 0.6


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
        odds, before = odds + step, found
        quantile, found = _tilted(scaled, odds)
        if abs(found - score) < 1e-7 or found == before:
            break
        step = min(max(abs(step / (found - before)) * (score - found), -2), 2)
    return quantile * top


def _tilted(points: Sequence[Point], odds: float) -> tuple[float, float]:
    """The mean when weight is tilted to the top value, 1, and the normal score of that mean: Barndorff-Nielsen's r*."""
    rest = 1 / (1 + math.exp(odds))
    tilt = math.exp(odds) * rest
    n = moved = logs = 0.0
    factors = []
    for value, count in points:
        factor = 1 / (rest + tilt * (1 - value))
        factors.append(factor)
        n += count
        moved += count * factor * value
        logs -= count * (math.log(factor) if tilt > 0.5 else -math.log1p(-tilt * value))
    mean = moved / (n + tilt * moved)
    root = math.sqrt(2 * (logs + n * math.log1p(tilt * moved / n)))
    curvature = sum(count * (f * (value - mean)) ** 2 for (value, count), f in zip(points, factors, strict=True))
    return mean, root + math.log(tilt * math.sqrt(curvature) / root) / root
