"""Parquet."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import duckdb

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.readers.table import Source, Table


@dataclass
class ParquetTable(Table):
    types: list[str] = field(default_factory=list)

    def scan(self, columns: Collection[int]) -> str:
        return _reader(self.source)

    def cell(self, column: int) -> str:
        name, kind = f"#{column + 1}", self.types[column]
        if kind.endswith(("]", ")")) and not kind.startswith(("DECIMAL", "ENUM")):
            return f"json_normalize(to_json({name}))::VARCHAR"
        if kind in ("FLOAT", "DOUBLE"):
            return f"nullif({name}, 'nan'::{kind})::VARCHAR"
        return f"{name}::VARCHAR"


def _reader(source: Source) -> str:
    return f"read_parquet({sql.path_literal(source.path)}, hive_partitioning = false, binary_as_string = true)"


def _headers(source: Source) -> Iterator[str]:
    """As the file has them. DuckDB's reader would rename the second of two that differ only in case."""
    fields = source.con.execute(f"SELECT name, num_children FROM parquet_schema({sql.path_literal(source.path)})")
    nested = 0
    for name, children in fields.fetchall()[1:]:
        if not nested:
            yield name
        nested = max(nested - 1, 0) + (children or 0)


def open_tables(source: Source) -> list[Table]:
    try:
        columns = source.con.execute(f"DESCRIBE FROM {_reader(source)}").fetchall()
    except duckdb.Error:
        raise InputError(f"{source.shown} is not a whole Parquet file. Write it again.") from None
    headers, types = list(_headers(source)), [column[1] for column in columns]
    return [ParquetTable(source, source.path, source.shown, headers, types=types)]
