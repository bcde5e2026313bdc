"""Which of two judges, if either, favours a system over a control where people do not."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import (
    TOLERANCE,
    Scale,
    as_floats,
    check_confidence,
    check_scale,
    count_distinct,
    dense,
    joint_codes,
)
from eval_assets.stats.departure import Outputs, departure
from eval_assets.stats.interval import Interval


class Graded(NamedTuple):
    """One system's outputs under the judge of the first system's family, another judge and people.

    A missing score is NaN. Outputs with the same unit, in either system, are not independent.
    """

    own: ArrayLike
    other: ArrayLike
    people: ArrayLike
    units: ArrayLike


@dataclass(frozen=True)
class Departures:
    """What each judge gives the system over the control, beyond what the graders' errors could explain."""

    own: Interval
    other: Interval
    own_from_other: Interval
    """The first two are against people, and this one is against the other judge."""

    def own_stands_alone(self, direction: int = 1) -> bool:
        """Whether the own judge departs from people in this direction, and not in the company of the other judge."""
        if self.own.low is None or self.own.high is None:
            return False
        nearest = min(direction * self.own.low, direction * self.own.high)
        return nearest > TOLERANCE and direction * (self.own_from_other.estimate or 0) > TOLERANCE


def judge_departures(system: Graded, control: Graded, *, scale: Scale, confidence: float = 0.95) -> Departures:
    """Measure how far two judges' scores of a system depart from what their error rates on a control would give.

    Parameters
    ----------
    system, control : Graded
        Each output's scores by both judges and by people.
    scale : (float, float)
        The lowest and the highest score possible. The bounds rely on it.
    confidence : float
        The two-sided level.

    Returns
    -------
    Departures

    Notes
    -----
    Outputs that lack one of the three scores are left out, and their units are counted as missing. docs/family.md gives
    the method, its assumptions and a worked example.
    """
    check_confidence(confidence)
    scale = check_scale(scale)
    sizes = [len(as_floats(graded.own, "own")) for graded in (system, control)]
    own, other, people = (
        np.append(as_floats(a, name, scale, sizes[0]), as_floats(b, name, scale, sizes[1]))
        for name, a, b in zip(("own", "other", "people"), system, control, strict=False)
    )
    units = joint_codes(((system.units, sizes[0]), (control.units, sizes[1])), "units")
    usable = ~np.isnan(own + other + people)
    outputs = Outputs((np.arange(len(own)) < sizes[0])[usable], dense(units[usable]))
    own, other, people = own[usable], other[usable], people[usable]
    missing = count_distinct(units[~usable])
    roles = (own, people, other), (other, people, own), (own, other, people)
    return Departures(*(replace(departure(*each, outputs, scale, confidence), missing=missing) for each in roles))
