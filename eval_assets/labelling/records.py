"""The two files that a suite commits for a human instrument: the sample, and the labels."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eval_assets import sql
from eval_assets.dataset.frozen import FROZEN, frozen_outputs
from eval_assets.dataset.ratings import ratings_asset
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.instruments.rating_lock import RatingLock
from eval_assets.readers import limits, load_sample, sample
from eval_assets.readers.formats import read_tables
from eval_assets.readers.table import Table
from eval_assets.readers.text import formula_safe, unguarded
from eval_assets.store import Store
from eval_assets.suite import Recorded, Suite
from eval_assets.suite.names import suggestion

Output = tuple[str, str]
"""A system and an item id."""


class Vote(NamedTuple):
    system: str
    item_id: str
    rater: str
    criterion: str
    output_hash: str
    question_hash: str
    """Blank in a label that is of the first question which its criterion had."""


@dataclass(frozen=True)
class Label:
    score: str
    rationale: str = ""


_LABEL_COLUMNS = ("system", "item_id", "rater", "criterion", "score", "output_hash", "rationale", "question_hash")


def human_instrument(suite: Suite, name: str) -> Recorded:
    instruments = suite.config.of_kind(Recorded)
    people = [other for other, instrument in instruments.items() if instrument.kind == "human"]
    if name not in people:
        hint = suggestion(name, people) if people else "`labels export` with a new name, such as `people`, starts one."
        raise InputError(f"{suite.name} has no instrument of people named {name!r}. {hint}")
    return instruments[name]


@contextmanager
def opened(suite: Suite, name: str) -> Iterator[tuple[sql.Connection, RatingLock]]:
    """A database, and the lock of an instrument of people, which no run touches meanwhile."""
    human_instrument(suite, name)
    store = Store(suite.project)
    with store.lock(suite.name, ratings_asset(suite.config, name)), sql.connect() as con:
        with store.lock(suite.name, FROZEN):
            frozen = frozen_outputs(con, suite)
        yield con, RatingLock(con, suite, name, frozen.outputs, frozen.removed)


def _write(path: Path, header: Sequence[str], rows: Iterable[list[str]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *sorted(rows)])


def read_sample(con: sql.Connection, frozen: str, suite: Suite, instrument: str) -> set[Output]:
    """Empty unless a sample was recorded, and counts."""
    if suite.config.recorded(instrument).sampling != "random" or not suite.sample_file(instrument).exists():
        return set()
    drawn, _ = load_sample(con, suite, instrument, frozen)
    return set(con.execute(f"SELECT system, item_id FROM {drawn}").fetchall())


def drawn_as_written(con: sql.Connection, frozen: str, suite: Suite, instrument: str) -> list[str]:
    """The systems whose recorded sample follows the text of their conversations, as earlier releases drew it."""
    if not suite.sample_file(instrument).exists():
        return []
    drawn, _ = load_sample(con, suite, instrument, frozen)
    query = f"""SELECT system FROM {drawn} JOIN {frozen} USING (system, item_id) GROUP BY 1
                HAVING count(written_hash) > 0 AND NOT ends_with(coalesce(max(reach), ''), '{sample.BY_TURNS}')"""
    return [system for (system,) in con.execute(query).fetchall()]


def write_sample(suite: Suite, instrument: str, outputs: Iterable[Output], reach: Mapping[str, str]) -> None:
    rows = ([formula_safe(system), formula_safe(item_id), reach.get(system, "")] for system, item_id in outputs)
    _write(suite.sample_file(instrument), (*sample.COLUMNS, sample.REACH), rows)


def read_labels(con: sql.Connection, suite: Suite, instrument: str) -> dict[Vote, Label]:
    """Every row, also of earlier texts and questions, so that writing the file again loses none."""

    def read(tables: list[Table]) -> dict[Vote, Label]:
        labels: dict[Vote, Label] = {}
        for table in tables:
            columns = table.find_all(_LABEL_COLUMNS, {})
            if table.problems or len(columns) != len(table.headers) or not columns.keys() >= set(_LABEL_COLUMNS[:-1]):
                limits.refuse([*table.problems, f"{table.shown} is not as `labels import` wrote it. Restore it."])
            for place, row in table.records(columns):
                cells = {name: unguarded(row.get(name) or "") for name in _LABEL_COLUMNS}
                label = Label(cells.pop("score"), cells.pop("rationale"))
                if labels.setdefault(Vote(**cells), label) != label:
                    raise InputError(f"{place}: this vote is there twice, perhaps after a merge. Keep one.")
        return labels

    path = suite.labels_file(instrument)
    return read_tables(con, {path: _LABEL_COLUMNS[:-1]}, suite.project.show, read) if path.exists() else {}


def write_labels(suite: Suite, instrument: str, labels: Mapping[Vote, Label]) -> None:
    rows = (
        [*map(formula_safe, vote[:4]), label.score, vote.output_hash, formula_safe(label.rationale), vote.question_hash]
        for vote, label in labels.items()
    )
    _write(suite.labels_file(instrument), _LABEL_COLUMNS, rows)
