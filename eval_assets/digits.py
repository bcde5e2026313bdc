"""Enough decimals that numbers which differ do not read as the same."""

from collections.abc import Iterable
from itertools import pairwise

# Numbers this near each other differ only by rounding.
TIE = 1e-9
MOST_DIGITS = 10


def enough_digits(values: Iterable[float | None], least: int = 3) -> int:
    """Give the bounds of an interval, and each threshold that they are read against."""
    ordered = sorted(value for value in values if value is not None)
    apart = [(low, high) for low, high in pairwise(ordered) if high - low > TIE]
    candidates = range(least, MOST_DIGITS)
    return next((d for d in candidates if all(round(low, d) != round(high, d) for low, high in apart)), MOST_DIGITS)


def interval_text(estimate: float, low: float, high: float, thresholds: Iterable[float] = (), sign: str = "") -> str:
    """Such as `0.125 [0.050, 0.201]`. The estimate can be told from each threshold, and each bound from 0 too."""
    limits = list(thresholds)
    digits = max(enough_digits([low, high, 0.0, *limits]), enough_digits([estimate, *limits]))
    return f"{estimate:{sign}z.{digits}f} [{low:{sign}z.{digits}f}, {high:{sign}z.{digits}f}]"
