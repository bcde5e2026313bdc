"""What an instrument of any kind gives the per-item table: its asset, its tables and its result."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from eval_assets.dataset.votes import VOTES
from eval_assets.engine import CheckSpec, Facts
from eval_assets.results import IfAny
from eval_assets.store import Record
from eval_assets.store.tables import TableSpec, counts, numbers, texts
from eval_assets.suite import Scoring

RATINGS = TableSpec(
    "ratings",
    texts("instrument", "system", "item_id", "rater", "criterion")
    | numbers("score")
    | texts("cause", "rationale", "output_hash", "prompt_version", "returned_model"),
    by_system=True,
    preview="system, item_id, rater, criterion, score, cause, rationale",
)
ASSERTED = "assertions:"
"""How an imported rating's `prompt_version` starts. The rest is a hash of its own test's assertions or targets."""
WITH_FILES = ",files:"
"""What may follow that hash, with a hash of the scripts and other files that the assertions name."""
HAS_PROMPT = f"NOT contains(prompt_version, '{ASSERTED}')"
SAMPLES = TableSpec("samples", texts("instrument", "system", "item_id"), by_system=True)
DRAWN = TableSpec(
    "drawn",
    texts("instrument", "system") | counts("look", "looks", "items", "of_items") | numbers("risk_share"),
    by_system=True,
)
USABLE = CheckSpec("all_usable", "Every rating has a score, given for the present output and question.")


@dataclass(frozen=True)
class LostVerdicts:
    verdicts: int
    accepted: bool


@dataclass(frozen=True)
class Drawn:
    """Where a judge that stops early did so."""

    look: int
    looks: int
    items: int
    of_items: int
    risk_share: float


@dataclass(frozen=True)
class Rated:
    """A bundle of an earlier release may lack any field that has a default."""

    raters: list[str]
    causes: dict[str, int]
    """Why ratings have no score, with their number."""
    left_out: dict[str, int]
    invalid: IfAny[str | None] = None
    """Why the instrument's files cannot be read."""
    on_record: IfAny[list[str]] = field(default_factory=list)
    """A sentence for each rewording and loss that `freeze` accepted."""
    round: IfAny[str | None] = None
    """A live judge's pinned round."""
    not_shown: IfAny[list[str]] = field(default_factory=list)
    """The columns of the item that this round was judged without."""
    as_json: IfAny[bool] = False
    """Whether this round was shown conversations as JSON, and not as turns."""
    lost: IfAny[LostVerdicts | None] = None
    drawn: IfAny[Drawn | None] = None

    def facts(self) -> Facts:
        left_out = {f"left out: {why.replace('_', ' ')}": count for why, count in self.left_out.items()}
        facts = {"raters": len(self.raters), "round": self.round, **self.causes, **left_out}
        if drawn := self.drawn:
            stopped = f"look {drawn.look} of {drawn.looks}, in a random order of the items"
            facts |= {"items judged": drawn.items, "of items": drawn.of_items, "stopped at": stopped}
        return facts


def rated_table(record: Record) -> TableSpec | None:
    """The table of an instrument's ratings or votes. Any other asset has none."""
    return next((table for table in (RATINGS, VOTES) if table.name in record.tables), None)


def ratings_asset(scoring: Scoring, instrument: str) -> str:
    return f"{scoring.lead(instrument).asset_prefix}/{instrument}"


def ratings_assets(scoring: Scoring, instruments: Iterable[str] | None = None) -> list[str]:
    """The assets that hold the ratings of `instruments`, or of all."""
    members = (member for name in instruments or scoring.instruments for member in scoring.members(name))
    return [ratings_asset(scoring, member) for member in dict.fromkeys(members)]
