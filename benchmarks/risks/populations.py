"""Populations of scores, and qualities that are related through their items."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .cells import Rng


class Scores(NamedTuple):
    """Equally likely values, in order, which turn a standard normal quality into a score."""

    name: str
    values: np.ndarray
    scale: tuple[float, float]

    def __call__(self, quality: np.ndarray) -> np.ndarray:
        return self.values[(special.ndtr(quality) * (len(self.values) - 1e-9)).astype(int)]

    @property
    def mean(self) -> float:
        return float(self.values.mean())


def passing(percent: int) -> Scores:
    return Scores(f"pass {percent}%", np.repeat([0.0, 1.0], [100 - percent, percent]), (0, 1))


def points(name: str, *percents: int) -> Scores:
    return Scores(name, np.repeat(np.arange(len(percents)) + 1.0, percents), (1, len(percents)))


def beta(name: str, a: float, b: float, top: float = 1) -> Scores:
    return Scores(name, special.betaincinv(a, b, (np.arange(5000) + 0.5) / 5000) * top, (0, top))


def collapsing(x: Scores, percent: int) -> Scores:
    """The same scores, but this share of them is at the bottom of the scale."""
    fallen = np.full(round(len(x.values) * percent / (100 - percent)), x.scale[0])
    return Scores(f"{x.name}, {percent}% collapse", np.append(fallen, x.values), x.scale)


def wins(name: str, centre: float, spread: float) -> Scores:
    """Chances of beating a strong baseline: nearly all are close to 0, and a few close to 1."""
    return Scores(name, special.expit(centre + spread * special.ndtri((np.arange(5000) + 0.5) / 5000)), (0, 1))


MIDDLE, HIGH = points("1-5 middle", 10, 20, 40, 20, 10), points("1-5 high", 1, 3, 11, 30, 55)
DISASTER, NEAR_PERFECT = points("1-5 rare disaster", 3, 0, 0, 0, 97), points("1-5 near perfect", 0, 0, 0, 3, 97)
PERCENT, SKEWED = beta("0-100", 12, 3, 100), beta("0-1 skewed", 8, 1)
TIGHT, RARE_WINS = beta("90 give or take 3", 90, 10, 100), wins("rare wins", -9, 5)
PAIRS = [(passing(75), passing(60)), (passing(95), passing(90)), (HIGH, MIDDLE), (SKEWED, beta("0-1", 5, 2))]


def related(rng: Rng, common: np.ndarray, correlation: float, copies: int = 1) -> np.ndarray:
    """Rows of standard normal qualities, any two of which have this correlation through `common`."""
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * rng.standard_normal((copies, len(common)))


def items(rng: Rng, n: int, correlation: float, copies: int) -> np.ndarray:
    return related(rng, rng.standard_normal(n), correlation, copies)
