"""JSON Lines, and a JSON array of objects."""

import shutil
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.readers import limits, text
from eval_assets.readers.table import Source, Table

# Each round removes the innermost brackets, so what is left is nested past the limit.
_BRACKETS = r"""translate(regexp_replace(json, '"(?:[^"\\]|\\.)*"|[^\[\]{}"]+', '', 'g'), '{}', '[]')"""
_PEELED = f"list_reduce(repeat([''], {limits.NESTING}), lambda rest, _: replace(rest, '[]', ''), {_BRACKETS})"
_NESTS = "(contains(json, '[') OR json LIKE '{%{%')"
_OPENINGS = "strlen(json) - strlen(replace(replace(json, '[', ''), '{', ''))"
_TOO_DEEP = f"CASE WHEN strlen(json) > {2 * limits.NESTING} AND {_OPENINGS} > {limits.NESTING} THEN {_PEELED} <> '' END"


@dataclass
class JsonTable(Table):
    structured: frozenset[int] = frozenset()
    """The columns that may hold arrays or objects."""
    layout = "newline_delimited"
    unit = "line"

    @classmethod
    def reader(cls, function: str, path: Path, options: str = "") -> str:
        shared = f"format = '{cls.layout}', hive_partitioning = false, maximum_object_size = {limits.ROW_BYTES}"
        return f"{function}({sql.path_literal(path)}, {shared}{options})"

    def scan(self, columns: Collection[int]) -> str:
        types = (f"{sql.literal(self.headers[c])}: '{'JSON' if c in self.structured else 'VARCHAR'}'" for c in columns)
        return self.reader("read_json", self.path, f", records = true, columns = {{{', '.join(types)}}}")

    def repaired(self) -> Table:
        limits.refuse(_faults(self))
        return self

    def cell(self, column: int) -> str:
        name = sql.identifier(self.headers[column])
        if column not in self.structured:
            return name
        return f"""CASE WHEN left({name}::VARCHAR, 1) IN ('[', '{{') THEN json_normalize({name})::VARCHAR
            ELSE json_extract_string({name}, '$') END"""

    @cached_property
    def skipped(self) -> list[int]:
        with self.path.open("rb") as file:
            blank = [number for number, line in enumerate(file, 1) if line.isspace()]
        return [number - earlier for earlier, number in enumerate(blank)]


class JsonArrayTable(JsonTable):
    layout = "array"
    unit = "record"

    @cached_property
    def skipped(self) -> list[int]:
        return []


def _utf8(source: Source) -> Path:
    if text.encoding(source.path) == "utf-8":
        return source.path
    copy = source.scratch / f"{uuid.uuid4().hex}.jsonl"
    with text.open_text(source.path) as original, copy.open("w", encoding="utf-8") as file:
        shutil.copyfileobj(original, file)
    return copy


def _faults(table: JsonTable) -> list[str]:
    too_long = f"this is past the limit of {limits.ROW_BYTES // limits.MB} MB for a row. Shorten it."
    lenient = "" if isinstance(table, JsonArrayTable) else ", ignore_errors = true"
    query = f"""
        FROM (SELECT ordinality, CASE
            WHEN json IS NULL THEN 'this is not valid JSON. Write one whole object on each line, in UTF-8.'
            WHEN json_type(json) <> 'OBJECT' THEN 'this is not a JSON object. Write each row as {{"name": value}}.'
            WHEN strlen(json) > {limits.ROW_BYTES} THEN '{too_long}'
            WHEN {_TOO_DEEP} THEN 'this is nested past the limit of {limits.NESTING} levels. Flatten it.'
        END AS fault FROM {table.reader("read_json_objects", table.path, lenient)} WITH ORDINALITY)
        WHERE fault IS NOT NULL LIMIT {limits.PROBLEMS + 1}"""
    try:
        return [f"{table.place(record)}: {fault}" for record, fault in table.source.con.execute(query).fetchall()]
    except duckdb.InvalidInputException as error:
        return [f"{table.shown}: {too_long if 'maximum_object_size' in str(error) else 'this is not valid JSON.'}"]


def open_tables(source: Source) -> list[Table]:
    path = _utf8(source)
    with path.open("rb") as file:
        head = file.read(1000).lstrip()
    if head.partition(b"\n")[0].strip() == b"{":
        raise InputError(
            f"{source.shown} has an object that runs over several lines. Write one on each line, or an array of them. "
            "For another tool's results, use `eval-assets import` with that tool's name."
        )
    kind = JsonArrayTable if head.startswith(b"[") else JsonTable
    survey = f"""
        SELECT json_keys(any_value(json)), bool_or({_NESTS}),
            min(json) < '{{' OR max(strlen(json)) > {limits.ROW_BYTES} OR bool_or({_TOO_DEEP})
        FROM (SELECT json::VARCHAR AS json, json_keys(json) AS keys FROM {kind.reader("read_json_objects", path)})
        GROUP BY hash(keys)"""
    try:
        shapes = source.con.execute(survey).fetchall()
    except duckdb.InvalidInputException:
        shapes = None
    if shapes is None or any(faulty for _, _, faulty in shapes):
        limits.refuse(_faults(kind(source, path, source.shown, [])))
    if shapes is None:
        raise InputError(f"{source.shown} is not valid JSON Lines. Write one whole object on each line.")
    headers = sorted({key for keys, _, _ in shapes for key in keys})
    nesting = {key for keys, nests, _ in shapes if nests for key in keys}
    structured = frozenset(column for column, key in enumerate(headers) if key in nesting)
    return [kind(source, path, source.shown, headers, structured=structured)] if headers else []
