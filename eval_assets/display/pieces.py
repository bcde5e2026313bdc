"""What an analysis hands to the terminal, the page and summary.md. Each face decides how these look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eval_assets.digits import enough_digits, interval_text
from eval_assets.display.phrases import level
from eval_assets.scoring.finding import Finding


class Line(NamedTuple):
    """A row in the terminal."""

    label: str
    value: str
    detail: str

    @classmethod
    def of(cls, label: str, finding: Finding, *facts: str | None, signed: bool = False) -> "Line":
        return cls(label, _value(finding, "+" if signed else ""), _support(finding, facts))


def _value(finding: Finding, sign: str) -> str:
    if finding.ok:
        return interval_text(*finding.numbers, [0.0] if sign else [], sign, finding.unit)
    if finding.estimate is None:
        return "no interval"
    estimate = f"{finding.estimate:{sign}.{enough_digits([finding.estimate, 0.0])}f}"
    return " ".join(filter(None, [estimate, finding.unit, "no interval"]))


def _support(finding: Finding, facts: Sequence[str | None]) -> str:
    if not finding.ok:
        return f"blocked: {finding.reason}"
    size = f"n={finding.n}" if finding.n_a is None else f"n={finding.n_a} and {finding.n_b}"
    gaps = f"{finding.missing} {'dropped' if finding.dropped else 'missing'}" if finding.missing else None
    weaknesses = [
        gaps or ("some outputs dropped" if finding.dropped else None),
        f"{finding.not_applicable} with n/a" if finding.not_applicable else None,
        "different graders" if finding.mixed_graders else None,
        "mostly in one order" if finding.one_order else None,
        f"{finding.by_position:.0%} decided by place" if finding.by_position else None,
        "tail too uncertain for a gate" if finding.heavy_tail else None,
        f"drawn at random from {finding.sample_of}" if finding.sample_of else None,
        f"{level(finding.confidence)} interval" if finding.risk_share else None,
        "targeted sample" if finding.targeted else None,
    ]
    return ", ".join(filter(None, [*facts, size, *weaknesses]))


@dataclass(frozen=True)
class Section:
    """A part of the page."""

    anchor: str
    title: str
    """For the page's list of contents."""
    template: str
    """A path inside the package. Besides `values`, it gets `config`, `parts`, `phrases`, `units` and `prose`.

    For the reason that a number is blocked, `cause` is `prose` less what the page has said already."""
    values: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Remark:
    """A paragraph of summary.md, with numbered steps below it."""

    lead: str
    text: str
    steps: Sequence[tuple[str, str]] = ()
    is_alarm: bool = False
    """True if it also stands at the top of the page."""
    flags: Sequence[str] = ()
    """For a headline, the weaknesses of its number."""


@dataclass(frozen=True)
class Listing:
    """A table of summary.md."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
