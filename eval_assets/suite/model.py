"""suite.yaml."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    SerializeAsAny,
    field_validator,
)
from pydantic.json_schema import SkipJsonSchema

from eval_assets.suite.base import Model, Name, OneOrMore
from eval_assets.suite.gate import Gate, Problem, Use
from eval_assets.suite.instrument import Instrument
from eval_assets.suite.raters import Live, Rater, Recorded
from eval_assets.suite.roles import ROLES, Arrivals, Promotions, Roles, mentions, renamed
from eval_assets.suite.rubric import Grading, Rubric

K = TypeVar("K", bound=Instrument)
OPERATING_KEYS = ("nightly", "budget", "upstream")
"""They say when and how far a suite runs. No result rests on them."""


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


def _with_files(value: Any) -> Any:
    """Asset keys that are given alone name no files."""
    keys = [value] if isinstance(value, str) else value
    if isinstance(keys, list) and all(isinstance(key, str) for key in keys):
        return dict.fromkeys(keys)
    if not isinstance(value, dict):
        raise ValueError("give a list of asset keys, such as [warehouse/answers], or {KEY: FILES} for each.")
    return value


_Upstream = dict[Name, OneOrMore | None]


class Scoring(Model):
    """The part of suite.yaml that says what scores mean and how they are resampled. It is all that an analysis sees."""

    cluster: Name | None = None
    """The column whose groups of related items are resampled whole."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.9999)
    systems: dict[Name, System] = {}
    rubric: Rubric = Rubric()
    """What judges and people are asked. A suite that has neither needs none."""
    instruments: dict[Name, SerializeAsAny[Instrument]] = Field(min_length=1)

    def of_kind(self, kind: type[K]) -> dict[str, K]:
        return {name: settings for name, settings in self.instruments.items() if isinstance(settings, kind)}

    def scorers(self) -> list[str]:
        """The instruments that give each output a score of its own."""
        return [name for name in self.instruments if self.lead(name).rates == "output"]

    def voters(self) -> list[str]:
        """The instruments that choose between two outputs."""
        return [name for name in self.instruments if self.lead(name).rates == "pair"]

    def members(self, instrument: str) -> list[str]:
        """The instruments that hold the ratings: a panel's members, or the instrument itself."""
        return self.instruments[instrument].members or [instrument]

    def lead(self, instrument: str) -> Instrument:
        """The instrument itself, or the first of a panel, whose members all ask alike."""
        return self.instruments[self.members(instrument)[0]]

    def has_raters(self, instrument: str) -> bool:
        """Whether judge models or people give its scores."""
        return self.kind(instrument) in ("model", "human") and self.lead(instrument).rates == "output"

    def rater(self, instrument: str) -> Rater:
        """The `lead` of an instrument that has raters."""
        return self.of_kind(Rater)[self.members(instrument)[0]]

    def live(self, instrument: str) -> Live:
        return self.of_kind(Live)[instrument]

    def recorded(self, instrument: str) -> Recorded:
        return self.of_kind(Recorded)[instrument]

    def kind(self, instrument: str) -> str:
        """Its `kind` in suite.yaml. A panel counts as people only if all its members are."""
        kinds = {self.instruments[member].kind for member in self.members(instrument)}
        return str(kinds.pop()) if len(kinds) == 1 else "model"

    def grading(self, instrument: str) -> Grading:
        return self.lead(instrument).grading(self.rubric)

    def share_scale(self, instruments: Iterable[str], criterion: str | None = None) -> bool:
        """Whether their scores can be subtracted from each other."""
        return len({(g.scale_of(criterion).bounds, g.better) for g in map(self.grading, instruments)}) == 1

    def judge_families(self, instrument: str) -> set[str]:
        judges = (self.rater(name) for name in self.members(instrument) if self.kind(name) == "model")
        stated = (judge.known_family for judge in judges if judge.known_family)
        return {family.strip().casefold() for families in stated for family in families.split(",")}

    def system_family(self, system: str) -> str | None:
        family = self.systems[system].family if system in self.systems else None
        return family.casefold() if family else None

    def reported(self, system: str) -> Reported | None:
        return self.systems[system].reported if system in self.systems else None

    def sampling(self, instrument: str) -> Literal["random", "targeted"] | None:
        kinds = {i.sampling for name, i in self.of_kind(Recorded).items() if name in self.members(instrument)}
        return "targeted" if "targeted" in kinds else "random" if "random" in kinds else None

    def about(self, instruments: Iterable[str], systems: Iterable[str] = ()) -> "Scoring":
        """Only these instruments and systems, so that a change to the others leaves a stage's result current."""
        names = dict.fromkeys(member for name in instruments for member in (name, *self.members(name)))
        return Scoring.model_construct(
            cluster=self.cluster,
            confidence=self.confidence,
            systems={name: self.systems[name] for name in systems if name in self.systems},
            rubric=self.rubric,
            instruments={name: self.instruments[name].without(*self.instruments[name].source_keys) for name in names},
        )


class Part(Protocol):
    """Something that adds its own keys to suite.yaml, as each analysis does."""

    def uses(self, config: "SuiteConfig") -> Iterator[Use]: ...

    def problems(self, config: "SuiteConfig") -> Iterator[Problem]: ...


class SuiteConfig(Scoring):
    parts: ClassVar[Sequence[Part]] = ()

    description: str | None = None
    """Shown in the report and the Dagster UI."""
    outputs: OneOrMore
    """The frozen outputs: a path, a glob or a list, relative to this file."""
    columns: dict[Name, Name] = {}
    """Our column name: the header in the outputs file."""
    identity: OneOrMore | None = None
    """The columns that make an item. Default: input and context."""
    gates: dict[Name, Gate] = {}
    nightly: Nightly | None = None
    """When to judge the frozen outputs afresh."""
    budget: Budget = Budget()
    upstream: Annotated[_Upstream, BeforeValidator(_with_files, json_schema_input_type=OneOrMore | _Upstream)] = {}
    """Your own Dagster assets that write this suite's files: a list of keys, or each key with the files it writes."""
    roles: SkipJsonSchema[Roles | None] = Field(default=None, repr=False)
    """Not a key of suite.yaml. It is set where that file says `$candidate` or `$released`."""

    def with_roles(self) -> Self:
        if not mentions(written := self.model_dump(mode="json", exclude_unset=True), ROLES):
            return self
        fixed = {system for use in self.uses for system in (*use.systems, *use.further_systems)} - set(ROLES)
        derived = {system for use in self.uses for system in use.derived}
        roles = Roles(named=self.named_systems, fixed=sorted(fixed), derived=sorted(derived))
        return self.model_validate(written | {"roles": roles})

    def cast(self, arrivals: Arrivals, promotions: Promotions) -> Self:
        """With the systems' own names in place of their roles, so that no analysis need know of roles."""
        assert self.roles
        roles, written = self.roles.cast(arrivals, promotions), self.model_dump(mode="json", exclude_unset=True)
        # What an import found says more about a system than the entry of its role, and less than its own entry.
        for system in (system for role, system in roles.systems.items() if role in roles.named):
            if family := arrivals.families.get(system):
                own = written.setdefault("systems", {}).get(system) or {}
                written["systems"][system] = own | {"family": own.get("family") or family}
        return self.model_validate(renamed(written, roles.systems) | {"roles": roles})

    def written_as(self, system: str) -> str:
        """What suite.yaml calls a system. An asset that is named so keeps its key from week to week."""
        if not self.roles or system in self.roles.named:
            return system
        return next((role for role in self.roles.named if self.roles.systems.get(role) == system), system)

    @cached_property
    def holders(self) -> dict[str, str]:
        """Each name that has a per-item asset, with the system whose rows it holds. No two hold the same."""
        held = {self.written_as(system): system for system in self.named_systems}
        return {name: held.get(name, name) for name in self.roles.named} if self.roles else held

    @staticmethod
    def with_only(**keys: Any) -> "SuiteConfig":
        """For a stage that reads files. It is given these keys alone, so it can depend on no other."""
        empty: dict[str, Any] = {"outputs": [], "rubric": Rubric(), "instruments": {}}
        return SuiteConfig.model_construct(**empty | keys)

    @cached_property
    def uses(self) -> list[Use]:
        return [use for part in self.parts for use in part.uses(self)]

    @cached_property
    def asked(self) -> dict[str, list[str]]:
        """For each system, the instruments that this file needs its scores under."""
        found: dict[str, set[str]] = {}
        for use in self.uses:
            for system in (system for system in use.systems if not self.reported(system) and system not in ROLES):
                found.setdefault(system, set()).update(() if use.takes_votes else filter(None, use.instruments))
        return {system: sorted(found[system]) for system in sorted(found)}

    @cached_property
    def named_systems(self) -> list[str]:
        """The systems with per-item rows that this file mentions."""
        names = {*self.systems, *(system for use in self.uses for system in (*use.systems, *use.further_systems))}
        return sorted(name for name in names if not self.reported(name))

    def shown_columns(self) -> list[str]:
        """The further columns of the outputs that any instrument's raters saw."""
        return sorted({column for instrument in self.of_kind(Recorded).values() for column in instrument.show or ()})

    def used_columns(self) -> list[str]:
        """The columns of the outputs that this file names, as it spells them."""
        read = (column for instrument in self.instruments.values() for column in instrument.columns_read())
        named = [*(self.identity or ()), *filter(None, [self.cluster]), *read]
        return sorted({*named, *(column for use in self.uses for column in use.columns)})
