"""Excel workbooks. Every visible sheet that has the header is a table."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from eval_assets.errors import InputError
from eval_assets.readers import limits
from eval_assets.readers.delimited import copied
from eval_assets.readers.headers import header_fit
from eval_assets.readers.table import Source, Table

EXACT_DIGITS = 15  # A spreadsheet keeps no more of a number.
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**EXACT_DIGITS:
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _rows(sheet: CalamineSheet, errors: dict[tuple[int, str], list[int]], skip: int = 0) -> Iterator[list[str]]:
    """The rows after the first `skip`. An error cell is given as blank, and its row is entered in `errors`.

    A cell that is merged down over several rows, as an input beside its answers is, belongs to each.
    """
    repeated: dict[int, list[int]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for number in range(top + 1, min(bottom, sheet.total_height) + 1):
            repeated.setdefault(number, []).append(column - (sheet.start or (0, 0))[1])
    above: list[str] = []
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows):
        cells = [_text(value) for value in row]
        for column in repeated.get(number, ()):
            if 0 <= column < len(above):
                cells[column] = above[column]
        above = cells
        if number >= skip:
            for column, value in enumerate(row):
                if isinstance(value, CellError):
                    errors.setdefault((column, value.value), []).append(number + 1)
            yield cells


def _area(references: Iterable[tuple[bytes, bytes]]) -> tuple[int, str]:
    """The number of cells from A1 to the furthest row and column, and the name of that corner."""
    letters, row = b"A", 1
    for column, number in references:
        letters, row = max(letters, column, key=lambda name: (len(name), name)), max(row, int(number))
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * row, f"{letters.decode()}{row}"


def _check_extent(archive: zipfile.ZipFile, shown: str) -> None:
    """Calamine allocates a sheet's whole rectangle, so one stray cell in a far corner would exhaust the memory."""
    limits.check_size(sum(member.file_size for member in archive.infolist()), shown, limits.LOADED_WHOLE_BYTES)
    for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
        with archive.open(name) as file:
            declared = _DIMENSION.findall(file.read(4096))
        if not declared or _area(declared)[0] > limits.SHEET_CELLS:  # That counts cells which are only formatted.
            cells, corner = _area((cell[1], cell[2]) for cell in _FILLED_CELL.finditer(archive.read(name)))
            if cells > limits.SHEET_CELLS:
                limit = f"the limit of {limits.SHEET_CELLS:,} cells"
                raise InputError(f"{shown} has a sheet that reaches {corner}, past {limit}. Clear any stray cells.")


def _sheets(source: Source) -> list[CalamineSheet]:
    try:
        with zipfile.ZipFile(source.path) as archive:
            _check_extent(archive, source.shown)
        with CalamineWorkbook.from_path(source.path) as workbook:
            return [
                workbook.get_sheet_by_name(sheet.name, load_merged_cells=True)
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            ]
    except (CalamineError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{source.shown} is not a workbook, or has a password. Save it again as xlsx.") from None


def open_tables(source: Source) -> list[Table]:
    found = []
    for sheet in _sheets(source):
        if sheet.start is not None:
            head = enumerate(islice(_rows(sheet, {}), limits.HEADER_ROW), 1)
            number, headers = max(head, key=lambda row: header_fit(row[1], source.keys))
            hits, width = header_fit(headers, source.keys)
            found.append(((min(hits, 1) if source.any_key else hits, width), sheet, number, headers))
    best = max((fit for fit, *_ in found), default=(0, 0))
    chosen = [entry for entry in found if entry[0] == best]
    tables = []
    for _, sheet, number, headers in chosen:
        shown = f"{source.shown}, sheet {sheet.name!r}" if len(chosen) > 1 else source.shown
        errors: dict[tuple[int, str], list[int]] = {}
        tables.append(table := copied(source, shown, headers, number, _rows(sheet, errors, number), []))
        table.sheet, table.errors = sheet.name if len(chosen) > 1 else None, errors
    return tables
