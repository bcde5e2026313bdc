"""Families of intervals that hold together, and the ranks that they allow."""

from collections.abc import Iterable, Mapping

from eval_assets.stats.arrays import TOLERANCE, check_confidence
from eval_assets.stats.interval import Interval


def simultaneous_confidence(confidence: float, count: int) -> float:
    """The level for each of `count` intervals at which all hold together, however they depend (Bonferroni)."""
    check_confidence(confidence)
    if count < 0:
        raise ValueError(f"count must not be negative, not {count}")
    return confidence if count <= 1 else 1 - (1 - confidence) / count


def rank_ranges(
    systems: Iterable[str], pairs: Mapping[tuple[str, str], Interval], *, higher_is_better: bool
) -> dict[str, tuple[int, int]]:
    """Each system's best and worst possible rank, from simultaneous intervals of a minus b for pairs (a, b).

    A pair that is blocked or absent separates nothing.
    """
    names = list(systems)
    if unknown := {name for pair in pairs for name in pair} - set(names):
        raise ValueError(f"pairs name systems that are not ranked: {', '.join(sorted(unknown))}")
    wins = set()
    for (a, b), interval in pairs.items():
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
