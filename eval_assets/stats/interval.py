"""The result of every statistic: an estimate with its bounds, or the reason that there are none."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from eval_assets.stats.bounds import Shape

MIN_ITEMS = 5
MIN_CLUSTERS = 10
_ONLY_IF_KNOWN = ("n_a", "n_b", "shape", "quantile", "heavy_tail")


@dataclass(frozen=True)
class Interval:
    """`low` and `high` decide gates; `percentile` is the plain bootstrap, for comparison with papers."""

    status: Literal["ok", "blocked"] = "ok"
    reason: str | None = None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    percentile: tuple[float, float] | None = None
    n: int = 0
    missing: int = 0
    method: str | None = None
    n_a: int | None = None
    n_b: int | None = None
    confidence: float = 0.95
    standard_error: float | None = None
    clusters: int | None = None
    # What `more_items` needs to work out the bounds of a larger sample.
    shape: Shape | None = None
    # Set where it is about this quantile of a measure, and not about a mean.
    quantile: float | None = None
    # Why the bounds of a measure's mean are too unsure to decide anything, and what to do.
    heavy_tail: str | None = None

    @classmethod
    def blocked(cls, reason: str, *, estimate: float | None = None, n: int = 0, missing: int = 0) -> Self:
        return cls("blocked", reason, estimate, n=n, missing=missing)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        plain = {name: _plain(value) for name, value in vars(self).items()}
        return {key: value for key, value in plain.items() if value is not None or key not in _ONLY_IF_KNOWN}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        known = {name: value for name, value in stored.items() if name in cls.__dataclass_fields__}
        if known.get("percentile") is not None:
            known["percentile"] = tuple(known["percentile"])
        if known.get("shape") is not None:
            known["shape"] = Shape(*known["shape"])
        return cls(**known)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(part) for part in value]
    if value != value:  # NaN
        return None
    return value.item() if hasattr(value, "item") else value


def units_for_quantile(quantile: float, confidence: float) -> int:
    """With fewer independent draws, all could too easily fall on one side of the quantile."""
    return math.ceil(math.log((1 - confidence) / 2) / math.log(max(quantile, 1 - quantile)) - 1e-9)


def shortage(items: int, clusters: int | None) -> str | None:
    """Why so few items or clusters give no interval; None when there are enough."""
    if clusters is not None and clusters < MIN_CLUSTERS:
        return f"too few clusters: {clusters}, and an interval needs at least {MIN_CLUSTERS}"
    if items < MIN_ITEMS:
        return f"too few items: {items}, and an interval needs at least {MIN_ITEMS}"
    return None
