"""One kind of evaluation, and how often its interval lies wholly to one side of the truth."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from eval_assets.stats import Interval

Rng = np.random.Generator
# The chance that a cell whose risk is exactly at its limit is called short.
SIGNIFICANCE = 0.006


class Cell(NamedTuple):
    """A trial that gives several intervals is wrong when any of them is."""

    name: str
    trial: Callable[[Rng], Interval | list[Interval]]
    truth: float | list[float] | Callable[[], float]  # a function, where it is slow to work out
    limit: float = 0.03


class Outcome(NamedTuple):
    risk: float  # how often a gate whose threshold is the truth would pass, in the worse of the two directions
    coverage: float
    width: float
    holds: bool  # the risk is not significantly above the cell's limit


def simulate(cell: Cell, trials: int) -> Outcome:
    """A blocked interval makes no claim and is left out."""
    rng = np.random.default_rng(zlib.crc32(cell.name.encode()))
    families = [found if isinstance(found, list) else [found] for found in (cell.trial(rng) for _ in range(trials))]
    bounds = np.array([[(i.low, i.high) for i in family] for family in families if family[0].status == "ok"])
    low, high = bounds[..., 0], bounds[..., 1]
    truth = cell.truth() if callable(cell.truth) else cell.truth
    over, under = (low - 1e-9 > truth).any(axis=1), (high + 1e-9 < truth).any(axis=1)
    wrong = int(max(over.sum(), under.sum()))
    holds = special.bdtrc(wrong - 1, len(bounds), cell.limit) > SIGNIFICANCE
    return Outcome(wrong / len(bounds), 1 - np.mean(over | under), np.mean(high - low), holds)
