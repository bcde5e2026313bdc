"""What every importer gives: one system's scored answers to one task."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any, Literal

PARTS = " / "
"""What joins a provider and a prompt in a system's name."""


@dataclass(frozen=True)
class Mark:
    criterion: str
    score: float | str
    """A number, or why there is none: n/a, or a cause of a missing score."""
    rater: str | None = None
    rationale: str | None = None


@dataclass
class Answer:
    item_id: str
    input: str | None
    output: str
    context: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    """By instrument."""
    failure: str | None = None
    """The error that kept the system from answering, or the answer from being scored."""

    def mark(self, instrument: str, score: float | str, rationale: str | None = None) -> None:
        """Record the score of an instrument that has a single criterion, of its own name."""
        self.marks[instrument] = [Mark(instrument, score, rationale=rationale)]


@dataclass
class Scorer:
    """One of the tool's ways of scoring, which becomes an instrument."""

    kind: Literal["model", "human"] = "model"
    better: Literal["higher", "lower"] = "higher"
    judge: str | None = None
    """The model that graded, if one did."""
    mean: float | None = None
    """The tool's own aggregate."""
    verdicts: set[str] = field(default_factory=set)
    """The criteria that were given as pass or fail, where a 1 is the top of the scale whatever `--scale` says."""


@dataclass
class Run:
    source: str
    system: str
    model: str | None
    task: str | None
    scorers: dict[str, Scorer]
    answers: list[Answer]
    expected: int | None = None
    """How many answers the log says that there should be."""
    items: int | None = None
    """How many items its aggregates are over."""
    shortfall: str | None = None
    """Says so if there are fewer answers than expected."""
    notes: list[str] = field(default_factory=list)

    def judges(self, instrument: str) -> set[str]:
        """The models that graded, as far as they are known."""
        if not (scorer := self.scorers.get(instrument)) or scorer.kind != "model":
            return set()
        raters = (mark.rater for answer in self.answers for mark in answer.marks.get(instrument, ()))
        return set(filter(None, [scorer.judge, *raters]))

    def scores(self, instrument: str) -> list[tuple[str, float]]:
        """The criterion and value of each mark that is a number."""
        marks = (mark for answer in self.answers for mark in answer.marks.get(instrument, ()))
        return [(mark.criterion, mark.score) for mark in marks if not isinstance(mark.score, str)]


def plain_name(name: str) -> str:
    """A name that is easy to type in suite.yaml and on the command line."""
    return re.sub(r"\W+", "_", name).strip("_") or "score"


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, indent=1)


def finite(value: Any) -> float | None:
    """None for what is not a number, or text that spells one."""
    try:
        return number if math.isfinite(number := float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def scalars(metadata: dict[str, Any] | None) -> dict[str, Any]:
    """The entries that could serve as a `cluster` or a slice."""
    return {k: v for k, v in (metadata or {}).items() if isinstance(v, str | int | float) and len(str(v)) <= 200}
