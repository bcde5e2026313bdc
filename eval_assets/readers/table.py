"""A file, or one sheet of it, as columns of text that SQL can select from."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.readers import limits
from eval_assets.readers.headers import squashed
from eval_assets.readers.text import trimmed
from eval_assets.suite.names import suggestion

UNCALCULATED = "a formula that was never calculated"


def _cell_error(error: str, others: int) -> str:
    more = f" The same goes for {others:,} more." if others else ""
    if error == UNCALCULATED:
        return (
            f"{error}.{more} If it was a text that starts with =, have your program write CSV or Parquet instead. "
            "Otherwise open the workbook in a spreadsheet, recalculate it and save it. In LibreOffice, press "
            "Ctrl+Shift+F9 first, or it may save 0 for every formula."
        )
    return (
        f"the spreadsheet error {error}.{more} If it was a text that starts with =, + or -, enter it again after an "
        "apostrophe. Otherwise mend the formula, or clear the cell to have it read as blank."
    )


@dataclass(frozen=True)
class Source:
    con: sql.Connection
    path: Path
    shown: str
    keys: Collection[str]
    """The names that mark the header row."""
    scratch: Path
    any_key: bool = False
    """Whether the keys are names for one column, so that any of them will do."""


@dataclass
class Table(ABC):
    source: Source
    path: Path
    """The source's own file, or a clean copy."""
    shown: str
    headers: list[str]
    rows_above: int = 0
    problems: list[str] = field(default_factory=list)
    """Rows that could not be parsed, and are not in the table."""
    sheet: str | None = None
    """Its name, where a workbook has several tables."""
    errors: dict[tuple[int, str], list[int]] = field(default_factory=dict)
    """By column and spreadsheet error, such as #NAME? or UNCALCULATED, the rows that hold it."""
    unit: ClassVar[str] = "row"

    def __post_init__(self) -> None:
        if len(self.headers) > limits.COLUMNS:
            raise InputError(f"{self.shown} has more than the limit of {limits.COLUMNS} columns. Remove some.")

    @abstractmethod
    def scan(self, columns: Collection[int]) -> str:
        """A call of the DuckDB reader that gives at least these columns."""

    @abstractmethod
    def cell(self, column: int) -> str:
        """One column of the scan, as text."""

    def repaired(self) -> "Table":
        """After DuckDB refused some file: this table with its faults mended, or named in `problems`."""
        return self

    @cached_property
    def skipped(self) -> list[int]:
        """For each blank line, which DuckDB does not count, the number of the record after it."""
        return []

    def select(self, columns: Mapping[str, int], *, numbered: bool = False) -> str:
        """A query for the columns under the given names. `record` counts from 1 if `numbered`, which is slower."""
        self.refuse_errors(columns.values(), but="#N/A")  # It is how a spreadsheet writes a gap.
        cells = [f"{self.cell(column)} AS {sql.identifier(name)}" for name, column in columns.items()]
        cells.append("ordinality AS record" if numbered else "0 AS record")
        scan = self.scan(set(columns.values())) + (" WITH ORDINALITY" if numbered else "")
        names = {sql.identifier(name): self.headers[column] for name, column in columns.items()}
        empty = " AND ".join(f"({name} IS NULL OR ({name} < '!' AND {trimmed(name)} IS NULL))" for name in names)
        header_again = " AND ".join(f"{name} = {sql.literal(header)}" for name, header in names.items())
        first, header = next(iter(names.items()))
        is_data = f"""CASE WHEN {first} >= '!' AND {first} <> {sql.literal(header)} THEN true
            ELSE (({empty}) OR ({header_again})) IS NOT TRUE END"""
        return f"FROM (SELECT {', '.join(cells)} FROM {scan}) WHERE {is_data}"

    def refuse_errors(self, columns: Collection[int], but: str | None = None) -> None:
        limits.refuse(
            [
                f"{self.shown}, row {rows[0]}: {limits.quoted(self.headers[column])} holds "
                + _cell_error(error, len(rows) - 1)
                for (column, error), rows in self.errors.items()
                if column in columns and error != but
            ]
        )

    def records(self, columns: Mapping[str, int]) -> list[tuple[str, dict[str, str | None]]]:
        """Each row's place and cells, for tables of a size that people fill in."""
        aliases = {f"cell{position}": column for position, column in enumerate(columns.values())}
        rows = self.source.con.execute(self.select(aliases, numbered=True)).fetchall()
        return [(self.place(record), dict(zip(columns, cells, strict=True))) for *cells, record in rows]

    def row(self, record: int) -> int:
        """The line or sheet row at which the user sees a record."""
        return record + self.rows_above + bisect_right(self.skipped, record)

    def place(self, record: int) -> str:
        return f"{self.shown}, {self.unit} {self.row(record)}"

    @cached_property
    def _squashed(self) -> list[str]:
        return [squashed(header) for header in self.headers]

    def find(self, name: str) -> int | None:
        matches = [i for i, header in enumerate(self._squashed) if header == squashed(name)]
        if len(matches) > 1:
            matches = [i for i in matches if self.headers[i].strip() == name] or matches
        if len(matches) > 1 or (name.islower() and self._squashed.count(squashed(name)) > 1):
            raise InputError(f"{self.shown} has two columns named {name!r}. Rename or remove one.")
        return matches[0] if matches else None

    def find_all(self, names: Collection[str], mapping: Mapping[str, str]) -> dict[str, int]:
        """Those of `names` that the table has, after the user's `columns:` mapping."""
        mapped = {squashed(ours): theirs for ours, theirs in mapping.items()}
        found = {name: self.find(mapped.get(squashed(name), name)) for name in names}
        limits.refuse(
            [
                f"{self.shown} has no column {header!r}, which `columns:` names. {suggestion(header, self.headers)}"
                for name, column in found.items()
                if column is None and (header := mapped.get(squashed(name)))
            ]
        )
        taken = {column for name, column in found.items() if squashed(name) in mapped}
        return {n: c for n, c in found.items() if c is not None and (squashed(n) in mapped or c not in taken)}

    def lacks(self, name: str, why: str = "") -> str:
        present = ", ".join(limits.quoted(header) for header in self.headers[:20] if header.strip())
        return (
            f"{self.shown} has no column {name!r}{why}; it has {present}. "
            f"Add one, or name yours in suite.yaml with `columns: {{{name}: HEADER}}`."
        )
