"""Makes Dagster's SQLite history several times cheaper to write, in processes that are ours alone.

Dagster opens a connection for each statement. SQLite checkpoints and deletes its log whenever the last connection
closes, and syncs every commit, which together took most of a small run's time.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import event
from sqlalchemy.pool import Pool


@contextmanager
def quick_history() -> Iterator[None]:
    idle: dict[str, sqlite3.Connection] = {}

    def on_connect(connection: Any, _record: Any) -> None:
        if not isinstance(connection, sqlite3.Connection):
            return
        if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            return
        # With a write-ahead log, a power cut can then lose the last events but cannot corrupt the file.
        connection.execute("PRAGMA synchronous = NORMAL")
        if (path := connection.execute("PRAGMA database_list").fetchone()[2]) not in idle:
            idle[path] = sqlite3.connect(path, check_same_thread=False)
            idle[path].execute("PRAGMA schema_version").fetchall()

    event.listen(Pool, "connect", on_connect)
    try:
        yield
    finally:
        event.remove(Pool, "connect", on_connect)
        for connection in idle.values():
            connection.close()
