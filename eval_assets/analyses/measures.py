"""The numbers that a stage offers by name, to gates, to `explain` and to Dagster."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from eval_assets.display.phrases import level
from eval_assets.engine import CheckSpec, Facts, Stage
from eval_assets.scoring.finding import FINDING_COLUMNS, Finding
from eval_assets.store import Check
from eval_assets.store.tables import TableSpec, texts
from eval_assets.suite import Scale, Scoring

R = TypeVar("R")
MOST_PLOTTED = 40
INTERVALS = TableSpec(
    "intervals", texts("kind", "name", "system", "a", "b", "instrument", "design", "basis") | FINDING_COLUMNS
)
HAS_INTERVAL = CheckSpec("has_interval", "The per-item rows are there to resample.", "error")


@dataclass(frozen=True)
class Measure:
    label: str
    finding: Finding
    scale: Scale | None = None
    """That of the scores behind it. None for a coefficient."""
    signed: bool = False
    """Whether it is a difference."""
    meaning: str = ""
    """How to read it, where its label does not say."""


@dataclass(frozen=True)
class Topic:
    """Measures that rest on the same rows."""

    name: str
    """What `explain` takes, and what a gate points at."""
    title: str
    measures: Sequence[Measure]
    systems: Sequence[str] = ()
    """Whose rows it reads. Empty for all."""
    instruments: Sequence[str] = ()
    aliases: Sequence[str] = ()
    note: tuple[str, str] | None = None
    """A label and a sentence, for a topic that is a test and has no measures."""


@dataclass(frozen=True)
class Estimating(Stage[R]):
    """A stage whose result holds measures."""

    scoring: Scoring

    @abstractmethod
    def topics(self, result: R) -> Iterator[Topic]: ...

    @abstractmethod
    def not_current(self, reason: str) -> R:
        """What stands in for the result while there is none."""

    def find(self, result: R, topic: str, label: str) -> Finding | None:
        measures = (measure for found in self.topics(result) if found.name == topic for measure in found.measures)
        return next((measure.finding for measure in measures if measure.label == label), None)

    def at_confidence(self, confidence: float) -> Self:
        return replace(self, scoring=self.scoring.model_copy(update={"confidence": confidence}))

    def facts(self, result: R) -> Facts:
        named = [(f"{t.name}, {m.label}", m.finding) for t in self.topics(result) for m in t.measures][:MOST_PLOTTED]
        return {key: value for name, finding in named for key, value in bounds_facts(finding, f"{name}: ").items()}


def negated(finding: Finding) -> Finding:
    if not finding.ok:
        return finding
    estimate, low, high = finding.numbers
    return replace(finding, estimate=-estimate, low=-high, high=-low)


def bounds_facts(finding: Finding, prefix: str = "") -> dict[str, float | None]:
    facts = {"estimate": finding.estimate, "low": finding.low, "high": finding.high}
    if finding.risk_share:
        facts |= {"confidence": finding.confidence, "drawn at random from": finding.sample_of}
    return {f"{prefix}{name}": value for name, value in facts.items()}


def interval_facts(finding: Finding, unit: str) -> dict[str, str | float | None]:
    about = {"level": level(finding.confidence), "unit": unit, "method": finding.method}
    return {**bounds_facts(finding), **about, "n": finding.n, "missing": finding.missing}


def has_interval(finding: Finding) -> Check:
    return HAS_INTERVAL.outcome(finding.ok, finding.reason or f"{finding.n} complete items, {finding.missing} missing.")
