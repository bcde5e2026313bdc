"""Which judge agrees best with people: each against the best of the others."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from eval_assets.stats.arrays import TOLERANCE, Floats, Mask, average, clip, tally
from eval_assets.stats.audit.labels import Labels, if_enough
from eval_assets.stats.bounds import DIFFERENCE_FADE, Shape, half_width
from eval_assets.stats.chance import typical_disagreement
from eval_assets.stats.interval import Interval
from eval_assets.stats.ranking import simultaneous_confidence
from eval_assets.stats.samples import effective_count, leverage, moments, standard_error, tightness_of
from eval_assets.stats.validity import disagreements

Differences = Mapping[tuple[str, str], Interval]


@dataclass(frozen=True)
class Lead:
    """A judge's kappa minus that of the best of the others."""

    interval: Interval
    against: str
    """The other judge that does best against it."""


def kappa_differences(judges: Mapping[str, Floats], labels: Labels, binary: Collection[str]) -> Differences:
    """For each pair in both orders, on the outputs that both scored.

    A judge is wrongly called best only by beating the true best, so the lower bounds are corrected for its rivals. Any
    pair could wrongly rule one out, so the upper bounds are corrected for all pairs.

    `binary` names the judges whose scores, like the people's, are passes and fails.
    """
    levels, found = _levels(len(judges), labels), {}
    for a, b in combinations(judges, 2):
        difference = _difference([(judges[name], name in binary) for name in (a, b)], labels, levels[0])
        found[a, b], found[b, a] = (_bounded(difference, sign, levels[1]) for sign in (1, -1))
    return found


def allowing_for_gaps(
    differences: Differences,
    judges: Mapping[str, Floats],
    gaps: Mapping[str, Mask],
    labels: Labels,
    binary: Collection[str],
) -> Differences:
    """With bounds that also hold if a judge is as wrong as can be on its `gaps`, the outputs that it left unscored.

    So no judge gets ahead of another, or rules it out, by skipping the hard outputs.
    """
    levels, found = _levels(len(judges), labels), dict(differences)
    furthest = np.where(labels.mean > sum(labels.scale) / 2, *labels.scale)
    for (a, b), lead in differences.items():
        if lead.status != "ok" or not (gaps[a] & labels.shared(judges[b])).any():
            continue
        pair = [(np.where(gaps[a], furthest, judges[a]), a in binary), (judges[b], b in binary)]
        worst = _difference(pair, labels, levels[0])
        low, high = _bounded(worst, 1, levels[1]).low, _bounded(worst, -1, levels[1]).high
        found[a, b] = replace(found[a, b], low=min(lead.low or 0, low or 0))
        found[b, a] = replace(found[b, a], high=max(differences[b, a].high or 0, high or 0))
    return found


def _levels(judges: int, labels: Labels) -> list[float]:
    """The confidence of a lower bound, and that of an upper one."""
    return [simultaneous_confidence(labels.confidence, max(count, 0)) for count in (judges - 1, math.comb(judges, 2))]


def versus_best(judge: str, differences: Differences) -> Lead:
    """The least of its differences. It lies between the least of their lower and of their upper bounds."""
    own = {b: interval for (a, b), interval in differences.items() if a == judge}
    if unknown := next((other for other, interval in own.items() if interval.status != "ok"), None):
        return Lead(replace(own[unknown], reason=f"against {unknown}, {own[unknown].reason}"), unknown)
    against = min(own, key=lambda other: own[other].estimate or 0)
    low, high = (min(getattr(interval, end) for interval in own.values()) for end in ("low", "high"))
    return Lead(replace(own[against], low=low, high=high), against)


def _difference(judges: list[tuple[Floats, bool]], labels: Labels, confidence: float) -> Interval:
    """With its shape, but no bounds yet."""
    units = labels.units(shared := labels.shared(*(scores for scores, _ in judges)))
    if not units.items:
        return units.blocked("no output has the scores of both judges and of people", confidence)
    lowest, width = labels.scale[0], labels.scale[1] - labels.scale[0]
    people = (labels.mean[shared] - lowest) / width
    among_raters = np.maximum(labels.square[shared] - labels.mean[shared] ** 2, 0) / width**2
    estimate, fall, effects = 0.0, 0.0, np.zeros(len(people))
    for sign, (scores, binary) in zip((1, -1), judges, strict=True):
        judge = (scores[shared] - lowest) / width
        observed, expected = disagreements(judge, people, among_raters + binary * judge * (1 - judge))
        if (chance := average(expected)) < TOLERANCE**2:
            return units.blocked("a judge and people give every shared output the same score", confidence)
        ratio = average(observed) / chance
        estimate -= sign * ratio
        effects -= sign * (observed - ratio * expected) / chance
        fall = max(fall, (typical_disagreement(np.append(judge, people)) or 1) / chance)

    shares = np.bincount(units.codes) / len(people)
    n = effective_count(shares)
    deviations = np.sort(units.totals(effects) * n * leverage(shares) / len(people))
    # Two judges that hardly ever differ get room for unseen items on which one of them errs by a typical amount.
    tight = tightness_of(effects / fall, DIFFERENCE_FADE)
    shape = Shape(n, *moments(*tally(deviations, TOLERANCE), n), fall, fall, tight)
    found = Interval(estimate=estimate, method="paired-kappa", standard_error=standard_error([shape]), shape=shape)
    return if_enough(units.report(found, confidence))


def _bounded(found: Interval, sign: int, upper_confidence: float) -> Interval:
    if found.estimate is None or found.shape is None:
        return replace(found, estimate=None)
    estimate, shape = sign * found.estimate + 0.0, found.shape._replace(third=sign * found.shape.third)
    low, high = (
        clip(estimate + side * half_width([shape], (1 - confidence) / 2, side), (-2, 2))
        for side, confidence in ((-1, found.confidence), (1, upper_confidence))
    )
    return replace(found, estimate=estimate, low=low, high=high, shape=shape)
