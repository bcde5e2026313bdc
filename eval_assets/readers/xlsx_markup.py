"""What a workbook's XML says and Calamine does not: how far a sheet reaches, and which formulas have no result."""

import re
from collections.abc import Collection, Iterable
from posixpath import join
from xml.etree import ElementTree
from zipfile import ZipFile

from eval_assets.errors import InputError
from eval_assets.readers import limits

_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
# A result that is a text or a truth value was calculated, even if it is empty or false.
_FORMULA_WITH_NOTHING_OR_ZERO = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"(?![^>]* t="(?:str|b)")[^>]*><f\b[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v>(0?)</v>)?</c>'
)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _area(references: Iterable[tuple[bytes, bytes]]) -> tuple[int, str]:
    """The number of cells from A1 to the furthest row and column, and the name of that corner."""
    letters, row = b"A", 1
    for column, number in references:
        letters, row = max(letters, column, key=lambda name: (len(name), name)), max(row, int(number))
    return _column_number(letters) * row, f"{letters.decode()}{row}"


def check_extent(archive: ZipFile, shown: str) -> None:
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


def uncalculated(archive: ZipFile, sheets: Collection[str]) -> dict[str, list[tuple[int, int]]]:
    """By sheet, the row and column, from 0, of each formula that a library wrote and no spreadsheet has calculated.

    pandas makes one of any text that starts with =. openpyxl stores no result for it. XlsxWriter stores 0, and marks
    the workbook to be calculated when it is opened.
    """
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entries = {entry.get("name"): entry for entry in workbook.iterfind("{*}sheets/*")}
    parts = {part.get("Id"): part for part in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))}
    is_stale = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in workbook.iterfind("{*}calcPr"))

    def places(sheet: str) -> list[tuple[int, int]]:
        link = next(value for name, value in entries[sheet].items() if name.endswith("}id"))
        markup = archive.read(join("/xl", parts[link].attrib["Target"]).lstrip("/"))
        cells = _FORMULA_WITH_NOTHING_OR_ZERO.findall(markup) if b"</f>" in markup else []
        return [(int(row) - 1, _column_number(column) - 1) for column, row, zero in cells if is_stale or not zero]

    return {sheet: places(sheet) for sheet in sheets}
