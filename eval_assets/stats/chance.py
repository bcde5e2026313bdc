"""Intervals for agreement beyond chance: one minus observed over expected disagreement."""

import numpy as np

from eval_assets.stats.arrays import Floats, total
from eval_assets.stats.interval import Interval
from eval_assets.stats.units import Units


def beyond_chance(
    units: Units,
    observed: Floats,
    expected: Floats,
    agreeing: float,
    split: tuple[float, float],
    method: str,
    confidence: float,
) -> Interval:
    top, bottom = units.totals(observed), units.totals(expected)
    ratio = total(top) / total(bottom)
    size = len(observed) / len(top)
    top, bottom = np.append(top, [0, size * split[0]]), np.append(bottom, [size * agreeing, size * split[1]])
    error = total((top - ratio * bottom) ** 2) ** 0.5 / total(bottom)
    from scipy import special

    half = float(special.ndtri((1 + confidence) / 2)) * error
    return units.interval(
        1 - ratio, (max(1 - ratio - half, -1), min(1 - ratio + half, 1)), None, error, method, confidence
    )
