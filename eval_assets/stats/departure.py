"""How far one grader favours a system more than another grader does, beyond what their errors could explain.

A grader who errs sees only part of the true gap between two systems. So among outputs that the reference scored
alike, a fair judge still gives the better system more, and among outputs that the judge scored alike, so does the
reference. A real preference shows as the judge giving a system more and the reference giving it less. This is direct
and reverse regression (Conway and Roberts 1983), within strata. docs/family.md has the assumptions, and
benchmarks/family.py must pass after any change.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from eval_assets.stats.arrays import (
    TOLERANCE,
    Codes,
    Floats,
    Mask,
    Scale,
    categories,
    clip,
    count_distinct,
    dense,
    group_totals,
    total,
)
from eval_assets.stats.interval import MIN_ITEMS, Interval

MIN_BANDS = 10
# Errors that two graders share steepen the line of one's scores on the other's. This is by how much they may, in units
# of the scatter about that line over the spread along it.
SHARED_ERROR_SLOPE = 0.15
# Graders' disagreements show the borderline outputs at their own pass marks, and say less about a mark further away.
# This is how fast the log of the ratio between the systems may grow with a judge's shift, as a share of the scale.
BORDERLINE_DRIFT = 1.5
# Disputes are a rough guide, so the room that they suggest is multiplied by this.
BORDERLINE_MARGIN = 2


class Outputs(NamedTuple):
    """The outputs of two systems, end to end. Those with the same unit are not independent."""

    in_a: Mask
    units: Codes

    def gap(self, scores: Floats) -> float:
        a, b = scores[self.in_a], scores[~self.in_a]
        return total(a) / len(a) - total(b) / len(b)

    def centred(self, scores: Floats) -> Floats:
        return scores - _group_means(self.in_a.astype(np.intp), scores)


class _Comparison(NamedTuple):
    """A difference between the systems within strata, as what each output adds to its numerator and denominator."""

    pulls: Floats
    weights: Floats
    rooms: Floats
    stratum_sizes: Codes
    units: Codes

    @property
    def effect(self) -> float:
        return total(self.pulls) / max(total(self.weights), TOLERANCE)

    @property
    def room(self) -> float:
        """How far shared errors or borderline outputs may have moved the effect."""
        return total(self.rooms) / total(self.weights)

    @property
    def standard_error(self) -> float:
        """If there is no effect, as in a score test: the usual error is too small where few outputs differ."""
        # A stratum's mean was fitted to its own outputs, and so hides part of their deviations.
        restored = self.pulls * np.sqrt(self.stratum_sizes / np.maximum(self.stratum_sizes - 1, 1))
        return math.sqrt(total(group_totals(self.units, restored) ** 2)) / total(self.weights)


def departure(
    judge: Floats, reference: Floats, witness: Floats, outputs: Outputs, scale: Scale, confidence: float
) -> Interval:
    """What `judge` gives system a over system b, against `reference`.

    The third grader sharpens the matching, and shows which outputs are borderline. The data fix a range and no point,
    so the estimate is the value in that range that is nearest to zero.
    """
    if (fewest := _fewest_units(outputs, np.ones(len(judge), dtype=np.bool_))) < MIN_ITEMS:
        return _too_few(fewest, outputs, confidence)
    key = _matching_key(judge, reference, witness, outputs)
    direct, reverse = _compare(judge, key, outputs), _compare(-reference, judge, outputs)
    if (fewest := min(_fewest_units(outputs, each.weights > 0) for each in (direct, reverse))) < MIN_ITEMS:
        return _too_few(fewest, outputs, confidence)

    width, risk = scale[1] - scale[0], 1 - confidence
    comparisons = [direct, reverse, *_spliced(direct, _a_leads(key, outputs), reverse, _a_leads(judge, outputs))]
    comparisons.append(_unmatched(judge - reference, np.abs(witness - reference), outputs, width))
    effects, rooms, errors = np.transpose([(each.effect, each.room, each.standard_error) for each in comparisons])
    # The room is for a worst case, in which a bound may take the risk of both sides.
    halves = np.maximum(
        -scipy.special.stdtrit(fewest - 1, risk / 2) * errors,
        rooms - scipy.special.stdtrit(fewest - 1, min(risk, 0.5)) * errors,
    )
    # The rule of three: graders who have not differed yet may still do so on a few outputs.
    smaller_system = min(outputs.in_a.sum(), (~outputs.in_a).sum())
    halves = np.maximum(halves, -math.expm1(math.log(risk) / smaller_system) * width)
    return Interval(
        estimate=clip(0, ((effects - rooms).min(), (effects + rooms).max())),
        low=clip((effects - halves).min(), (-width, width)),
        high=clip((effects + halves).max(), (-width, width)),
        n=count_distinct(outputs.units),
        method="matched-both-ways",
        confidence=confidence,
    )


def _fewest_units(outputs: Outputs, used: Mask) -> int:
    return min(count_distinct(outputs.units[used & side]) for side in (outputs.in_a, ~outputs.in_a))


def _too_few(fewest: int, outputs: Outputs, confidence: float) -> Interval:
    reason = f"too few outputs scored alike: {fewest} of one system, and an interval needs at least {MIN_ITEMS}"
    return replace(Interval.blocked(reason, n=count_distinct(outputs.units)), confidence=confidence)


def _matching_key(judge: Floats, reference: Floats, witness: Floats, outputs: Outputs) -> Floats:
    """The reference's score, blended with the witness's as best predicts the judge's."""
    if _takes_sides(witness, reference, outputs):
        return reference
    target, *predictors = (outputs.centred(scores) for scores in (judge, reference, witness))
    products = [[total(one * other) for other in predictors] for one in predictors]
    weights = np.linalg.lstsq(products, [total(one * target) for one in predictors], rcond=TOLERANCE)[0]
    return np.asarray(weights[0] * reference + weights[1] * witness) if weights.min() > TOLERANCE else reference


def _takes_sides(witness: Floats, reference: Floats, outputs: Outputs) -> bool:
    """Whether matching on the witness turns round the reference's order of the systems, as no fair grader's does."""
    return _compare(reference, witness, outputs).effect * outputs.gap(reference) <= TOLERANCE**2


def _compare(scores: Floats, key: Floats, outputs: Outputs) -> _Comparison:
    """System a's scores minus system b's, among outputs with a like `key`, with Mantel and Haenszel's weights."""
    strata = dense(_bands(key))
    side = outputs.in_a - _group_means(strata, outputs.in_a.astype(np.float64))
    pulls = side * (scores - _group_means(strata, scores))
    rooms = side**2 * _shared_error_room(scores, key, outputs)
    return _Comparison(pulls, side**2, rooms, np.bincount(strata)[strata], outputs.units)


def _shared_error_room(scores: Floats, key: Floats, outputs: Outputs) -> float:
    """A slope that is too steep shifts the effect in proportion to the gap between the systems."""
    up, along = outputs.centred(scores), outputs.centred(key)
    if (spread := total(along**2)) <= TOLERANCE**2:
        return 0
    scatter = total((up - along * total(up * along) / spread) ** 2)
    return SHARED_ERROR_SLOPE * math.sqrt(scatter / spread) * abs(outputs.gap(key))


def _unmatched(shifts: Floats, disputes: Floats, outputs: Outputs, width: float) -> _Comparison:
    """How much further the judge shifts system a than system b, over all outputs."""
    plain = _compare(shifts, np.zeros(len(shifts)), outputs)
    return plain._replace(rooms=plain.weights * _borderline_room(shifts, disputes, outputs, width))


def _borderline_room(shifts: Floats, disputes: Floats, outputs: Outputs, width: float) -> float:
    """How much further a judge's shift of both systems may carry the one that has more borderline outputs.

    Matching cannot see this on a coarse scale. But borderline outputs are those that the other two graders dispute.
    """
    system = outputs.in_a.astype(np.intp)
    sizes = np.bincount(system)
    moved = group_totals(system, shifts) / sizes
    common_shift = abs(clip(0, (moved.min(), moved.max())))
    # Each system gets one dispute more, so that graders who never differ leave the ratio uncertain but finite.
    disputed = group_totals(system, disputes) + width
    pulls = (2 * system - 1) * outputs.centred(disputes) / disputed[system]
    error = math.sqrt(total(group_totals(outputs.units, pulls) ** 2) + total((width / disputed) ** 2))
    # Slips on clear outputs add alike to both systems' disputes, so the ratio is squared.
    log_ratio = 2 * float(np.ptp(np.log(disputed / sizes)))
    return BORDERLINE_MARGIN * common_shift * math.expm1(log_ratio + error + BORDERLINE_DRIFT * common_shift / width)


def _a_leads(key: Floats, outputs: Outputs) -> Mask:
    """Where system a's outputs are truly the better of those with a like key, by regression towards each system's mean.

    A system whose quality varies less can lead among poor outputs and trail among good ones.
    """
    a, b = (key[side] for side in (outputs.in_a, ~outputs.in_a))
    mean_a, mean_b = total(a) / len(a), total(b) / len(b)
    variance_a, variance_b = total((a - mean_a) ** 2) / len(a), total((b - mean_b) ** 2) / len(b)
    return (mean_a - key) * variance_b - (mean_b - key) * variance_a > TOLERANCE * (variance_a + variance_b)


def _spliced(direct: _Comparison, leads: Mask, reverse: _Comparison, reverse_leads: Mask) -> list[_Comparison]:
    """One comparison where system a leads and the other where it trails, both ways round.

    Each comparison errs in the leader's direction or against it, so these two hold also where the lead changes hands.
    """
    spliced = []
    for first, second in ((leads, ~reverse_leads), (~leads, reverse_leads)):
        parts = (np.append(one[first], other[second]) for one, other in zip(direct, reverse, strict=True))
        spliced.append(_Comparison._make(parts))
    # With so few outputs a splice is noise, and the lead changes hands at no level that matters.
    return [each for each in spliced if total(each.weights) >= min(total(direct.weights), total(reverse.weights)) / 2]


def _bands(scores: Floats) -> Codes:
    """Equal scores match. Where too many differ for that, bands of equal count do, which narrow as the data grow."""
    distinct, counts, codes = categories(scores)
    bands = max(MIN_BANDS, 2 * len(scores) ** (1 / 3))
    if len(distinct) <= bands:
        return codes
    midranks: Floats = counts.cumsum() - counts / 2
    return (midranks[codes] * bands / len(scores)).astype(np.intp)


def _group_means(groups: Codes, values: Floats) -> Floats:
    """For each value, the mean of its group."""
    return np.asarray(group_totals(groups, values)[groups] / np.bincount(groups)[groups])
