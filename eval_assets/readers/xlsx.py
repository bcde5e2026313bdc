"""Excel workbooks. Every visible sheet that has the header is a table."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from eval_assets.errors import InputError
from eval_assets.readers import limits
from eval_assets.readers.delimited import copied
from eval_assets.readers.headers import header_fit
from eval_assets.readers.table import UNCALCULATED, Source, Table
from eval_assets.readers.xlsx_markup import check_extent, uncalculated

EXACT_DIGITS = 15  # A spreadsheet keeps no more of a number.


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


def _sheets(source: Source) -> list[tuple[CalamineSheet, list[tuple[int, int]]]]:
    """Each visible sheet, with the places of its formulas that have no result."""
    try:
        with zipfile.ZipFile(source.path) as archive:
            check_extent(archive, source.shown)
            with CalamineWorkbook.from_path(source.path) as workbook:
                names = [
                    sheet.name
                    for sheet in workbook.sheets_metadata
                    if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
                ]
                formulas = uncalculated(archive, names)
                return [(workbook.get_sheet_by_name(name, load_merged_cells=True), formulas[name]) for name in names]
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, ParseError):
        raise InputError(f"{source.shown} is not a workbook, or has a password. Save it again as xlsx.") from None


def open_tables(source: Source) -> list[Table]:
    found = []
    for sheet, formulas in _sheets(source):
        if sheet.start is not None:
            head = enumerate(islice(_rows(sheet, {}), limits.HEADER_ROW), 1)
            number, headers = max(head, key=lambda row: header_fit(row[1], source.keys))
            hits, width = header_fit(headers, source.keys)
            errors: dict[tuple[int, str], list[int]] = {}
            for row, column in formulas:
                if row >= number:
                    errors.setdefault((column - sheet.start[1], UNCALCULATED), []).append(row + 1)
            found.append(((min(hits, 1) if source.any_key else hits, width), sheet, number, headers, errors))
    best = max((fit for fit, *_ in found), default=(0, 0))
    chosen = [entry for entry in found if entry[0] == best]
    tables = []
    for _, sheet, number, headers, errors in chosen:
        shown = f"{source.shown}, sheet {sheet.name!r}" if len(chosen) > 1 else source.shown
        tables.append(table := copied(source, shown, headers, number, _rows(sheet, errors, number), []))
        table.sheet, table.errors = sheet.name if len(chosen) > 1 else None, errors
    return tables
