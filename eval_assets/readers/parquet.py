"""Parquet."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field

import duckdb

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.readers import limits
from eval_assets.readers.headers import squashed
from eval_assets.readers.table import Source, Table


@dataclass
class ParquetTable(Table):
    types: list[str] = field(default_factory=list)
    index: range = range(0)
    """The values of a last column that the file does not store."""
    huge: Collection[int] = ()
    """The columns that hold 128-bit integers."""

    def scan(self, columns: Collection[int]) -> str:
        return _reader(self.source)

    def cell(self, column: int) -> str:
        if column == len(self.types):
            return f"({self.index.start} + {self.index.step} * file_row_number)::VARCHAR"
        if column in self.huge:
            raise InputError(
                f"{self.shown}: the column {limits.quoted(self.headers[column])} holds 128-bit integers, which Parquet "
                "has no type for. Write the file again, with that column cast to pl.String or without it."
            )
        name, kind = f"#{column + 1}", self.types[column]
        if kind.endswith(("]", ")")) and not kind.startswith(("DECIMAL", "ENUM")):
            return f"json_normalize(to_json({name}))::VARCHAR"
        if kind in ("FLOAT", "DOUBLE"):
            return f"nullif({name}, 'nan'::{kind})::VARCHAR"
        return f"{name}::VARCHAR"

    def repaired(self) -> Table:
        for column, header in enumerate(self.headers):
            try:
                sql.scalar(self.source.con, f"SELECT max(hash({self.cell(column)})) FROM {_reader(self.source)}")
            except duckdb.Error as error:
                fault = (
                    "holds bytes that are not UTF-8 text, such as an image" if "UTF8" in str(error) else "is damaged"
                )
                raise InputError(
                    f"{self.shown}: the column {limits.quoted(header)} {fault}. Write the file again, with text in "
                    "that column or without it."
                ) from None
        return self


def _reader(source: Source) -> str:
    # A file's statistics leave NaN out. Without `can_have_nan`, DuckDB concludes from them that there is none.
    options = "hive_partitioning = false, binary_as_string = true, can_have_nan = true"
    return f"read_parquet({sql.path_literal(source.path)}, {options})"


def _schema(source: Source) -> tuple[list[str], set[int]]:
    """The headers, and the columns in which Polars has stored 128-bit integers as bare bytes.

    DuckDB's reader would rename the second of two headers that differ only in case.
    """
    path = sql.path_literal(source.path)
    by_polars = f"(SELECT created_by LIKE 'Polars%' FROM parquet_file_metadata({path}))"
    query = f"""SELECT name, num_children, type_length = '16' AND duckdb_type = 'BLOB' AND {by_polars}
                FROM parquet_schema({path})"""
    headers, huge, nested = list[str](), set[int](), 0
    for name, children, is_huge in source.con.execute(query).fetchall()[1:]:
        if not nested:
            headers.append(name)
        if is_huge:
            huge.add(len(headers) - 1)
        nested = max(nested - 1, 0) + (children or 0)
    return headers, huge


def _counting_index(source: Source) -> tuple[str, range] | None:
    """pandas stores a named index of evenly spaced numbers, such as the ids 1 to 200, only as its ends and its step."""
    path = sql.path_literal(source.path)
    query = f"""SELECT value, num_rows FROM parquet_kv_metadata({path}), parquet_file_metadata({path})
                WHERE key = 'pandas'"""
    try:
        ((description, rows),) = source.con.execute(query).fetchall()
        (index,) = json.loads(description)["index_columns"]
        name, values = index["name"], range(index["start"], index["stop"], index["step"])
    except (ValueError, KeyError, TypeError):
        return None
    # Other programs keep the description when they filter the rows.
    return (name, values) if isinstance(name, str) and len(values) == rows else None


def open_tables(source: Source) -> list[Table]:
    try:
        columns = source.con.execute(f"DESCRIBE FROM {_reader(source)}").fetchall()
    except duckdb.Error:
        raise InputError(f"{source.shown} is not a whole Parquet file. Write it again.") from None
    (headers, huge), types = _schema(source), [column[1] for column in columns]
    name, index = _counting_index(source) or ("", range(0))
    headers += [name] if name and squashed(name) not in map(squashed, headers) else []
    return [ParquetTable(source, source.path, source.shown, headers, types=types, index=index, huge=huge)]
