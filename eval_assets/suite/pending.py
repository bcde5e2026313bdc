"""Adding several files to a suite in one step, although its globs would match each as soon as it is written.

The files are listed before they are written, and do not count while the next suite.yaml waits beside the present one.
Renaming that into place is the single step, so a process that is killed has added everything or nothing.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from eval_assets.files import replacing, write_text


def _listing(folder: Path) -> Path:
    return folder / ".adding.json"


def _settings(folder: Path) -> Path:
    return (folder / "suite.yaml").resolve()


def _waiting(folder: Path) -> Path:
    return _settings(folder).with_name(f".{folder.name}.next")


def pending_files(folder: Path) -> set[Path]:
    """The files in a suite's folder that are not part of the suite yet."""
    try:
        names = json.loads(_listing(folder).read_bytes())
    except FileNotFoundError:
        return set()
    inside = (name for name in map(Path, names) if not name.anchor and ".." not in name.parts)
    return {folder / name for name in inside} if _waiting(folder).exists() else set()


def take_back(folder: Path) -> None:
    """Remove what an unfinished addition left."""
    for path in pending_files(folder):
        path.unlink(missing_ok=True)
    _listing(folder).unlink(missing_ok=True)
    _waiting(folder).unlink(missing_ok=True)


@contextmanager
def adding(folder: Path) -> Iterator[None]:
    """The files that `add` writes inside the block count only if `commit` is called there too."""
    had = {path for path in (*folder.parents, folder, *folder.rglob("*/")) if path.exists()}
    try:
        write_text(_waiting(folder), "")
        yield
    finally:
        made = {parent for path in [*pending_files(folder), _listing(folder)] for parent in path.parents} - had
        take_back(folder)
        for parent in sorted(made, reverse=True):
            with suppress(OSError):  # it stays unless it is empty
                parent.rmdir()


def add(folder: Path, files: Mapping[Path, str]) -> None:
    listed = sorted(path.relative_to(folder).as_posix() for path in {*pending_files(folder), *files})
    write_text(_listing(folder), json.dumps(listed))
    for path, content in files.items():
        write_text(path, content)


def commit(folder: Path, settings: bytes | None) -> None:
    """`settings` is the new suite.yaml, if that changes."""
    if settings is None:
        _waiting(folder).unlink()
        return
    with replacing(_waiting(folder)) as scratch:
        scratch.write_bytes(settings)
    _waiting(folder).replace(_settings(folder))
