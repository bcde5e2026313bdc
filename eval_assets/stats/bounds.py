"""Bounds for a sum of means: the Bayesian bootstrap (Rubin 1981), with guards for what a small sample has not shown.

The first three cumulants of the bootstrap distribution have a closed form, and a gamma curve through them gives any
quantile. The guards' constants come from simulation: docs/methods.md has their reasons, and benchmarks/coverage.py
must pass after any change to them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy import special

from eval_assets.stats.arrays import Scale, clip
from eval_assets.stats.samples import Sample

# The part of the pseudo-observation that lies on the side being bounded. On pass/fail scores, 1/2 would give
# Jeffreys' interval and 1 Clopper and Pearson's.
ADVERSE = 0.75
# A sample of this many units gets a whole pseudo-observation, placed up to TAIL_REACH of its range beyond it.
SMALL = 10
TAIL_REACH = 0.4


class Guard(NamedTuple):
    pseudo: float  # the pseudo-observation's weight; always 1 in a small sample, or one of two values
    damping: int  # the variance of a mean is that of its values over n + damping
    long_skew: float  # how much of the skewness counts where it lengthens a half
    short_skew: float  # and where it shortens one
    lone_tails: int  # 2 halves the chance that is allowed to a sample whose values are all the same


SCORE = Guard(pseudo=1, damping=2, long_skew=1, short_skew=0.5, lone_tails=2)
# The skewness of a difference is mostly noise, which must not shorten a half.
DIFFERENCE = Guard(pseudo=0.5, damping=1, long_skew=0.5, short_skew=0, lone_tails=1)
# More than two terms, or strata that are pooled.
COMPOUND = DIFFERENCE._replace(pseudo=1)


def bootstrap_bounds(samples: Sequence[Sample], guard: Guard, confidence: float) -> Scale:
    """For the sum of the means of independent samples."""
    tail = (1 - confidence) / 2
    return _bound(samples, guard, tail, -1), _bound(samples, guard, tail, 1)


def unseen_share(sample: Sample, guard: Guard, confidence: float, sameness: float = 0) -> float:
    """How much of the population may lie at an end of the scale although the sample has not shown it.

    This is the rule of three at any confidence, discounted as the values vary: the more they do, the more the
    bootstrap's own width allows for. `sameness` is a lower limit for that discount factor.
    """
    chance = (1 - confidence) / (guard.lone_tails if sample.distinct == 1 else 1)
    return -math.expm1(math.log(chance) / sample.n) * max(sample.commonest**2, sameness)


def mean_bounds(sample: Sample, guard: Guard, confidence: float) -> Scale:
    """Both guards, for an estimate that rests on one sample."""
    low, high = bootstrap_bounds([sample], guard, confidence)
    room = unseen_share(sample, guard, confidence)
    least, most = sample.possible
    low = min(low, sample.mean - room * (sample.mean - least))
    high = max(high, sample.mean + room * (most - sample.mean))
    return clip(low, sample.possible), clip(high, sample.possible)


def _bound(samples: Sequence[Sample], guard: Guard, tail: float, side: int) -> float:
    centre = variance = third = noise = 0.0
    for sample in samples:
        mean, second_moment, third_moment = _with_pseudo_observation(sample, guard, side, len(samples))
        n = sample.n + guard.damping
        centre += mean
        variance += second_moment / n
        third += 2 * third_moment / (n * (n + 1))
        # Welch and Satterthwaite. With two values the mean settles the variance, which then adds no noise of its own.
        if sample.distinct > 2:
            noise += (second_moment / n) ** 2 / max(sample.n - 1, 1)
    if variance <= 0:
        return centre
    skew = side * third / variance**1.5
    half = math.sqrt(variance) * _gamma_quantile(tail, skew * (guard.long_skew if skew > 0 else guard.short_skew))
    if noise:
        half *= float(special.stdtrit(variance**2 / noise, tail) / special.ndtri(tail))
    return centre + side * half


def _with_pseudo_observation(sample: Sample, guard: Guard, side: int, samples: int) -> tuple[float, float, float]:
    """The mean and the second and third moments, after adding one observation split between the sample's extremes."""
    (least, most), (floor, ceiling) = sample.observed, sample.possible
    if sample.distinct <= 2:
        # Two values say little about the range: flips one way do not rule out flips the other way.
        weight, reach_down, reach_up = 1.0, 1.0, 1.0
    else:
        # A very small sample often misses its long tail, which lies where the scale leaves most room.
        smallness = SMALL / (sample.n * math.sqrt(samples))
        weight = min(max(guard.pseudo, smallness), 1)
        reach_down = (2 * sample.mean - floor - ceiling) / (ceiling - floor) * TAIL_REACH * smallness**2
        reach_up = -reach_down
    spread = most - least
    least = min(least, max(least - reach_down * spread, floor))
    most = max(most, min(most + reach_up * spread, ceiling))
    below, above = least - sample.mean, most - sample.mean
    up = weight * (ADVERSE if side > 0 else 1 - ADVERSE)
    down, n = weight - up, sample.n + weight
    shift = (down * below + up * above) / n
    second = (sample.n * sample.moments[0] + down * below**2 + up * above**2) / n
    third = (sample.n * sample.moments[1] + down * below**3 + up * above**3) / n
    return sample.mean + shift, second - shift**2, third - 3 * shift * second + 2 * shift**3


def _gamma_quantile(tail: float, skew: float) -> float:
    """The point with `tail` above it, in a gamma distribution of mean 0, variance 1 and this skewness."""
    if abs(skew) < 1e-4:
        return -float(special.ndtri(tail))
    shape = 4 / skew**2
    point = special.gammainccinv(shape, tail) if skew > 0 else special.gammaincinv(shape, tail)
    return float(point - shape) * skew / 2
