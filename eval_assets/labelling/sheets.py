"""A rater's sheet, as a workbook or as CSV."""

import csv
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from eval_assets.labelling.form import COMMENT, LABEL_ID, RATER, Form, Question, Task
from eval_assets.readers.text import formula_safe

# A cell holds 32,767 UTF-16 units, and a character may take two.
CELL_CHARACTERS = 16_000
_TEXT_WIDTH, _LINE_HEIGHT, _TALLEST_ROW = 70, 15, 409
_SHEET_NOTES = [
    f"Fill in the score columns, and a {COMMENT} if you like. You may sort the rows, but leave {LABEL_ID} as it is.",
    "If a text is taller than its row, select the cell and read it in the formula bar. "
    "A very long one goes on in the columns marked 'continued'.",
]


def _pieces(text: str) -> list[str]:
    return [text[start : start + CELL_CHARACTERS] for start in range(0, len(text), CELL_CHARACTERS)]


def _grid(form: Form, tasks: Sequence[Task], rater: str) -> tuple[list[str], list[list[str]]]:
    """The header, and each row's cells as far as the scores."""
    texts = [task.plain_texts for task in tasks]
    widths = {name: max(1, *(len(_pieces(shown[name])) for shown in texts)) for name in texts[0]}
    shown = [f"{name} (continued {n + 1})" if n else name for name, width in widths.items() for n in range(width)]
    rows = []
    for task, cells in zip(tasks, texts, strict=True):
        padded = (zip_longest(_pieces(cells[name]), range(width), fillvalue="") for name, width in widths.items())
        rows.append([task.label_id, rater, *(str(piece) for pieces in padded for piece, _ in pieces)])
    return [LABEL_ID, RATER, *shown, *(question.header for question in form.questions), COMMENT], rows


def instructions_text(form: Form) -> str:
    return "\n\n".join([*form.instructions, *_SHEET_NOTES]) + "\n"


def write_csv(path: Path, form: Form, tasks: Sequence[Task], rater: str) -> None:
    header, rows = _grid(form, tasks, rater)
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # the mark tells Excel that it is UTF-8
        # Quoting every cell keeps a spreadsheet that splits on semicolons or tabs from finding a formula inside one.
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerows([*map(formula_safe, row), *[""] * (len(header) - len(row))] for row in [header, *rows])


def _validation(question: Question, better: str) -> dict[str, Any]:
    prompt = {"input_message": wording if len(wording := question.wording(better)) <= 255 else "See the Instructions."}
    if question.choices:
        return prompt | {"validate": "list", "source": question.choices}
    low, high = question.scale.bounds
    warning = {"error_type": "warning", "error_message": f"Write a number from {question.scale}, or n/a."}
    return prompt | warning | {"validate": "decimal", "criteria": "between", "minimum": low, "maximum": high}


def _height(texts: Sequence[str], width: int) -> int:
    lines = max(sum(len(line) // width + 1 for line in text.split("\n")) for text in texts)
    return min((lines + 1) * _LINE_HEIGHT, _TALLEST_ROW)


def write_xlsx(path: Path, form: Form, tasks: Sequence[Task], rater: str) -> None:
    import xlsxwriter

    header, rows = _grid(form, tasks, rater)
    first_score, comment = len(rows[0]), len(header) - 1
    with path.open("wb") as file, xlsxwriter.Workbook(file) as workbook:
        wrapped = {"text_wrap": True, "valign": "top"}
        text, score = workbook.add_format(wrapped), workbook.add_format({"valign": "top", "align": "center"})
        bold = workbook.add_format(wrapped | {"bold": True, "bg_color": "#E8E8E8"})
        typed = workbook.add_format(wrapped | {"num_format": "@"})  # a comment that starts with - or = stays text

        guide = workbook.add_worksheet("Instructions")
        guide.set_column(0, 0, 110)
        paragraphs = [*form.instructions, "The outputs are in the sheet named Labels.", *_SHEET_NOTES]
        for number, paragraph in enumerate(piece for whole in paragraphs for piece in _pieces(whole)):
            _write_text(guide, number, 0, paragraph, text)
            guide.set_row(number, _height([paragraph], 110))

        sheet = workbook.add_worksheet("Labels")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, 1, 12)
        sheet.set_column(2, first_score - 1, _TEXT_WIDTH)
        sheet.set_column(comment, comment, 40, typed)
        for column, question in enumerate(form.questions, first_score):
            sheet.set_column(column, column, min(max(len(question.header) + 2, 10), 24), score)
            sheet.data_validation(1, column, len(rows), column, _validation(question, form.better))
        for number, row in enumerate([header, *rows]):
            sheet.set_row(number, _height(row, _TEXT_WIDTH))
            for column, cell in enumerate(row):
                _write_text(sheet, number, column, cell, text if number else bold)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    # XlsxWriter copies a string between <r> and </r> into the file as markup.
    sheet.write_string(row, column, f"{text} " if text.startswith("<r>") else text, style)
