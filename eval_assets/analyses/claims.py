"""The two sorts of gate that an analysis can declare: bounds on one of its measures, or a test."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import model_validator

from eval_assets.digits import TIE
from eval_assets.display.units import Units
from eval_assets.suite import Gate, SuiteConfig

Status = Literal["pass", "fail", "inconclusive", "blocked"]


@dataclass(frozen=True)
class Bounds:
    floor: float | None = None
    ceiling: float | None = None

    @property
    def thresholds(self) -> list[float]:
        return [limit for limit in (self.floor, self.ceiling) if limit is not None]

    def __str__(self) -> str:
        if self.floor is not None and self.ceiling is not None:
            return f"within {self.ceiling:g} of 0"
        return f"{'below' if self.floor is None else 'above'} {self.thresholds[0]:g}"

    def status(self, low: float, high: float) -> Status:
        """This is the whole meaning of a gate: it passes only when all of the interval is inside the bounds."""
        floor = -math.inf if self.floor is None else self.floor
        ceiling = math.inf if self.ceiling is None else self.ceiling
        tie = TIE * max(1.0, abs(low), abs(high))
        if low > floor + tie and high < ceiling - tie:
            return "pass"
        return "fail" if high < floor - tie or low > ceiling + tie else "inconclusive"


@dataclass(frozen=True)
class Target:
    """Which measure a gate is about, and what to call it."""

    asset: str
    topic: str
    label: str
    subject: str
    """The number as the subject of a sentence, such as `The score of v2 under judge`."""
    units: Units
    span: tuple[float, float]
    """The values that a threshold can have."""
    systems: tuple[str, ...] = ()
    """When most of their outputs are replaced, the gate's looks start afresh."""
    identity: str = ""
    """What the record of its looks is named after, where `subject` would change with a name in suite.yaml."""
    rests_on: str | None = None
    """What it takes more of to narrow the interval, if not simply items."""
    bad_side: int = 0
    """For a difference between systems, the side of zero on which the first is worse."""
    outlook: str | None = None
    """What would settle an inconclusive gate, where no number of further items need do so."""
    is_reversed: bool = False
    """Whether pages show the number with the other sign. Its bounds must then lie evenly about zero."""

    @property
    def place(self) -> tuple[str, str]:
        return self.asset, self.topic


class AnalysisGate(Gate):
    def problems(self, config: SuiteConfig) -> Iterator[str]:
        """What is wrong with it, given that the instruments that it names exist."""
        yield from ()


class MeasureGate(AnalysisGate):
    @abstractmethod
    def target(self, config: SuiteConfig) -> Target: ...

    @abstractmethod
    def bounds(self, config: SuiteConfig) -> Bounds: ...

    @abstractmethod
    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
        """What it claims, or the opposite, in words that follow `The data show that`."""

    def weakness(self, config: SuiteConfig) -> str | None:
        """Why suite.yaml alone shows that it cannot pass as it stands."""
        return None

    def _needs_one_of(self, *keys: str) -> Self:
        if len(self.given(*keys)) != 1:
            raise ValueError(f"a `{self.key}` gate needs exactly one of: {', '.join(keys)}.")
        return self


class ThresholdGate(MeasureGate):
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _has_one_threshold(self) -> Self:
        return self._needs_one_of("at_least", "at_most")

    def bounds(self, config: SuiteConfig) -> Bounds:
        return Bounds(self.at_least, self.at_most)

    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
        subject = self.target(config).subject
        return f"{subject[0].lower()}{subject[1:]} is {self.limit(config, holds=holds)}"

    def limit(self, config: SuiteConfig, *, holds: bool) -> str:
        """Such as `above 85%`."""
        side = "above" if holds == (self.at_least is not None) else "below"
        return f"{side} {self.target(config).units.exact(self.bounds(config).thresholds[0])}"


class OutcomeGate(AnalysisGate):
    """It rests on a test, and has no interval."""

    @abstractmethod
    def tested(self) -> tuple[str, str]:
        """The asset and the topic of the test."""

    @abstractmethod
    def outcome(self, result: Any) -> tuple[Status, str]:
        """The status and the reason, from that asset's result."""

    @abstractmethod
    def says(self, config: SuiteConfig, status: Status) -> str: ...
