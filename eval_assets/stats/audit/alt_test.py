"""The alternative annotator test (Calderon, Reichart and Dror 2025): can a judge stand in for one of the raters?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import scipy

from eval_assets.stats.arrays import TOLERANCE, Codes, Floats, Mask, average, categories, dense, group_totals
from eval_assets.stats.interval import MIN_CLUSTERS

FEWEST_OUTPUTS = 30
FALSE_DISCOVERIES = 0.05
PASS_MARK = 0.5
Alignment = Literal["accuracy", "neg_rmse"]


class Votes(NamedTuple):
    """One entry for each rater's score of an output."""

    outputs: Codes
    raters: Codes
    scores: Floats


@dataclass(frozen=True)
class AltTest:
    """Without a rater to leave out, it has only a `reason`."""

    winning_rate: float | None = None
    """The share of the raters whom the judge is shown to match, to within epsilon."""
    advantage_probability: float | None = None
    """The chance that it is at least as near to the other raters as the one left out."""
    passed: bool | None = None
    raters: int = 0
    unclustered_winning_rate: float | None = None
    """With every output taken as independent, as in the paper."""
    reason: str | None = None
    winning_rate_with_gaps: float | None = None
    """If the judge left outputs without a score: with the rater ahead on each of those. It must pass too."""


def alt_test(
    judge: Floats, votes: Votes, units: Codes, *, alignment: Alignment, epsilon: float, gaps: Mask | None = None
) -> AltTest:
    """`judge` and `units` have an entry for each output: its score or NaN, and its item or cluster.

    `gaps` are the outputs that the judge should have scored and did not. They may be the hard ones.
    """
    due = ~np.isnan(judge) if gaps is None else ~np.isnan(judge) | gaps
    usable = (np.bincount(votes.outputs)[votes.outputs] > 1) & due[votes.outputs]
    outputs, raters, scores = votes.outputs[usable], votes.raters[usable], votes.scores[usable]
    if not (scored := ~np.isnan(judge[outputs])).any():
        return AltTest(reason="No output that the judge scored has two raters.")
    ahead = np.ones(len(outputs))
    ahead[scored] = _rater_ahead(judge[outputs[scored]], outputs[scored], scores[scored], alignment)
    order = np.argsort(raters, kind="stable")
    with_gaps = [
        rows
        for rows in np.split(order, np.flatnonzero(np.diff(raters[order])) + 1)
        if scored[rows].sum() >= FEWEST_OUTPUTS and len(np.unique(units[outputs[rows[scored[rows]]]])) >= MIN_CLUSTERS
    ]
    tested = [rows[scored[rows]] for rows in with_gaps]
    if not tested:
        return AltTest(
            reason=f"No rater shares {FEWEST_OUTPUTS} outputs, of at least {MIN_CLUSTERS} items or clusters, with the "
            "judge and another rater."
        )

    def winning_rate(groups: Codes, by_rater: Sequence[Codes] = tested) -> float:
        p_values = [_p_value(ahead[rows], dense(groups[rows]), epsilon) for rows in by_rater]
        return float(np.mean(scipy.stats.false_discovery_control(p_values, method="by") <= FALSE_DISCOVERIES))

    rate, advantage = winning_rate(units[outputs]), average(np.array([np.mean(ahead[rows] <= 0) for rows in tested]))
    worst = rate if scored.all() else min(rate, winning_rate(units[outputs], with_gaps))
    found = AltTest(rate, advantage, worst >= PASS_MARK, len(tested), winning_rate(outputs))
    return found if scored.all() else replace(found, winning_rate_with_gaps=worst)


def _rater_ahead(judge: Floats, outputs: Codes, scores: Floats, alignment: Alignment) -> Floats:
    """For each vote: 1 if it is nearer to the output's other votes than the judge is, -1 if further, 0 for a tie."""
    if alignment == "accuracy":
        distinct, _, values = categories(np.append(scores, judge))
        own, judges = np.split(dense(np.tile(outputs, 2) * len(distinct) + values), 2)
        alike = np.bincount(own, minlength=judges.max() + 1)
        return np.asarray(np.sign(alike[own] - 1 - (alike[judges] - (own == judges))), dtype=np.float64)
    # Of two scores, the one nearer to the others' mean has the smaller root mean squared error.
    others = (group_totals(outputs, scores)[outputs] - scores) / (np.bincount(outputs)[outputs] - 1)
    margin = np.abs(judge - others) - np.abs(scores - others)
    return np.asarray(np.sign(margin) * (np.abs(margin) > TOLERANCE * np.abs(scores).max()))


def _p_value(ahead: Floats, groups: Codes, epsilon: float) -> float:
    """That the mean is below epsilon. Where every group has one row, this is Student's one-sample test."""
    mean, sizes = float(ahead.mean()), np.bincount(groups)
    deviations = np.sort(np.bincount(groups, ahead) - mean * sizes)
    error = math.sqrt(float((deviations**2).sum()) * len(sizes) / (len(sizes) - 1)) / len(ahead)
    return float(scipy.special.stdtr(len(sizes) - 1, (mean - epsilon) / error) if error else mean >= epsilon)
