"""Excel workbooks. Every visible sheet that has the header is a table."""

import zipfile
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from eval_assets.errors import InputError
from eval_assets.readers import limits
from eval_assets.readers.delimited import copied
from eval_assets.readers.headers import header_fit
from eval_assets.readers.table import Source, Table

EXACT_DIGITS = 15  # a spreadsheet keeps no more of a number


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**EXACT_DIGITS:
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    return ([_text(value) for value in row] for row in sheet.iter_rows())


def _sheets(source: Source) -> list[CalamineSheet]:
    try:
        with zipfile.ZipFile(source.path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_size(unpacked, source.shown, limits.LOADED_WHOLE_BYTES)
        with CalamineWorkbook.from_path(source.path) as workbook:
            return [
                workbook.get_sheet_by_name(sheet.name)
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            ]
    except (CalamineError, zipfile.BadZipFile):
        raise InputError(f"{source.shown} is not a workbook, or has a password. Save it again as xlsx.") from None


def open_tables(source: Source) -> list[Table]:
    found = []
    for sheet in _sheets(source):
        if sheet.start is not None:
            head = enumerate(islice(_rows(sheet), limits.HEADER_ROW), 1)
            number, headers = max(head, key=lambda row: header_fit(row[1], source.keys))
            found.append((header_fit(headers, source.keys), sheet, number, headers))
    best = max((fit for fit, *_ in found), default=(0, 0))
    chosen = [entry for entry in found if entry[0] == best]
    tables = []
    for _, sheet, number, headers in chosen:
        shown = f"{source.shown}, sheet {sheet.name!r}" if len(chosen) > 1 else source.shown
        tables.append(copied(source, shown, headers, number, islice(_rows(sheet), number, None), []))
    return tables
