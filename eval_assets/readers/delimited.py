"""CSV and TSV. DuckDB reads a plain file in place; any other is first copied into that form."""

import csv
import io
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TextIO

from eval_assets import sql
from eval_assets.readers import limits, text
from eval_assets.readers.headers import header_fit
from eval_assets.readers.table import Source, Table

DELIMITERS = ",;\t|"
HEAD_CHARACTERS = 200_000


@dataclass
class DelimitedTable(Table):
    delimiter: str = ","

    @property
    def _is_copy(self) -> bool:
        return self.path != self.source.path

    def scan(self, columns: Collection[int]) -> str:
        types = ", ".join(f"c{column}: 'VARCHAR'" for column in range(len(self.headers)))
        # Room for long rows slows the reader, so only the copy has it.
        room = (
            f", max_line_size = {2 * limits.ROW_BYTES}, buffer_size = {4 * limits.ROW_BYTES}" if self._is_copy else ""
        )
        return (
            f"read_csv({sql.path_literal(self.path)}, auto_detect = false, header = true, hive_partitioning = false, "
            f"""delim = {sql.literal(self.delimiter)}, quote = '"', escape = '"', columns = {{{types}}}{room})"""
        )

    def cell(self, column: int) -> str:
        return f"c{column}"

    @cached_property
    def skipped(self) -> list[int]:
        if self._is_copy or len(self.headers) == 1:
            return []
        blank = [number for number, cells in enumerate(self._rows([])) if not cells]
        return [number - earlier for earlier, number in enumerate(blank)]

    def repaired(self) -> Table:
        if self._is_copy:
            return self
        problems: list[str] = []
        rows = islice(self._rows(problems), self.rows_above, None)
        return copied(self.source, self.shown, self.headers, self.rows_above, rows, problems)

    def _rows(self, problems: list[str]) -> Iterator[list[str]]:
        spaced = len(self.headers) > 1 and all(header.startswith(" ") for header in self.headers[1:])
        with text.open_text(self.path) as file:
            reader = csv.reader(_lines(file), delimiter=self.delimiter, skipinitialspace=spaced, strict=True)
            number = 0
            try:
                for number, cells in enumerate(reader, 1):  # noqa: B007
                    yield cells
            except csv.Error as error:
                fault = _too_long() if "field limit" in str(error) else _BAD_QUOTE
                problems.append(f"{self.shown}, row {number + 1}: {fault}")


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(limits.ROW_BYTES + 1):
        if len(line) > limits.ROW_BYTES:
            raise csv.Error("line larger than field limit")
        yield line


_BAD_QUOTE = 'a quote (") opens a cell but does not close it. Put the whole cell in quotes, and double those inside.'


def _too_long() -> str:
    return f"this row is past the limit of {limits.ROW_BYTES // limits.MB} MB. Shorten it, or close its quotes."


def copied(
    source: Source, shown: str, headers: list[str], header_row: int, rows: Iterable[Sequence[str]], problems: list[str]
) -> Table:
    """The rows under a header as a plain CSV file. A blank or faulty row stays as an empty one, to keep the count."""
    table = DelimitedTable(source, source.scratch / f"{uuid.uuid4().hex}.csv", shown, headers, header_row, problems)
    width = len(headers)
    needed = max((column + 1 for column, name in enumerate(headers) if header_fit([name], source.keys)[0]), default=0)
    with table.path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(range(width))
        for number, cells in enumerate(rows, header_row + 1):
            joined, fault = "".join(cells), None
            if len(joined) > limits.ROW_BYTES // 4 and len(joined.encode()) > limits.ROW_BYTES:
                fault = _too_long()
            elif len(cells) != width and joined.strip() and (len(cells) < needed or "".join(cells[width:]).strip()):
                fault = (
                    f"the header has {width} cells and this row has {len(cells)}. "
                    "Put a cell that holds the separator or a line break in quotes."
                )
            if fault:
                problems.append(f"{shown}, row {number}: {fault}")
            kept = [] if fault or not joined.strip() else cells[:width]
            writer.writerow([*kept, *[""] * (width - len(kept))])
            if len(problems) > limits.PROBLEMS:
                break
    return table


def open_tables(source: Source) -> list[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))
    with text.open_text(source.path, "replace") as file:
        head = file.read(HEAD_CHARACTERS)
    if not head.strip():
        return []
    candidates = [
        (delimiter, number, cells)
        for delimiter in DELIMITERS
        for number, cells in enumerate(islice(csv.reader(io.StringIO(head), delimiter=delimiter), limits.HEADER_ROW), 1)
    ]
    delimiter, number, headers = max(candidates, key=lambda candidate: header_fit(candidate[2], source.keys))
    table = DelimitedTable(source, source.path, source.shown, headers, number, delimiter=delimiter)
    plain = number == 1 and text.encoding(source.path).startswith("utf-8") and not headers[-1].startswith(" ")
    return [table if plain else table.repaired()]
