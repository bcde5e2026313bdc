"""A table in memory, whose cells may hold further fields."""

import ast
import json
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from eval_assets.conversations import read_turns
from eval_assets.errors import InputError
from eval_assets.importers.held import encodable
from eval_assets.importers.system_runs import Unscored
from eval_assets.readers.headers import squashed
from eval_assets.readers.table import Table
from eval_assets.readers.text import compact_json
from eval_assets.suite.names import suggestion

Cells = list[str | None]
DEEPEST_SEARCH = 3


def as_cell(value: Any) -> str | None:
    if value is None or value != value:  # Only NaN differs from itself.
        return None
    return encodable(value if isinstance(value, str) else compact_json(value))


def parsed(cell: str | None) -> Any:
    """The object or list in a cell: JSON, or Python's notation, which pandas writes to CSV. Otherwise the cell."""
    if not cell or cell[0] not in "{[":
        return cell
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(cell)
            return json.loads(json.dumps(value, default=str))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


def as_messages(cell: str | None) -> str | None:
    """A conversation in Python's notation as JSON. None for any other cell."""
    if not cell or not cell.startswith(("[{'", "{'")):
        return None
    return messages if read_turns(messages := as_cell(parsed(cell))) is not None else None


def at(value: Any, path: str) -> Any:
    """The field at a dotted path, in which a number is a place in a list. A key may itself have dots."""
    if not path:
        return value
    fields = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in fields:
        if f"{path}.".startswith(f"{key}.") and (found := at(inner, path[len(str(key)) + 1 :])) is not None:
            return found
    return None


def leaves(value: Any, path: str, depth: int = DEEPEST_SEARCH) -> Iterator[tuple[str, Any]]:
    """The dotted path and value of each field that is no object."""
    if not isinstance(value, dict):
        yield path, value
    elif depth:
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else key, depth - 1)


@dataclass
class CellGrid:
    shown: str
    name: str
    """Its system's, unless a column gives that."""
    places: list[str]
    """Where the user finds each row."""
    columns: dict[str, Cells]
    summary: dict[str, Any] = field(default_factory=dict)
    """What a document says beside its rows, by dotted path."""
    notes: list[str] = field(default_factory=list)
    unscored: Unscored | None = None
    table: Table | None = None
    """What it was read from, unless that was a document."""
    _fields: dict[str, Cells] = field(default_factory=dict)
    _parsed: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def of_table(cls, table: Table, name: str) -> Self:
        named = {header: column for column, header in enumerate(table.headers) if header.strip()}
        if twice := [header for header in named if table.headers.count(header) > 1]:
            raise InputError(f"{table.shown} has two columns named {twice[0]!r}. Rename or remove one.")
        rows = table.records(named) if named else []
        columns = {header: [row[header] for _, row in rows] for header in named}
        return cls(table.shown, name, [place for place, _ in rows], columns, table=table)

    @classmethod
    def of_records(cls, shown: str, name: str, records: Iterable[tuple[str, Mapping[str, Any]]]) -> Self:
        """Each record comes with its place."""
        rows = list(records)
        headers = dict.fromkeys(header for _, record in rows for header in record if header.strip())
        columns = {header: [as_cell(record.get(header)) for _, record in rows] for header in headers}
        return cls(shown, name, [place for place, _ in rows], columns)

    def refuse_errors(self, headers: Collection[str | None]) -> None:
        if self.table:
            self.table.refuse_errors([at for at, header in enumerate(self.table.headers) if header in headers])

    def __getitem__(self, header: str) -> Cells:
        """A column, or a field that `find` or `fields` gave."""
        if header not in self.columns and header not in self._fields:
            outer = max((h for h in self.columns if header.startswith(f"{h}.")), key=len, default=None)
            values = self.values(outer) if outer else [None] * len(self.places)
            self._fields[header] = [as_cell(at(value, header.removeprefix(f"{outer}."))) for value in values]
        return self.columns[header] if header in self.columns else self._fields[header]

    def values(self, header: str) -> list[Any]:
        if header not in self._parsed:
            self._parsed[header] = [parsed(cell) for cell in self.columns[header]]
        return self._parsed[header]

    @cached_property
    def fields(self) -> list[str]:
        """The dotted paths into the columns that hold objects."""
        nested = [h for h, cells in self.columns.items() if any(cell and cell[0] == "{" for cell in cells)]
        paths = (path for h in nested for value in self.values(h) for path, _ in leaves(value, h))
        return [path for path in dict.fromkeys(paths) if path not in self.columns]

    def find(self, header: str) -> str:
        """The column or field that the user means."""
        alike = [own for own in self.columns if squashed(own) == squashed(header)]
        if len(exact := [own for own in alike if own.strip() == header] or alike) == 1:
            return exact[0]
        if alike:
            raise InputError(f"{self.shown} has two columns named {header!r}. Rename or remove one.")
        if header in self.fields or any(cell is not None for cell in self[header]):
            return header
        raise InputError(f"{self.shown} has no column {header!r}. {suggestion(header, [*self.columns, *self.fields])}")
