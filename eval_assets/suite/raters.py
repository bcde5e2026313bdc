"""The settings of the instruments whose raters, judge models or people, answer the rubric: recorded, live and panel."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, NonNegativeFloat, PositiveInt, field_validator, model_validator

from eval_assets.suite.base import Model, Name, OneOrMore
from eval_assets.suite.families import family_of
from eval_assets.suite.instrument import Instrument, describe_scale
from eval_assets.suite.rubric import Grading, Rubric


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


class _OfRubric(Instrument):
    """These kinds are told apart by their keys, so a key of one that is given to another has a message of its own."""

    misplaced: ClassVar[str]

    @classmethod
    def known_keys(cls) -> list[str]:
        return list({**Panel.model_fields, **Recorded.model_fields, **Live.model_fields})

    @classmethod
    def refuse_misplaced(cls, given: Mapping[str, Any]) -> None:
        if extra := [key for key in cls.known_keys() if key in given and key not in cls.model_fields]:
            raise ValueError(cls.misplaced.format(", ".join(extra)))


class Panel(_OfRubric):
    misplaced = "a panel takes {} from its members. Remove it here."

    kind: Literal["model", "human"] | None = None
    """A panel takes its members' kind."""
    panel: OneOrMore
    """Other instruments; this one is their mean."""

    @classmethod
    def takes(cls, given: Mapping[str, Any]) -> bool:
        return "panel" in given

    @classmethod
    def known_keys(cls) -> list[str]:
        return sorted(super().known_keys())

    @property
    def role(self) -> str:
        return "panel"

    @property
    def members(self) -> list[str]:
        return self.panel

    def describe(self, grading: Grading) -> Iterator[str]:
        yield f"The mean of {', '.join(self.panel)}."


class Rater(_OfRubric):
    """Judge models or people. Only they have a family, agree or disagree, and stand on a ladder."""

    kind: Literal["model", "human"] | None = None
    """Who grades."""
    family: Name | None = None
    """The judge's model family, such as openai. Recorded verdicts of several judges list theirs with commas.

    Default: the family that the name of `model` shows, if it is a well-known one.
    """
    model: Name | None = None
    """The judge model. A live judge requests it."""
    reading: Literal["literal", "own"] = "literal"
    """Whether raters apply the rubric's text or their own judgement of each criterion."""
    question: Literal["criteria", "overall"] = "criteria"
    """Whether raters score each criterion or answer the rubric's overall question."""
    rubric: Rubric | None = None
    """Keys that replace those of the suite's rubric, for this instrument."""

    @field_validator("question", mode="before")
    @classmethod
    def _is_a_known_question(cls, value: object) -> object:
        if value not in ("criteria", "overall", "preference"):
            raise ValueError("choose criteria, overall, or preference for votes between two outputs.")
        return value

    @model_validator(mode="after")
    def _says_who_grades(self) -> Self:
        if self.kind is None:
            raise ValueError("add `kind: model` or `kind: human`.")
        return self

    @property
    def known_family(self) -> str | None:
        return self.family or family_of(self.model)

    @property
    def asset_prefix(self) -> str:
        return "judge" if self.kind == "model" else "labels"

    @property
    def role(self) -> str:
        return "judge"

    def grading(self, rubric: Rubric) -> Grading:
        return rubric.overridden_by(self.rubric).grading(overall=self.question == "overall")

    def describe(self, grading: Grading) -> Iterator[str]:
        yield self._source()
        yield from describe_scale(grading)

    def _source(self) -> str:
        who = f"The model {self.model}" if self.model else "A judge model"
        if (family := self.known_family) and "," in family:
            who = f"Several judge models, of the {' and '.join(map(str.strip, family.split(',')))} families"
        elif family:
            who += f" of the {family} family" + ("" if self.family else " (going by its name)")
        how = "applying the rubric's text" if self.reading == "literal" else "judging each criterion freely"
        how = "answering the overall question" if self.question == "overall" else how
        return f"{'People' if self.kind == 'human' else who}, {how}."


class Recorded(Rater):
    source_keys = ("ratings", "where", "columns", "off_scale", "show")
    misplaced = "{} is for live judges. Remove it, or add `resource`."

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
    method: Name | None = None
    """How recorded scores were made, where no model gave them, such as `string match`."""
    sampling: Literal["random", "targeted"] | None = None
    """How the rated subset was drawn. Without it, every output is meant to be rated."""
    sample_size: PositiveInt | None = None
    """How many outputs of each rated system were drawn at random."""

    @classmethod
    def takes(cls, given: Mapping[str, Any]) -> bool:
        return given.get("kind") in ("model", "human", None) and not {"panel", "resource"} & given.keys()

    @model_validator(mode="after")
    def _has_ratings(self) -> Self:
        if self.kind == "model" and not self.ratings:
            raise ValueError("a judge needs `ratings` (recorded), or `resource` and `model` (live).")
        if self.sample_size and self.sampling != "random":
            raise ValueError("`sample_size` goes with `sampling: random`.")
        return self

    @property
    def role(self) -> str:
        return self.method or super().role

    def describe(self, grading: Grading) -> Iterator[str]:
        yield from super().describe(grading)
        if self.sampling:
            yield f"It rated a {self.sampling} sample."

    def _source(self) -> str:
        return f"Scored by {self.method}." if self.method else super()._source()

    def columns_read(self) -> list[str]:
        return self.show or []

    def paths(self) -> list[str]:
        return self.ratings or []


class Live(Rater):
    source_keys = ("params", "max_tokens", "batch", "price", "systems")
    misplaced = "{} is for recorded ratings. Remove it, or remove `resource`."

    resource: Name
    """The endpoint in resources/ that judges live."""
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
    """The systems to judge live. Default: all, or with `$candidate` or `$released` those that this file uses."""
    stop: Literal["when_settled"] | None = None
    """Judge a growing random sample, until the gates that rest on this judge are settled. Default: judge everything."""

    @classmethod
    def takes(cls, given: Mapping[str, Any]) -> bool:
        return given.get("kind") in ("model", "human", None) and "resource" in given

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.kind == "human" or not self.model:
            raise ValueError("an instrument with a `resource` needs `kind: model` and a `model`.")
        return self

    @property
    def is_live(self) -> bool:
        return True

    def problems(self, grading: Grading) -> Iterator[str]:
        for criterion, asked in grading.criteria.items():
            if not asked.text:
                yield f"a live judge needs the text of {criterion!r}. Write it in the rubric as `name: text`."
            if asked.scale.low % 1 or asked.scale.high % 1:
                yield f"a live judge answers with an integer, so the scale of {criterion!r} needs whole ends."

    def paths(self) -> list[str]:
        return [self.prompt] if self.prompt else []
