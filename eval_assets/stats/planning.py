"""Adding items: how strict each further look must be, and how many items would settle a question."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import scipy

from eval_assets.stats.arrays import TOLERANCE, check_confidence
from eval_assets.stats.bounds import half_width
from eval_assets.stats.interval import Interval, units_for_quantile

POWER = 0.8
ASSURANCE = 0.9
# A count beyond this is as good as never.
MOST_ITEMS = 10**12


@dataclass(frozen=True)
class MoreItems:
    """Further items after which an interval clears a threshold, on the side where its estimate lies."""

    fewest: int  # enough if the new items go exactly like those seen
    likely: int  # enough four times in five, if the estimate is the truth
    most: int | None  # enough nine times in ten, though the estimate may be off; None if no number is


def look_confidence(confidence: float, look: int) -> float:
    """Give the level for a later reading of a sample that has grown.

    Parameters
    ----------
    confidence : float
        The level of the first look.
    look : int
        Which look this is, from 1.

    Returns
    -------
    float

    Notes
    -----
    Look k gets 1 / (k (k - 1)) of the risk of the first. Those shares add up to 1, so all the later looks together risk
    what the first did.

    Examples
    --------
    >>> round(look_confidence(0.95, 2), 4)
    0.975
    """
    check_confidence(confidence)
    if look < 1:
        raise ValueError(f"looks are counted from 1, not {look}")
    return confidence if look == 1 else 1 - (1 - confidence) / (look * (look - 1))


def more_items(interval: Interval, threshold: float, confidence: float | None = None) -> MoreItems | None:
    """Work out how many more items would settle a threshold.

    Parameters
    ----------
    interval : Interval
        The present one.
    threshold : float
        The value that the interval should leave out.
    confidence : float, optional
        The level of the next interval. By default, that of this one.

    Returns
    -------
    MoreItems or None
        The counts `fewest`, `likely` and `most`, which are 0 when it is settled already. None when the interval is
        blocked or the estimate is on the threshold.

    Notes
    -----
    The counts come from searching with the real bounds. The new items are assumed to be all scored, and of the same
    design. docs/methods.md says how often each count is enough.

    Examples
    --------
    >>> from eval_assets.stats import score_interval
    >>> more_items(score_interval([1] * 60, scale=(0, 1)), 0.97).fewest
    62
    """
    if not math.isfinite(threshold):
        raise ValueError(f"threshold must be finite, not {threshold}")
    level = interval.confidence if confidence is None else confidence
    check_confidence(level)
    if interval.estimate is None or interval.low is None or interval.high is None:
        return None
    tie = TOLERANCE * max(abs(interval.low), abs(interval.high), 1)
    distance = abs(interval.estimate - threshold) - tie
    if distance <= 0:
        return None
    now = interval.estimate - interval.low if threshold < interval.estimate else interval.high - interval.estimate
    if now < distance:
        return MoreItems(0, 0, 0)

    half = _projection(interval, now, -1 if threshold < interval.estimate else 1)

    def first(needed: Callable[[float], float]) -> int | None:
        """The fewest further items with which the distance exceeds what is needed at that growth."""

        def clears(more: int) -> bool:
            return needed(1 + more / interval.n) < distance

        return (
            bisect_left(range(MOST_ITEMS), True, _least_more(interval, level), key=clears)
            if clears(MOST_ITEMS)
            else None
        )

    tail, chance, doubt = (1 - level) / 2, half(1, 1 - POWER), half(1, 1 - ASSURANCE)
    fewest = first(lambda growth: half(growth, tail))
    likely = first(lambda growth: half(growth, tail) + chance * math.sqrt(growth - 1) / growth)
    # If the estimate is off, the new items bring the spread that today's bound only allows for.
    most = first(lambda growth: half(1, tail) / math.sqrt(growth) + doubt * math.sqrt(1 - 1 / growth))
    if fewest is None or likely is None:
        return None
    return MoreItems(fewest, likely, most and max(most, likely))


def items_needed(interval: Interval, threshold: float) -> int | None:
    """Give the `likely` count of `more_items`, which settles a threshold four times in five if the estimate is right.

    Parameters
    ----------
    interval : Interval
    threshold : float

    Returns
    -------
    int or None
        None when the interval is blocked or the estimate is on the threshold.

    Examples
    --------
    >>> from eval_assets.stats import score_interval
    >>> items_needed(score_interval([1] * 60, scale=(0, 1)), 0.5)
    0
    """
    more = more_items(interval, threshold)
    return None if more is None else more.likely


def _least_more(interval: Interval, confidence: float) -> int:
    """At a stricter level, a quantile needs more items before it has bounds at all."""
    if interval.quantile is None:
        return 1
    units = interval.clusters or min(interval.n_a or interval.n, interval.n_b or interval.n)
    return max(math.ceil(interval.n * (units_for_quantile(interval.quantile, confidence) / units - 1) - TOLERANCE), 1)


def _projection(interval: Interval, now: float, side: int) -> Callable[[float, float], float]:
    """The half on `side`, by the growth of the sample and the chance of being wrong, if the scores keep their shape."""
    shape, tail_now = interval.shape, (1 - interval.confidence) / 2
    if shape is None or not half_width([shape], tail_now, side):
        return lambda growth, tail: (
            now * float(scipy.special.ndtri(tail) / scipy.special.ndtri(tail_now)) / math.sqrt(growth)
        )

    def half(growth: float, tail: float) -> float:
        return half_width([shape._replace(n=shape.n * growth)], tail, side)

    # Missing scores, several strata or a caller can make the real half wider. It keeps that proportion.
    widening = max(now / half(1, tail_now), 1)
    return lambda growth, tail: half(growth, tail) * widening
