"""What raters are shown and asked, whatever the format."""

from collections.abc import Sequence
from dataclasses import dataclass

from eval_assets.causes import Cause
from eval_assets.conversations import for_graders
from eval_assets.readers.headers import squashed
from eval_assets.readers.text import formula_safe
from eval_assets.suite import OVERALL, Grading, Scale, Suite

LABEL_ID, RATER, COMMENT = "label_id", "rater", "comment"
RATERS_SAID = "what the raters said"
MOST_CHOICES = 21
_RESERVED = (LABEL_ID, RATER, COMMENT, "input", "context", "output")
_TASKS = {
    "literal": "Apply each criterion exactly as it is written, even where you would judge otherwise. "
    "Do not add requirements of your own, and do not excuse a breach because the output is good in other ways.",
    "own": "Score each criterion by your own judgement of what matters to the person who asked. "
    "Its wording only names the topic: where the letter of it and your judgement part, follow your judgement.",
    "overall": "Read each output as the person who asked would, and answer one question about it as a whole. "
    "There is no checklist: weigh whatever you think matters.",
    "preference": "Read both outputs as the person who asked would, and say which you prefer. "
    "Which one is A was left to chance, for each pair anew.",
}
_RULING = (
    f"Raters differed on these outputs. Rule on each question that is listed under '{RATERS_SAID}': "
    "your answer becomes the score. They had the instructions that follow."
)


@dataclass(frozen=True)
class Question:
    criterion: str
    text: str | None
    scale: Scale

    @property
    def header(self) -> str:
        """The criterion's name, unless a sheet would mistake that for another column or for a formula."""
        plain = (
            squashed(self.criterion) not in map(squashed, _RESERVED) and formula_safe(self.criterion) == self.criterion
        )
        return self.criterion if plain else f"score: {self.criterion}"

    @property
    def choices(self) -> list[str]:
        """Empty where a list could not hold the scale."""
        low, high = self.scale.bounds
        if self.scale.pass_fail:
            return ["pass", "fail", Cause.NOT_APPLICABLE.value]
        if (low, high) == (0, 1):
            return ["0", "0.5", "1", Cause.NOT_APPLICABLE.value]
        if low % 1 or high % 1 or high - low >= MOST_CHOICES:
            return []
        return [*map(str, range(int(low), int(high) + 1)), Cause.NOT_APPLICABLE.value]

    def spelt(self, value: float | str) -> str:
        """A score, or n/a, as the labels file has it."""
        if isinstance(value, str):
            return str(value)
        return ("fail", "pass")[int(value)] if self.scale.pass_fail else repr(value).removesuffix(".0")

    def ends(self, better: str) -> str:
        """Which way the scale runs, where its choices do not say."""
        return "" if self.scale.pass_fail else f"From {self.scale}, where {better} is better"

    def wording(self, better: str) -> str:
        answer = "pass or fail" if self.scale.pass_fail else f"{self.scale}, where {better} is better"
        return f"{self.criterion} ({answer}){f': {self.text}' if self.text else ''}"


@dataclass(frozen=True)
class Task:
    label_id: str
    texts: dict[str, str]
    """What is shown, by heading. A conversation is as it was recorded, so it is shown only through its graded turns."""
    only: Sequence[str] = ()
    """The criteria to ask about, if not all."""

    @property
    def plain_texts(self) -> dict[str, str]:
        return {heading: plain(text) for heading, text in self.texts.items()}


def plain(text: str) -> str:
    return text if (turns := for_graders(text)) is None else turns


@dataclass(frozen=True)
class Form:
    reading: str
    questions: list[Question]
    better: str

    subject: str = "output"
    judged: Sequence[str] = ("output",)
    """The headings of the texts that the questions are about."""
    for_lead: bool = False

    @property
    def names_criteria(self) -> bool:
        return [question.criterion for question in self.questions] != [OVERALL]

    @property
    def guidance(self) -> list[str]:
        """The instructions, for a format that shows the questions by themselves."""
        return [*self._opening, *self._closing]

    @property
    def instructions(self) -> list[str]:
        return [*self._opening, *(question.wording(self.better) for question in self.questions), *self._closing]

    @property
    def _opening(self) -> list[str]:
        return [*[_RULING] * self.for_lead, _TASKS[self.reading]]

    @property
    def _closing(self) -> list[str]:
        neither = "n/a only where a question does not apply"
        if self.reading == "preference":
            neither = "tie where they are equally good, or equally bad"
        return [
            f"Answer {neither}. Leave it blank if you have not got to it.",
            "Work alone, and do not try to tell which system wrote an output.",
        ]


def questions(grading: Grading) -> list[Question]:
    return [Question(name, criterion.text, criterion.scale) for name, criterion in grading.criteria.items()]


def form_of(suite: Suite, name: str) -> Form:
    instrument, grading = suite.config.recorded(name), suite.config.grading(name)
    reading = "overall" if instrument.question == "overall" else instrument.reading
    asked = questions(grading)
    if reading == "overall" and not asked[0].text:
        asked = [Question(asked[0].criterion, "How good is this output, all things considered?", asked[0].scale)]
    return Form(reading, asked, grading.better)
