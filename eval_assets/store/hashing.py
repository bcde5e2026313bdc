"""Hashes of values, of rows and of files."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from eval_assets import sql

RowHashes = dict[str, tuple[int, str]]
DIGITS = 32
# File times tick coarsely, so a file this young could change again without its times showing it.
SETTLED_AFTER_NS = 50_000_000


def value_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:DIGITS]


def hash_rows(con: sql.Connection, table: str, columns: Iterable[str], *, by_system: bool) -> RowHashes:
    """The count and an order-free hash of each system's rows, or of all under the key ''.

    Bundles are verified by it for years, so it cannot use DuckDB's quicker `hash`, which may change with any release.
    """
    row = sql.text_number(f"json_array({', '.join(map(sql.identifier, columns))})")
    part = "system" if by_system else "''"
    found = con.execute(f"SELECT {part}, count(*), sum({row}) FROM {table} GROUP BY 1")
    return {system: (count, value_hash([count, total])) for system, count, total in found.fetchall()}


def folder_hash(root: Path, leaving_out: str) -> str:
    """Of the names and bytes of its files, at any depth, but for those in the folders named `leaving_out`."""
    hashes = {}
    for folder, inner, names in os.walk(root):
        inner[:] = (name for name in inner if name != leaving_out)
        place = Path(folder).relative_to(root).as_posix()
        for name in names:
            with suppress(FileNotFoundError):
                hashes[f"{place}/{name}"] = hashlib.sha256(Path(folder, name).read_bytes()).hexdigest()
    return value_hash(hashes)


def file_hash(path: Path) -> str | None:
    """The hash of a file's bytes, read once for as long as the file is untouched. None if it is not there."""
    try:
        stat = path.stat()
        young = 0 <= time.time_ns() - stat.st_ctime_ns < SETTLED_AFTER_NS
        read = _read_hash.__wrapped__ if young else _read_hash
        return read(path, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return None


@lru_cache(maxsize=8192)
def _read_hash(path: Path, *_signature: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]
