"""Changing several files of a suite in one step, although its globs would match each as soon as it is written.

New files are listed before they are written, and changes to other files are kept aside. Neither counts while the next
suite.yaml waits beside the present one. Renaming that into place is the single step, and the changes are then moved in.
So a process that is killed has changed nothing, or has left all that is needed to finish.
"""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from eval_assets.errors import InputError
from eval_assets.files import replacing, write_text

_GONE = ".gone"
"""The ending of an empty file that stands for a removal."""


def _listing(folder: Path) -> Path:
    return folder / ".adding.json"


def _aside(folder: Path) -> Path:
    return folder / ".replacing"


def _settings(folder: Path) -> Path:
    return (folder / "suite.yaml").resolve()


def _waiting(folder: Path) -> Path:
    return _settings(folder).with_name(f".{folder.name}.next")


def _new_files(folder: Path) -> set[Path]:
    """The files in a suite's folder that are not part of the suite yet."""
    try:
        names = json.loads(_listing(folder).read_bytes())
    except FileNotFoundError:
        return set()
    inside = (name for name in map(Path, names) if not name.anchor and ".." not in name.parts)
    return {folder / name for name in inside} if _waiting(folder).exists() else set()


def changes(folder: Path) -> dict[Path, Path | None]:
    """For each file that is to change, the one with its next content, or None if it is to go."""
    kept = (path for path in _aside(folder).rglob("*") if path.is_file())
    return {
        folder / str(path.relative_to(_aside(folder))).removesuffix(_GONE): None if path.suffix == _GONE else path
        for path in kept
    }


def stand_ins(folder: Path, *, with_pending: bool) -> Mapping[Path, Path | None]:
    """What to read in place of some of the folder's files. None stands for nothing."""
    if with_pending:
        return changes(folder)
    if changes(folder) and not _waiting(folder).exists():
        raise InputError(f"The replacement of a system in {folder.name} is unfinished. Repeat that import or `add`.")
    return dict.fromkeys(_new_files(folder))


def settle(folder: Path) -> None:
    """Finish a change that was committed, or remove what one that was not has left."""
    for path, content in () if _waiting(folder).exists() else changes(folder).items():
        if content:
            shutil.move(content, path.resolve())
        else:
            path.unlink(missing_ok=True)
    for path in _new_files(folder):
        path.unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(_aside(folder))
    _listing(folder).unlink(missing_ok=True)
    _waiting(folder).unlink(missing_ok=True)


@contextmanager
def adding(folder: Path) -> Iterator[None]:
    """What `write` does inside the block counts only if `commit` is called there too."""
    had = {path for path in (*folder.parents, folder, *folder.rglob("*/")) if path.exists()}
    try:
        write_text(_waiting(folder), "")
        yield
    finally:
        made = {parent for path in [*_new_files(folder), _listing(folder)] for parent in path.parents} - had
        settle(folder)
        for parent in sorted(made, reverse=True):
            with suppress(OSError):  # it stays unless it is empty
                parent.rmdir()


def write(folder: Path, files: Mapping[Path, bytes | None]) -> None:
    """None removes a file."""
    new = {path for path in files if not path.exists()}
    listed = sorted(path.relative_to(folder).as_posix() for path in _new_files(folder) | new)
    write_text(_listing(folder), json.dumps(listed))
    for path, content in files.items():
        aside = _aside(folder) / path.relative_to(folder)
        gone = aside.with_name(aside.name + _GONE)
        for earlier in (aside, gone):
            earlier.unlink(missing_ok=True)
        with replacing(path if path in new else gone if content is None else aside) as scratch:
            scratch.write_bytes(content or b"")


def commit(folder: Path, settings: bytes | None) -> None:
    """`settings` is the new suite.yaml, if that changes."""
    if settings is None:
        _waiting(folder).unlink()
        return
    with replacing(_waiting(folder)) as scratch:
        scratch.write_bytes(settings)
    _waiting(folder).replace(_settings(folder))
