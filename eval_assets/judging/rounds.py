"""A judge's rounds in the journal: which are finished, in what order they ran, and which one is pinned."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from eval_assets.errors import StoreError
from eval_assets.files import write_text
from eval_assets.judging.journal import JournalRow, read_journal
from eval_assets.judging.pinned import Pin
from eval_assets.judging.round_names import is_round_name, round_name, round_time
from eval_assets.store.hashing import DIGITS, file_hash, value_hash
from eval_assets.suite import Suite, slug

# This is longer than a retry waits, and shorter than the gap between two nights.
RESUMED_WITHIN = timedelta(hours=20)
_UNFINISHED = {"unfinished": True}
_UNDATED = datetime.min.replace(tzinfo=UTC)


class RoundSummary(BaseModel, frozen=True):
    """What a finished round came to. Release 0.1 did not record the fields that have defaults."""

    setup: str
    verdicts: int
    missing: int
    mean: float | None
    cost: float | None
    models: list[str]
    lost: int = 0
    as_turns: bool = False
    """Whether conversations, if there were any, were shown as turns and not as JSON."""
    ran: datetime = _UNDATED
    lines: int | None = None
    hash: str | None = None


def journal_dir(suite: Suite) -> Path:
    return suite.project.store_dir / "journal" / slug(suite.name)


def read_state(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise StoreError(f"{path} is damaged. Restore it from a backup, or delete it.") from None


@dataclass(frozen=True)
class Rounds:
    """Each round has a file of verdicts, a note, and once it is finished an entry in the index.

    Any one of the three shows that the round took place, so losing the others cannot hide it.
    """

    suite: Suite
    instrument: str
    kept_in: Path | None = None
    """The folder, where it is not the one that the names of the suite and the judge lead to."""

    @property
    def dir(self) -> Path:
        return self.kept_in or journal_dir(self.suite) / slug(self.instrument)

    @property
    def pin(self) -> Pin:
        return Pin(self.suite, self.instrument)

    @property
    def pinned_file(self) -> Path:
        return self.pin.file

    @property
    def index_file(self) -> Path:
        """A summary of each finished round, so that no run has to open the old ones."""
        return self.dir / "rounds.json"

    def file(self, name: str) -> Path:
        return self.dir / f"{name}.jsonl"

    def note_file(self, name: str) -> Path:
        """The round's own summary, or word that it is unfinished."""
        return self.dir / "notes" / f"{name}.json"

    def batch_files(self, name: str) -> list[Path]:
        return sorted(self.dir.glob(f"batches/{name}.*.json"))

    def names(self) -> set[str]:
        """Every round that has a file or a note."""
        return {path.stem for pattern in ("*Z.jsonl", "notes/*Z.json") for path in self.dir.glob(pattern)}

    def finished(self) -> dict[str, RoundSummary]:
        """The finished rounds, in the order that they ran, which their names need not show."""
        return {name: RoundSummary(**summary) for name, summary in read_state(self.index_file).items()}

    def unrecorded(self) -> list[str]:
        """The rounds that may have finished, though the index does not have them."""
        others = self.names() - self.finished().keys() - {self.pinned()}
        return sorted(name for name in others if is_round_name(name) and self._note(name) != _UNFINISHED)

    def begin(self, name: str) -> None:
        if not self.note_file(name).exists():
            write_text(self.note_file(name), json.dumps(_UNFINISHED))

    def finish(self, name: str, summary: RoundSummary, *, is_pinned: bool) -> None:
        finished = self.finished()
        if name in finished:
            ran = finished[name].ran
        elif is_pinned:  # It may have been judged long ago, on another machine.
            ran = self._first_judged(name)
        else:
            ran = max([datetime.now(UTC), *(other.ran + timedelta(milliseconds=1) for other in finished.values())])
        finished[name] = summary.model_copy(update={"ran": ran, **self._seal(name)})
        write_text(self.note_file(name), finished[name].model_dump_json())
        self._write_index(finished)

    def mend(self) -> None:
        """Make the index and the notes agree, where one was lost or an earlier release wrote no notes."""
        finished = self.finished()
        noted = {name: RoundSummary(**note) for name in self.unrecorded() if (note := self._note(name))}
        undated = {
            name: summary.model_copy(update={"ran": self._first_judged(name)})
            for name, summary in finished.items()
            if summary.ran == _UNDATED
        }
        finished |= noted | undated
        for name in finished.keys() - {path.stem for path in self.dir.glob("notes/*.json")}:
            write_text(self.note_file(name), finished[name].model_dump_json())
        if noted or undated:
            self._write_index(finished)
        for name in self.unrecorded():
            # Whether it finished no longer matters once a later round has.
            if any(summary.ran > self._first_judged(name) for summary in finished.values()):
                self.begin(name)

    def is_intact(self, name: str, summary: RoundSummary) -> bool:
        """Whether a finished round's file still has all the verdicts that it finished with."""
        lines = summary.verdicts if summary.lines is None else summary.lines
        found = self._seal(name, lines)
        return not summary.lost and found == {"lines": lines, "hash": summary.hash or found["hash"]}

    def _seal(self, name: str, most: int | None = None) -> dict[str, Any]:
        """The count and hash of the file's first lines. It is only ever added to, so they stay the same."""
        digest, lines = hashlib.sha256(), 0
        with suppress(FileNotFoundError), self.file(name).open("rb") as file:
            for line in islice((line for line in file if line.endswith(b"\n")), most):
                digest.update(line)
                lines += 1
        return {"lines": lines, "hash": digest.hexdigest()[:DIGITS]}

    def _note(self, name: str) -> dict[str, Any]:
        return read_state(self.note_file(name))

    def _first_judged(self, name: str) -> datetime:
        def times() -> Iterator[datetime]:
            for verdict in read_journal(self.file(name)):
                with suppress(KeyError, TypeError, ValueError):
                    yield datetime.fromisoformat(verdict["judged_at"]).astimezone(UTC)

        return min(times(), default=min(round_time(name), datetime.now(UTC)))

    def _write_index(self, finished: dict[str, RoundSummary]) -> None:
        in_order = sorted(finished, key=lambda name: finished[name].ran)
        write_text(self.index_file, json.dumps({name: finished[name].model_dump(mode="json") for name in in_order}))

    def pinned_verdicts(self) -> Iterator[JournalRow]:
        return self.pin.read(self.pinned_file)

    def pinned(self) -> str | None:
        """The round that gates rest on. With nothing committed, the one last pinned or begun on this machine."""
        return self.pin.round() or read_state(self.dir / "pinned.json").get("round")

    def remember_pinned(self, name: str, *, in_step: bool = False) -> None:
        """`in_step` says that the journal and the committed files have just been made to agree."""
        write_text(self.dir / "pinned.json", json.dumps({"round": name, "files": in_step and self._files_hash(name)}))

    def is_in_step(self, name: str) -> bool:
        return read_state(self.dir / "pinned.json").get("files") == self._files_hash(name)

    def _files_hash(self, name: str) -> str:
        files = self.pin.file, self.pin.earlier_file, self.pin.ledger.path, self.file(name)
        return value_hash([self.instrument, *map(file_hash, files)])


def new_round(judges: Iterable[Rounds]) -> str:
    """The present time, or the first second after it that names none of their rounds."""
    taken = {name for rounds in judges for name in (rounds.pinned(), *rounds.finished(), *rounds.names())}
    moment = datetime.now(UTC)
    while round_name(moment) in taken:
        moment += timedelta(seconds=1)
    return round_name(moment)


def round_to_rejudge(suite: Suite, within: timedelta = RESUMED_WITHIN) -> str:
    """A new round, or the last if it is unfinished and either that recent or with a paid batch still to collect."""
    judges = [Rounds(suite, judge) for judge in live_judges(suite)]
    last = read_state(journal_dir(suite) / "rejudging.json")
    if name := last.get("round"):
        is_recent = bool(within) and datetime.now(UTC) - round_time(name) < within
        took_part = (rounds for rounds in judges if rounds.instrument in last["judges"] or name in rounds.names())
        if any(name not in rounds.finished() and (is_recent or rounds.batch_files(name)) for rounds in took_part):
            return str(name)
    return new_round(judges)


def begin_rejudging(suite: Suite, name: str | None = None) -> str:
    """Note the round, by default `round_to_rejudge`, so that a retry or a second run at once joins it."""
    with FileLock(journal_dir(suite) / "rejudging.lock"):
        name = name or round_to_rejudge(suite)
        write_text(journal_dir(suite) / "rejudging.json", json.dumps({"round": name, "judges": live_judges(suite)}))
    return name


def give_up_rejudging(suite: Suite, name: str) -> None:
    """This round can never finish, so the next re-judging must begin another."""
    with FileLock(journal_dir(suite) / "rejudging.lock"):
        if read_state(path := journal_dir(suite) / "rejudging.json").get("round") == name:
            path.unlink()


def live_judges(suite: Suite) -> list[str]:
    return [name for name, instrument in suite.config.instruments.items() if instrument.is_live]
