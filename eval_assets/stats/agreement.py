"""Agreement among any number of raters, with gaps. Every array has one entry per rating."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import (
    Codes,
    Floats,
    as_codes,
    as_floats,
    categories,
    check_confidence,
    count_distinct,
    dense,
    dot,
    group_totals,
)
from eval_assets.stats.chance import beyond_chance, typical_disagreement
from eval_assets.stats.interval import Interval
from eval_assets.stats.units import Units

Level = Literal["nominal", "ordinal", "interval"]
NO_PAIRS = "undefined: no output was rated twice"


class _Ratings(NamedTuple):
    """The ratings of outputs that have at least two."""

    outputs: Codes
    categories: Codes  # positions in `values`
    values: Floats
    raters: Floats  # how many ratings the same output has
    units: Units

    def agreement(self) -> Floats:
        """For each rating, the share of its output's other ratings that equal it."""
        cells = dense(self.outputs * len(self.values) + self.categories)
        return (np.bincount(cells)[cells] - 1) / (self.raters - 1)


def pairwise_agreement(
    outputs: ArrayLike,
    values: ArrayLike,
    *,
    units: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    confidence: float = 0.95,
) -> Interval:
    """Give the chance that two raters of an output give the same score, averaged over outputs.

    Parameters
    ----------
    outputs : array_like
        For each rating, which output it is of.
    values : array_like
        The ratings.
    units, clusters : array_like, optional
        For each rating, its item and its cluster. Clusters are resampled, or else items, or else outputs.
    confidence : float
        The two-sided level.

    Returns
    -------
    Interval
        Blocked if too few outputs were rated twice.

    Notes
    -----
    The bounds are guarded quantiles of the Bayesian bootstrap (Rubin 1981), as in `contrast_interval`.

    Examples
    --------
    >>> pairwise_agreement(np.repeat(range(20), 2), [1, 1, 1, 0] * 10).estimate
    0.5
    """
    check_confidence(confidence)
    ratings = _pairable(outputs, values, units, clusters)
    if not ratings.units.items:
        return ratings.units.blocked(NO_PAIRS, confidence)
    return ratings.units.rate(ratings.agreement(), 1 / ratings.raters, confidence)


def krippendorff_alpha(
    outputs: ArrayLike,
    values: ArrayLike,
    *,
    level: Level,
    units: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    confidence: float = 0.95,
) -> Interval:
    """Give one minus the disagreement within outputs over that between any two ratings.

    Parameters
    ----------
    outputs : array_like
        For each rating, which output it is of.
    values : array_like
        The ratings.
    level : {"nominal", "ordinal", "interval"}
        How far apart two different ratings count as being.
    units, clusters : array_like, optional
        For each rating, its item and its cluster. Clusters are resampled, or else items, or else outputs.
    confidence : float
        The two-sided level.

    Returns
    -------
    Interval
        Blocked if too few outputs were rated twice, or all ratings are equal.

    Notes
    -----
    The statistic is Krippendorff's (2011). Its bounds invert those of a mean (Fieller 1954).

    Examples
    --------
    >>> krippendorff_alpha(np.repeat(range(20), 2), [1, 1, 0, 0] * 10, level="nominal").estimate
    1.0
    """
    check_confidence(confidence)
    if level not in ("nominal", "ordinal", "interval"):
        raise ValueError(f"level must be nominal, ordinal or interval, not {level!r}")
    ratings = _pairable(outputs, values, units, clusters)
    if not ratings.units.items:
        return ratings.units.blocked(NO_PAIRS, confidence)
    if len(ratings.values) == 1:
        return ratings.units.blocked("undefined: every rating is the same, so chance explains it all", confidence)

    count = len(ratings.categories)
    shares = np.bincount(ratings.categories) / count
    if level == "nominal":
        observed, from_chance = 1 - ratings.agreement(), 1 - shares
        furthest_pair, typical = np.sort(from_chance)[-2:], 1.0
    else:
        # The ordinal distance between two values is the interval distance between their mid-ranks.
        points = shares.cumsum() - shares / 2 if level == "ordinal" else ratings.values
        points = (points - dot(points, shares)) / (points[-1] - points[0])
        scores = points[ratings.categories]
        means = group_totals(ratings.outputs, scores)[ratings.outputs] / ratings.raters
        observed = 2 * (scores - means) ** 2 * ratings.raters / (ratings.raters - 1)
        from_chance = points**2 + dot(points**2, shares)
        furthest_pair, typical = from_chance[[0, -1]], typical_disagreement(scores)
    # Expected disagreement is quadratic in the shares of the values. Its tangent makes it a sum over ratings.
    chance = dot(from_chance, shares)
    expected = (2 * from_chance - chance) * count / (count - 1)
    return beyond_chance(
        ratings.units,
        observed,
        expected[ratings.categories],
        agreeing=(0, float(expected.max())),
        split=(1, float(furthest_pair.sum()) - chance),
        typical=typical,
        outputs=count_distinct(ratings.outputs),
        method=f"alpha-{level}",
        confidence=confidence,
    )


def _pairable(outputs: ArrayLike, values: ArrayLike, units: ArrayLike | None, clusters: ArrayLike | None) -> _Ratings:
    scores = as_floats(values, "values")
    codes = as_codes(outputs, "outputs", len(scores))
    rated = ~np.isnan(scores)
    raters = np.bincount(codes, rated)[codes].astype(np.float64)
    usable = rated & (raters > 1)
    scores = scores[usable]
    distinct, _, positions = categories(scores)
    resampled = Units.of(codes if units is None else units, clusters, usable, lost=~rated)
    return _Ratings(codes[usable], positions, distinct, raters[usable], resampled)
