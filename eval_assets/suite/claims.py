"""What a suite asks of its ratings: comparisons, the ladder, the probe, corrected scores and gates."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from eval_assets.suite.base import Model, Name

GATE_CLAIMS = {
    "comparison": ("non_inferior", "superior"),
    "system": ("at_least", "at_most"),
    "corrected": ("at_least", "at_most"),
    "agreement": ("at_least", "at_most"),
    "gap": ("at_most",),
    "drift": (),
}
GATE_OPTIONS = {"system": ("instrument", "criterion"), "agreement": ("metric", "against")}


class Contrast(Model):
    design: Literal["paired", "independent", "overlapping"] | None = None
    """Needed only where the content does not decide."""
    missing: Literal["block", "drop"] = "block"
    """`drop` uses the complete, shared items alone; the report says so."""


class Comparison(Contrast):
    a: Name
    """The difference is always a minus b."""
    b: Name
    instrument: Name
    criterion: Name | None = None
    """Compare on this criterion alone."""


class Ladder(Contrast):
    system: Name
    rungs: list[Name] = Field(min_length=2)
    """Instruments, each differing from the last in one thing."""
    control: Name | None = None
    """A system from a third family, which tells family preference from leniency. `design` concerns this pair."""


class Probe(Contrast):
    design: Literal["paired"] | None = None
    """Needed only where the outputs have no input or context; rewrites then pair by id."""
    original: Name
    rewrite: Name
    """The system that holds the originals, restyled."""
    judge: Name
    control: Name
    """A second judge, whose drop is subtracted."""


class Correction(Model):
    system: Name
    judge: Name
    """The instrument that scored every output."""
    labels: Name
    """The human instrument that labelled a random subset."""


class Gate(Model):
    comparison: Name | None = None
    system: Name | None = None
    corrected: Name | None = None
    agreement: Name | None = None
    """The instrument whose agreement is gated."""
    gap: Literal["ladder"] | None = None
    """Gate the size of the ladder's gap, in either direction."""
    drift: Name | None = None
    """The live judge that must not have drifted."""

    instrument: Name | None = None
    criterion: Name | None = None
    metric: Literal["alpha", "pairwise", "kappa", "false_pass", "false_fail"] | None = None
    """Default: alpha, or kappa with `against`."""
    against: Name | None = None
    """The people that a judge's agreement is measured against."""

    non_inferior: NonNegativeFloat | None = None
    """The margin by which a may be worse than b."""
    superior: Literal[True] | None = None
    at_least: float | None = None
    at_most: float | None = None
    accept: list[Literal["dropped", "same_family", "mixed_graders"]] = []
    """Weaknesses that would otherwise block this gate."""

    @property
    def subject(self) -> str:
        return self.given(*GATE_CLAIMS)[0]

    @model_validator(mode="before")
    @classmethod
    def _read_true(cls, data: object) -> object:
        if isinstance(data, dict) and str(data.get("superior")).lower() in ("true", "yes"):
            return {**data, "superior": True}
        return data

    @model_validator(mode="after")
    def _makes_one_claim(self) -> Self:
        if len(self.given(*GATE_CLAIMS)) != 1:
            raise ValueError(f"a gate needs exactly one of: {', '.join(GATE_CLAIMS)}.")
        claims = GATE_CLAIMS[self.subject]
        allowed = {self.subject, "accept", *claims, *GATE_OPTIONS.get(self.subject, ())}
        if extra := sorted(self.model_fields_set - allowed):
            raise ValueError(f"a `{self.subject}` gate does not take {', '.join(extra)}.")
        if claims and len(self.given(*claims)) != 1:
            raise ValueError(f"a `{self.subject}` gate needs exactly one of: {', '.join(claims)}.")
        if self.system and not self.instrument:
            raise ValueError("a `system` gate needs an `instrument`.")
        if self.metric and (self.metric in ("alpha", "pairwise")) == bool(self.against):
            raise ValueError("kappa, false_pass and false_fail go with `against`; alpha and pairwise go without.")
        return self
