"""`$candidate` and `$released`: which systems they stand for, by the two records that a suite keeps in locks/."""

from collections.abc import Collection, Mapping
from typing import Any, Self

from pydantic import BaseModel

from eval_assets.results import IfKnown

CANDIDATE, RELEASED = "$candidate", "$released"
ROLES = (CANDIDATE, RELEASED)


class Arrivals(BaseModel):
    """locks/candidates.json."""

    seen: list[str] = []
    """Every system that is in the frozen set."""
    candidates: list[list[str]] = []
    """Oldest first: the systems that were added together, or the one that was named."""
    families: dict[str, str] = {}
    """By system, the model family that its import showed."""

    @property
    def latest(self) -> list[str]:
        return self.candidates[-1] if self.candidates else []


class PastScore(BaseModel, frozen=True):
    estimate: float
    low: float
    high: float
    n: int
    scale: str
    grader: str
    """A hash of who graded, and of what they were asked."""
    confidence: IfKnown[float] = None
    sample_of: IfKnown[int] = None
    """These two are given under a judge that stops early."""


class GateState(BaseModel, frozen=True):
    status: str
    estimate: float | None = None
    floor: float | None = None
    ceiling: float | None = None


class PastGate(GateState, frozen=True):
    reason: str


class Version(BaseModel, frozen=True):
    """One point of the plot over releases."""

    system: str
    items: int
    item_set: str
    """A hash of which items they were."""
    scores: dict[str, PastScore]
    """By instrument."""


class Waivers(BaseModel, frozen=True):
    """What a promotion went ahead without."""

    override: str | None = None
    gates: dict[str, GateState] = {}
    obstacles: list[str] = []


class Promotion(Version, frozen=True):
    number: int
    promoted_at: str
    baseline: str | None = None
    """The release that it was compared with. The first has none."""
    gates: dict[str, PastGate]
    override: str | None = None
    obstacles: list[str] = []
    """The reasons to withhold it that were no gate's, and were overridden."""
    fingerprint: str | None = None
    """That of its report and bundle."""

    @property
    def waivers(self) -> Waivers:
        unmet = {name: GateState(**dict(gate)) for name, gate in self.gates.items() if gate.status != "pass"}
        return Waivers(override=self.override, gates=unmet, obstacles=self.obstacles)


class Promotions(BaseModel):
    """locks/releases.json."""

    releases: list[Promotion] = []

    @property
    def systems(self) -> set[str]:
        return {release.system for release in self.releases}


class Roles(BaseModel, frozen=True):
    named: list[str]
    """The systems as suite.yaml names them, the roles among them. Each has a per-item asset."""
    fixed: list[str]
    """Those that an analysis or a gate names outright, such as a rival. A new one may or may not be the candidate."""
    derived: list[str]
    """Those made from another's outputs, which are never candidates."""
    candidate: str | None = None
    released: str | None = None
    baseline_number: int | None = None
    """Which release `released` is."""
    promoted: Waivers | None = None
    """Set while the candidate is itself the latest release. `released` is then the one before, as it was that day."""

    def cast(self, arrivals: Arrivals, promotions: Promotions) -> Self:
        candidate = arrivals.latest[0] if len(arrivals.latest) == 1 else None
        earlier, promoted = list(promotions.releases), None
        if earlier and earlier[-1].system == candidate:
            promoted = earlier.pop().waivers
        baseline = {"released": earlier[-1].system, "baseline_number": earlier[-1].number} if earlier else {}
        return self.model_copy(update={"candidate": candidate, "promoted": promoted, **baseline})

    def uncast(self) -> "Roles":
        return Roles(named=self.named, fixed=self.fixed, derived=self.derived)

    @property
    def systems(self) -> dict[str, str]:
        """By role. One that nothing fills yet keeps its own name, as a system with no rows."""
        return {CANDIDATE: self.candidate or CANDIDATE, RELEASED: self.released or RELEASED}


def mentions(settings: Any, names: Collection[str]) -> bool:
    if isinstance(settings, dict):
        return mentions([*settings, *settings.values()], names)
    return any(mentions(part, names) for part in settings) if isinstance(settings, list) else settings in names


def renamed(settings: Any, names: Mapping[str, str]) -> Any:
    """Where a system has an entry under its own name and one under its role, its own counts."""
    if isinstance(settings, dict):
        own = {key: renamed(value, names) for key, value in settings.items()}
        return {names.get(key, key): own.get(names.get(key, key), value) for key, value in own.items()}
    if isinstance(settings, list):
        return [renamed(part, names) for part in settings]
    return names.get(settings, settings) if isinstance(settings, str) else settings


def absence(system: str) -> str:
    """Why a system has no outputs, and what to do."""
    if system == RELEASED:
        return (
            f"There is no earlier release for {RELEASED} to stand for. The first `eval-assets promote` sets the "
            "baseline, and needs no comparison."
        )
    return f"{system} has no frozen outputs. Add its per-item rows to the outputs."
