"""store/lineage.duckdb: views over the store's files, which stay current without the file being rewritten."""

import json
import logging
import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_assets import sql
from eval_assets.files import replacing, write_text
from eval_assets.store.hashing import value_hash
from eval_assets.store.store import Store, write_parquet
from eval_assets.store.tables import STAMP, TableSpec
from eval_assets.store.verdicts import read_verdicts

# A glob must match something, so each folder holds an empty file by this name.
PLACEHOLDER = "empty"
_PARQUET_END = b"PAR1"
_HASHES = "MAP(VARCHAR, VARCHAR)"
_STATE_COLUMNS = {"suite": "VARCHAR", "as_of": "TIMESTAMP", "versions": _HASHES}
_RECORD_COLUMNS = {
    "suite": "VARCHAR",
    "asset": "VARCHAR",
    "version": "VARCHAR",
    "content_hash": "VARCHAR",
    "blocked": "VARCHAR",
    "sources": _HASHES,
    "inputs": _HASHES,
    "config": "JSON",
    "checks": "STRUCT(name VARCHAR, passed BOOLEAN, message VARCHAR)[]",
    "tables": "MAP(VARCHAR, BIGINT)",
    "code_hash": "VARCHAR",
    "run_id": "VARCHAR",
    "created_at": "TIMESTAMP",
}


def _files(store: Store, table: str) -> str:
    files = sql.path_literal(store.dir, f"tables/{table}/*.parquet")
    # Files that an earlier release wrote may lack a column.
    return f"read_parquet({files}, hive_partitioning = false, union_by_name = true)"


def views(store: Store, tables: Collection[TableSpec]) -> dict[str, str]:
    """View name: query, in order of dependence."""
    queries = {
        "current_versions": f"""
            SELECT suite, unnest(map_keys(versions)) AS asset, unnest(map_values(versions)) AS version, as_of
            FROM {sql.json_lines(sql.path_literal(store.dir, "current/*.json"), _STATE_COLUMNS)}""",
        "lineage_history": f"""
            SELECT r.*, r.version IN (SELECT version FROM current_versions) AS is_current
            FROM {sql.json_lines(sql.path_literal(store.dir, "records/*.json"), _RECORD_COLUMNS)} r
            WHERE r.version IS NOT NULL""",
        "lineage": """
            SELECT r.* EXCLUDE (is_current), c.as_of FROM lineage_history r JOIN current_versions c USING (version)""",
        "verdicts": f"""
            FROM {read_verdicts(sql.path_literal(store.dir, "journal/*/*/*.jsonl"))} WHERE key IS NOT NULL""",
    }
    for spec in tables:
        table, stored = spec.name, _files(store, spec.name)
        if table == "items":
            # An output's text is stored once, however many instruments scored it.
            texts = f"SELECT output_hash, any_value(output) AS output FROM {_files(store, 'outputs')} GROUP BY 1"
            stored = f"(SELECT i.*, o.output FROM {stored} i LEFT JOIN ({texts}) o USING (output_hash))"
        queries[table] = f"SELECT t.*, c.as_of FROM {stored} t JOIN current_versions c USING (version)"
        queries[f"{table}_history"] = (
            f"SELECT t.*, r.created_at, r.is_current FROM {stored} t JOIN lineage_history r USING (version)"
        )
        queries |= spec.views
    return queries


def set_aside_truncated(store: Store) -> None:
    """One cut-off file would fail every query of its view. If it is still needed, a run computes it again."""
    for path in store.dir.glob("tables/*/*.parquet"):
        # Another run may be moving or pruning the same file.
        with suppress(FileNotFoundError):
            with path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - len(_PARQUET_END), 0))
                if file.read() == _PARQUET_END:
                    continue
            (store.dir / "damaged").mkdir(exist_ok=True)
            path.rename(store.dir / "damaged" / f"{path.parent.name}-{path.name}")
            logging.getLogger("eval_assets").warning(
                "%s was cut short, and has been moved to store/damaged/.", store.project.show(path)
            )


def _placeholder(table: TableSpec) -> str:
    """It is named after the columns, so that a view has today's columns whichever release wrote its rows."""
    return f"{PLACEHOLDER}-{value_hash(table.columns)[:8]}"


@cache
def _empty_files(tables: tuple[TableSpec, ...]) -> dict[TableSpec, bytes]:
    """They are the same in every store, and each table of an `evaluate` result is read from a new one."""
    with TemporaryDirectory(prefix="eval-assets-") as scratch, sql.connect() as con:
        files = {table: Path(scratch, table.name) for table in tables}
        for table, path in files.items():
            write_parquet(con, table, [], dict.fromkeys(STAMP, ""), path)
        return {table: path.read_bytes() for table, path in files.items()}


def _write_placeholders(store: Store, tables: Collection[TableSpec]) -> None:
    for table in tables:
        if not (path := store.table_file(table.name, _placeholder(table))).exists():
            with replacing(path, durable=False) as scratch:
                scratch.write_bytes(_empty_files(tuple(tables))[table])
    # The hyphen keeps these apart from any suite's name.
    for file in ("current/{0}-.json", "records/{0}-.json", "journal/{0}-/{0}/{0}.jsonl"):
        if not (path := store.dir / file.format(PLACEHOLDER)).exists():
            write_text(path, "", durable=False)


def create_views(con: sql.Connection, store: Store, tables: Collection[TableSpec], *, lazily: bool = True) -> None:
    """A view made `lazily` opens no file until it is queried. DuckDB 1.x cannot read one from a database file."""
    _write_placeholders(store, tables)
    options = "WITH (DEFER_BINDING)" if lazily else ""
    con.execute(";".join(f"CREATE VIEW {name} {options} AS {query}" for name, query in views(store, tables).items()))


def ensure_catalogue(store: Store, tables: Collection[TableSpec]) -> None:
    """Write lineage.duckdb if it is absent, or if its views are outdated, as after the project was moved."""
    path, marker = store.dir / "lineage.duckdb", store.dir / "lineage.json"
    wanted = json.dumps({"views": value_hash(views(store, tables))}) + "\n"
    with store.lock("catalogue"):
        _write_placeholders(store, tables)
        if path.exists() and marker.exists() and marker.read_text() == wanted:
            return
        with replacing(path) as scratch:
            with sql.connect() as con:
                # The oldest storage version, so that DuckDB 1.x opens it too.
                con.execute(
                    f"ATTACH {sql.literal(str(scratch))} AS catalogue (STORAGE_VERSION 'v1.0.0'); USE catalogue"
                )
                con.execute("BEGIN")
                create_views(con, store, tables, lazily=False)
                con.execute("COMMIT; USE memory; DETACH catalogue")
            _set_aside(store)
        write_text(marker, wanted)


def _set_aside(store: Store) -> None:
    """Keep the outgoing file, where a user may have saved tables, with its log, which would corrupt the new one."""
    path = store.dir / "lineage.duckdb"
    if path.exists():
        kept = store.dir / f"lineage.before-{path.stat().st_mtime_ns}.duckdb"
        path.rename(kept)
        if (log := store.dir / "lineage.duckdb.wal").exists():
            log.rename(f"{kept}.wal")
