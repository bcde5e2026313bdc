"""Finding the one JSON object in a reply's text. Thinking and wrappers are taken off, and nothing is repaired."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_THINK = r"(?:\w+:)?(?:think|thinking|thought|thoughts|reasoning)"
_THINKING_BEGINS = re.compile(
    rf"<\|?(?:begin_of_|start_)?{_THINK}\|?>|\[THINK\]|◁think▷|<\|channel\|?>(?:analysis|thought)", re.IGNORECASE
)
_THINKING_ENDS = re.compile(
    rf"</{_THINK}>|\[/THINK\]|◁/think▷|<\|end_(?:of_)?{_THINK}\|>|<channel\|>|"
    rf"<\|channel\|>final[^{{]{{0,40}}<\|message\|>",
    re.IGNORECASE,
)
# An answer may be wrapped in Markdown's fences, in a tag, or in a model's special tokens.
_FENCE = r"[`~]+(?: *\w+(?=\s*\{))?"
_TAG = rf"</?(?:answer|json|output|response|result|final|s)>|(?!{_THINKING_BEGINS.pattern})<\|\w+\|>|<end_of_turn>"
_WRAPPERS = re.compile(rf"(?:[\s\ufeff]|{_FENCE}|{_TAG})*+", re.IGNORECASE)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a field is given twice")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_once_each)


def _past_wrappers(text: str, start: int) -> int:
    return match.end() if (match := _WRAPPERS.match(text, start)) else start


def _starts(text: str) -> list[int]:
    """Where the answer may start. Thinking can quote its own end tag, so each such tag is a candidate."""
    ends = [match.end() for match in _THINKING_ENDS.finditer(text)]
    # A chat template may have opened the thinking already. Otherwise nothing may stand before it.
    begins = _THINKING_BEGINS.search(text, 0, ends[0]) if ends else None
    return [0] if begins and begins.start() > _past_wrappers(text, 0) else [0, *ends]


def _is_all(text: str, end: int) -> bool:
    """Whether only wrappers follow, or one more block of thinking."""
    end = _past_wrappers(text, end)
    if _THINKING_BEGINS.match(text, end) and (thought := _THINKING_ENDS.search(text, end)):
        end = _past_wrappers(text, thought.end())
    return end == len(text)


def decoys_in(prompt: str) -> list[object]:
    """The objects that follow the end of some thinking in a prompt. A reply that quotes one seems to answer with it."""
    found = []
    for match in _THINKING_ENDS.finditer(prompt) if "{" in prompt else ():
        with suppress(ValueError, RecursionError):
            found.append(_DECODER.raw_decode(prompt, _past_wrappers(prompt, match.end()))[0])
    return found


def read_object(text: str, decoys: Sequence[object] = ()) -> dict[str, Any]:
    """The answer, if apart from its thinking it is exactly one JSON object. Raises ValueError otherwise."""
    for start in _starts(text):
        try:
            answer, end = _DECODER.raw_decode(text, _past_wrappers(text, start))
        except (ValueError, RecursionError):
            continue
        if isinstance(answer, dict) and _is_all(text, end) and not (start and answer in decoys):
            return answer
    raise ValueError("not one JSON object")
