"""One way of grading outputs: a judge model, a panel of people, or the mean of other instruments."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, NonNegativeFloat, PositiveInt, model_validator

from eval_assets.suite.base import Model, Name, OneOrMore
from eval_assets.suite.families import family_of
from eval_assets.suite.rubric import Rubric

_FOR_RECORDED = ("ratings", "where", "columns", "off_scale", "show", "method", "sampling", "sample_size")
SOURCE_KEYS = ("ratings", "where", "columns", "off_scale", "show", "params", "max_tokens", "batch", "price", "systems")
"""These say where an instrument's ratings come from, which the ratings themselves then show."""


def _typed(value: Any) -> Any:
    """suite.yaml is read as text, but a request needs its numbers and booleans back."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


class Price(Model):
    input: NonNegativeFloat
    """Dollars for a million input tokens."""
    output: NonNegativeFloat
    """Dollars for a million output tokens."""


class Instrument(Model):
    kind: Literal["model", "human"] | None = None
    """Who grades. A panel takes its members' kind."""
    family: Name | None = None
    """The judge's model family, such as openai. Recorded verdicts of several judges list theirs with commas.

    Default: the family that the name of `model` shows, if it is a well-known one.
    """
    method: Name | None = None
    """How recorded scores were made, where no model gave them, such as `string match`."""
    reading: Literal["literal", "own"] = "literal"
    """Whether raters apply the rubric's text or their own judgement of each criterion."""
    question: Literal["criteria", "overall"] = "criteria"
    """Whether raters score each criterion or answer the rubric's overall question."""
    rubric: Rubric | None = None
    """Keys that replace those of the suite's rubric, for this instrument."""
    panel: OneOrMore | None = None
    """Other instruments; this one is their mean."""

    ratings: OneOrMore | None = None
    """Recorded ratings: a path, a glob or a list."""
    where: dict[Name, OneOrMore] = {}
    """Column: value or values. Only the matching rows of `ratings` belong to this instrument."""
    columns: dict[Name, Name] = {}
    """Our column name, or in a wide table a criterion: the file's header."""
    off_scale: Literal["error", "missing"] = "error"
    """`missing` counts a recorded score that is not on the scale, such as -1, as a missing one."""
    show: OneOrMore | None = None
    """Further columns of the outputs that the raters saw. Their ratings count only while these stay the same."""
    sampling: Literal["random", "targeted"] | None = None
    """How the rated subset was drawn. Without it, every output is meant to be rated."""
    sample_size: PositiveInt | None = None
    """How many outputs of each rated system were drawn at random."""

    resource: Name | None = None
    """The endpoint in resources/ that judges live."""
    model: Name | None = None
    """The model to request."""
    prompt: Name | None = None
    """A file that replaces the default prompt."""
    params: Annotated[dict[str, Any], AfterValidator(_typed)] = {}
    """Further request fields, such as temperature. None is sent by default."""
    max_tokens: PositiveInt = 2048
    """The cap on a reply, thinking included."""
    batch: bool = False
    """Use the vendor's Batch API."""
    price: Price | None = None
    """For a model whose price is not publicly listed."""
    systems: OneOrMore | None = None
    """The systems to judge live. Default: all."""

    @property
    def is_live(self) -> bool:
        return self.resource is not None

    @property
    def known_family(self) -> str | None:
        return self.family or family_of(self.model)

    @model_validator(mode="after")
    def _is_one_sort(self) -> Self:
        if self.panel:
            if extra := sorted(self.model_fields_set - {"panel", "kind"}):
                raise ValueError(f"a panel takes {', '.join(extra)} from its members. Remove it here.")
            return self
        if self.kind is None:
            raise ValueError("add `kind: model` or `kind: human`.")
        if self.is_live:
            if self.kind == "human" or not self.model:
                raise ValueError("an instrument with a `resource` needs `kind: model` and a `model`.")
            if extra := self.given(*_FOR_RECORDED):
                raise ValueError(f"{', '.join(extra)} is for recorded ratings. Remove it, or remove `resource`.")
        elif extra := self.given("prompt", "params", "max_tokens", "batch", "price", "systems"):
            raise ValueError(f"{', '.join(extra)} is for live judges. Remove it, or add `resource`.")
        elif self.kind == "model" and not self.ratings:
            raise ValueError("a judge needs `ratings` (recorded), or `resource` and `model` (live).")
        if self.sample_size and self.sampling != "random":
            raise ValueError("`sample_size` goes with `sampling: random`.")
        return self
