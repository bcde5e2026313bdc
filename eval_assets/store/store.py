"""The store on disk. Everything is published by atomic rename, and a table before the record that names it."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock
from pydantic import ValidationError

from eval_assets import sql
from eval_assets.errors import StoreError
from eval_assets.files import replacing, write_text
from eval_assets.store.hashing import RowHashes, file_hash, hash_rows, value_hash
from eval_assets.store.record import Record, State
from eval_assets.store.tables import STAMP, TableSpec
from eval_assets.suite import Project, slug

FORMAT = 1
PARQUET = """FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 61440, ROW_GROUP_SIZE_BYTES '16MB',
             PRESERVE_ORDER false, WRITE_BLOOM_FILTER false, USE_TMP_FILE false"""
Rows = str | Sequence[Mapping[str, Any]]
"""A query, or the rows themselves. Either way columns go by name; rows may leave some out or have more."""


class Store:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.dir = project.store_dir
        self._check_format()

    def _check_format(self) -> None:
        marker = self.dir / "format.json"
        if not marker.exists():
            write_text(marker, json.dumps({"format": FORMAT}) + "\n")
        try:
            found = int(json.loads(marker.read_bytes())["format"])
        except (ValueError, KeyError, TypeError):
            raise StoreError(
                "store/format.json is damaged. If this release made the store, delete that file."
            ) from None
        if found > FORMAT:
            raise StoreError(
                f"store/ has format {found}, and this release of eval-assets reads up to format {FORMAT}. "
                "Upgrade eval-assets. The store was not changed."
            )

    def lock(self, *names: str) -> BaseFileLock:
        """A lock across processes, which the system releases if its holder dies."""
        return FileLock(self.dir / "locks" / f"{slug('.'.join(names))}.lock")

    def table_file(self, table: str, version: str) -> Path:
        return self.dir / f"tables/{table}/{version}.parquet"

    def record_file(self, version: str) -> Path:
        return self.dir / f"records/{version}.json"

    def state_file(self, suite: str) -> Path:
        return self.dir / "current" / f"{slug(suite)}.json"

    def write_table(self, con: sql.Connection, table: TableSpec, rows: Rows, stamp: Mapping[str, str]) -> int:
        """Gives the number of rows."""
        # Not synced: the record holds the file's hash, so a torn file is noticed and computed again.
        with replacing(self.table_file(table.name, stamp["version"]), durable=False) as scratch:
            return write_parquet(con, table, rows, stamp, scratch)

    def scan(self, table: str, versions: Sequence[str]) -> str:
        """A table expression over the given versions."""
        files = ", ".join(sql.path_literal(self.table_file(table, version)) for version in versions)
        return f"read_parquet([{files}], hive_partitioning = false)"

    def hash_rows(self, con: sql.Connection, shape: TableSpec, version: str) -> RowHashes:
        columns = (name for name in shape.columns if name not in shape.unhashed)
        return hash_rows(con, self.scan(shape.name, [version]), columns, by_system=shape.by_system)

    def publish(self, record: Record) -> None:
        write_text(self.record_file(record.version), _sealed(record), durable=False)

    def record(self, version: str) -> Record | None:
        """The record of a version, unless it is absent or damaged."""
        path = self.record_file(version)
        digest = file_hash(path)
        return _read_record(path, digest) if digest else None

    def knows(self, suite: str) -> bool:
        """Whether any record is of this suite."""
        records = (self.record(path.stem) for path in self.dir.glob("records/*.json"))
        return any(record and record.suite == suite for record in records)

    def damage(self, record: Record) -> str | None:
        """The first file of a record that is no longer as it was written."""
        return next(
            (name for name, digest in record.files.items() if file_hash(self.project.root / name) != digest), None
        )

    def state(self, suite: str) -> State | None:
        return _read_state(self.state_file(suite))

    def states(self) -> list[State]:
        return [state for path in sorted(self.dir.glob("current/*.json")) if (state := _read_state(path))]

    def set_state(self, state: State) -> None:
        try:
            write_text(self.state_file(state.suite), state.model_dump_json() + "\n", durable=False)
        except OSError:
            # A full disk still lets a file be deleted, and no state is safer than an old one.
            self.withdraw(state.suite)
            raise

    def withdraw(self, suite: str) -> None:
        self.state_file(suite).unlink(missing_ok=True)


class ScratchStore(Store):
    """For one pass over a suite's stages. No table is ever made twice there, so its version can stand for its rows."""

    def hash_rows(self, con: sql.Connection, shape: TableSpec, version: str) -> RowHashes:
        return {"": (0, version)}


def write_parquet(con: sql.Connection, table: TableSpec, rows: Rows, stamp: Mapping[str, str], path: Path) -> int:
    """Gives the number of rows."""
    columns = table.columns
    parameters = []
    if not rows:
        rows = f"SELECT {', '.join(f'NULL AS {sql.identifier(name)}' for name in columns)} LIMIT 0"
    elif not isinstance(rows, str):
        parameters = [json.dumps([{name: row.get(name) for name in columns} for row in rows], allow_nan=False)]
        rows = f"SELECT unnest(from_json(?, {sql.literal(json.dumps([columns]))}), max_depth := 2)"
    values = {name: f"{sql.identifier(name)}::{kind}" for name, kind in columns.items()}
    # The file has these as text. As enums, they are not copied and hashed for each row on the way there.
    stamps = {name: f"{sql.literal(stamp[name])}::ENUM({sql.literal(stamp[name])})" for name in STAMP}
    values = {"suite": stamps["suite"]} | values | stamps
    selected = ", ".join(f"{value} AS {sql.identifier(name)}" for name, value in values.items())
    copied = con.execute(f"COPY (SELECT {selected} FROM ({rows})) TO {sql.literal(str(path))} ({PARQUET})", parameters)
    return int(copied.fetchall()[0][0])


def _sealed(record: Record) -> str:
    fields = record.model_dump()
    return json.dumps(fields | {"seal": value_hash(fields)}, allow_nan=False) + "\n"


@lru_cache(maxsize=4096)
def _read_record(path: Path, _digest: str) -> Record | None:
    try:
        fields = json.loads(path.read_bytes())
        return Record.model_validate(fields) if fields.pop("seal") == value_hash(fields) else None
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _read_state(path: Path) -> State | None:
    try:
        return State.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
