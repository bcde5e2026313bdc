"""What every gate has, and what a part of suite.yaml may ask of the rest. Each analysis declares its own kinds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from eval_assets.suite.base import Model
from eval_assets.suite.names import suggestion

Place = tuple[str, ...]
Problem = tuple[Place, str]


@dataclass(frozen=True)
class Use:
    """What one entry of suite.yaml names. Together these say which per-item tables there must be."""

    place: Place
    instruments: Sequence[str | None] = ()
    systems: Sequence[str] = ()
    """Each must be scored by each of `instruments`."""
    further_systems: Sequence[str] = ()
    """These need per-item rows, under whichever instruments have scored them."""
    takes_reported: bool = False
    """Whether a system with only a reported mean may stand here."""
    takes_votes: bool = False
    """Whether an instrument of pairs may stand here."""
    takes_sample: bool = False
    """Whether it can rest on the sample of a judge that stops early. Otherwise that judge grades everything."""
    derived: Sequence[str] = ()
    """Systems whose outputs are made from another's. They may have none yet, and are on no leaderboard."""
    columns: Sequence[str] = ()
    fresh_round_of: str | None = None
    """A live judge whose fresh round must finish for a release."""


def unknown(what: str, name: str | None, known: Iterable[str]) -> Iterator[str]:
    """The problem, if there is one, with a name that should be among `known`."""
    if name is not None and name not in known:
        yield f"there is no {what} {name!r}. {suggestion(name, known)}"


class Contrast(Model):
    design: Literal["paired", "independent", "overlapping"] | None = None
    """Needed only where the content does not decide."""
    missing: Literal["block", "drop"] = "block"
    """`drop` uses the complete, shared items alone; the report says so."""


class Gate(Model):
    key: ClassVar[str]
    """The key by which a gate is known to be of this kind."""

    accept: list[Literal["dropped", "same_family", "mixed_graders", "position_bias"]] = []
    """Weaknesses that would otherwise block this gate."""

    def use(self, place: Place) -> Use:
        return Use(place)
