"""A judge's rounds: their names, which are finished, and which one is pinned."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock

from eval_assets.errors import InputError, StoreError
from eval_assets.files import replacing, write_text
from eval_assets.judging.journal import Verdict, encode, slot_of
from eval_assets.suite import Suite, slug

NAME_FORMAT = "%Y-%m-%dT%H-%M-%SZ"
# Longer than a retry waits, and shorter than the gap between two nights.
RESUMED_WITHIN = timedelta(hours=20)


def round_name(moment: datetime) -> str:
    """Names sort by time."""
    return moment.astimezone(UTC).strftime(NAME_FORMAT)


def round_time(name: str) -> datetime:
    return datetime.strptime(name, NAME_FORMAT).replace(tzinfo=UTC)


def is_round_name(name: object) -> bool:
    try:
        return isinstance(name, str) and round_name(round_time(name)) == name
    except ValueError:
        return False


def journal_dir(suite: Suite) -> Path:
    return suite.project.store_dir / "journal" / slug(suite.name)


def read_state(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except ValueError:
        raise StoreError(f"{path} is damaged. Restore it from a backup, or delete it.") from None


@dataclass(frozen=True)
class Rounds:
    suite: Suite
    instrument: str

    @property
    def dir(self) -> Path:
        return journal_dir(self.suite) / slug(self.instrument)

    @property
    def pinned_file(self) -> Path:
        return self.suite.verdicts_file(self.instrument)

    @property
    def index_file(self) -> Path:
        """A summary of each finished round, so that no run has to open the old ones."""
        return self.dir / "rounds.json"

    def file(self, name: str) -> Path:
        return self.dir / f"{name}.jsonl"

    def batch_files(self, name: str) -> list[Path]:
        return sorted(self.dir.glob(f"batches/{name}.*.json"))

    def finished(self) -> dict[str, dict[str, Any]]:
        return read_state(self.index_file)

    def finish(self, name: str, summary: dict[str, Any]) -> None:
        write_text(self.index_file, json.dumps(dict(sorted((self.finished() | {name: summary}).items()))))

    def pinned_verdicts(self) -> Iterator[Verdict]:
        if not self.pinned_file.exists():
            return
        name = None
        with self.pinned_file.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield (verdict := self._checked(line, number, name))
                    name = verdict["round"]

    def _checked(self, line: bytes, number: int, name: str | None) -> Verdict:
        try:
            verdict = dict(json.loads(line))
            slot_of(verdict)
            is_in_round = verdict["round"] == name if name else is_round_name(verdict["round"])
            if is_in_round and isinstance(verdict["score"], int | float | None):
                return verdict
        except (ValueError, KeyError, TypeError):
            pass
        raise InputError(
            f"{self.suite.project.show(self.pinned_file)}, line {number}: this is not a verdict of the pinned round. "
            "Restore the file from version control; after a merge conflict, keep one side whole."
        )

    def pinned(self) -> str | None:
        """The round that gates rest on. Without its file, the one that was last pinned or begun on this machine."""
        first = next(self.pinned_verdicts(), None)
        return first["round"] if first else read_state(self.dir / "pinned.json").get("round")

    def remember_pinned(self, name: str) -> None:
        if read_state(self.dir / "pinned.json").get("round") != name:
            write_text(self.dir / "pinned.json", json.dumps({"round": name}))

    def write_pinned(self, verdicts: Iterable[Verdict]) -> None:
        with replacing(self.pinned_file) as scratch, scratch.open("wb") as file:
            file.writelines(map(encode, verdicts))


def new_round(judges: Iterable[Rounds]) -> str:
    """A name later than any of theirs, even within the same second."""
    names = [name for rounds in judges for name in (rounds.pinned(), *rounds.finished()) if name]
    return round_name(max([datetime.now(UTC), *([round_time(max(names)) + timedelta(seconds=1)] if names else [])]))


def round_to_resume(suite: Suite, within: timedelta) -> str | None:
    """The last re-judging if it is unfinished, and either that recent or with a paid batch still to collect."""
    last = read_state(journal_dir(suite) / "rejudging.json")
    if name := last.get("round"):
        judges = (Rounds(suite, judge) for judge in live_judges(suite) if judge in last["judges"])
        unfinished = (rounds for rounds in judges if max(rounds.finished(), default="") < name)
        is_recent = bool(within) and datetime.now(UTC) - round_time(name) < within
        if any(is_recent or rounds.batch_files(name) for rounds in unfinished):
            return str(name)
    return None


def round_to_rejudge(suite: Suite) -> str:
    """A retry resumes its round, and so asks only for what is missing."""
    return round_to_resume(suite, RESUMED_WITHIN) or new_round(Rounds(suite, name) for name in live_judges(suite))


def begin_rejudging(suite: Suite, name: str | None = None) -> str:
    """Note the round, by default `round_to_rejudge`, so that a retry or a second run at once joins it."""
    with FileLock(journal_dir(suite) / "rejudging.lock"):
        name = name or round_to_rejudge(suite)
        write_text(journal_dir(suite) / "rejudging.json", json.dumps({"round": name, "judges": live_judges(suite)}))
    return name


def live_judges(suite: Suite) -> list[str]:
    return [name for name, instrument in suite.config.instruments.items() if instrument.is_live]
