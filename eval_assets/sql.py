"""DuckDB connections, quoting, and the one definition of a text's hash."""

import glob
import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import duckdb

Connection = duckdb.DuckDBPyConnection
_KEPT = itertools.count()
BAD_CSV = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.ConstraintException)


def connect(spill_dir: Path | None = None) -> Connection:
    """An in-memory database that never downloads anything, and spills to `spill_dir` past its memory limit."""
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "python_enable_replacements": False}
    if spill_dir:
        config |= {"temp_directory": str(spill_dir), "memory_limit": "2500MB"}
    return duckdb.connect(config=config)


def literal(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    """A VARCHAR list, which may be empty."""
    return f"[{', '.join(map(literal, texts))}]::VARCHAR[]"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def path_literal(path: Path, pattern: str | None = None) -> str:
    """A path for DuckDB's readers, which would take `*` or `[` in it for a glob; then an optional real glob."""
    return literal(glob.escape(str(path)) + (f"/{pattern}" if pattern else ""))


def number_map(values: Mapping[str, str]) -> str:
    """A map from each name to the number that its expression gives."""
    # `map` checks its keys anew in every row, which a struct is spared. But a struct's names ignore case.
    if len({name.lower() for name in values}) < len(values):
        return f"map({literals(values)}, [{', '.join(values.values())}])"
    return "{" + ", ".join(f"{literal(name)}: {value}" for name, value in values.items()) + "}::MAP(VARCHAR, DOUBLE)"


def column_types(columns: Mapping[str, str]) -> str:
    """The `columns` argument of DuckDB's readers."""
    return "{" + ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in columns.items()) + "}"


def json_lines(files: str, columns: Mapping[str, str]) -> str:
    """A table expression over our own JSON Lines files, in which a line torn by a crash is all NULL."""
    return f"""read_json({files}, format = 'newline_delimited', columns = {column_types(columns)},
                         ignore_errors = true, hive_partitioning = false)"""


def own_csv(path: Path, columns: Mapping[str, str]) -> str:
    """A table expression over a file from `write_csv`. Reading one that is not raises one of `BAD_CSV`."""
    return f"""read_csv({path_literal(path)}, columns = {column_types(columns)}, header = true, auto_detect = false,
                        quote = '"', escape = '"', hive_partitioning = false)"""


def write_csv(con: Connection, query: str, path: Path) -> None:
    con.execute(f"COPY ({query}) TO {literal(str(path))} (FORMAT csv, HEADER)")


def unix_newlines(expression: str) -> str:
    replaced = f"replace(replace({expression}, chr(13) || chr(10), chr(10)), chr(13), chr(10))"
    return f"CASE WHEN contains({expression}, chr(13)) THEN {replaced} ELSE {expression} END"


def text_hash(expression: str) -> str:
    """`output_hash` and `item_hash`: the first 16 hex digits of the SHA-256 of text with Unix line endings."""
    return f"left(sha256({expression}), 16)"


def text_number(expression: str) -> str:
    """Half of a text's MD5, as a number that is the same in every release of DuckDB."""
    # This equals `md5_number_lower`, which goes through a string of bits and so takes three times as long.
    return f"(md5_number({expression}) >> 64)::UBIGINT"


def table_name() -> str:
    """A name that no other temporary table has. A function that makes a table gives its name to the caller."""
    return f"kept_{next(_KEPT)}"


def keep(con: Connection, query: str) -> str:
    """Run a query once, and give the name of a temporary table with its rows."""
    name = table_name()
    con.execute(f"CREATE TEMP TABLE {name} AS {query}")
    return name


def rows(con: Connection, query: str) -> list[dict[str, Any]]:
    result = con.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def scalar(con: Connection, query: str) -> Any:
    return con.execute(query).fetchall()[0][0]
