"""How well a judge matches people. Every array has one entry per output."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import (
    TOLERANCE,
    Floats,
    Scale,
    as_floats,
    check_confidence,
    check_scale,
    total,
)
from eval_assets.stats.chance import beyond_chance, typical_disagreement
from eval_assets.stats.interval import Interval
from eval_assets.stats.units import Units


def judge_validity(
    judge: ArrayLike,
    people: ArrayLike,
    *,
    scale: Scale,
    binary: bool,
    units: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    people_square: ArrayLike | None = None,
    confidence: float = 0.95,
) -> dict[str, Interval]:
    """Measure how well a judge matches people.

    Parameters
    ----------
    judge : array_like
        The judge's score of each output.
    people : array_like
        The mean of each output's ratings.
    scale : (float, float)
        The lowest and the highest score possible.
    binary : bool
        Whether the scores are passes and fails.
    people_square : array_like, optional
        The mean of each output's squared ratings. Several raters on a numeric scale need it.
    units, clusters : array_like, optional
        For each output, its item and its cluster. Clusters are resampled, or else items, or else outputs.
    confidence : float
        The two-sided level.

    Returns
    -------
    dict of Interval
        "kappa" and, if `binary`, "false_pass" and "false_fail". A false pass is a pass among the outputs that people
        fail.

    Notes
    -----
    Kappa is Cohen's, against a random rater, with quadratic weights on a numeric scale. Its bounds invert those of a
    mean (Fieller 1954).

    Examples
    --------
    >>> found = judge_validity([1, 1, 1, 0] * 20, [1, 1, 0, 0] * 20, scale=(0, 1), binary=True)
    >>> round(found["kappa"].estimate, 3), found["false_pass"].estimate
    (0.5, 0.5)
    """
    check_confidence(confidence)
    lowest, highest = check_scale(scale)
    judged = as_floats(judge, "judge", scale)
    rated = as_floats(people, "people", scale, len(judged))
    squares = rated**2 if people_square is None else as_floats(people_square, "people_square", length=len(judged))
    usable = ~np.isnan(judged + rated + squares)
    resampled = Units.of(units, clusters, usable, lost=~usable)
    names = ("kappa", "false_pass", "false_fail") if binary else ("kappa",)
    if not resampled.items:
        return dict.fromkeys(names, resampled.blocked("undefined: no output has both scores", confidence))

    spread = (squares - rated**2)[usable] / (highest - lowest) ** 2
    if spread.min() < -1e-6:
        raise ValueError("people_square must be the mean of the squared ratings, which is at least people squared")
    judged, rated = (np.clip((scores[usable] - lowest) / (highest - lowest), 0, 1) for scores in (judged, rated))
    if not binary:
        return {"kappa": kappa_interval(resampled, judged, rated, np.maximum(spread, 0), "kappa-quadratic", confidence)}
    return {
        "kappa": kappa_interval(
            resampled, judged, rated, judged * (1 - judged) + rated * (1 - rated), "kappa", confidence
        ),
        "false_pass": _error_rate(resampled, judged, 1 - rated, "failed", confidence),
        "false_fail": _error_rate(resampled, 1 - judged, rated, "passed", confidence),
    }


def disagreements(judge: Floats, people: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Each row's part of the observed and of the expected disagreement. Kappa is one minus the ratio of their sums.

    `spread` is the variance among each output's raters, which their mean hides.
    """
    return (judge - people) ** 2 + spread, _by_chance(judge, people)(judge, people) + spread


def _by_chance(judge: Floats, people: Floats) -> Callable[[Floats, Floats], Floats]:
    """The tangent of the expected disagreement at the two means."""
    judge_mean, people_mean = total(judge) / len(judge), total(people) / len(people)
    return lambda j, p: (j - people_mean) ** 2 + (p - judge_mean) ** 2 - (judge_mean - people_mean) ** 2


def kappa_interval(
    units: Units,
    judge: Floats,
    people: Floats,
    spread: Floats,
    method: str,
    confidence: float,
    *,
    stretch: Floats | float = 0.0,
) -> Interval:
    """Scores run from 0 to 1. `stretch` is any further pull of each row on the expected disagreement, and sums to 0."""
    (observed, expected), by_chance = disagreements(judge, people, spread), _by_chance(judge, people)
    if total(expected) / len(expected) < TOLERANCE**2:
        return units.blocked("undefined: the judge and people give every output the same score", confidence)
    ends = np.array([min(judge.min(), people.min()), max(judge.max(), people.max())])
    if (ends[1] - ends[0]) ** 2 <= 4 * spread.max():  # single ratings lie further apart than their means
        ends = np.array([0.0, 1.0])
    # The tangent is flat when the two means lie at opposite ends, so neither row may say less than at even shares.
    widest = float(ends[1] - ends[0]) ** 2
    return beyond_chance(
        units,
        observed,
        expected + stretch,
        agreeing=(0, max(float(by_chance(ends, ends).max()), widest / 2)),
        split=(widest, min(float(by_chance(ends, ends[::-1]).min()), widest / 2)),
        typical=typical_disagreement(np.append(judge, people)) or widest,
        outputs=len(judge),
        method=method,
        confidence=confidence,
    )


def _error_rate(units: Units, wrong: Floats, weights: Floats, verdict: str, confidence: float) -> Interval:
    if not weights.any():
        return units.blocked(f"undefined: people {verdict} no output", confidence)
    return units.rate(wrong, weights, confidence)
