"""Enough decimals that numbers which differ do not read as the same."""

import math
from collections.abc import Iterable
from itertools import pairwise

# Numbers this near each other differ only by rounding.
TIE = 1e-9
MOST_DIGITS = 10
MOST_DIGITS_FOR_ZERO = 2


def significant_digits(values: Iterable[float]) -> int:
    """The decimals that give the largest of these three significant digits."""
    largest = max(map(abs, values))
    return min(max(2 - math.floor(math.log10(largest)), 0), MOST_DIGITS) if largest > TIE else 0


def enough_digits(values: Iterable[float | None], least: int = 3) -> int:
    """Give the bounds of an interval, and each threshold that they are read against."""
    ordered = sorted(value for value in values if value is not None)
    apart = [(low, high) for low, high in pairwise(ordered) if high - low > TIE]
    candidates = range(least, MOST_DIGITS)
    return next((d for d in candidates if all(round(low, d) != round(high, d) for low, high in apart)), MOST_DIGITS)


def interval_text(
    estimate: float, low: float, high: float, thresholds: Iterable[float] = (), sign: str = "", unit: str | None = None
) -> str:
    """Such as `0.125 [0.050, 0.201]`. The estimate and each bound can be told from each threshold.

    Only a measure has a `unit`, which may be empty.
    """
    limits, least = list(thresholds), 3 if unit is None else significant_digits([low, high])
    # Where 0 decides nothing, a bound that is next to it may as well read as 0.
    zero = [0.0] * (enough_digits([low, high, 0.0], least) <= least + MOST_DIGITS_FOR_ZERO)
    digits = max(enough_digits([low, high, *zero, *limits], least), enough_digits([estimate, *limits], least))
    first, second, third = (f"{value:{sign}z.{digits}f}" for value in (estimate, low, high))
    return f"{first} [{second}, {third}]" + (f" {unit}" if unit else "")
