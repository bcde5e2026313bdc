"""What a kind of instrument declares."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from eval_assets.engine import Node
from eval_assets.suite import Instrument, Suite


@dataclass(frozen=True)
class Kind:
    settings: type[Instrument]
    nodes: Callable[[Suite], Iterable[Node]] = lambda _: ()
    """An asset of ratings for each of a suite's instruments of this kind."""
