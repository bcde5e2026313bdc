"""Gathering a table's rows into outputs: a row that repeats an output adds a rater or a criterion to it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import combinations, repeat

from eval_assets.causes import Cause
from eval_assets.importers.held import loosely
from eval_assets.importers.scales import UNIT, fits
from eval_assets.importers.system_runs import Answer, Mark, SystemRun
from eval_assets.importers.tabular.cell_grid import CellGrid, as_messages
from eval_assets.importers.tabular.cells import ScoreReader, Values
from eval_assets.importers.tabular.grader_names import Grader, graders
from eval_assets.importers.tabular.layout import ScoreColumn, note_unused
from eval_assets.importers.tabular.roles import Roles
from eval_assets.readers.limits import quoted
from eval_assets.suite import Scale

_REPEATS = (
    "Some inputs have several outputs, which count as one system's repeats. "
    "If they are different systems', import again into a new suite with --column system=HEADER."
)
_TOTAL = r"(totals?|sum|mean|average|avg|overall|accuracy|pass rate|success rate)"
_TOTALS = re.compile(rf"(grand )?{_TOTAL}( {_TOTAL})?( (scores?|ratings?|passed|passes))?[ :=%()]*")
_NO_OUTPUTS = "The table has no outputs, so the report can show none, and no judge or person can rate them again."


def _is_total(cells: Mapping[str, str], roles: Roles) -> bool:
    """Such a row has scores, and in the columns that say what was scored it has nothing or only its label."""
    if cells["output"].strip() and cells.get("input", "?").strip():
        return False
    texts = {loosely(cells[name]) for name in ("item_id", "input", "context", "output") if name in roles} - {""}
    return all(map(_TOTALS.fullmatch, texts)) if texts else {"input", "output"} <= roles.keys()


class Collector:
    def __init__(self, reader: ScoreReader) -> None:
        self.reader, self.options = reader, reader.options
        self.runs: dict[str, SystemRun] = {}
        self.problems: list[str] = []
        self._answers: dict[tuple[str, str], tuple[str, Answer]] = {}
        self._repeats: dict[tuple[str, str], list[str]] = {}
        self._given: dict[tuple[str, str, str, str | None, str], tuple[str, float | Cause]] = {}
        self._asked: dict[str, dict[str, list[str | None]]] = defaultdict(lambda: defaultdict(list))
        """By system and table."""
        self._said: set[tuple[str, ...]] = set()

    def add(self, grid: CellGrid, roles: Roles, scored: Sequence[ScoreColumn]) -> None:
        values = self._values(grid, roles, scored)
        verdicts = {criterion for criterion, by_cell in values.items() if self.reader.in_words(by_cell)}
        by = graders(grid, roles, scored, self.options)
        used = {*roles.values(), *(header for column in scored for header in (column.header, column.rationale))}
        further = [header for header in grid.columns if header not in used]
        if scored and "score" not in self.options.columns and not self.options.score_headers:
            note_unused(grid, further, self.reader, numbers=any(c.scorer and "/" not in c.header for c in scored))
        grid.notes += [_NO_OUTPUTS] * ("output" not in roles)
        columns = {header: grid[header] for header in [*filter(None, used), *further]}
        naming = [name for name in ("system", "item_id", "rater", "criterion") if name in roles]
        for row, place in enumerate(grid.places):
            cells = {"output": ""} | {name: columns[header][row] or "" for name, header in roles.items()}
            named = {name: cells[name].strip() for name in naming}
            filled = [
                c for c in scored if values[named.get("criterion", c.criterion)][columns[c.header][row]] != Cause.BLANK
            ]
            if filled and _is_total(cells, roles):
                self.problems.append(f"{place}: this looks like a row of totals, and not like an output. Remove it.")
                continue
            if "" in named.values() and (blank := [n for n in naming if not named[n] and (filled or n != "rater")]):
                self.problems.append(f"{place}: {blank[0]} is blank. Fill it in, or remove the row.")
                continue
            run = self._run(named.get("system", grid.name), grid, place)
            answer = self._answer(run, grid, place, cells, {header: columns[header][row] for header in further})
            for column in scored if named.get("rater") != "" else ():
                if column.rater and not any(other.rater == column.rater for other in filled):
                    continue  # This rater was not given this output.
                criterion, grader = named.get("criterion", column.criterion), by[column.header, named.get("rater")]
                rationale = columns[column.rationale][row] if column.rationale else cells.get("rationale")
                score = self._score(place, criterion, columns[column.header][row], values[criterion])
                if score is not None:
                    mark = Mark(criterion, score, column.rater or named.get("rater"), rationale)
                    self._add_mark(run, answer, grader, mark, place, in_words=criterion in verdicts)

    def _values(self, grid: CellGrid, roles: Roles, scored: Sequence[ScoreColumn]) -> dict[str, Values]:
        """What the cells of each criterion stand for."""
        stated = [(cell or "").strip() for cell in grid[roles["criterion"]]] if "criterion" in roles else None
        written: dict[str, set[str | None]] = defaultdict(set)
        for column in scored:
            for criterion, cell in zip(stated or repeat(column.criterion), grid[column.header], strict=False):
                written[criterion].add(cell)
        values = {criterion: self.reader.read(cells) for criterion, cells in written.items()}
        names = {c.header: c.criterion for c in scored if not (c.scorer and c.scorer.better)}
        for name, criterion in zip(values, values, strict=True) if stated else names.items():
            self.reader.check_direction(grid, name, values[criterion])
        return values

    def _once(self, kind: tuple[str, ...], problem: str) -> None:
        if kind not in self._said:
            self._said.add(kind)
            self.problems.append(problem)

    def _score(self, place: str, criterion: str, cell: str | None, values: Values) -> float | Cause | None:
        value, scale = values[cell], self.options.scale
        if value is None:
            word = quoted(f"{(cell or '').strip()}=SCORE")
            cure = f"Write a number in all its rows, or pass or fail in all; or say what it is with --word {word}."
            fault = f"cannot be read. {cure}"
        elif scale and isinstance(value, float) and self._is_off_scale(value, values, scale):
            cure = "Correct it or --scale; or, if it stands for no score, pass --off-scale missing."
            fault = f"is not on the scale of {scale}. {cure}"
        else:
            return value
        self._once((criterion, cell or ""), f"{place}: the score {quoted(cell or '')} of {criterion!r} {fault}")
        return value

    def _is_off_scale(self, value: float, values: Values, scale: Scale) -> bool:
        """A criterion whose scores are all from 0 to 1 may have that scale, beside others that have `scale`."""
        if self.options.off_scale == "missing" or fits([value], scale):
            return False
        return not fits([other for other in values.values() if isinstance(other, float)], UNIT)

    def _run(self, system: str, grid: CellGrid, place: str) -> SystemRun:
        if system not in self.runs:
            if alike := next((other for other in self.runs if loosely(other) == loosely(system)), None):
                self.problems.append(
                    f"{place}: the system {quoted(system)} differs from {quoted(alike)} only in case or spacing. "
                    "Spell them alike, or name them apart."
                )
            self.runs[system] = SystemRun(
                grid.shown, system, system, None, {}, [], notes=list(grid.notes), unscored=grid.unscored
            )
        return self.runs[system]

    def _answer(
        self, run: SystemRun, grid: CellGrid, place: str, cells: Mapping[str, str], extra: dict[str, str | None]
    ) -> Answer:
        item_id = cells["item_id"].strip() if "item_id" in cells else self._made_up_id(run, cells)
        answer = Answer(item_id, cells.get("input"), cells["output"], cells.get("context"), extra)
        if messages := as_messages(answer.input):
            answer.input, answer.plain_input = messages, answer.input
        if messages := as_messages(answer.output):
            answer.output, answer.plain_output = messages, answer.output
        first_place, first = self._answers.setdefault((run.system, item_id), (place, answer))
        if first is answer:
            run.answers.append(answer)
            self._asked[run.system][grid.shown].append(answer.input or answer.context)
        elif (first.input, first.context, first.output) != (answer.input, answer.context, answer.output):
            self.problems.append(
                f"{place}: item {quoted(item_id)} of system {quoted(run.system)} differs from {first_place}. "
                "Give each answer its own id, or name the column that tells systems apart: --column system=HEADER."
            )
        return first

    def refuse_pooling(self) -> None:
        """Two tables in which one system answers the same inputs are two runs, which must not be averaged."""
        for system, tables in self._asked.items():
            asked = {shown: set(map(loosely, inputs)) for shown, inputs in tables.items() if len(tables) > 1}
            for (a, ours), (b, theirs) in combinations(asked.items(), 2):
                if (shared := ours & theirs - {""}) or "" in ours or "" in theirs:
                    what = "the same inputs" if shared else "inputs that one of them does not give"
                    self._once(
                        (system, b),
                        f"{a} and {b} each have answers of {system!r} to {what}. Import them one at a time, "
                        "each with its own --system. If they are repeats of one run, put them in one table.",
                    )

    def _made_up_id(self, run: SystemRun, cells: Mapping[str, str]) -> str:
        asked = f"{cells.get('input', '')}\0{cells.get('context', '')}"
        if not asked.strip("\0 "):  # Each row is then an item, unless it repeats an output for a rater or criterion.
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

    def _add_mark(self, run: SystemRun, answer: Answer, by: Grader, mark: Mark, place: str, *, in_words: bool) -> None:
        instrument, scorer = by
        if instrument not in run.scorers:
            run.scorers[instrument] = deepcopy(scorer)
        run.scorers[instrument].judges |= scorer.judges
        if in_words:
            run.scorers[instrument].verdicts.add(mark.criterion)
        if mark.score != Cause.BLANK:
            key = (run.system, answer.item_id, instrument, mark.rater, mark.criterion)
            first_place, first = self._given.setdefault(key, (place, mark.score))
            if first != mark.score:
                self.problems.append(
                    f"{place}: {mark.criterion!r} of this output has another score in {first_place}. "
                    "Keep one, or name the column that tells raters apart: --column rater=HEADER."
                )
            if first_place != place:
                return
        answer.marks.setdefault(instrument, []).append(mark)
