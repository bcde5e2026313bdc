"""What people are asked about: single outputs, or pairs. The rest of the round trip is the same for both."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, NamedTuple, TypeVar

from eval_assets import sql
from eval_assets.dataset.candidates import as_it_will_be
from eval_assets.dataset.frozen import output_column
from eval_assets.errors import InputError
from eval_assets.instruments.rating_lock import RatingLock
from eval_assets.instruments.votes.lock import VoteLock
from eval_assets.labelling.form import Form, Question, Task
from eval_assets.labelling.records import LabelsFile, Subject, Unit
from eval_assets.readers import column_name
from eval_assets.suite import Suite
from eval_assets.suite.names import suggestion

L = TypeVar("L", bound=RatingLock | VoteLock, covariant=True)


class Answered(NamedTuple):
    rater: str
    unit: Unit
    whole: bool
    """Whether every question has an answer."""


class Resolved(NamedTuple):
    """What a label id stands for."""

    shown: str
    """The id that it would have today. It differs once a text has changed."""
    subject: Subject
    unit: Unit


@dataclass(frozen=True)
class Standing:
    answered: list[Answered]
    """Of the present texts and questions."""
    vanished: list[tuple[str, Unit]]
    """By whom, and of what."""
    labelled: set[str]
    """The groups that have had any answer."""


@dataclass
class Desk(ABC, Generic[L]):
    """One instrument of people, with its lock held.

    A unit is what one task is about. It is an item of a group, and a group is a system or a pair of systems.
    """

    labels_file: ClassVar[LabelsFile]
    groups_are: ClassVar[str]

    con: sql.Connection
    suite: Suite
    name: str
    lock: L

    @cached_property
    @abstractmethod
    def form(self) -> Form: ...

    @abstractmethod
    def units(self, groups: Collection[str]) -> str:
        """A table of these groups' units, with the columns by which outputs are drawn. `system` is the group."""

    @abstractmethod
    def groups(self, systems: Sequence[str] = ()) -> set[str]:
        """The groups that `systems` stand for, or else all that could be labelled."""

    @abstractmethod
    def wanted(self) -> set[str]:
        """The groups that suite.yaml asks this instrument about, if it asks about any."""

    @abstractmethod
    def sample(self) -> set[Unit]:
        """Empty unless a sample was recorded, and counts."""

    @abstractmethod
    def tasks(self, units: Collection[Unit], show: Sequence[str]) -> dict[Unit, list[Task]]:
        """Each way to show each unit. A rater gets one of them."""

    @abstractmethod
    def resolve(self, keys: Collection[str], instrument: str) -> dict[str, Resolved]:
        """By the key in a label id, for those that this instrument could have sent out."""

    @abstractmethod
    def read_cells(self, cells: Iterable[str | None], question: Question) -> Mapping[str | None, str | None]:
        """Each cell as the labels file spells it: "" if it is blank, and None if it is no answer."""

    @abstractmethod
    def not_an_answer(self, cell: str, question: Question) -> str: ...

    @abstractmethod
    def load(self) -> object:
        """Read the instrument's files, and fail if they cannot be read together."""

    @cached_property
    @abstractmethod
    def standing(self) -> Standing:
        """Asking for it locks the labels that are new."""

    def title(self, group: str) -> str:
        return group

    def shared_sample(self) -> set[Unit]:
        """What other instruments drew, where this one should draw the same."""
        return set()

    def drawn_as_written(self) -> list[str]:
        """The groups whose recorded sample follows the text of their conversations, as earlier releases drew it."""
        return []

    @cached_property
    def systems(self) -> list[str]:
        return [system for (system,) in self.con.execute(f"SELECT DISTINCT system FROM {self.lock.outputs}").fetchall()]

    @cached_property
    def this_week(self) -> Suite:
        """The suite with the candidate that the outputs give it now, though no run has seen them."""
        return as_it_will_be(self.con, self.suite, self.lock.outputs)

    def require_systems(self, systems: Sequence[str]) -> None:
        if unknown := [system for system in systems if system not in self.systems]:
            hint = suggestion(unknown[0], self.systems)
            raise InputError(f"There is no system {unknown[0]!r} in the outputs. {hint}")

    def texts(self, outputs: Collection[Unit], show: Sequence[str]) -> dict[Unit, dict[str, str]]:
        """What is shown of each output, by heading. A column that none of them has is left out."""
        headings = [*dict.fromkeys(h for h in ("input", "context", *map(column_name, show)) if h != "output"), "output"]
        rows = self.con.execute(
            f"""SELECT system, item_id, {", ".join(map(output_column, headings))}
                FROM {self.lock.outputs} SEMI JOIN {listed(self.con, outputs)} USING (system, item_id)"""
        ).fetchall()
        used = {h: i for i, h in enumerate(headings, 2) if h == "output" or any(row[i] is not None for row in rows)}
        return {(row[0], row[1]): {heading: row[i] or "" for heading, i in used.items()} for row in rows}


AnyDesk = Desk[RatingLock | VoteLock]


def listed(con: sql.Connection, units: Collection[Unit]) -> str:
    """A table of `system` and `item_id`."""
    table = sql.table_name()
    con.execute(
        f"CREATE TEMP TABLE {table} AS SELECT unnest($1::VARCHAR[]) AS system, unnest($2::VARCHAR[]) AS item_id",
        [[unit[0] for unit in units], [unit[1] for unit in units]],
    )
    return table
