"""Whether a judge has changed, measured against its own repeat noise.

If the judge is stable, the rounds' verdicts on one call are exchangeable: any of them might have been tonight's.
Each test is the permutation test that follows from this, so a noisy judge needs a larger shift to raise an alarm, and
no noise level has to be assumed. With two rounds of pass/fail verdicts it is McNemar's exact test.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import NDArray

Verdicts = NDArray[np.float64]
"""One per call, from 0 to 1, and NaN where it is missing."""

# Each column adds up to 1%, which bounds the chance of a false alarm on one night.
LEVELS_WITHOUT_REPEATS = {"shift": 0.0095, "missing": 0.0005}
LEVELS = {"shift": 0.0025, "pooled_shift": 0.006, "flips": 0.001, "missing": 0.0005}
# Votes have two more tests, and those above share what is left of the 1%.
VOTE_LEVELS = {"position": 0.002, "ties": 0.002}
MOST_REPEATS = 4
# Any function of a verdict gives a valid test, so scores are put on a grid that keeps the exact sum small.
GRID = 12
LARGEST_EXACT = 2000


@dataclass(frozen=True)
class Drift:
    n: int
    """Calls with a verdict in both rounds."""
    shift: float | None
    """Their mean change, as a share of the scale."""
    up: int
    down: int
    repeat_noise: float | None
    """The share of verdicts that differed from the baseline in the repeats."""
    p_values: dict[str, float]
    alarms: list[str]


def _tails(values: Verdicts) -> tuple[float, float]:
    """How often one value drawn from each row sums to at most, and at least, the sum of the first column."""
    values = values[~np.isnan(values[:, 0])]
    values = values - np.nanmin(values, axis=1, keepdims=True)
    values = values[np.nanmax(values, axis=1) > 0]
    observed = int(values[:, 0].sum())
    if len(values) > LARGEST_EXACT:
        z = (observed - np.nanmean(values, axis=1).sum()) / np.sqrt(np.nanvar(values, axis=1).sum())
        return float(scipy.special.ndtr(z)), float(scipy.special.ndtr(-z))
    chances = np.ones(1)
    for row in values:
        chances = np.convolve(chances, np.bincount(present := row[~np.isnan(row)].astype(int)) / len(present))
    return float(chances[: observed + 1].sum()), float(chances[observed:].sum())


def _two_sided(*rounds: Verdicts) -> float:
    return min(1.0, 2 * min(_tails(np.round(np.column_stack(rounds) * GRID))))


def _differs(verdicts: Verdicts, baseline: Verdicts) -> Verdicts:
    return np.where(np.isnan(verdicts + baseline), np.nan, verdicts != baseline)


def drift(baseline: Verdicts, current: Verdicts, repeats: Sequence[Verdicts] = (), *, risk_share: float = 1) -> Drift:
    """`repeats` are other rounds of the judge as it was at the baseline, NaN where they lack a verdict."""
    gaps = np.column_stack([np.isnan(current), np.isnan(baseline)]).astype(float)
    p_values = {"shift": _two_sided(current, baseline), "missing": _tails(gaps)[1]}
    noise = None
    if repeats:
        p_values["pooled_shift"] = _two_sided(current, baseline, *repeats)
        flips = np.column_stack([_differs(verdicts, baseline) for verdicts in (current, *repeats)])
        # Flips that cancel leave the mean alone, and are drift all the same.
        p_values["flips"] = _tails(flips)[1]
        noise = None if np.isnan(flips[:, 1:]).all() else float(np.nanmean(flips[:, 1:]))
    levels = LEVELS if repeats else LEVELS_WITHOUT_REPEATS
    changes = (current - baseline)[~np.isnan(current + baseline)]
    return Drift(
        n=len(changes),
        shift=float(changes.mean()) if len(changes) else None,
        up=int((changes > 0).sum()),
        down=int((changes < 0).sum()),
        repeat_noise=noise,
        p_values=p_values,
        alarms=[test for test, level in levels.items() if p_values[test] <= level * risk_share],
    )


def vote_drift(
    baseline: Verdicts, current: Verdicts, repeats: Sequence[Verdicts] = (), *, a_first: NDArray[np.bool_]
) -> Drift:
    """Each verdict is the share of a vote that the output shown first won.

    The shift is in the share that system a won. A turn to the first place, or to ties, can leave that alone.
    """
    rounds = [current, baseline, *repeats]
    now, then, *earlier = (np.where(a_first, votes, 1 - votes) for votes in rounds)
    found = drift(then, now, earlier, risk_share=1 - sum(VOTE_LEVELS.values()) / sum(LEVELS.values()))
    p_values = {"position": _two_sided(*rounds), "ties": _two_sided(*(np.abs(2 * votes - 1) for votes in rounds))}
    alarms = [test for test, level in VOTE_LEVELS.items() if p_values[test] <= level]
    return replace(found, p_values=found.p_values | p_values, alarms=[*found.alarms, *alarms])


DriftTest = Callable[[Verdicts, Verdicts, Sequence[Verdicts]], Drift]


def quiet_repeats(baseline: Verdicts, rounds: Sequence[Verdicts], test: DriftTest = drift) -> list[Verdicts]:
    """Those of the first rounds after the baseline that raised no alarm. Later ones would let slow drift creep in."""
    repeats: list[Verdicts] = []
    for verdicts in rounds[:MOST_REPEATS]:
        if not test(baseline, verdicts, repeats).alarms:
            repeats.append(verdicts)
    return repeats
