"""One round's verdicts: an append-only file of JSON lines, each of which is also a row of a ratings table."""

import json
import os
import sqlite3
import time
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import Any, Self

from eval_assets.judging.prompt import digest
from eval_assets.judging.subjects import Slot

JournalRow = dict[str, Any]
SYNC_SECONDS = 1.0
# The key of a paid reply that is no verdict starts with this.
ASIDE = "aside-"
UNPAID = {"input_tokens": 0, "output_tokens": 0, "cost": 0.0, "shared": True}
# Marks a second row for one reply, which was read again or carried to another key. Its cost counts once.
COPY = {"is_copy": True}
_OF_ONE_OUTPUT = [field for field in Slot._fields if field not in Slot._field_defaults]
_SLOT = ", ".join(Slot._fields)


def encode(verdict: JournalRow) -> bytes:
    # A lone surrogate, written as an escape, would make the whole file unreadable to DuckDB.
    return json.dumps(verdict, ensure_ascii=False).encode(errors="replace") + b"\n"


def slot_of(verdict: JournalRow) -> Slot:
    return Slot(*(str(verdict[field]) for field in (Slot._fields if "b" in verdict else _OF_ONE_OUTPUT)))


def mark_of(verdict: JournalRow) -> str:
    """A short hash of what a verdict says and of who gave it, by which the lock notices an edit."""
    score = "" if verdict["score"] is None else repr(float(verdict["score"]))
    return digest(score, str(verdict.get("cause")), str(verdict.get("returned_model")), length=6)


def read_journal(path: Path, start: int = 0) -> Iterator[JournalRow]:
    """A file's sound lines, from the byte `start` on."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(start)
        for line in file:
            with suppress(ValueError, KeyError, TypeError):
                slot_of(verdict := json.loads(line))
                yield verdict


class Journal:
    """Only the holder of the suite's lock may open one for writing.

    The index is a scratch SQLite database, so memory does not grow with the round. A read-only journal keeps what is
    added to it there.
    """

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path = path
        self._read_only = read_only
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.executescript(f"""
            PRAGMA journal_mode = OFF;
            CREATE TABLE lines ({_SLOT}, mark, cap, start, size, line,
                                PRIMARY KEY (key, system, item_id, criterion, output_hash, b, b_item_id, b_hash)
            ) WITHOUT ROWID;
            CREATE TABLE claimed (key PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE lost (key PRIMARY KEY) WITHOUT ROWID;
        """)
        self._end = 0
        self._synced = time.monotonic()
        self._file: int | None = None
        with suppress(FileNotFoundError), path.open("rb") as file:
            for line in file:
                # A crash or a full disk can leave half a line. The next verdict overwrites it.
                if line.endswith(b"\n"):
                    with suppress(ValueError, KeyError, TypeError):
                        self._note(json.loads(line), line)
                    self._end += len(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._index.close()
        if self._file is not None:
            with suppress(OSError):  # Whatever ended the run has the better message.
                self.sync()
            os.close(self._file)

    def _open(self) -> int:
        if self._file is None and self._read_only:
            self._file = os.open(self.path, os.O_RDONLY)
        elif self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
            os.ftruncate(self._file, self._end)
        return self._file

    @property
    def size(self) -> int:
        return self._end

    def _note(self, verdict: JournalRow, line: bytes, *, is_in_file: bool = True) -> None:
        cap = cap if isinstance(cap := verdict.get("max_tokens"), int) else None
        row = (*slot_of(verdict), mark_of(verdict), cap, self._end, len(line), None if is_in_file else line)
        self._index.execute(f"INSERT OR REPLACE INTO lines VALUES (?{', ?' * (len(row) - 1)})", row)

    def append(self, verdict: JournalRow) -> None:
        """Nothing is buffered, so that a killed process loses nothing. A power cut loses a second at most."""
        line, written = encode(verdict), 0
        if self._read_only:
            return self._note(verdict, line, is_in_file=False)
        while written < len(line):
            written += os.pwrite(self._open(), line[written:], self._end + written)
        self._note(verdict, line)
        self._end += len(line)
        if time.monotonic() - self._synced > SYNC_SECONDS:
            self.sync()

    def sync(self) -> None:
        if self._file is not None:
            os.fsync(self._file)
        self._synced = time.monotonic()

    def adopt(self, verdicts: Iterable[JournalRow]) -> None:
        """Take in committed verdicts, which a fresh clone lacks and which win over this machine's."""
        for verdict in verdicts:
            if self._read_only or self._find(slot_of(verdict)) != verdict:
                self.append(verdict)

    def hold_to(self, marks: Mapping[str, str]) -> list[str]:
        """Give only the verdicts with these marks for these calls. Returns those that have none: they are lost."""
        self._index.executemany("DELETE FROM lines WHERE key = ? AND mark <> ?", marks.items())
        lost = sorted(key for key in marks if not self.has(key))
        self._index.executemany("INSERT OR IGNORE INTO lost VALUES (?)", zip(lost))
        return lost

    def lost(self) -> list[str]:
        return [key for (key,) in self._index.execute("SELECT key FROM lost")]

    def has(self, key: str) -> bool:
        return bool(self._index.execute("SELECT 1 FROM lines WHERE key = ?", (key,)).fetchone())

    def claim(self, key: str) -> bool:
        """Whether this call has never been answered, and has not been handed out since `release_claims`."""
        claiming = "INSERT OR IGNORE INTO claimed SELECT :key WHERE :key NOT IN lost"
        return not self.has(key) and bool(self._index.execute(claiming, {"key": key}).rowcount)

    def release_claims(self) -> None:
        self._index.execute("DELETE FROM claimed")

    def _read(self, condition: str, values: tuple[str, ...]) -> JournalRow | None:
        place = self._index.execute(f"SELECT size, start, line FROM lines WHERE {condition} LIMIT 1", values).fetchone()
        return self._at(*place) if place else None

    def _at(self, size: int, start: int, line: bytes | None) -> JournalRow:
        return dict(json.loads(line or os.pread(self._open(), size, start)))

    def caps(self) -> set[int | None]:
        """Each `max_tokens` that a reply was given under. None stands for the replies of release 0.1."""
        return {cap for (cap,) in self._index.execute("SELECT DISTINCT cap FROM lines")}

    def rows(self) -> Iterator[JournalRow]:
        return starmap(self._at, self._index.execute("SELECT size, start, line FROM lines"))

    def answers(self, key: str) -> list[JournalRow]:
        """One call's verdict, for each rating that it has filled."""
        return list(starmap(self._at, self._index.execute("SELECT size, start, line FROM lines WHERE key = ?", (key,))))

    def apart_from(self, keys: Container[str]) -> Iterator[JournalRow]:
        """The first verdict on each other call, in the order of their keys."""
        places = self._index.execute("SELECT key, size, min(start), line FROM lines GROUP BY key ORDER BY key")
        return (self._at(*place) for key, *place in places if key not in keys and not key.startswith(ASIDE))

    def _find(self, slot: Slot) -> JournalRow | None:
        return self._read(f"({_SLOT}) = (?{', ?' * (len(slot) - 1)})", slot)

    def verdict(self, slot: Slot) -> JournalRow | None:
        """The slot's verdict. One that was given for the very same call is copied to it, at no cost."""
        if found := self._find(slot):
            return found
        if twin := self._read("key = ?", (slot.key,)):
            self.append(found := twin | slot.as_row() | UNPAID)
        return found
