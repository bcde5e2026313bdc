"""Users' inputs, outputs and names, made ready to show."""

import shlex

from eval_assets.conversations import read_turns
from eval_assets.suite import slug

FOLDED_AFTER = 1_500
"""A page shows this many characters of a text, and the rest on a click."""
LONGEST_TEXT = 20_000
"""Past this, a page says where to read the whole."""


def excerpt(text: str | None, longest: int = 200) -> str:
    """The start of a text, on one line. A conversation gives its last answer, or else its last question."""
    line = " ".join(_gist(text or "").split())
    return line if len(line) <= longest else f"{line[: longest - 1].rstrip()}…"


def _gist(text: str) -> str:
    if not (turns := read_turns(text)):
        return text
    asked = max((place for place, turn in enumerate(turns) if turn.role == "user"), default=-1)
    answers = [turn for turn in turns[asked + 1 :] if turn.role == "assistant"] or [turns[asked]]
    return " ".join(part for turn in answers for part in (turn.text, *(f"[calls {c.name}]" for c in turn.calls)))


def command(*arguments: str) -> str:
    """A command line that is safe to paste, whatever the names in it."""
    return shlex.join(["eval-assets", *arguments])


def anchor(section: str, name: str) -> str:
    return f"{section}-{slug(name)}"
