"""Opening files of any supported format as tables."""

import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TypeVar

import duckdb

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.readers import delimited, json_lines, limits, parquet, text, xlsx
from eval_assets.readers.table import Source, Table

T = TypeVar("T")
FORMATS: dict[str, Callable[[Source], list[Table]]] = {
    ".csv": delimited.open_tables,
    ".tsv": delimited.open_tables,
    ".txt": delimited.open_tables,
    ".jsonl": json_lines.open_tables,
    ".ndjson": json_lines.open_tables,
    ".json": json_lines.open_tables,
    ".parquet": parquet.open_tables,
    ".xlsx": xlsx.open_tables,
}
_UNREADABLE = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException)


def _decoding(source: Source, step: Callable[[], T]) -> T:
    try:
        return step()
    except UnicodeError:
        raise InputError(f"{source.shown}, line {text.first_undecodable_line(source.path)}: {text.NOT_UTF8}") from None


def _open(source: Source) -> list[Table]:
    limits.check_file(source.path, source.shown, limits.TABLE_BYTES)
    if not (open_tables := FORMATS.get(source.path.suffix.lower())):
        raise InputError(f"{source.shown} is not in a supported format. Save it as one of: {', '.join(FORMATS)}.")
    return _decoding(source, lambda: open_tables(source))


def read_tables(
    con: sql.Connection,
    files: Mapping[Path, Collection[str]],
    show: Callable[[Path], str],
    read: Callable[[list[Table]], T],
    *,
    any_key: bool = False,
) -> T:
    """Give `read` the tables of `files`, each of which maps to the names that mark its header.

    DuckDB finds a malformed row only while `read` runs; `read` then runs again, on repaired tables.
    """
    with tempfile.TemporaryDirectory(prefix="eval-assets-") as scratch:
        sources = [Source(con, path, show(path), keys, Path(scratch), any_key) for path, keys in files.items()]
        tables = [table for source in sources for table in _open(source)]
        try:
            return read(tables)
        except _UNREADABLE:
            return read([_decoding(table.source, lambda table=table: _readable(table)) for table in tables])  # type: ignore[misc]


def _readable(table: Table) -> Table:
    table = table.repaired()
    try:
        every = {f"c{column}": column for column, header in enumerate(table.headers) if header}
        table.source.con.execute(f"SELECT count(COLUMNS(*)) FROM ({table.select(every)})").fetchall()
    except duckdb.Error as error:
        raise InputError(f"{table.shown} cannot be read: {str(error).splitlines()[0]}. Write it again.") from None
    return table
