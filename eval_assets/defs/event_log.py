"""Dagster's SQLite event log, with its connections kept open.

The stock one makes a new engine for each statement, so every query is compiled afresh, and SQLite checkpoints and
syncs its log on every close. That took most of a small run's time. The files are the same.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from dagster._core.events.log import EventLogEntry
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME
from sqlalchemy import Connection, Engine, StaticPool, create_engine

# Each run has a file of its own, and the webserver visits many.
MOST_OPEN = 8
BUSY_SECONDS = 60


class QuickEventLog(SqliteEventLogStorage):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._engines: dict[str, Engine] = {}
        self._in_use = threading.Lock()
        self._tables: set[str] = set()
        self._columns: set[str] = set()
        self._indexes: set[str] = set()
        super().__init__(*arguments, **options)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "QuickEventLog":
        return cls(inst_data=inst_data, **config_value)

    def run_connection(self, run_id: str | None = None) -> AbstractContextManager[Connection]:
        return self._transaction(str(run_id))

    def index_connection(self) -> AbstractContextManager[Connection]:
        return self._transaction(INDEX_SHARD_NAME)

    def has_table(self, table_name: str) -> bool:
        """Asked for each event of an asset or a check. A table that is there stays."""
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    def _has_asset_key_col_on_connection(self, conn: Connection, column_name: str) -> bool:
        """The same for a column, whose table Dagster would otherwise inspect on each read and write of an asset."""
        if column_name not in self._columns and super()._has_asset_key_col_on_connection(conn, column_name):
            self._columns.add(column_name)
        return column_name in self._columns

    def has_secondary_index(self, name: str) -> bool:
        """The same for a finished migration, which is looked up twice for each read of an asset."""
        if name not in self._indexes and super().has_secondary_index(name):
            self._indexes.add(name)
        return name in self._indexes

    def store_event(self, event: EventLogEntry) -> None:
        super().store_event(event)
        if event.run_id:
            # The UI follows a run by watching this file, which a write to SQLite's log would leave untouched.
            os.utime(self.path_for_shard(event.run_id))

    def wipe(self) -> None:
        self._close(keep=0)
        super().wipe()

    def dispose(self) -> None:
        super().dispose()
        self._close(keep=0)

    @contextmanager
    def _transaction(self, shard: str) -> Iterator[Connection]:
        with self._in_use:
            # Put back last, so that the least recently used are first.
            self._engines[shard] = engine = self._engines.pop(shard, None) or self._open(shard)
            with engine.begin() as connection:
                yield connection
        self._close(keep=MOST_OPEN)

    def _open(self, shard: str) -> Engine:
        with super().run_connection(shard):
            pass  # This creates the file's tables.
        connection = sqlite3.connect(self.path_for_shard(shard), BUSY_SECONDS, check_same_thread=False)
        # With a write-ahead log, a power cut can then lose the last events but cannot corrupt the file.
        connection.execute("PRAGMA synchronous = NORMAL")
        return create_engine("sqlite://", creator=lambda: connection, poolclass=StaticPool)

    def _close(self, *, keep: int) -> None:
        with self._in_use:
            while len(self._engines) > keep:
                self._engines.pop(next(iter(self._engines))).dispose()
