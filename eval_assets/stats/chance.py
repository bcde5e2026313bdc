"""Intervals for agreement beyond chance: one minus the ratio of observed to expected disagreement.

Under the Bayesian bootstrap each unit has a gamma weight, so the ratio is below t exactly when a weighted sum of
gammas is negative. The saddlepoint approximation gives that chance without random draws.
"""

import math

import numpy as np
from scipy import special

from eval_assets.stats.arrays import Floats, commonest_share, total
from eval_assets.stats.bounds import ADVERSE
from eval_assets.stats.interval import Interval
from eval_assets.stats.samples import effective_count
from eval_assets.stats.units import Units

# One row's observed and expected disagreement.
Row = tuple[float, float]
# The pseudo-units lie at least this part of the way from the most extreme units seen to the most extreme possible,
# and at least SMALL_REACH / n of it.
MIN_REACH = 0.1
SMALL_REACH = 4


def beyond_chance(
    units: Units,
    observed: Floats,
    expected: Floats,
    *,
    agreeing: Row,
    split: Row,
    commonest: float,
    method: str,
    confidence: float,
) -> Interval:
    """`agreeing` is the possible row that would raise the statistic most, and `split` the one that would lower it.

    One pseudo-unit is split between the two directions. It reaches further towards those rows the more one value
    dominates (`commonest` is its share), since the rare values decide the statistic and may not have shown up.
    """
    sizes = np.bincount(units.codes).astype(np.float64)
    sums = np.array([units.totals(observed), units.totals(expected)])
    # As complex numbers, the pairs of sums sort and merge in one call.
    patterns, counts = np.unique(sums[0] + 1j * sums[1], return_counts=True)
    ratio = total(sums[0]) / total(sums[1])
    n = effective_count(sizes / len(observed))

    per_row = sums / sizes
    order = np.lexsort((*per_row, per_row[0] - ratio * per_row[1]))
    reach = min(max(commonest**2, commonest_share(per_row[0]) ** 2, MIN_REACH, SMALL_REACH / n), 1)
    pseudo = (per_row[:, order[[0, -1]]] * (1 - reach) + np.array([agreeing, split]).T * reach) * len(observed) / n
    top, bottom = np.append(patterns.real, pseudo[0]), np.append(patterns.imag, pseudo[1])

    z = -float(special.stdtrit(max(n - 1, 1), (1 - confidence) / 2))
    least = _limit(top, bottom, np.append(counts, [ADVERSE, 1 - ADVERSE]), ratio, 0, -z)
    most = _limit(top, bottom, np.append(counts, [1 - ADVERSE, ADVERSE]), ratio, max(ratio, 2), z)
    error = math.sqrt(total((sums[0] - ratio * sums[1]) ** 2) * n / max(n - 1, 1)) / total(sums[1])
    return units.report(
        Interval("ok", None, 1 - ratio, 1 - most, 1 - least, method=method, standard_error=error), confidence
    )


def _limit(top: Floats, bottom: Floats, shapes: Floats, inner: float, outer: float, z: float) -> float:
    """The ratio between `inner` and `outer` at which its distribution has the normal score z, by bisection."""
    for _ in range(24):
        middle = (inner + outer) / 2
        if _normal_score(top - middle * bottom, shapes) / z < 1:
            inner = middle
        else:
            outer = middle
    return outer


def _normal_score(values: Floats, shapes: Floats) -> float:
    """Of the chance that the sum of values times gamma weights is negative: Barndorff-Nielsen's r*."""
    least, most = float(values.min()), float(values.max())
    if least >= 0 or most <= 0:
        return math.copysign(math.inf, -least - most)
    low, high, tilt = 1 / least, 1 / most, 0.0
    for _ in range(60):
        tilted = values / (1 - tilt * values)
        slope, curvature = float(shapes.dot(tilted)), float(shapes.dot(tilted * tilted))
        if slope * slope < 1e-16 * curvature:
            break
        low, high = (low, tilt) if slope > 0 else (tilt, high)
        newton = tilt - slope / curvature
        tilt = newton if low < newton < high else (low + high) / 2
    root = math.copysign(math.sqrt(max(2 * float(shapes.dot(np.log1p(-tilt * values))), 0)), tilt)
    if abs(root) < 1e-3:
        return root
    return root + math.log(tilt * math.sqrt(curvature) / root) / root
