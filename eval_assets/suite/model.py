"""suite.yaml."""

from collections.abc import Iterable
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator

from eval_assets.suite.base import Model, Name, OneOrMore
from eval_assets.suite.claims import Comparison, Correction, Gate, Ladder, Probe
from eval_assets.suite.instrument import Instrument
from eval_assets.suite.rubric import Grading, Rubric


class Reported(Model):
    instrument: Name
    mean: float
    n: PositiveInt | None = None


class System(Model):
    family: Name | None = None
    """The model family that wrote the outputs."""
    reported: Reported | None = None
    """A published mean, for a system with no per-item rows."""


class Nightly(Model):
    cron: str = "0 2 * * *"
    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _exists(cls, value: str) -> str:
        try:
            ZoneInfo(value)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{value!r} is not a time zone. Use a name such as UTC or Europe/Paris.") from None
        return value


class Budget(Model):
    calls: NonNegativeInt = 10_000
    """The most judge calls that one run of this suite may make."""
    dollars: NonNegativeFloat | None = None
    """The most that one run of this suite may cost."""
    on_change: bool = False
    """Whether a run started by a changed file may call judges."""


class SuiteConfig(Model):
    description: str | None = None
    """Shown in the report and the Dagster UI."""
    outputs: OneOrMore
    """The frozen outputs: a path, a glob or a list, relative to this file."""
    columns: dict[Name, Name] = {}
    """Our column name: the header in the outputs file."""
    identity: OneOrMore | None = None
    """The columns that make an item. Default: input and context."""
    cluster: Name | None = None
    """The column whose groups of related items are resampled whole."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.9999)
    systems: dict[Name, System] = {}
    rubric: Rubric
    instruments: dict[Name, Instrument] = Field(min_length=1)
    comparisons: dict[Name, Comparison] = {}
    ladder: Ladder | None = None
    probe: Probe | None = None
    slices: OneOrMore | None = None
    """Columns of the outputs to break scores and comparisons down by."""
    corrected: dict[Name, Correction] = {}
    """Judge scores to correct with a random subset of human labels."""
    gates: dict[Name, Gate] = {}
    nightly: Nightly | None = None
    """When to judge the frozen outputs afresh."""
    budget: Budget = Budget()

    def members(self, instrument: str) -> list[str]:
        """The instruments that hold the ratings: a panel's members, or the instrument itself."""
        return self.instruments[instrument].panel or [instrument]

    def lead(self, instrument: str) -> Instrument:
        """The instrument itself, or the first of a panel, whose members all ask alike."""
        return self.instruments[self.members(instrument)[0]]

    def kind(self, instrument: str) -> Literal["model", "human"]:
        """A panel counts as people only if all its members are."""
        return "human" if all(self.instruments[m].kind == "human" for m in self.members(instrument)) else "model"

    def grading(self, instrument: str) -> Grading:
        lead = self.lead(instrument)
        return self.rubric.overridden_by(lead.rubric).grading(overall=lead.question == "overall")

    def share_scale(self, instruments: Iterable[str], criterion: str | None = None) -> bool:
        """Whether their scores can be subtracted from each other."""
        return len({(g.scale_of(criterion).bounds, g.better) for g in map(self.grading, instruments)}) == 1

    def judge_families(self, instrument: str) -> set[str]:
        members = (self.instruments[name] for name in self.members(instrument))
        stated = (member.known_family for member in members if member.kind == "model" and member.known_family)
        return {family.strip().casefold() for families in stated for family in families.split(",")}

    def system_family(self, system: str) -> str | None:
        family = self.systems[system].family if system in self.systems else None
        return family.casefold() if family else None

    def reported(self, system: str) -> Reported | None:
        return self.systems[system].reported if system in self.systems else None

    def sampling(self, instrument: str) -> Literal["random", "targeted"] | None:
        kinds = {self.instruments[name].sampling for name in self.members(instrument)}
        return "targeted" if "targeted" in kinds else "random" if "random" in kinds else None

    def asked(self) -> set[tuple[str, str]]:
        """The (system, instrument) pairs that a comparison, ladder, probe, correction or gate needs rows for."""
        pairs = {(system, c.instrument) for c in self.comparisons.values() for system in (c.a, c.b)}
        pairs |= {(c.system, name) for c in self.corrected.values() for name in (c.judge, c.labels)}
        pairs |= {(g.system, g.instrument) for g in self.gates.values() if g.system and g.instrument}
        if ladder := self.ladder:
            pairs |= {(ladder.system, rung) for rung in ladder.rungs}
        if probe := self.probe:
            pairs |= {(s, judge) for s in (probe.original, probe.rewrite) for judge in (probe.judge, probe.control)}
        return {pair for pair in pairs if not self.reported(pair[0])}

    def shown_columns(self) -> list[str]:
        """The further columns of the outputs that any instrument's raters saw."""
        return sorted({column for instrument in self.instruments.values() for column in instrument.show or ()})

    def used_columns(self) -> list[str]:
        """The columns of the outputs that this file names, as it spells them."""
        named = [*(self.identity or ()), *filter(None, [self.cluster]), *(self.slices or ()), *self.shown_columns()]
        return sorted(set(named))

    def named_systems(self) -> list[str]:
        """The systems with per-item rows that this file mentions."""
        names = {system for system, _ in self.asked()} | set(self.systems)
        if self.ladder and self.ladder.control:
            names.add(self.ladder.control)
        return sorted(name for name in names if not self.reported(name))
