"""Answers as they come back from raters, before they are checked."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.labelling.blinding import WELL_FORMED
from eval_assets.labelling.form import COMMENT, LABEL_ID, RATER, Question
from eval_assets.readers.formats import read_tables
from eval_assets.readers.table import Table
from eval_assets.readers.text import unguarded


@dataclass(frozen=True)
class Response:
    """One person's answers about one task."""

    place: str
    label_id: str
    rater: str
    cells: dict[str, str | None]
    """By criterion, for those that have a column."""
    comment: str = ""
    revision: tuple[str, int] | None = None
    """From the labelling page: a mark that these answers keep as they are changed, and when that last was."""


@dataclass
class Returned:
    responses: list[Response] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


def read_sheet(con: sql.Connection, path: Path, questions: list[Question]) -> Returned:
    def read(tables: list[Table]) -> Returned:
        returned = Returned(problems=[problem for table in tables for problem in table.problems])
        for table in tables:
            columns = table.find_all([LABEL_ID, RATER, COMMENT, *(question.header for question in questions)], {})
            if LABEL_ID not in columns:
                raise InputError(
                    f"{table.shown} has no column {LABEL_ID!r}, so it is not a sheet from `labels export`. "
                    "List other tables under the instrument's `ratings:` in suite.yaml."
                )
            if "annotation_id" in table.headers:
                raise InputError(f"{table.shown} lacks Label Studio's history of annotations. Export as JSON instead.")
            for place, row in table.records(columns):
                label_id, rater, comment = (row.get(name) or "" for name in (LABEL_ID, RATER, COMMENT))
                cells = {q.criterion: row[q.header] for q in questions if q.header in columns}
                label_id = label_id.strip() if WELL_FORMED.fullmatch(label_id.strip()) else ""
                returned.responses.append(Response(place, label_id, unguarded(rater), cells, comment))
        return returned

    return read_tables(con, {path: [LABEL_ID]}, str, read)
