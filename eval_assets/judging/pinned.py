"""The committed files of a judge's pinned round: its verdicts, those that no longer apply, and the lock over both."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, field_validator

from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.judging.journal import Journal, JournalRow, encode, mark_of, slot_of
from eval_assets.judging.judge import Judge
from eval_assets.judging.older_rounds import as_asked_in, as_shown_in
from eval_assets.judging.round_names import is_round_name
from eval_assets.judging.samples import StoppedAt
from eval_assets.store.ledger import Ledger
from eval_assets.suite import Suite


class PinLock(BaseModel):
    judge: str
    round: str
    texts: list[str] = []
    """Each criterion and prompt file as it was first asked. Later calls keep this spacing."""
    verdicts: dict[str, str] = {}
    """Maps the key of each call that the round has answered to the mark of its verdict."""
    lost: dict[str, Literal["noticed", "accepted"]] = {}
    """The keys among them whose verdict is in no file any more."""
    stopped_at: StoppedAt | None = None

    @field_validator("round")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not is_round_name(name):
            raise ValueError("not a round's name")
        return name


@dataclass(frozen=True)
class Pin:
    suite: Suite
    instrument: str

    @property
    def file(self) -> Path:
        return self.suite.verdicts_file(self.instrument)

    @property
    def earlier_file(self) -> Path:
        """The round's verdicts on outputs, criteria and prompts that the suite no longer has."""
        return self.file.parent / "earlier" / self.file.name

    @property
    def ledger(self) -> Ledger[PinLock]:
        return Ledger(self.suite, f"verdicts/{self.instrument}", PinLock)

    def round(self) -> str | None:
        if name := self.round_in(self.file):
            return name
        lock = self.ledger.read()
        return lock.round if lock else None

    def round_in(self, path: Path) -> str | None:
        return next((str(verdict["round"]) for verdict in self.read(path)), None)

    def lock(self, name: str) -> PinLock | None:
        """The lock, unless it is of another round, as when only the verdicts were checked out from another commit."""
        lock = self.ledger.read()
        return lock if lock and lock.round == name else None

    def texts(self) -> list[str]:
        lock = self.ledger.read()
        return lock.texts if lock else []

    def _lock_or_new(self, name: str) -> PinLock:
        return self.lock(name) or PinLock(judge=self.instrument, round=name, texts=self.texts())

    def read(self, path: Path, lock: PinLock | None = None) -> Iterator[JournalRow]:
        """The verdicts in one of the two files, each of which must be as `lock` has it."""
        if not path.exists():
            return
        name, marks = None, lock.verdicts if lock else {}
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                if not (verdict := _parsed(line, name)):
                    raise InputError(
                        f"{self.suite.project.show(path)}, line {number}: this is not a verdict of the pinned round. "
                        "Restore the file from version control; after a merge conflict, keep one side whole."
                    )
                if (locked := marks.get(verdict["key"])) and locked != mark_of(verdict):
                    raise InputError(
                        f"{self.suite.project.show(path)}, line {number}: this verdict is not the one that the judge "
                        f"gave, as {self.suite.project.show(self.ledger.path)} records it. Restore both files from "
                        "one commit, or delete the line. To overrule a judge, add an instrument with your own labels."
                    )
                name = verdict["round"]
                yield verdict

    def take_into(self, journal: Journal, name: str) -> PinLock:
        """Copy the committed verdicts of round `name` to its journal, and bar asking again for any that are lost.

        Gives the lock as it should now be. A verdict that it did not list is taken as it is first seen.
        """
        lock = self._lock_or_new(name)
        marks = dict(lock.verdicts)
        for path in (path for path in (self.earlier_file, self.file) if self.round_in(path) == name):
            journal.adopt(_marking(self.read(path, lock), marks))
        lost = {key: lock.lost.get(key, "noticed") for key in journal.hold_to(marks)}
        return lock.model_copy(update={"judge": self.instrument, "verdicts": dict(sorted(marks.items())), "lost": lost})

    def write(
        self,
        judge: Judge,
        name: str,
        verdicts: Iterable[JournalRow],
        journal: Journal,
        *,
        is_written: bool = False,
        stopped_at: StoppedAt | None = None,
    ) -> PinLock:
        """Commit a round: `verdicts` to the pinned file unless it has them, and the journal's others beside it."""
        before = self._lock_or_new(name)
        marks: dict[str, str] = {}
        # What leaves the pinned file is safe in the journal until the other file has it.
        journal.sync()
        if is_written:
            marks = {verdict["key"]: mark_of(verdict) for verdict in verdicts}
        else:
            _write(self.file, _marking(verdicts, marks))
        _write(self.earlier_file, _marking(journal.apart_from(marks), marks))
        texts, marks = sorted({*before.texts, *judge.texts}), dict(sorted((before.verdicts | marks).items()))
        lock = before.model_copy(update={"texts": texts, "verdicts": marks, "stopped_at": stopped_at})
        self.ledger.write(lock)
        return lock

    def explain_loss(self, count: int) -> str:
        suite, shown = self.suite.name, self.suite.project.show
        files = f"{shown(self.file)} or {shown(self.earlier_file)}" if self.earlier_file.exists() else shown(self.file)
        return (
            f"Judge {self.instrument!r} has lost {count:,} of its pinned verdicts. They count as missing, and are not "
            f"asked for again. Restore {files} from version control, or judge everything afresh: "
            f"`eval-assets run {suite} --rejudge`, then `eval-assets pin {suite} {self.instrument}`."
        )


class PinCoverage(NamedTuple):
    judge: Judge
    """This is the judge as it was asked in the pinned round, at the look where it stopped."""
    is_whole: bool
    """Whether the pinned file answers today's calls alone, and all that are due but for those known to be lost."""
    lost: int = 0
    unaccepted: int = 0
    systems: frozenset[str] = frozenset()
    """Those whose verdicts count. An earlier system is among them if it lacks none."""


def coverage(judge: Judge) -> PinCoverage:
    pin = Pin(judge.suite, judge.name)
    if not (lock := pin.lock(pin.round() or "")):
        return PinCoverage(judge, is_whole=False)
    rows = map(slot_of, pin.read(pin.file, lock))
    row = next(rows, None)
    judge = as_asked_in(judge.spaced_as(lock.texts), pin.read(pin.file, lock))
    judge = as_shown_in(judge, pin.read(pin.file, lock), lock.lost)
    judge = judge.at(next((sample for sample in judge.samples if sample.mark == lock.stopped_at), None))
    if judge.samples and not judge.sample:
        return PinCoverage(judge, is_whole=False)
    lost: dict[str, list[str]] = defaultdict(list)
    systems, lacking = set[str](), set[str]()
    for call in judge.calls():
        system, key, is_drawn = call.slot.system, call.slot.key, judge.draws(call.item)
        systems.add(system)
        if call.slot == row:
            row = next(rows, None)
        elif key in lock.lost:
            lost[system] += [lock.lost[key]] * is_drawn
        elif key in lock.verdicts or (is_drawn and judge.wants(system)):
            return PinCoverage(judge, is_whole=False)
        elif is_drawn:
            lacking.add(system)
    states = [state for system in systems - lacking for state in lost[system]]
    return PinCoverage(judge, row is None, len(states), states.count("noticed"), frozenset(systems - lacking))


def _parsed(line: bytes, name: str | None) -> JournalRow | None:
    try:
        verdict = dict(json.loads(line))
        slot_of(verdict)
        is_in_round = verdict["round"] == name if name else is_round_name(verdict["round"])
        is_sound = isinstance(verdict["score"], int | float | None) and isinstance(verdict["key"], str)
    except (ValueError, KeyError, TypeError):
        return None
    return verdict if is_in_round and is_sound else None


def _marking(verdicts: Iterable[JournalRow], marks: dict[str, str]) -> Iterator[JournalRow]:
    for verdict in verdicts:
        marks.setdefault(verdict["key"], mark_of(verdict))
        yield verdict


def _write(path: Path, verdicts: Iterator[JournalRow]) -> None:
    """With no verdicts, there is no file."""
    if not (first := next(verdicts, None)):
        path.unlink(missing_ok=True)
        return
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(encode(first))
        file.writelines(map(encode, verdicts))
