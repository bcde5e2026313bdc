"""Rubrics as users write them, and the grading that one resolves to."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from eval_assets.suite.base import Model, Name

OVERALL = "overall"


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    pass_fail: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def is_measure(self) -> bool:
        return isinstance(self, OpenScale)

    def __str__(self) -> str:
        return "pass/fail" if self.pass_fail else f"{self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class OpenScale(Scale):
    """That of a measure, which has a unit and no upper end."""

    low: float = 0.0
    high: float = math.inf
    unit: str = ""

    def __str__(self) -> str:
        return f"0 {self.unit} and up" if self.unit else "0 and up"


@dataclass(frozen=True)
class VoteScale(Scale):
    """The share of the votes that an output won against another, with a tie as half."""

    low: float = 0.0
    high: float = 1.0

    def __str__(self) -> str:
        return "lost to won"


@dataclass(frozen=True)
class Criterion:
    text: str | None
    scale: Scale


@dataclass(frozen=True)
class Grading:
    """What one instrument asks, and how its answers become an output's score on `scale`."""

    criteria: dict[str, Criterion]
    scale: Scale
    combine: Literal["all", "any", "mean"]
    better: Literal["higher", "lower"]

    def scale_of(self, criterion: str | None) -> Scale:
        return self.scale if criterion is None else self.criteria[criterion].scale

    def is_binary(self, criterion: str | None = None) -> bool:
        """Whether one rater's score can only be a pass or a fail."""
        whole = criterion is not None or self.combine != "mean" or len(self.criteria) == 1
        return whole and self.scale_of(criterion).pass_fail


def _check_quantile(value: float) -> float:
    if not 0 < value < 1:
        raise ValueError("a quantile lies between 0 and 1, such as 0.5 for the median or 0.95 for the 95th percentile")
    return value


Quantile = Annotated[float, AfterValidator(_check_quantile)]


def _check_scale(value: Any) -> Any:
    if value == "pass_fail":
        return value
    try:
        low, high = map(float, () if isinstance(value, str) else value)
    except (TypeError, ValueError):
        low = high = 0
    if not low < high:
        raise ValueError("a scale is pass_fail, or [lowest, highest] such as [1, 5]")
    # Scores are rounded to 12 decimals, and squared.
    if high - low < 0.001 or max(-low, high) > 1e9:
        raise ValueError("a scale must span at least 0.001 and end within a billion of 0. Change the scores' unit.")
    return value


ScaleSetting = Annotated[Literal["pass_fail"] | tuple[float, float], BeforeValidator(_check_scale)]


def _scale(setting: ScaleSetting) -> Scale:
    return Scale(0.0, 1.0, pass_fail=True) if setting == "pass_fail" else Scale(*setting)


class Question(Model):
    text: str | None = None
    """What the rater is asked."""
    scale: ScaleSetting | None = None
    """Its own scale, where that differs from the rubric's."""


def _names_as_mapping(value: Any) -> Any:
    return dict.fromkeys(value) if isinstance(value, list) and all(isinstance(v, str) for v in value) else value


QuestionSetting = Annotated[
    Question,
    BeforeValidator(lambda v: {"text": v} if isinstance(v, str) else v, json_schema_input_type=str | Question | None),
]


class Rubric(Model):
    scale: ScaleSetting | None = None
    """pass_fail, or [lowest, highest]."""
    better: Literal["higher", "lower"] = "higher"
    """Which end of the scale is good."""
    combine: Literal["all", "any", "mean"] | None = None
    """How criteria become an output's score. Default: all for pass_fail, else mean."""
    criteria: Annotated[
        dict[Name, QuestionSetting],
        BeforeValidator(_names_as_mapping, json_schema_input_type=list[str] | dict[str, QuestionSetting]),
    ] = {}
    """Name: text. A plain list of names will do where no live judge reads them."""
    overall: QuestionSetting | None = None
    """The single question that instruments with `question: overall` ask."""

    def overridden_by(self, own: "Rubric | None") -> "Rubric":
        if own is None:
            return self
        changes = {key: getattr(own, key) for key in own.model_fields_set}
        return self.model_copy(update={"combine": None, **changes} if own.scale else changes)

    def grading(self, *, overall: bool) -> Grading:
        if self.scale is None:
            raise ValueError("the rubric has no scale. Add `scale: pass_fail` or, say, `scale: [1, 5]`.")
        questions = {OVERALL: self.overall or Question()} if overall else self.criteria
        if not questions:
            raise ValueError("the rubric names no criteria. Add `criteria:`, or set `question: overall`.")
        criteria = {name: Criterion(q.text, _scale(q.scale or self.scale)) for name, q in questions.items()}
        if overall:
            return Grading(criteria, criteria[OVERALL].scale, "mean", self.better)
        scale = _scale(self.scale)
        combine = self.combine or ("all" if scale.pass_fail else "mean")
        if combine == "all" and self.combine is None and self.better == "lower" and len(criteria) > 1:
            raise ValueError(
                "with `better: lower`, set `combine`: `any` scores 1 if any criterion does; `all` if all do."
            )
        if combine != "mean" and not (scale.pass_fail and all(c.scale.pass_fail for c in criteria.values())):
            raise ValueError(f"`combine: {combine}` needs pass_fail on every criterion. Set `combine: mean`.")
        return Grading(criteria, scale, combine, self.better)
