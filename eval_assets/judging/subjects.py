"""What a judge's calls are about: one output, or two of them in one order."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

Fields = Mapping[str, str | None]


class OutputToJudge(NamedTuple):
    system: str
    item_id: str
    output_hash: str
    fields: Fields
    """The columns that the prompt names, and those that make the item."""
    item_hash: str = ""


OutputStream = Callable[[list[str]], Iterable[OutputToJudge]]
"""Given column names, streams the frozen outputs in the order of system and item_id."""
PairStream = Callable[[str, str, list[str]], Iterable[tuple[OutputToJudge, OutputToJudge]]]
"""Given two systems and column names, streams their outputs on the items that they share, in a fixed order."""


class Slot(NamedTuple):
    """The rating or vote that a call fills. Systems that gave the same output share a key, and so one verdict."""

    system: str
    item_id: str
    criterion: str
    output_hash: str
    key: str
    b: str = ""
    """In a vote, the system that is shown second. The fields above are of the one shown first."""
    b_item_id: str = ""
    b_hash: str = ""

    def as_row(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if self.b or name not in self._field_defaults}


class Subject(NamedTuple):
    output: OutputToJudge
    shown: Fields
    """The texts that fill the prompt."""
    item: OutputToJudge
    """The output that says which item this is. It is the same for both orders of a pair."""
    second: OutputToJudge | None = None
    is_asked: bool = True
    """False for two outputs that read the same, and so tie."""

    def slot(self, criterion: str, key: str) -> Slot:
        first, second = self.output, self.second[:3] if self.second else ()
        return Slot(first.system, first.item_id, criterion, first.output_hash, key, *second)
