"""The scripts and other files that assertions name with `file://`. They are only read, and never run."""

import hashlib
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from eval_assets.importers.values import Json
from eval_assets.readers import limits

_PREFIX = "file://"
_FUNCTION = re.compile(r":[\w.:]+$")  # As in tone.py:grade, or tone.rb:Checks::Tone.grade.
_NOT_FOUND = "not found"


def _links(value: object) -> Iterator[str]:
    if isinstance(value, str) and value.startswith(_PREFIX):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _links(part)


def _digest(content: bytes) -> str:
    """promptfoo trims a text, and a checkout may change its line endings."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n").strip()).hexdigest()


def _held_texts(result: Json) -> dict[str, str]:
    """Results hold what a text file said. For a script, the same field is what it returned for one output."""
    texts = {}
    for part in filter(None, (result.get("gradingResult") or {}).get("componentResults") or ()):
        link = str((part.get("assertion") or {}).get("value"))
        if link.endswith(".txt") and (text := (part.get("metadata") or {}).get("renderedAssertionValue")):
            texts[link] = _digest(text.encode(errors="replace"))
    return texts


class LinkedFiles:
    """What can be known of them as they were during the run whose results are at `path`."""

    def __init__(self, path: Path, config: Json, started: str | None) -> None:
        self._path = path
        # Only recent versions record the folder of the configuration, and it may be another machine's.
        self._folders = [Path(folder) for folder in (config.get("basePath"), path.parent, ".") if folder]
        self._started = datetime.fromisoformat(started).timestamp() if started else path.stat().st_mtime
        tests = [config.get("defaultTest"), *(listed if isinstance(listed := config.get("tests"), list) else ())]
        self.scoring = list(
            set(_links([test.get("assertScoringFunction") for test in tests if isinstance(test, dict)]))
        )
        """The run's scoring functions. A result does not say which of them its own test had."""
        self._versions: dict[str, str] = {}
        self.notes: list[str] = []

    def versions(self, result: Json, settings: object) -> list[str]:
        """One for each file that the settings of this result's test name."""
        links = sorted(set(_links(settings)))
        held = _held_texts(result) if links else {}
        return [held.get(link) or self._version(_FUNCTION.sub("", link.removeprefix(_PREFIX))) for link in links]

    def _version(self, name: str) -> str:
        if name not in self._versions:
            self._versions[name] = self._read(name)
        return self._versions[name]

    def _read(self, name: str) -> str:
        for path in (folder / name for folder in self._folders):
            try:
                if path.is_file() and path.stat().st_size <= limits.ROW_BYTES:
                    return _digest(path.read_bytes()) + self._doubt(path, name)
            except OSError:
                continue
        self.notes.append(
            f"{self._path} was graded with {limits.quoted(name)}, which was not found, so an edit to it cannot be "
            "seen. Import again with --replace, from the folder of promptfoo's configuration."
        )
        return _NOT_FOUND

    def _doubt(self, path: Path, name: str) -> str:
        """Without this, two runs that are imported together would both get the script as it is now."""
        if path.stat().st_mtime <= self._started:
            return ""
        self.notes.append(
            f"{limits.quoted(name)} was written after the run in {self._path} began, so that run may have been graded "
            "otherwise. To compare it with later runs, run promptfoo again and import that with --replace."
        )
        return " written since"
