"""What the cells of a column of scores stand for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.importers.options import Options
from eval_assets.importers.scales import PASS_FAIL
from eval_assets.importers.tabular.cell_grid import CellGrid
from eval_assets.importers.tabular.roles import words_of
from eval_assets.readers.limits import quoted
from eval_assets.readers.score_cells import parse_scores
from eval_assets.suite import Scale

Values = dict[str | None, float | Cause | None]
"""A score, why there is none, or None for a cell that cannot be read."""
_ANY_NUMBER = Scale(-1e12, 1e12)
_FAULTS = re.compile(r"(toxic|hallucinat|violat|fabricat|harmful|offensive).*|harm|unsafe|bias(ed)?|wrong|incorrect")
_NEGATIONS = {"no", "not", "non", "free", "without", "avoids", "pass", "passed", "check", "ok"}
_REVERSED = {"yes": "fail", "y": "fail", "true": "fail", "no": "pass", "n": "pass", "false": "pass"}


def plain_words(cells: Iterable[str | None]) -> set[str]:
    return {(cell or "").strip().lower() for cell in cells}


@dataclass(frozen=True)
class ScoreReader:
    con: sql.Connection
    options: Options

    def read(self, cells: Iterable[str | None]) -> Values:
        """A criterion is read as passes and fails, unless it has other numbers."""
        meanings = {cell: self.options.meaning(cell) if cell else None for cell in set(cells)}
        own = [cell for cell, meaning in meanings.items() if meaning is None]
        verdicts, numbers = self._parse(own, PASS_FAIL), self._parse(own, _ANY_NUMBER)
        if self.options.scale:  # On a small scale, the comma of 4,125 marks decimals.
            numbers |= {c: v for c, v in self._parse(own, self.options.scale).items() if v is not None}
        if "good" in plain_words(meanings):  # Beside good, ok is a middle grade.
            verdicts |= {cell: None for cell in own if plain_words([cell]) == {"ok"}}
        graded = any(isinstance(meaning, float) and not 0 <= meaning <= 1 for meaning in meanings.values())
        numeric = graded or any(verdicts[cell] is None and numbers[cell] is not None for cell in own)
        return meanings | (numbers if numeric else verdicts)

    def _parse(self, cells: Iterable[str | None], scale: Scale) -> Values:
        return {cell: Cause(v) if isinstance(v, str) else v for cell, v in parse_scores(self.con, cells, scale).items()}

    def holds_scores(self, cells: Iterable[str | None]) -> bool:
        values = self.read(cells).values()
        return any(isinstance(value, float) for value in values) and None not in values

    def in_words(self, values: Values) -> bool:
        """Whether the scores are verdicts such as pass and no."""
        scores = {cell or "": value for cell, value in values.items() if isinstance(value, float)}
        words = (cell for cell in scores if not any(map(str.isdigit, cell)) and not self.options.is_number(cell))
        return all(0 <= value <= 1 for value in scores.values()) and any(words)

    def check_direction(self, grid: CellGrid, name: str, values: Values) -> None:
        """Under a name such as `toxic`, a yes or a high score is likely to be the bad one."""
        words = words_of(name)
        if not any(map(_FAULTS.fullmatch, words)) or _NEGATIONS.intersection(words):
            return
        unmapped = sorted(plain_words(cell for cell in values if self.options.meaning(cell) is None))
        if cure := " ".join(f"--word {word}={_REVERSED[word]}" for word in unmapped if word in _REVERSED):
            raise InputError(
                f"{grid.shown}: a yes would count as a pass of {quoted(name)}, which sounds like a fault. If it is "
                f"one, pass {cure}; if not, map them the other way. --word applies to all the criteria, so where "
                "they differ, import each with its own --criterion and --instrument."
            )
        if not self.in_words(values) and not self.options.words:
            grid.notes.append(
                f"A higher {quoted(name)} counts as better. If it is worse, give it an instrument of its own, "
                "with `rubric: {better: lower}`."
            )
