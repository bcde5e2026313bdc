"""Writing files so that a reader, or a crash, sees the old content or the new and never half."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path, and rename it to `path` on success. What can be recomputed need not be `durable`.

    Where `path` is a link, the file that it points to is replaced, and the link stays.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        if durable:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def restoring_on_error(path: Path) -> Iterator[None]:
    """Put a small file back as it was, or remove it if it is new, should the block raise."""
    before = path.read_bytes() if path.exists() else None
    try:
        yield
    except BaseException:
        if before is None:
            path.unlink(missing_ok=True)
        else:
            with replacing(path) as scratch:
                scratch.write_bytes(before)
        raise
