"""The two files that a suite commits for a human instrument: the sample, and the labels."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.readers import limits, sample
from eval_assets.readers.formats import read_tables
from eval_assets.readers.table import Table
from eval_assets.readers.text import formula_safe, unguarded
from eval_assets.suite import OVERALL, Recorded, Suite

Unit = tuple[str, str]
"""A system, or a pair of systems, and an item id."""
Subject = tuple[str, ...]
"""The cells of the labels file that say what was shown, with the hashes of its texts."""


class Vote(NamedTuple):
    subject: Subject
    rater: str
    criterion: str
    question_hash: str
    """Blank in a label that is of the first question which its criterion had."""


@dataclass(frozen=True)
class Label:
    score: str
    rationale: str = ""


def _write(path: Path, header: Sequence[str], rows: Iterable[list[str]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *sorted(rows)])


def has_sample(suite: Suite, instrument: str) -> bool:
    recorded = suite.config.of_kind(Recorded).get(instrument)
    return recorded is not None and recorded.sampling == "random" and suite.sample_file(instrument).exists()


def write_sample(suite: Suite, instrument: str, units: Iterable[Unit], reach: Mapping[str, str]) -> None:
    rows = ([formula_safe(group), formula_safe(item_id), reach.get(group, "")] for group, item_id in units)
    _write(suite.sample_file(instrument), (*sample.COLUMNS, sample.REACH), rows)


@dataclass(frozen=True)
class LabelsFile:
    columns: tuple[str, ...]
    """The last is `question_hash`, which a file of an earlier release lacks."""
    subject: tuple[str, ...]
    answer: str

    def read(self, con: sql.Connection, suite: Suite, instrument: str) -> dict[Vote, Label]:
        """Every row, also of earlier texts and questions, so that writing the file again loses none."""
        path = suite.labels_file(instrument)
        return read_tables(con, {path: self.columns[:-1]}, suite.project.show, self._read) if path.exists() else {}

    def _read(self, tables: list[Table]) -> dict[Vote, Label]:
        labels: dict[Vote, Label] = {}
        for table in tables:
            columns = table.find_all(self.columns, {})
            if table.problems or len(columns) != len(table.headers) or not columns.keys() >= set(self.columns[:-1]):
                limits.refuse([*table.problems, f"{table.shown} is not as `labels import` wrote it. Restore it."])
            for place, row in table.records(columns):
                cells = {name: unguarded(row.get(name) or "") for name in self.columns}
                subject, label = tuple(cells[c] for c in self.subject), Label(cells[self.answer], cells["rationale"])
                vote = Vote(subject, cells["rater"], cells.get("criterion", OVERALL), cells["question_hash"])
                if labels.setdefault(vote, label) != label:
                    raise InputError(f"{place}: this vote is there twice, perhaps after a merge. Keep one.")
        return labels

    def write(self, suite: Suite, instrument: str, labels: Mapping[Vote, Label]) -> None:
        _write(suite.labels_file(instrument), self.columns, (self._row(*entry) for entry in labels.items()))

    def _row(self, vote: Vote, label: Label) -> list[str]:
        cells = vote._asdict() | dict(zip(self.subject, vote.subject, strict=True)) | {"rationale": label.rationale}
        return [label.score if column == self.answer else formula_safe(cells[column]) for column in self.columns]
