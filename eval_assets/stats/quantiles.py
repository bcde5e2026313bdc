"""Quantiles of a measure, alone and as differences, with bounds from order statistics."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import (
    FROM_ZERO,
    TOLERANCE,
    Codes,
    Floats,
    as_codes,
    as_floats,
    check_confidence,
    count_distinct,
    group_totals,
    total,
)
from eval_assets.stats.contrast import missing_shortfall
from eval_assets.stats.interval import Interval, shortage, units_for_quantile

# A sample can miss the items on which two systems part, so their correlation allows for this many on each side.
UNSEEN_DISCORD = 2.0


@dataclass(frozen=True, eq=False)
class Outputs:
    """One system's values, an entry for each output. A missing one is NaN.

    Outputs with one label in `items` are repeats, and by default each is an item of its own. Two systems that use the
    same label in `items`, or in `clusters` if they have those, share that item or cluster.
    """

    values: ArrayLike
    items: ArrayLike | None = None
    clusters: ArrayLike | None = None


class _Sample(NamedTuple):
    values: Floats
    items: Codes
    units: Codes
    """What was drawn independently: the cluster, or else the item."""

    def weights(self) -> Floats:
        """Each item counts once, however often it was repeated."""
        return 1 / np.bincount(self.items)[self.items]

    def measured(self) -> "_Sample":
        kept = ~np.isnan(self.values)
        return _Sample(self.values[kept], self.items[kept], self.units[kept])

    def worth(self) -> float:
        """Kish's number of equal units."""
        sizes = group_totals(self.units, self.weights())
        return round(total(sizes) ** 2 / total(sizes**2), 6)

    def at(self, share: float, missing: float = math.nan) -> float:
        """The lowest value with at least `share` of the weight at or below it."""
        values, weights = np.where(np.isnan(self.values), missing, self.values), self.weights()
        order = np.lexsort((weights, values))
        reached = weights[order].cumsum()
        return float(values[order[reached.searchsorted((share - TOLERANCE) * reached[-1])]])


def quantile_interval(
    a: Outputs, b: Outputs | None = None, *, quantile: float, confidence: float = 0.95, drop_missing: bool = False
) -> Interval:
    """Give an interval for a quantile of `a`, or for that minus the same quantile of `b`.

    Parameters
    ----------
    a, b : Outputs
        Values from 0 up. The quantile is of single outputs, not of the means of an item's repeats.
    quantile : float
        Such as 0.95.
    confidence : float
        The two-sided level.
    drop_missing : bool
        Whether to use the measured outputs alone. Otherwise each bound takes every missing value to lie beyond all the
        others, on its own side.

    Returns
    -------
    Interval
        Blocked, with the number needed, if there are too few items or clusters to bound this quantile.

    Notes
    -----
    The bounds are the order statistics that the binomial distribution gives (Thompson 1936), which hold for any
    population. The values of one item or cluster count as one draw. A difference joins the two systems' bounds by the
    method of Zou and Donner (2008).

    Examples
    --------
    >>> found = quantile_interval(Outputs(range(1, 101)), quantile=0.5)
    >>> found.estimate, found.low, found.high
    (50.0, 40.0, 61.0)
    """
    check_confidence(confidence)
    if not 0 < quantile < 1:
        raise ValueError(f"quantile must lie between 0 and 1, such as 0.95, not {quantile}")
    given = _samples([a] if b is None else [a, b])
    measured = [sample.measured() for sample in given]
    facts = _sizes(given, measured, a.clusters is not None)
    facts.update(confidence=confidence, quantile=quantile)
    used = measured if drop_missing else given
    sides = [_side(sample, quantile, confidence, clustered=a.clusters is not None) for sample in used]
    if reason := next((side.reason for side in sides if side.reason), None):
        return Interval("blocked", reason, **facts)
    notes = {"+clusters": a.clusters is not None, "+worst-case-missing": any(np.isnan(s.values).any() for s in used)}
    method = "order-statistics" + "".join(note for note, applies in notes.items() if applies)
    if b is None:
        return replace(sides[0], method=method, **facts)
    return replace(_difference(used, sides, quantile), method=method, **facts)


def _samples(systems: list[Outputs]) -> list[_Sample]:
    """With labels that mean the same in all of them."""
    values = [as_floats(system.values, "values", FROM_ZERO) for system in systems]
    if len({system.clusters is None for system in systems}) > 1:
        raise ValueError("give clusters for both systems, or for neither")

    def coded(labels: list[ArrayLike | None], name: str) -> list[Codes]:
        parts = [
            np.arange(len(v)) if part is None else np.asarray(part) for part, v in zip(labels, values, strict=True)
        ]
        if [len(part) for part in parts] != [len(v) for v in values]:
            raise ValueError(f"{name} must have a label for each value")
        return np.split(as_codes(np.concatenate(parts), name), [len(values[0])])[: len(systems)]

    items = coded([system.items for system in systems], "items")
    units = items if systems[0].clusters is None else coded([system.clusters for system in systems], "clusters")
    return list(map(_Sample, values, items, units))


def _sizes(given: list[_Sample], measured: list[_Sample], clustered: bool) -> dict[str, Any]:
    """As for a mean, an item is complete if every system that has it has a value for it."""
    pairs = list(zip(given, measured, strict=True))
    lacking = np.unique(np.concatenate([np.setdiff1d(meant.items, found.items) for meant, found in pairs]))
    complete = [np.setdiff1d(found.items, lacking) for found in measured]
    facts = {"n": count_distinct(np.concatenate(complete)), "missing": len(lacking)}
    if not np.array_equal(complete[0], complete[-1]):
        facts.update(n_a=len(complete[0]), n_b=len(complete[-1]))
    if clustered:
        facts.update(clusters=count_distinct(np.concatenate([found.units for found in measured])))
    return facts


@lru_cache(maxsize=256)
def _upper_share(n: float, quantile: float, tail: float) -> float:
    """The share of `n` draws that falls below the true quantile with chance `tail`, at most."""

    def excess(count: float) -> float:
        return float(scipy.special.betainc(count, n - count + 1, quantile)) - tail

    return 1.0 if excess(n) >= 0 else float(scipy.optimize.brentq(excess, 1e-9, n)) / n


def _bounds(sample: _Sample, quantile: float, tail: float) -> tuple[float, float]:
    worth, mirrored = sample.worth(), sample._replace(values=-sample.values)
    low = -mirrored.at(_upper_share(worth, 1 - quantile, tail), missing=-0.0)
    return low, sample.at(_upper_share(worth, quantile, tail), missing=math.inf)


def _side(sample: _Sample, quantile: float, confidence: float, *, clustered: bool) -> Interval:
    items, units = count_distinct(sample.items), count_distinct(sample.units)
    lost, worth = total(sample.weights()[np.isnan(sample.values)]), sample.worth() if items else 0
    if reason := missing_shortfall(lost, items):
        return Interval.blocked(reason)
    asked = f"the {quantile:g} quantile at {100 * confidence:.4g}% confidence"
    if worth < (needed := units_for_quantile(quantile, confidence)):
        unequal = f", which count as {math.floor(worth)} of equal size" if math.floor(worth) < units else ""
        noun = "clusters" if clustered else "items"
        return Interval.blocked(f"too few {noun}: {units}{unequal}, and {asked} needs at least {needed}")
    if reason := shortage(items, units if clustered else None):
        return Interval.blocked(reason)
    low, high = _bounds(sample, quantile, (1 - confidence) / 2)
    if math.isinf(high):
        return Interval.blocked(
            f"{round(lost, 2):g} of {items} items lack a value. They may be the highest, and then {asked} has no "
            "upper bound"
        )
    estimate = sample.measured().at(quantile)
    return Interval(estimate=estimate, low=min(low, estimate), high=max(high, estimate))


def _correlation(samples: list[_Sample], estimates: list[float], quantile: float) -> float:
    """Between the two systems' shares of outputs above their quantile, over the units."""
    count, pulls, unseen = 1 + max(int(sample.units.max()) for sample in samples), [], []
    for sample, estimate in zip(samples, estimates, strict=True):
        weights, above = sample.weights() / count_distinct(sample.items), sample.values > estimate
        pulls.append(group_totals(sample.units, weights * (above - total(weights * above)), count))
        unseen.append(2 * UNSEEN_DISCORD * (max(quantile, 1 - quantile) / sample.worth()) ** 2)
    spreads = [total(pull**2) + extra for pull, extra in zip(pulls, unseen, strict=True)]
    return total(pulls[0] * pulls[1]) / math.sqrt(spreads[0] * spreads[1])


def _reach(sample: _Sample, own: Interval, side: int) -> tuple[float, float]:
    """From the estimate to its bound on `side`, and the part of that which is the step to the next value."""
    estimate = own.estimate or 0.0
    reach, beyond = abs(((own.high if side > 0 else own.low) or 0.0) - estimate), side * (sample.values - estimate)
    return reach, float(beyond[beyond > 0].min(initial=reach))


def _difference(samples: list[_Sample], sides: list[Interval], quantile: float) -> Interval:
    a, b = (side.estimate or 0.0 for side in sides)
    correlation = _correlation([sample.measured() for sample in samples], [a, b], quantile)
    if any(np.isnan(sample.values).any() for sample in samples):
        # Missing values shift a bound, and two shifts add up in full.
        correlation = -1.0

    def half(side: int) -> float:
        (one, step), (other, other_step) = _reach(samples[0], sides[0], side), _reach(samples[1], sides[1], -side)
        # Among tied values a quantile moves in whole steps, which even close systems do not take together.
        shared = correlation * (one * other - (correlation > 0) * step * other_step)
        return math.sqrt(one**2 + other**2 - 2 * shared)

    return Interval(estimate=a - b, low=a - b - half(-1), high=a - b + half(1))
