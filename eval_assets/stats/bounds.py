"""Bounds for a sum of means: the Bayesian bootstrap, with guards for what a small sample has not shown."""

import math
from collections.abc import Sequence

from scipy import special

from eval_assets.stats.arrays import Scale
from eval_assets.stats.samples import Sample

ADVERSE = 0.75
REACH = 0.1


def bounds(samples: Sequence[Sample], confidence: float) -> Scale:
    tail = (1 - confidence) / 2
    return _bound(samples, tail, -1), _bound(samples, tail, 1)


def _bound(samples: Sequence[Sample], tail: float, side: int) -> float:
    centre = variance = third = noise = 0.0
    lean = (ADVERSE - 0.5) / math.sqrt(len(samples))
    for sample in samples:
        n, (m2, m3, m4) = sample.n, sample.moments
        spread = sample.observed[1] - sample.observed[0]
        step = spread * max(REACH, 1 / max(sample.distinct - 1, 1))
        below = min(sample.observed[0], max(sample.observed[0] - step, sample.possible[0])) - sample.mean
        above = max(sample.observed[1], min(sample.observed[1] + step, sample.possible[1])) - sample.mean
        up = 0.5 + side * lean
        r1, r2, r3, r4 = (
            (n * moment + (1 - up) * below**power + up * above**power) / (n + 1)
            for power, moment in enumerate((0.0, m2, m3, m4), 1)
        )
        c2 = r2 - r1**2
        c3 = r3 - 3 * r1 * r2 + 2 * r1**3
        c4 = r4 - 4 * r1 * r3 + 6 * r1**2 * r2 - 3 * r1**4
        centre += sample.mean + r1
        if c2 > 0:
            variance += c2 / (n + 2)
            third += 2 * c3 / ((n + 2) * (n + 3))
            noise += max(c4 - c2**2 - c3**2 / c2, 0) / (n + 2) ** 2 / max(n - 1, 1)
    if variance <= 0:
        return centre
    freedom = min(2 * variance**2 / noise, 1e9) if noise else 1e9
    return centre + side * math.sqrt(variance) * _quantile(tail, side * third / variance**1.5, freedom)


def _quantile(tail: float, skew: float, freedom: float) -> float:
    widening = float(special.stdtrit(freedom, tail) / special.ndtri(tail))
    if abs(skew) < 1e-4:
        return -float(special.ndtri(tail)) * widening
    shape = 4 / skew**2
    point = special.gammainccinv(shape, tail) if skew > 0 else special.gammaincinv(shape, tail)
    return float(point - shape) * skew / 2 * widening


def unseen_share(n: float, chance: float) -> float:
    """The share of a population that n draws miss altogether with this chance."""
    return -math.expm1(math.log(chance) / n)


def mean_bounds(sample: Sample, confidence: float) -> Scale:
    """Both guards, for an estimate that rests on one sample."""
    low, high = bounds([sample], confidence)
    room = unseen_share(sample.n, (1 - confidence) / 2) * sample.commonest**2
    floor, ceiling = sample.possible
    low, high = (
        min(low, sample.mean - room * (sample.mean - floor)),
        max(high, sample.mean + room * (ceiling - sample.mean)),
    )
    return max(low, floor), min(high, ceiling)
