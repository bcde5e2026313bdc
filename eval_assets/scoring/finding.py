"""An interval as the analyses report it: with the weaknesses of the rows behind it."""

from dataclasses import dataclass, fields
from typing import Any

from eval_assets.digits import TIE
from eval_assets.results import IfAny, IfKnown
from eval_assets.stats import Interval
from eval_assets.stats.bounds import Shape
from eval_assets.store.tables import counts, numbers, texts

FINDING_COLUMNS = (
    texts("status")
    | numbers("estimate", "low", "high")
    | counts("n", "missing", "n_a", "n_b")
    | {"percentile": "DOUBLE[]"}
    | numbers("confidence")
    | texts("method", "reason")
)


@dataclass(frozen=True, kw_only=True)
class Finding(Interval):
    n_a: IfKnown[int] = None
    n_b: IfKnown[int] = None
    shape: IfKnown[Shape] = None
    quantile: IfKnown[float] = None
    heavy_tail: IfKnown[str] = None
    unit: IfKnown[str] = None
    """Of a measure. Empty if it declares none."""
    dropped: IfAny[bool] = False
    """Rows were left out that may be the worst ones."""
    targeted: IfAny[bool] = False
    """It rests on outputs that were chosen for review, and describes those alone."""
    risk_share: IfKnown[float] = None
    """Under a judge that stops early, the share of the risk that its look took. `confidence` allows for that."""
    sample_of: IfKnown[int] = None
    """If that judge stopped before the end, how many items its random sample was drawn from."""
    reported: IfAny[bool] = False
    """The estimate is a published mean, with no rows behind it."""
    not_applicable: IfAny[int] = 0
    """How many items have an output marked n/a."""
    mixed_graders: IfAny[str | None] = None
    """Who graded each side, if that differs; or that only some disputes are ruled. It ends with the cure."""
    one_order: IfAny[str | None] = None
    """For votes: which system was shown first, if that leans to one of them."""
    by_position: IfKnown[float] = None
    """For votes: the share that the place decided, if there is clearly any. They pull a difference towards 0."""
    position_room: IfKnown[float] = None
    """Where too few pairs differ to measure that: the most net preference that their places may have hidden."""

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def numbers(self) -> tuple[float, float, float]:
        """The estimate and its two bounds. Only a finding that is `ok` has them."""
        if self.estimate is None or self.low is None or self.high is None:
            raise ValueError(f"There is no interval. {self.reason}")
        return self.estimate, self.low, self.high

    @property
    def side(self) -> int:
        """1 or -1 if the whole interval lies on that side of zero, and can be trusted; else 0."""
        return (self.numbers[1] > TIE) - (self.numbers[2] < -TIE) if self.ok and not self.heavy_tail else 0

    def core(self) -> dict[str, Any]:
        """The fields that every finding has, from which to make one of a subclass."""
        return {name: getattr(self, name) for name in _CORE}


_CORE = [field.name for field in fields(Finding)]


@dataclass(frozen=True, kw_only=True)
class Difference(Finding):
    """Between two systems, with the design that it was resampled by."""

    design: str | None = None
    basis: str | None = None
    content_says: str | None = None
    design_reason: str | None = None
    not_compared: IfAny[int] = 0
    """The candidate's items that are newer than the release."""


def as_finding(interval: Interval, **weaknesses: Any) -> Finding:
    """With plain Python numbers, and its reason as a sentence."""
    reason = interval.reason and f"{interval.reason[0].upper()}{interval.reason[1:]}."
    return Finding.from_dict(interval.as_dict() | {"reason": reason} | weaknesses)


def blocked(reason: str, estimate: float | None = None) -> Finding:
    return Finding.blocked(reason, estimate=estimate)
