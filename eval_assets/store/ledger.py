"""A suite's lock files, which are committed, and the copies by which the store notices that one is gone."""

import shutil
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from eval_assets.errors import InputError
from eval_assets.files import replacing, write_text
from eval_assets.store.hashing import file_hash
from eval_assets.suite import Project, SuiteFolder, slug

M = TypeVar("M", bound=BaseModel)


def memory_dir(project: Project, suite: str) -> Path:
    return project.store_dir / "remembered" / slug(suite)


def _copy_of(suite: SuiteFolder, lock: Path) -> Path:
    return memory_dir(suite.project, suite.name) / lock.relative_to(suite.dir)


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)


def remember(suite: SuiteFolder, lock: Path) -> None:
    """A command that promises to write nothing, such as a dry run, must not start a store."""
    may_write = suite.project.writes_locks and suite.project.store_dir.exists()
    if may_write and file_hash(copy := _copy_of(suite, lock)) != file_hash(lock):
        _copy(lock, copy)


def _gone(suite: SuiteFolder, lock: Path) -> InputError:
    return InputError(
        f"{suite.project.show(lock)} is gone, so what it held to may have changed unnoticed. Restore it from version "
        f"control, or run `eval-assets freeze {suite.name}`, which brings back the store's copy. If this is a new "
        "suite under an old name, add --afresh."
    )


def damaged(suite: SuiteFolder, *locks: Path) -> InputError:
    return InputError(
        f"{' or '.join(map(suite.project.show, locks))} is damaged. Restore it from version control; after a merge "
        f"conflict, keep one side whole. Or delete it, and `eval-assets freeze {suite.name}` brings back the store's "
        "copy."
    )


def exists(suite: SuiteFolder, lock: Path) -> bool:
    """Whether there is such a lock yet. One that the store remembers and the suite has lost is an error."""
    if lock.exists():
        return True
    if _copy_of(suite, lock).exists():
        raise _gone(suite, lock)
    return False


def restore(suite: SuiteFolder, in_use: Container[Path]) -> list[Path]:
    """Bring back each lock that is gone and that a stage reads, and forget the rest of those gone. Gives the former."""
    memory, restored = memory_dir(suite.project, suite.name), []
    for copy in sorted(path for path in memory.rglob("[!.]*") if path.is_file()):
        if (lock := suite.dir / copy.relative_to(memory)).exists():
            continue
        if lock in in_use:
            _copy(copy, lock)
            restored.append(lock)
        else:
            copy.unlink()
    return restored


def forget(suite: SuiteFolder, lock: Path) -> None:
    """For a lock that is gone on purpose."""
    _copy_of(suite, lock).unlink(missing_ok=True)


def forget_all(project: Project, suite: str) -> None:
    """For a new suite under an old name."""
    shutil.rmtree(memory := memory_dir(project, suite), ignore_errors=True)
    memory.mkdir(parents=True)


@dataclass(frozen=True)
class Ledger(Generic[M]):
    """One JSON file in frozen/SUITE/locks/. `name` is `KIND` or `KIND/NAME`, like an asset's."""

    suite: SuiteFolder
    name: str
    model: type[M]

    @property
    def path(self) -> Path:
        return self.suite.locks_dir / f"{'.'.join(map(slug, self.name.split('/', 1)))}.json"

    def read(self) -> M | None:
        """None until it is first written."""
        if not exists(self.suite, self.path):
            return None
        try:
            found = self.model.model_validate_json(self.path.read_bytes())
        except ValidationError:
            raise damaged(self.suite, self.path) from None
        remember(self.suite, self.path)
        return found

    def read_or_empty(self) -> M:
        return self.read() or self.model()

    def write(self, content: M) -> None:
        if not self.suite.project.writes_locks:
            return
        text = content.model_dump_json(indent=1, exclude_defaults=True) + "\n"
        if not self.path.exists() or self.path.read_bytes() != text.encode():
            write_text(self.path, text)
        remember(self.suite, self.path)

    def forget(self) -> None:
        """Delete it for good, as when it has moved to another name."""
        forget(self.suite, self.path)
        self.path.unlink(missing_ok=True)
