"""The ladder's settings and its results."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from eval_assets.analyses.agreement.measuring import Alpha
from eval_assets.analyses.measures import negated
from eval_assets.results import IfKnown
from eval_assets.scoring.finding import Difference, Finding
from eval_assets.suite import Contrast
from eval_assets.suite.base import Name

ASSET, DESIGN_ASSET = "decomposition", "control_design"
GAP = "Gap"
Conclusion = Literal["preference", "other_judge_departs", "cannot_tell", "not_shown", "not_tested"]
From = Annotated[str, Field(alias="from")]


class Ladder(Contrast):
    system: Name
    rungs: list[Name] = Field(min_length=2)
    """Instruments, each differing from the last in one thing."""
    control: Name | None = None
    """A system from a third family, which tells family preference from leniency. `design` concerns this pair."""

    @property
    def systems(self) -> tuple[str, ...]:
        return (self.system, self.control) if self.control else (self.system,)


@dataclass(frozen=True)
class Reference:
    """How far the people on one side of a gap agree with each other."""

    instrument: str
    pairwise: Finding
    alpha: Alpha
    warning: str | None


@dataclass(frozen=True, kw_only=True)
class _Form:
    marker: str
    flipped: float
    others: float
    exploratory: bool = True


@dataclass(frozen=True, kw_only=True)
class Phrase(_Form):
    """Words that fallen outputs share. They were picked for their contrast, so they have no honest interval."""


@dataclass(frozen=True, kw_only=True)
class Marker(_Form, Finding):
    """A feature of form, among the outputs that a step marks worse minus among the others.

    It is no subclass of `Phrase`, since it would then be stored as one and lose its interval.
    """


@dataclass(frozen=True, kw_only=True)
class AgainstPeople(Finding):
    """The first judge's mean distance from people's score, minus the second's."""

    people: str
    systems: list[str]
    distances: dict[str, float] = field(default_factory=dict)
    closer: str | None = None


@dataclass(frozen=True, kw_only=True)
class Span(Finding):
    """The score under one rung minus that under a later one."""

    from_: From
    to: str
    down: int | None = None
    up: int | None = None
    established: bool = False
    more_items: int | None = None
    more_items_range: IfKnown[tuple[int, int | None]] = None
    reference: IfKnown[Reference] = None

    @property
    def ends(self) -> tuple[str, str]:
        return self.from_, self.to

    @property
    def move(self) -> Finding:
        """The later score minus the earlier, which readers are shown, so that a fall has a minus sign."""
        return negated(Finding(**self.core()))


@dataclass(frozen=True, kw_only=True)
class Step(Span):
    changes: list[str] = field(default_factory=list)
    confounded: bool = False
    against_people: AgainstPeople | None = None
    markers: list[Phrase | Marker] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Departure(Finding):
    """What a judge gives the system over the control, beyond what the graders' errors could explain."""

    judge: str
    people: str


@dataclass(frozen=True, kw_only=True)
class FamilyEffect(Difference):
    from_: From
    to: str
    control: str
    own_judge: str | None
    matched: Departure | None
    other_matched: Departure | None
    scores: dict[str, dict[str, float]]
    """By grader and system."""
    conclusion: Conclusion
    established: bool
    family_preference: bool
    verdict: str


@dataclass(frozen=True)
class Breakdown:
    """The ladder on one criterion."""

    gap: Span
    steps: list[Span]


@dataclass(frozen=True)
class Decomposed:
    system: str
    gap: Span
    steps: list[Step]
    rungs: dict[str, Finding] = field(default_factory=dict)
    criteria: dict[str, Breakdown] = field(default_factory=dict)
    family_effect: FamilyEffect | None = None
    sampling_effect: Finding | None = None
    audit: IfKnown[str] = None
    """What the audit concludes, where the suite has one. It rests on all systems and judges, and not on one or two."""

    @property
    def weakest(self) -> Finding:
        """The first part that is blocked, which blocks the whole ladder; otherwise the gap."""
        return next((part for part in (self.gap, *self.steps, self.family_effect) if part and not part.ok), self.gap)
