"""The family effect among outputs that people scored alike."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import (
    Codes,
    Floats,
    Mask,
    Scale,
    as_floats,
    categories,
    check_confidence,
    check_scale,
    count_distinct,
    dense,
    group_totals,
    joint_codes,
    total,
)
from eval_assets.stats.bounds import COMPOUND, mean_bounds
from eval_assets.stats.interval import MIN_ITEMS, Interval
from eval_assets.stats.samples import Sample, influence_sample, standard_error

MIN_BANDS = 10


def matched_effect(
    swap_a: ArrayLike,
    people_a: ArrayLike,
    swap_b: ArrayLike,
    people_b: ArrayLike,
    *,
    scale: Scale,
    units_a: ArrayLike,
    units_b: ArrayLike,
    second_a: ArrayLike | None = None,
    second_b: ArrayLike | None = None,
    confidence: float = 0.95,
) -> Interval:
    """The judge swap on system a minus that on system b, within strata of people's score (Mantel-Haenszel weights).

    A swap is the first judge's score of an item minus the second's, both on `scale`. Equal units resample together.

    Noisy labels match imperfectly, which leaves part of plain leniency in the effect. Give the second judge's own
    scores as `second_a` and `second_b`: matching on those as well errs the other way, and the interval spans both.
    """
    check_confidence(confidence)
    lowest, highest = check_scale(scale)
    width = highest - lowest
    if (second_a is None) != (second_b is None):
        raise ValueError("give both second_a and second_b, or neither")
    a, b = as_floats(swap_a, "swap_a", (-width, width)), as_floats(swap_b, "swap_b", (-width, width))
    swap, in_a = np.concatenate((a, b)), np.arange(len(a) + len(b)) < len(a)
    units = joint_codes(((units_a, len(a)), (units_b, len(b))), "units")
    keys = [np.append(as_floats(people_a, "people_a", length=len(a)), as_floats(people_b, "people_b", length=len(b)))]
    if second_a is not None and second_b is not None:
        keys.append(
            np.append(as_floats(second_a, "second_a", scale, len(a)), as_floats(second_b, "second_b", scale, len(b)))
        )

    usable = ~np.isnan(swap + np.sum(keys, axis=0))
    missing = count_distinct(units[~usable])
    swap, in_a, units = swap[usable], in_a[usable], units[usable]
    strata = np.zeros(len(swap), dtype=np.intp)
    samples, sizes = [], []
    for key in keys:
        strata = dense(strata * len(swap) + _bands(key[usable]))
        matched = (np.bincount(strata, in_a)[strata] > 0) & (np.bincount(strata, ~in_a)[strata] > 0)
        sizes.append(count_distinct(units[matched]))
        fewest = min(count_distinct(units[matched & side]) for side in (in_a, ~in_a))
        if fewest < MIN_ITEMS:
            reason = f"too few outputs scored alike: {fewest} of one system, and an interval needs at least {MIN_ITEMS}"
            return replace(Interval.blocked(reason, n=sizes[-1], missing=missing), confidence=confidence)
        samples.append(
            _within(swap[matched], in_a[matched], dense(strata[matched]), dense(units[matched]), fewest, width)
        )

    limits = [mean_bounds(sample, COMPOUND, confidence) for sample in samples]
    return Interval(
        estimate=samples[0].mean,
        low=min(low for low, _ in limits),
        high=max(high for _, high in limits),
        n=sizes[0],
        missing=missing,
        method="matched" if len(keys) == 1 else "matched+bracket",
        confidence=confidence,
        standard_error=standard_error(samples[:1]),
    )


def _bands(scores: Floats) -> Codes:
    """Equal scores match. Where too many differ for that, bands of equal count do, which narrow as the data grow."""
    distinct, counts, codes = categories(scores)
    bands = max(MIN_BANDS, 2 * len(scores) ** (1 / 3))
    if len(distinct) <= bands:
        return codes
    midranks: Floats = counts.cumsum() - counts / 2
    return (midranks[codes] * bands / len(scores)).astype(np.intp)


def _within(swap: Floats, in_a: Mask, strata: Codes, units: Codes, n: int, width: float) -> Sample:
    """The regression of the swap on the system, with an intercept per stratum."""
    sizes = np.bincount(strata)[strata]
    system = in_a - np.bincount(strata, in_a)[strata] / sizes
    centred = swap - group_totals(strata, swap)[strata] / sizes
    weights = system / total(system**2)
    effect = total(weights * centred)
    pulls = weights * (centred - effect * system)
    # Each stratum's mean, and the effect itself, were fitted to these outputs and so hide part of their deviations.
    own_share = np.minimum(group_totals(units, weights * system), 0.5)
    inflated = group_totals(units, pulls / np.sqrt(1 - 1 / sizes)) / (1 - own_share)
    possible = (min(-width, effect), max(width, effect))
    return influence_sample(effect, group_totals(units, pulls), inflated, n, possible)
