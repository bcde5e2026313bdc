"""Families of intervals that hold together, and the ranks that they allow."""

from collections.abc import Iterable, Mapping

from eval_assets.stats.arrays import TOLERANCE, check_confidence
from eval_assets.stats.interval import Interval


def simultaneous_confidence(confidence: float, count: int) -> float:
    """Give the level for each of several intervals at which all hold together.

    Parameters
    ----------
    confidence : float
        The level for the whole set.
    count : int
        The number of intervals.

    Returns
    -------
    float

    Notes
    -----
    This is Bonferroni's correction, which holds however the intervals depend on each other.

    Examples
    --------
    >>> round(simultaneous_confidence(0.95, 10), 4)
    0.995
    """
    check_confidence(confidence)
    if count < 0:
        raise ValueError(f"count must not be negative, not {count}")
    return confidence if count <= 1 else 1 - (1 - confidence) / count


def rank_ranges(
    systems: Iterable[str], pairs: Mapping[tuple[str, str], Interval], *, higher_is_better: bool
) -> dict[str, tuple[int, int]]:
    """Give each system's best and worst possible rank.

    Parameters
    ----------
    systems : iterable of str
    pairs : mapping
        From (a, b) to an interval for a minus b, at the level that `simultaneous_confidence` gives.
    higher_is_better : bool

    Returns
    -------
    dict
        From system to its best and its worst rank, counted from 1.

    Notes
    -----
    A system ranks below each that clearly beats it. A pair that is blocked, absent or has a `heavy_tail` separates
    nothing.

    Examples
    --------
    >>> pairs = {("new", "old"): Interval(estimate=0.2, low=0.1, high=0.3)}
    >>> rank_ranges(["new", "old"], pairs, higher_is_better=True)
    {'new': (1, 1), 'old': (2, 2)}
    """
    names = list(systems)
    if unknown := {name for pair in pairs for name in pair} - set(names):
        raise ValueError(f"pairs name systems that are not ranked: {', '.join(sorted(unknown))}")
    wins = set()
    for (a, b), interval in pairs.items():
        if interval.heavy_tail:
            continue
        if interval.low is not None and interval.low > TOLERANCE:
            wins.add((a, b) if higher_is_better else (b, a))
        elif interval.high is not None and interval.high < -TOLERANCE:
            wins.add((b, a) if higher_is_better else (a, b))
    return {
        name: (
            1 + sum((other, name) in wins for other in names),
            len(names) - sum((name, other) in wins for other in names),
        )
        for name in names
    }
