"""What a kind of instrument declares."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from eval_assets import sql
from eval_assets.engine import Node
from eval_assets.instruments.questions import Loss, Questions, Rewording
from eval_assets.suite import Instrument, Suite


class Lock(Protocol):
    """What holds the rows of a recorded instrument to their outputs and question. `freeze` goes through it."""

    questions: Questions

    def load(self, files: Sequence[Path]) -> Any: ...

    def hold(self, rows: Any, /) -> None: ...

    def accept_losses(self) -> list[Loss]: ...

    def reword(self) -> list[Rewording]: ...


@dataclass(frozen=True)
class Kind:
    settings: type[Instrument]
    nodes: Callable[[Suite], Iterable[Node]] = lambda _: ()
    """An asset of ratings for each of a suite's instruments of this kind."""
    lock: Callable[[sql.Connection, Suite, str, str, str], Lock] | None = None
    """Opens an instrument's lock, given its name and the tables of the present and the removed outputs."""
