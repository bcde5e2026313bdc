"""How well one judge matches people: on each output, and in its order of the systems."""

import math
from dataclasses import replace

import numpy as np
import scipy

from eval_assets.stats.arrays import TOLERANCE, Codes, Floats, average, categories, dense, group_totals
from eval_assets.stats.audit.labels import Labels, if_enough
from eval_assets.stats.interval import Interval
from eval_assets.stats.samples import Range
from eval_assets.stats.validity import judge_validity, kappa_interval

METRICS = ("kappa", "spearman", "offset", "false_pass", "false_fail")
NOTHING_SHARED = "undefined: no output has both scores"
# The ranks of n items are rough, so their correlation r falls short by up to this many times r (1 - r) / n.
SHORTFALL = 4


def match(judge: Floats, labels: Labels, *, binary: bool, passing: int = 1) -> dict[str, Interval]:
    """Each of `METRICS`, for a judge on the people's scale."""
    found = validity(judge, labels, binary=binary, passing=passing)
    found |= {"spearman": spearman(judge, labels), "offset": _offset(judge, labels)}
    return {metric: if_enough(found[metric]) for metric in METRICS if metric in found}


def validity(judge: Floats, labels: Labels, *, binary: bool, passing: int) -> dict[str, Interval]:
    """Kappa and the two error rates. The rates need `binary` scores, and the `passing` one."""
    judged, rated = (scores if passing or not binary else 1 - scores for scores in (judge, labels.mean))
    return judge_validity(
        judged,
        rated,
        scale=labels.scale,
        binary=binary,
        units=labels.items,
        clusters=labels.clusters,
        people_square=None if binary else labels.square,
        confidence=labels.confidence,
    )


def spearman(judge: Floats, labels: Labels) -> Interval:
    """The rank correlation. It equals the quadratic kappa of the standardised ranks, and so takes kappa's bounds."""
    units = labels.units(shared := labels.shared(judge))
    if not units.items:
        return units.blocked(NOTHING_SHARED, labels.confidence)
    x, y = _Ranks(judge[shared]), _Ranks(labels.mean[shared])
    if not (x.deviation and y.deviation):
        who = "people give" if x.deviation else "the judge gives"
        return units.blocked(f"undefined: {who} every output the same score", labels.confidence)
    rho, lowest = average(x.standard * y.standard), min(x.standard.min(), y.standard.min())
    width = max(x.standard.max(), y.standard.max()) - lowest
    # Each output also moves the ranks of the others. Without this, close agreement would get too narrow an interval.
    pulls = x.pulls(y.standard - rho * x.standard) + y.pulls(x.standard - rho * y.standard)
    stretch = 2 * pulls / max(1 - rho, TOLERANCE) / width**2
    judged, rated = ((ranks.standard - lowest) / width for ranks in (x, y))
    found = kappa_interval(units, judged, rated, np.zeros(len(rated)), "spearman", labels.confidence, stretch=stretch)
    if found.high and found.high > 0:
        found = replace(
            found, high=found.high + SHORTFALL * found.high * (1 - found.high) / (found.clusters or found.n)
        )
    return if_enough(found)


class _Ranks:
    """Mid-ranks, as shares of the outputs."""

    def __init__(self, scores: Floats) -> None:
        _, counts, self._places = categories(scores)
        centred = ((counts.cumsum() - counts / 2) / len(scores) - 0.5)[self._places]
        self.deviation = math.sqrt(average(centred**2))
        self.standard = centred / (self.deviation or 1)

    def pulls(self, slopes: Floats) -> Floats:
        """How far each output moves a statistic that has these slopes in the standardised ranks of all."""
        totals = group_totals(self._places, slopes) / len(slopes) / self.deviation
        below = (totals.cumsum() - totals / 2)[self._places]
        return np.asarray(average(below) - below)


def _offset(judge: Floats, labels: Labels) -> Interval:
    units = labels.units(shared := labels.shared(judge))
    if not units.items:
        return units.blocked(NOTHING_SHARED, labels.confidence)
    judged, rated = judge[shared], labels.mean[shared]
    within = Range.of([1, -1], [average(judged), average(rated)], labels.scale)
    return units.mean(judged - rated, np.ones(len(rated)), within, labels.confidence)


def system_tau(judge: Floats, labels: Labels, systems: Codes) -> float | None:
    """Kendall's tau-b between two orders of the systems. None unless both tell some systems apart."""
    if not (shared := labels.shared(judge)).any():
        return None
    # As in every score, an item's repeats are averaged first.
    cells = dense(systems[shared] * (labels.items.max() + 1) + labels.items[shared])
    weights, codes = 1 / np.bincount(cells)[cells], dense(systems[shared])
    orders = []
    for scores in (judge[shared], labels.mean[shared]):
        means = group_totals(codes, scores * weights) / group_totals(codes, weights)
        orders.append(categories(means)[2])
    return float(scipy.stats.kendalltau(*orders).statistic) if all(order.any() for order in orders) else None
