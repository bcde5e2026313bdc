"""A spreadsheet with outputs and their scores side by side."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.importers.runs import Answer, Mark, Run, Scorer
from eval_assets.importers.table_columns import (
    USUAL_NAMES,
    TableOptions,
    find_roles,
    in_words,
    read_scores,
    score_columns,
    unused_verdicts,
)
from eval_assets.readers import column_name, limits
from eval_assets.readers.formats import read_tables
from eval_assets.readers.headers import squashed
from eval_assets.readers.limits import quoted
from eval_assets.readers.table import Table
from eval_assets.suite.names import suggestion

_REPEATS = (
    "Some inputs have several outputs, which count as one system's repeats. "
    "If they are different systems', import again into a new suite with --column system=HEADER."
)


def read(paths: Sequence[Path], options: TableOptions) -> list[Run]:
    if unknown := [name for name in options.columns if name not in USUAL_NAMES]:
        raise InputError(f"--column: there is no column {unknown[0]!r}. {suggestion(unknown[0], USUAL_NAMES)}")
    keys = [options.columns["output"]] if "output" in options.columns else ["output", *USUAL_NAMES["output"]]
    with sql.connect() as con:
        runs = read_tables(con, dict.fromkeys(paths, keys), str, lambda tables: _runs(tables, options), any_key=True)
    if not runs:
        raise InputError(f"{', '.join(map(str, paths))} has no rows.")
    return runs


def _runs(tables: list[Table], options: TableOptions) -> list[Run]:
    collector = _Collector(options)
    names = [table.sheet or table.source.path.stem for table in tables]
    for table, name in zip(tables, names, strict=True):
        limits.check_file(table.source.path, table.shown, limits.LOADED_WHOLE_BYTES)
        collector.add(table, name if names.count(name) == 1 else table.shown)
    limits.refuse(collector.problems)
    return list(collector.runs.values())


class _Collector:
    """Gathers rows into outputs: a row that repeats an output adds a rater or a criterion to it."""

    def __init__(self, options: TableOptions) -> None:
        self.options = options
        self.runs: dict[str, Run] = {}
        self.problems: list[str] = []
        self._answers: dict[tuple[str, str], tuple[str, Answer]] = {}
        self._repeats: dict[tuple[str, str], list[str]] = {}
        self._given: dict[tuple[str, str, str | None, str], tuple[str, float | str]] = {}

    def add(self, table: Table, default_system: str) -> None:
        roles = find_roles(table, self.options)
        rows = table.records({str(c): c for c, header in enumerate(table.headers) if header.strip()})
        self.problems += table.problems
        if not rows:
            return
        scored = score_columns(table, rows, roles, self.options)
        # A score that the user points to may have another header for each system, so the header does not name it.
        pointed = roles["score"] if "score" in self.options.columns else None
        headed = {c: "score" if c == pointed else column_name(table.headers[c]) for c in scored}

        def criterion_of(row: Mapping[str, str | None], column: int) -> str:
            return (row[str(roles["criterion"])] or "").strip() if "criterion" in roles else headed[column]

        written: dict[str, list[str | None]] = defaultdict(list)
        for column, (_, row) in product(scored, rows):
            written[criterion_of(row, column)].append(row[str(column)])
        values = {criterion: read_scores(table, cells, self.options) for criterion, cells in written.items()}
        verdicts = {criterion for criterion, by_cell in values.items() if in_words(by_cell)}
        by_judge = "rater" in roles and squashed(table.headers[roles["rater"]]).startswith(("judge", "grader"))
        kind = self.options.kind or ("model" if by_judge else "human")
        instrument = self.options.instrument or ("judge" if kind == "model" else "people")
        further = [c for c, h in enumerate(table.headers) if h.strip() and c not in (*roles.values(), *scored)]
        unused = unused_verdicts(table, rows, further) if pointed is None and not self.options.criteria else []
        for place, row in rows:
            cells = {name: row[str(column)] or "" for name, column in roles.items()}
            named = {name: cells[name].strip() for name in ("system", "item_id", "rater", "criterion") if name in cells}
            if blank := [name for name, cell in named.items() if not cell]:
                self.problems.append(f"{place}: {blank[0]} is blank. Fill it in, or remove the row.")
                continue
            system = named.get("system", default_system)
            if system not in self.runs:
                self._add_system(Run(table.shown, system, system, None, {}, [], notes=list(unused)), place)
            run = self.runs[system]
            run.scorers.setdefault(instrument, Scorer(kind)).verdicts |= verdicts
            answer = self._answer(run, place, cells, {table.headers[c]: row[str(c)] for c in further})
            for column in scored:
                criterion = criterion_of(row, column)
                if (value := values[criterion][cell := row[str(column)]]) is None:
                    number = f"a number from {self.options.numbers}" if self.options.scale else "a number"
                    self.problems.append(
                        f"{place}: the score {quoted(cell or '')} of {criterion!r} cannot be read. "
                        f"Write {number} in all its rows, or pass or fail in all."
                    )
                else:
                    mark = Mark(criterion, value, named.get("rater"), cells.get("rationale"))
                    self._check_one_vote(place, system, answer.item_id, mark)
                    answer.marks.setdefault(instrument, []).append(mark)

    def _add_system(self, run: Run, place: str) -> None:
        words = run.system.casefold().split()
        if alike := next((system for system in self.runs if system.casefold().split() == words), None):
            self.problems.append(
                f"{place}: the system {quoted(run.system)} differs from {quoted(alike)} only in case or spacing. "
                "Spell them alike, or name them apart."
            )
        self.runs[run.system] = run

    def _answer(self, run: Run, place: str, cells: Mapping[str, str], extra: dict[str, str | None]) -> Answer:
        item_id = cells["item_id"].strip() if "item_id" in cells else self._made_up_id(run, cells)
        answer = Answer(item_id, cells.get("input"), cells["output"], cells.get("context"), extra)
        first_place, first = self._answers.setdefault((run.system, item_id), (place, answer))
        if first is answer:
            run.answers.append(answer)
        elif (first.input, first.context, first.output) != (answer.input, answer.context, answer.output):
            self.problems.append(
                f"{place}: item {quoted(item_id)} of system {quoted(run.system)} differs from {first_place}. "
                "Give each answer its own id, or name the column that tells systems apart: --column system=HEADER."
            )
        return first

    def _made_up_id(self, run: Run, cells: Mapping[str, str]) -> str:
        asked = f"{cells.get('input', '')}\0{cells.get('context', '')}"
        if not asked.strip("\0 "):  # each row is then an item, unless rows repeat an output for a rater or criterion
            asked = cells["output"] if {"rater", "criterion"} & set(cells) else str(len(run.answers))
        stem = "item-" + hashlib.sha256(asked.encode()).hexdigest()[:12]
        outputs = self._repeats.setdefault((run.system, stem), [])
        if cells["output"] not in outputs or not {"rater", "criterion"} & set(cells):
            outputs.append(cells["output"])
            number = len(outputs)
        else:
            number = outputs.index(cells["output"]) + 1
        if number == 2 and "system" not in cells:
            run.notes.append(_REPEATS)
        return stem if number == 1 else f"{stem}#{number}"

    def _check_one_vote(self, place: str, system: str, item_id: str, mark: Mark) -> None:
        if mark.score != "blank":
            key = (system, item_id, mark.rater, mark.criterion)
            first_place, first = self._given.setdefault(key, (place, mark.score))
            if first != mark.score:
                self.problems.append(
                    f"{place}: {mark.criterion!r} of this output has another score in {first_place}. "
                    "Keep one, or name the column that tells raters apart: --column rater=HEADER."
                )
