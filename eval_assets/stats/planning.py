"""How many more items would settle a question."""

import math

from scipy import special

from eval_assets.stats.arrays import TOLERANCE
from eval_assets.stats.interval import Interval

POWER = 0.8


def items_needed(interval: Interval, threshold: float) -> int | None:
    """How many more items give an 80% chance that the interval clears `threshold`, if the estimate is the truth.

    0 when it already does; None when the interval is blocked or the estimate sits on the threshold. Where the guards
    make the half that faces the threshold wider than the standard error implies, that half sets the spread.
    """
    if not math.isfinite(threshold):
        raise ValueError(f"threshold must be finite, not {threshold}")
    if interval.estimate is None or interval.low is None or interval.high is None:
        return None
    tie = TOLERANCE * max(abs(interval.low), abs(interval.high), 1)
    distance = abs(interval.estimate - threshold)
    if distance <= tie:
        return None
    half = interval.estimate - interval.low if threshold < interval.estimate else interval.high - interval.estimate
    if half < distance - tie:
        return 0
    z = float(special.ndtri((1 + interval.confidence) / 2))
    error = max(interval.standard_error or 0, half / z)
    growth = (error * (z + float(special.ndtri(POWER))) / distance) ** 2
    return math.ceil(interval.n * (growth - 1))
