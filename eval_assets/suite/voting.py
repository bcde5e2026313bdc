"""The settings of the instruments whose raters see two outputs, and say which they prefer."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import model_validator

from eval_assets.suite.raters import Live, Rater, Recorded
from eval_assets.suite.rubric import OVERALL, Criterion, Grading, Rubric, VoteScale

PREFERENCE = "preference"


class Voting(Rater):
    """What recorded votes and a live judge of pairs share."""

    rates = "pair"

    question: Literal["preference"]  # type: ignore[assignment]
    """Raters say which of two outputs they prefer."""

    @model_validator(mode="after")
    def _has_no_scores(self) -> Self:
        scoring = self.rubric.given("scale", "better", "combine", "criteria") if self.rubric else []
        if extra := [*scoring, *self.given("reading", "off_scale", "method")]:
            raise ValueError(f"{', '.join(extra)} is for scores, and a vote only names the preferred one. Remove it.")
        return self

    def grading(self, rubric: Rubric) -> Grading:
        question = rubric.overridden_by(self.rubric).overall
        asked = Criterion(question.text if question else None, VoteScale())
        return Grading({OVERALL: asked}, asked.scale, "mean", "higher")

    def describe(self, grading: Grading) -> Iterator[str]:
        who = "People" if self.kind == "human" else f"The model {self.model}" if self.model else "A judge model"
        yield f"{who}, choosing between two outputs."
        if text := grading.criteria[OVERALL].text:
            yield f"The question: “{text.strip()}”"


class RecordedVotes(Voting, Recorded):
    source_keys = Recorded.source_keys

    @classmethod
    def takes(cls, given: Mapping[str, Any]) -> bool:
        return given.get("question") == PREFERENCE and super().takes(given)

    @model_validator(mode="after")
    def _lists_its_sample(self) -> Self:
        if self.sample_size:
            raise ValueError("votes take no `sample_size`. Give each drawn pair a row, even with no winner.")
        return self

    def describe(self, grading: Grading) -> Iterator[str]:
        yield from super().describe(grading)
        if self.sampling:
            yield f"The pairs are a {self.sampling} sample."


class LiveVotes(Voting, Live):
    source_keys = Live.source_keys

    @classmethod
    def takes(cls, given: Mapping[str, Any]) -> bool:
        return given.get("question") == PREFERENCE and super().takes(given)

    @model_validator(mode="after")
    def _lists_no_systems(self) -> Self:
        if self.systems:
            raise ValueError(
                "a judge of pairs votes on the systems of each comparison that names it. Remove `systems`."
            )
        return self

    def problems(self, grading: Grading) -> Iterator[str]:
        if not (grading.criteria[OVERALL].text or "").strip():
            yield "a live judge of pairs needs a question, such as `rubric: {overall: Which answer is more helpful}`."

    def describe(self, grading: Grading) -> Iterator[str]:
        yield from super().describe(grading)
        yield "It is asked about each pair in both orders."
