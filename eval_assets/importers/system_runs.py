"""What every importer gives: one system's scored answers to one task."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from eval_assets.causes import Cause
from eval_assets.dataset.ratings import ASSERTED, WITH_FILES
from eval_assets.store.hashing import value_hash
from eval_assets.suite import Scale

HASH_DIGITS = 12
STRING_MATCH, CODE = "string match", "code check"
ASSERTIONS = "promptfoo assertions"
"""The method of a score that is not a judge's alone, although a model may have had a part in it."""
PARTS = " / "
"""What joins a provider and a prompt in a system's name."""


@dataclass(frozen=True)
class Recount:
    """A way in which a tool, or some version of it, counts a mark other than as it stands."""

    why: str
    """It follows the tool's name: "counts an error as a fail"."""
    score: float | None
    """None if the tool leaves the mark out."""
    weight: float = 1.0


@dataclass(slots=True)
class Mark:
    criterion: str
    score: float | Cause
    rater: str | None = None
    rationale: str | None = None
    recounts: tuple[Recount, ...] = ()
    prompt_version: str | None = None


@dataclass(slots=True)
class Answer:
    item_id: str
    input: str | None
    output: str
    context: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    """By instrument."""
    failure: str | None = None
    """The error that kept the system from answering."""
    sample: str | None = None
    """What its repeats share, where the tool averages those first."""
    plain_input: str | None = None
    plain_output: str | None = None
    """Where `input` or `output` is a conversation, the text that an older suite holds in its place."""

    def mark(
        self, instrument: str, score: float | Cause, rationale: str | None = None, recounts: Iterable[Recount] = ()
    ) -> None:
        """Record the score of an instrument that has a single criterion, of its own name."""
        self.marks[instrument] = [Mark(instrument, score, None, rationale, tuple(recounts))]

    def held_to(self, instrument: str, demands: Any, files: list[str] | None = None) -> None:
        """Record what an instrument's marks demanded of this answer. New tests then leave the others comparable.

        `files` has a version of each file that the demands name.
        """
        version = ASSERTED + value_hash(demands)[:HASH_DIGITS]
        version += "" if files is None else WITH_FILES + value_hash(files)[:HASH_DIGITS]
        for mark in self.marks.get(instrument, ()):
            mark.prompt_version = version


@dataclass(frozen=True)
class Recorded:
    """A mean that the tool worked out itself."""

    mean: float
    otherwise: str | None = None
    """How the log says that it was made, if not as a mean of the scores. It follows the tool's name."""
    precision: float = 5.1e-5
    """No tool rounds to fewer than four decimals."""


@dataclass
class Scorer:
    """One of the tool's ways of scoring, which becomes an instrument."""

    kind: Literal["model", "human"] = "model"
    better: Literal["higher", "lower"] | None = None
    """None where the results do not say."""
    judges: set[str] = field(default_factory=set)
    """The models that graded, as far as they are known."""
    method: str | None = None
    """How the scores were made, where it is known that no model gave them."""
    mean: float | None = None
    """What stands for the scores if the log has no samples."""
    recorded: Recorded | None = None
    scale: Scale | None = None
    """Where the tool's definition of the metric, or its own mean, shows it."""
    verdicts: set[str] = field(default_factory=set)
    """The criteria that were given as pass or fail, where a 1 is the top of the scale whatever `--scale` says."""
    aliases: list[str] = field(default_factory=list)
    """Other names under which a suite may have this instrument."""
    settings: str | None = None
    """What else decides its verdicts, such as a threshold. Runs that differ in this had different graders."""


@dataclass(frozen=True)
class Unscored:
    """A table in which no column is sure to hold scores."""

    columns: list[str]
    """Those that could."""
    question: str
    """What to ask the user, if it must have scores."""


@dataclass
class SystemRun:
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
    doubt: str | None = None
    """Why the file does not show that it is complete. It follows the file's name."""
    partial: bool = False
    """Whether answers are, or may be, lacking."""
    unscored: Unscored | None = None
    cluster: str | None = None
    """The further column that groups related answers."""
    caveats: list[str] = field(default_factory=list)
    """What the user accepted, which the suite's description keeps."""
    notes: list[str] = field(default_factory=list)

    def note_limit(self, taken: int | None, available: int | None) -> None:
        if taken and available and taken < available:
            self.notes.append(f"{self.system} was run on only {taken:,} of the {available:,} items of {self.task}.")

    def marks(self, instrument: str) -> Iterator[tuple[Answer, Mark]]:
        return ((answer, mark) for answer in self.answers for mark in answer.marks.get(instrument, ()))

    def scores(self, instrument: str) -> list[tuple[str, float]]:
        """The criterion and value of each mark that is a number."""
        return [(mark.criterion, mark.score) for _, mark in self.marks(instrument) if not isinstance(mark.score, Cause)]

    def rater(self, instrument: str, mark: Mark) -> str:
        """Judges that gave one verdict together are one rater."""
        if mark.rater or not (scorer := self.scorers.get(instrument)):
            return mark.rater or instrument
        return (" + ".join(sorted(scorer.judges)) or instrument) + (f" ({scorer.settings})" if scorer.settings else "")


def set_apart(particulars: Iterable[tuple[Answer, str]]) -> None:
    """Answers with one input are repeats of an item. Where their particulars differ, those become their context."""
    by_input: dict[str | None, list[tuple[Answer, str]]] = defaultdict(list)
    for answer, particular in particulars:
        by_input[answer.input].append((answer, particular))
    for alike in by_input.values():
        if len({particular for _, particular in alike}) > 1:
            for answer, particular in alike:
                answer.context = particular or None
