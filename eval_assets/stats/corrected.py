"""A judge's score corrected by a random subset of human labels: prediction-powered inference."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import TOLERANCE, Floats, Scale, as_floats, categories, check_scale, clip, total
from eval_assets.stats.contrast import Term, contrast_interval
from eval_assets.stats.interval import Interval

MIN_LABELS = 50
MIN_VARIED = 5


class Corrected(NamedTuple):
    interval: Interval
    labels_only: Interval
    used_judge: bool
    reason: str | None  # why `interval` is the labels' own


def corrected_interval(
    judge: ArrayLike, labels: ArrayLike, *, scale: Scale, confidence: float = 0.95, clusters: ArrayLike | None = None
) -> Corrected:
    """Estimate the mean that people would give, from their labels of a random subset and a judge's scores of all.

    Parameters
    ----------
    judge : array_like
        The judge's score of each item.
    labels : array_like
        People's score of each item, and NaN outside the subset.
    scale : (float, float)
        The lowest and the highest score possible. The bounds rely on it.
    confidence : float
        The two-sided level.
    clusters : array_like, optional
        A label for each item. Items with one label are resampled together.

    Returns
    -------
    Corrected
        Its `interval`, whose `n` counts the labels; whether it `used_judge`; and the `reason` if it did not.

    Notes
    -----
    This is PPI++ (Angelopoulos, Duchi and Zrnic 2023): the labels' mean, plus a weight times the amount by which the
    judge scores the unlabelled items above the labelled ones. Where that would not hold, the labels stand alone.

    Examples
    --------
    >>> found = corrected_interval([1, 1, 1, 0] * 100, [1, 1, 0, 0] * 25 + [None] * 300, scale=(0, 1))
    >>> found.used_judge, round(found.interval.estimate, 2)
    (True, 0.5)
    """
    lowest, highest = check_scale(scale)
    judged = as_floats(judge, "judge", scale)
    rated = as_floats(labels, "labels", scale, len(judged))
    labelled = ~np.isnan(rated)
    own = Term(1, rated, member=labelled)
    alone = contrast_interval([own], scale=scale, confidence=confidence, clusters=clusters)
    if reason := alone.reason or _obstacle(judged, rated[labelled]):
        return Corrected(alone, alone, False, reason)
    varied = alone.n - int(categories(rated[labelled])[1].max())
    if varied < MIN_VARIED:
        # Labels that vary little are the ones most likely to flatter, so they get half of the risk and the judge's
        # correction the rest. With the whole of it, the two ways to be wrong would add up to more than is stated.
        level = (1 + confidence) / 2 if varied else confidence
        strict = contrast_interval([own], scale=scale, confidence=level, clusters=clusters)
        need = f"learning the judge's errors needs at least {MIN_VARIED}"
        reason = f"{varied} labels differ from the commonest, and {need}"
        return Corrected(replace(alone, low=strict.low, high=strict.high), alone, False, reason)
    weight = _judge_weight(judged, rated)
    if weight < TOLERANCE:
        return Corrected(alone, alone, False, "the judge's scores do not rise with the labels")

    terms = [own, Term(-weight, judged, member=labelled), Term(weight, judged, member=~labelled)]
    both = contrast_interval(terms, scale=scale, confidence=confidence, clusters=clusters)
    if both.estimate is None or both.low is None or both.high is None or both.percentile is None:
        return Corrected(alone, alone, False, f"among those without a label, {both.reason}")
    if not lowest < both.estimate < highest:
        return Corrected(alone, alone, False, "the correction would put the score outside its scale")
    interval = replace(
        both,
        low=clip(both.low, scale),
        high=clip(both.high, scale),
        percentile=(clip(both.percentile[0], scale), clip(both.percentile[1], scale)),
        n=alone.n,
        n_a=None,
        n_b=None,
        clusters=alone.clusters,
        method=f"ppi+{both.method}",
    )
    return Corrected(interval, alone, True, None)


def _obstacle(judge: Floats, labels: Floats) -> str | None:
    if unscored := np.count_nonzero(np.isnan(judge)):
        return f"the judge has no score for {unscored} of {len(judge)} items"
    if len(labels) == len(judge):
        return "every item has a label"
    if len(labels) < MIN_LABELS:
        return f"{len(labels)} labels are too few to correct a judge, which needs at least {MIN_LABELS}"
    return None


def _judge_weight(judge: Floats, labels: Floats) -> float:
    """The weight, at most 1, that minimises the variance of the corrected score."""
    labelled = ~np.isnan(labels)
    n = int(np.count_nonzero(labelled))
    if judge.min() == judge.max():
        return 0.0
    centred = judge - total(judge) / len(judge)
    covariance = total(centred[labelled] * (labels[labelled] - total(labels[labelled]) / n)) / n
    variance = total(centred**2) / (len(judge) - 1)
    return min(covariance / variance * (1 - n / len(judge)), 1.0)
