"""Reading the winner of a vote as people and other tools write it."""

import re
import unicodedata
from collections.abc import Collection
from typing import Literal

from eval_assets.readers.score_cells import BLANK, NOT_APPLICABLE

Meaning = Literal["a", "b", "tie", "blank"]
_NOUN = "(?:model|response|answer|output|assistant|system|option|candidate|completion|summary)"
_VERDICT = "(?:(?:is)?(?:much|slightly)?(?:better|preferred)|wins?|won|vote)?"
_FIRST, _SECOND = "a|left|first", "b|right|second"
_TIE = re.compile(
    "(?:tied?|draw|equal|(?:aboutthe)?same|nopreference|nodifference)?"
    "(?:both|neither|equally)?(?:are|is)?(?:good|bad|better)?(?:vote)?"
)
_SIGNS: dict[str, Meaning] = {"a>b": "a", "a>>b": "a", "b<a": "a", "b>a": "b", "b>>a": "b", "a<b": "b"}
_SIGNS |= {"a=b": "tie", "=": "tie"}


def _letters(cell: str) -> str:
    return re.sub(r"[\s_.\-()\[\]*]+", "", unicodedata.normalize("NFC", cell).lower())


def as_word(cell: str) -> Meaning | None:
    """What a cell means, whichever systems it is about. None if it is no word for a place, a tie or a gap."""
    if cell.lower() in (*BLANK, *NOT_APPLICABLE):
        return "blank"
    word = _letters(cell)
    if re.fullmatch(f"(?:{_NOUN}?(?:{_FIRST})|(?:{_FIRST}){_NOUN}){_VERDICT}", word):
        return "a"
    if re.fullmatch(f"(?:{_NOUN}?(?:{_SECOND})|(?:{_SECOND}){_NOUN}){_VERDICT}", word):
        return "b"
    # A bare `good` or `better` does not say of which. `[[C]]` is MT-Bench's tie.
    if (_TIE.fullmatch(word) and not re.fullmatch("(are|is)?(good|bad|better)?(vote)?", word)) or cell == "[[C]]":
        return "tie"
    return _SIGNS.get(word)


def as_number(cell: str, cells: Collection[str]) -> Meaning | None:
    """The place that 1 or 2 stands for. `cells` are the file's winners, which show whether it counts from 1."""
    if match := re.fullmatch(f"{_NOUN}([12]){_VERDICT}", _letters(cell)):
        return "a" if match[1] == "1" else "b"
    places: dict[float | None, Meaning] = {1: "a", 1.5: "tie", 2: "b"}
    used = {number(other) for other in cells} - {None}
    return places.get(number(cell)) if 2 in used and used <= places.keys() else None


def number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if re.fullmatch(r"[+-]?[0-9]+([.,][0-9]+)?", cell) else None
