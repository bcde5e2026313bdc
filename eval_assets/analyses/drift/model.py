"""What a test of drift finds."""

from dataclasses import dataclass, field

from eval_assets.analyses.claims import Status
from eval_assets.results import IfKnown


@dataclass(frozen=True)
class Night:
    """A finished round."""

    round: str
    pinned: bool
    comparable: bool
    """Whether it had the pinned round's model, endpoint and prompt."""
    verdicts: int
    missing: int
    mean: float | None
    cost: float | None
    models: list[str]


@dataclass(frozen=True)
class Flip:
    system: str
    item_id: str
    criterion: str
    from_score: float | None
    to_score: float | None
    from_rationale: str | None
    to_rationale: str | None
    b: IfKnown[str] = None
    """In a vote, the system shown second. A score is then the share that `system`, shown first, won."""


@dataclass(frozen=True)
class Models:
    baseline: list[str]
    round: list[str]
    changed: bool


@dataclass(frozen=True)
class Drifted:
    status: Status
    reason: str
    baseline: str | None = None
    """The pinned round."""
    round: str | None = None
    """The round that was set against it. The fields from `n` on are those of `stats.drift.Drift`."""
    trend: list[Night] = field(default_factory=list)
    flips: list[Flip] = field(default_factory=list)
    models: IfKnown[Models] = None
    n: IfKnown[int] = None
    shift: IfKnown[float] = None
    up: IfKnown[int] = None
    down: IfKnown[int] = None
    repeat_noise: float | None = None
    p_values: IfKnown[dict[str, float]] = None
    alarms: IfKnown[list[str]] = None
