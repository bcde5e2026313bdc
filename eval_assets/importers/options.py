"""What the user says about the files to import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.importers.values import finite
from eval_assets.suite import Scale

_MEANINGS: dict[str, float | Cause] = {"pass": 1.0, "fail": 0.0, "n/a": Cause.NOT_APPLICABLE, "missing": Cause.BLANK}


@dataclass(frozen=True)
class Options:
    systems: Sequence[str] = ()
    """A name for each system, in order."""
    scale: Scale | None = None
    off_scale: Literal["error", "missing"] = "error"
    words: Mapping[str, float | str] = field(default_factory=dict)
    """As `parse_words` gives them."""
    expect: int | None = None
    """How many results each file should hold."""
    partial: bool = False
    trust_rows: bool = False
    replace: bool = False
    """Whether a system that the suite has is replaced whole."""

    rows: Sequence[str] = ()
    """The keys under which a JSON document holds its rows."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name: the header."""
    criteria: Sequence[str] = ()
    """The headers of columns of scores that make up one score."""
    raters: Sequence[str] = ()
    """Those of columns that each hold one rater's scores."""
    metrics: Sequence[str] = ()
    """Those of columns that are each an instrument."""
    kind: Literal["model", "human"] | None = None
    instrument: str | None = None

    @property
    def score_headers(self) -> list[str]:
        return [*self.criteria, *self.raters, *self.metrics]

    def meaning(self, value: object) -> float | Cause | None:
        """The score, or the cause of a gap, that the user gave for a value."""
        meant = self.words.get(_word(value)) if self.words else None
        return _MEANINGS[meant] if isinstance(meant, str) else meant

    def is_number(self, value: object) -> bool:
        """Whether the user gave a number for a value. Unlike a pass, a 1 may be the bottom of a scale."""
        return isinstance(self.words.get(_word(value)), float)


def _word(value: object) -> str:
    text = str(value).strip().casefold()
    return text if (number := finite(text)) is None else repr(number)


def parse_words(pairs: Sequence[str]) -> dict[str, float | str]:
    words = {}
    for pair in pairs:
        word, _, written = pair.rpartition("=")
        meaning = named if (named := written.strip().lower()) in _MEANINGS else finite(written)
        if meaning is None or not word.strip():
            raise InputError(
                f"--word {pair!r}: give your word and then pass, fail, a number, n/a or missing, "
                "such as --word partly=0.5."
            )
        words[_word(word)] = meaning
    return words
