"""Means of a measure, which starts at 0 and has no upper end, alone and as differences.

No sample can bound such a mean for every population (Bahadur and Savage 1956). So the bounds allow for one unseen value
far beyond the rest, and a sample whose tail is too heavy for that says so. benchmarks/measures.py must pass after any
change to the constants.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import (
    FROM_ZERO,
    Codes,
    Floats,
    Mask,
    as_codes,
    average,
    check_confidence,
    group_totals,
    total,
)
from eval_assets.stats.bounds import Shape, half_width
from eval_assets.stats.contrast import Term, checked_terms, complete_items
from eval_assets.stats.interval import Interval, shortage

# The unseen value is at least this many times the mean, as a timeout might be.
UNSEEN_MULTIPLE = 10.0
# A tail of weight 1 has no mean. From this weight on, most of the mean may lie beyond the largest value seen.
HEAVIEST_TAIL = 0.9
# The weight of the tail is taken this many standard errors above its estimate.
TAIL_DOUBT = 3.0
# The fewest values at the very top that can show a cap.
FEWEST_AT_A_CAP = 5
FEWEST_FOR_A_GATE = 30


class _Mean(NamedTuple):
    weight: float
    values: Floats
    units: Codes


class _Tail(NamedTuple):
    room: float
    """How far from the mean the unseen value lies."""
    needs: float
    """How many units a gate needs with a tail of this weight. Infinite if no number is known to do."""


def unbounded_interval(
    terms: Sequence[Term], *, confidence: float = 0.95, clusters: ArrayLike | None = None, drop_missing: bool = False
) -> Interval:
    """Give an interval for a weighted sum of means of values that have no upper end.

    Parameters
    ----------
    terms : sequence of Term
        Each has a weight and an array of values from 0 up, with one entry per item.
    confidence : float
        The two-sided level.
    clusters : array_like, optional
        A label for each item. Items with one label are resampled together.
    drop_missing : bool
        Whether to use the complete items alone. Otherwise one missing value blocks the interval, as it could be of any
        size.

    Returns
    -------
    Interval
        Its `heavy_tail` says why, if the bounds are too unsure to decide anything.

    Notes
    -----
    This is Gaffke's (2005) bound, with the end of the scale worked out from the sample's own tail (Hill 1975).
    docs/methods.md gives the measured risk, and what no sample can reveal.

    Examples
    --------
    >>> found = unbounded_interval([Term(1, [800, 900, 1000, 1100] * 50)])
    >>> found.estimate, found.heavy_tail
    (950.0, None)
    """
    check_confidence(confidence)
    checked = checked_terms(terms, FROM_ZERO)
    size = len(checked[0].scores)
    codes = None if clusters is None else as_codes(clusters, "clusters", size)
    members, unscored, facts = complete_items(checked, codes)
    facts["confidence"] = confidence
    if not drop_missing and (gaps := np.count_nonzero(unscored)):
        unbounded = f"a value is missing on {gaps} of the items. It could be of any size, so the mean has no bound"
        return Interval("blocked", unbounded, **facts)
    units = np.arange(size) if codes is None else codes
    means = [_Mean(t.weight, t.scores[member], units[member]) for t, member in zip(checked, members, strict=True)]
    fewest = min(len(mean.values) for mean in means)
    estimate = math.fsum(mean.weight * average(mean.values) for mean in means) if fewest else None
    if reason := shortage(fewest, None if codes is None else min(len(np.unique(mean.units)) for mean in means)):
        return Interval("blocked", reason, estimate, **facts)
    return _bounded(means, estimate or 0.0, facts)


def _worth(units: Codes) -> float:
    """Kish's number of equal units."""
    return float(len(units) ** 2 / (np.bincount(units) ** 2).sum())


def _deviations(means: list[_Mean], kept: Mask) -> Floats:
    """How far each unit moves the estimate. A large one hides part of that in the mean, which the jackknife undoes."""
    moves = np.zeros(len(kept))
    for weight, values, units in means:
        rest = 1 - np.bincount(units, minlength=len(kept)) / len(values)
        moves += weight * group_totals(units, values - average(values), len(kept)) / len(values) / np.sqrt(rest)
    return moves[kept]


def _bounded(means: list[_Mean], estimate: float, facts: dict[str, Any]) -> Interval:
    kept = np.bincount(np.concatenate([mean.units for mean in means])) > 0
    moves, n = _deviations(means, kept), min(_worth(mean.units) for mean in means)
    below, above = (_tail(side, means, kept, n) for side in (-1, 1))
    # One sample of n equal units, whose mean varies as the estimate does.
    second, third = n * total(moves**2), n**2 * total(moves**3)
    shape = Shape(n, second, third, below.room + above.room, below.room, above.room, 1.0)
    tail = (1 - facts["confidence"]) / 2
    low, high = (
        estimate + side * half_width([shape], tail, side) if second or shape.stride else 0.0 for side in (-1, 1)
    )
    return Interval(
        estimate=estimate,
        low=max(low, 0.0) if all(mean.weight > 0 for mean in means) else low,
        high=high,
        method="tail-guarded-bootstrap" + "+clusters" * ("clusters" in facts),
        standard_error=math.sqrt(second / n),
        shape=shape,
        heavy_tail=_doubt(max(below.needs, above.needs), n, "clusters" if "clusters" in facts else "items", shape),
        **facts,
    )


def _tail(side: int, means: list[_Mean], kept: Mask, n: float) -> _Tail:
    """On one side of the estimate, to which the high values of some of the means push it."""
    levels = [abs(mean.weight) * average(mean.values) for mean in means]
    pushing = [mean for mean in means if side * mean.weight > 0]
    if not pushing or not any(levels):
        return _Tail(math.fsum(levels), 0)
    # A system with nothing but zeros takes its size from the other.
    level = math.fsum(abs(mean.weight) * average(mean.values) for mean in pushing) or max(levels)
    own = min(_worth(mean.units) for mean in pushing)
    count = math.ceil(math.sqrt(own))
    # For one system's items, both are the values themselves. A tail that two systems share cancels in the first.
    net, alone = (np.sort(level + own * side * _deviations(part, kept)) for part in (means, pushing))
    weight = min(_weight(net, count, level), _weight(alone, count, level))
    doubted = min(weight * (1 + TAIL_DOUBT / math.sqrt(count)), HEAVIEST_TAIL)
    # Beyond any point, a Pareto tail of this weight averages 1 / (1 - weight) times that point.
    unseen = max(float(net[-1]) / (1 - doubted), UNSEEN_MULTIPLE * level)
    # With this many units, even the doubted weight would stay below the heaviest.
    needs = math.inf if weight >= HEAVIEST_TAIL else (TAIL_DOUBT * weight / (HEAVIEST_TAIL - weight)) ** 4
    return _Tail((unseen - level) * n / own, max(needs * n / own, FEWEST_FOR_A_GATE))


def _weight(ordered: Floats, count: int, level: float) -> float:
    """Values that pile up at a cap, as timeouts do, lie far out and yet have no tail. The very highest show that."""
    weight = _hill(ordered, count, level)
    return weight if count // 3 < FEWEST_AT_A_CAP else min(weight, 3 * _hill(ordered, count // 3, level))


def _hill(ordered: Floats, count: int, level: float) -> float:
    """The weight of the tail, from its `count` highest values. It starts no lower than `level`, which is not 0."""
    start = max(float(ordered[-count - 1]), level)
    return average(np.log(np.maximum(ordered[-count:], start) / start))


def _doubt(needs: float, n: float, noun: str, shape: Shape) -> str | None:
    if not shape.stride:
        return "Every value is 0, so nothing shows how high another could be."
    if needs <= n:
        return None
    if needs == FEWEST_FOR_A_GATE:
        return f"So few {noun} cannot show how heavy the tail is: a mean needs at least {FEWEST_FOR_A_GATE}."
    more = f", or get about {float(f'{1.05 * needs:.2g}'):,.0f} {noun}" if needs < 1000 * n else ""
    return f"A few high values weigh too much for the mean's interval to be trusted. Use a `quantile`{more}."
