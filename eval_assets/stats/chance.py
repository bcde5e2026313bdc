"""Intervals for agreement beyond chance: one minus the ratio of observed to expected disagreement.

The ratio is below t exactly when the mean of `observed - t * expected` is negative, so the bounds for a mean say which
values of t the ratings rule out (Fieller 1954).
"""

import numpy as np

from eval_assets.stats.arrays import Floats, average, total
from eval_assets.stats.bounds import Shape, half_width
from eval_assets.stats.interval import Interval
from eval_assets.stats.samples import effective_count, leverage, moments, standard_error, tightness_of
from eval_assets.stats.units import Units

# One row's observed and expected disagreement.
Row = tuple[float, float]
# Agreement on a rare value raises the statistic far more than any row that a sample is likely to show. So the upper
# bound takes the unseen unit to lie this many times further out, and to hold at least one such output.
UPPER_REACH = 3
# Raters lose the room for an unseen disagreement between these spreads, as shares of a typical one.
FADE = 0.055, 0.085


def typical_disagreement(scores: Floats) -> float:
    """The size of the squared differences that make up the disagreement by chance: 1 between passes and fails."""
    squares = (scores - average(scores)) ** 2
    variance = average(squares)
    return average(squares**2) / variance + 3 * variance if variance else 0.0


def beyond_chance(
    units: Units,
    observed: Floats,
    expected: Floats,
    *,
    agreeing: Row,
    split: Row,
    typical: float,
    outputs: int,
    method: str,
    confidence: float,
) -> Interval:
    """`agreeing` is the possible row that would raise the statistic most, and `split` the one that would lower it.

    Raters who hardly ever differ get room for unseen disagreements of the `typical` size. Those between the furthest
    two values would let one stray rating widen the interval.
    """
    sizes = np.bincount(units.codes).astype(np.float64)
    n = effective_count(sizes / len(observed))
    top, bottom = total(observed) / len(observed), total(expected) / len(observed)
    ratio = top / bottom
    inflation = n * leverage(sizes / len(observed)) / len(observed)
    # As complex numbers, the pairs of deviations sort and merge in one call.
    deviations = (units.totals(observed - top) + 1j * units.totals(expected - bottom)) * inflation
    patterns, counts = np.unique(deviations, return_counts=True)
    tight = _room_for_disagreement(units, observed, sizes, typical) * min(typical / split[0], 1)

    def shape(t: float) -> Shape:
        """Of each unit's effect on the statistic, if the ratio is t."""
        ends = [(t * (row[1] - bottom) - (row[0] - top)) / bottom for row in (agreeing, split)]
        effects = (t * patterns.imag - patterns.real) / bottom
        return Shape(n, *moments(effects, counts.astype(np.float64), n), max(-min(ends), 0), max(*ends, 0), tight)

    def limit(side: int, outer: float) -> float:
        inner = ratio
        for _ in range(24):
            middle = (inner + outer) / 2
            found = shape(middle)
            if side > 0:
                one_output = (found.below + found.above) / 2 * n / outputs
                found = found._replace(stride=max(found.stride * UPPER_REACH, one_output))
            if abs(middle - ratio) < half_width([found], (1 - confidence) / 2, side):
                inner = middle
            else:
                outer = middle
        return 1 - outer

    seen = shape(ratio)
    low, high = limit(-1, max(ratio, 2)), limit(1, 0)
    error = standard_error([seen])
    return units.report(
        Interval(estimate=1 - ratio, low=low, high=high, method=method, standard_error=error, shape=seen), confidence
    )


def _room_for_disagreement(units: Units, observed: Floats, sizes: Floats, typical: float) -> float:
    """Where the rows are alike, a whole unit may differ. Where only the means of the units are, one row may."""
    rows, means = (tightness_of(np.sqrt(part / typical), FADE) for part in (observed, units.totals(observed) / sizes))
    return max(rows, means * len(sizes) / len(observed))
