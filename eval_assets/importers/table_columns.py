"""Which column of a spreadsheet holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from eval_assets.errors import InputError
from eval_assets.importers.scales import PASS_FAIL
from eval_assets.readers.headers import squashed
from eval_assets.readers.limits import quoted
from eval_assets.readers.scores import parse_scores
from eval_assets.readers.table import Table
from eval_assets.suite import Scale
from eval_assets.suite.names import suggestion

Row = tuple[str, dict[str, str | None]]
Values = dict[str | None, float | str | None]
"""What each cell stands for, as `parse_scores` gives it."""
USUAL_NAMES = {
    "item_id": ("id", "item", "sample_id", "question_id", "example_id", "case_id"),
    "system": ("model", "model_name", "variant"),
    "input": ("prompt", "question", "query"),
    "context": (),
    "output": ("response", "answer", "completion", "reply", "model_output"),
    "rater": ("annotator", "reviewer", "labeller", "labeler", "judge", "judge_model", "grader"),
    "criterion": ("metric", "dimension"),
    "score": ("verdict", "rating", "grade", "pass", "passed", "correct"),
    "rationale": ("comment", "comments", "explanation", "reason", "notes"),
}
_ANY_NUMBER = Scale(-1e12, 1e12)


@dataclass(frozen=True)
class TableOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name: the header."""
    criteria: Sequence[str] = ()
    """The headers of the columns of scores."""
    scale: tuple[float, float] | None = None
    kind: Literal["model", "human"] | None = None
    instrument: str | None = None

    @property
    def numbers(self) -> Scale:
        return Scale(*self.scale) if self.scale else _ANY_NUMBER


def _column(table: Table, header: str) -> int:
    if (column := table.find(header)) is None:
        raise InputError(f"{table.shown} has no column {header!r}. {suggestion(header, table.headers)}")
    return column


def find_roles(table: Table, options: TableOptions) -> dict[str, int]:
    roles = {name: _column(table, header) for name, header in options.columns.items()}
    taken = {*roles.values(), *(_column(table, header) for header in options.criteria)}
    for name, usual in USUAL_NAMES.items():
        if name in roles or (options.criteria and name in ("score", "criterion")):
            continue
        free = {c: squashed(header) for c, header in enumerate(table.headers) if c not in taken}
        found = [c for c in free if free[c] == squashed(name)] or [c for c in free if free[c] in map(squashed, usual)]
        if len(found) > 1 and name not in ("rationale", "score"):
            choices = " or ".join(f"--column {name}={table.headers[column]!r}" for column in found)
            raise InputError(f"{table.shown}: more than one column could be the {name}. Pass {choices}.")
        if len(found) == 1:
            roles[name] = found[0]
    if "output" not in roles:
        present = ", ".join(map(quoted, table.headers[:20]))
        raise InputError(f"{table.shown} has no column 'output'; it has {present}. Pass --column output=HEADER.")
    return roles


def in_words(values: Values) -> bool:
    return any(isinstance(value, float) and not any(map(str.isdigit, cell or "")) for cell, value in values.items())


def unused_verdicts(table: Table, rows: list[Row], columns: Sequence[int]) -> list[str]:
    """A note on the columns of yes and no that were passed over, in case they are criteria."""
    found = {c: parse_scores(table.source.con, (row[str(c)] for _, row in rows), PASS_FAIL) for c in columns}
    names = [
        quoted(table.headers[c]) for c, values in found.items() if in_words(values) and None not in values.values()
    ]
    advice = "To score them, import into a new suite with --criterion for every column of scores."
    return [f"These columns of yes and no are not taken for scores: {', '.join(names)}. {advice}"] if names else []


def read_scores(table: Table, cells: Sequence[str | None], options: TableOptions) -> Values:
    """A criterion is read as passes and fails, unless it has other numbers."""
    words, numbers = (parse_scores(table.source.con, cells, s) for s in (PASS_FAIL, options.numbers))
    return numbers if any(words[cell] is None and numbers[cell] is not None for cell in numbers) else words


def score_columns(table: Table, rows: list[Row], roles: Mapping[str, int], options: TableOptions) -> list[int]:
    """Columns of numbers or of yes and no may be tokens, times or flags, so those count only if nothing else can."""
    if options.criteria:
        return [_column(table, header) for header in options.criteria]
    possible, verdicts = [], []
    for column, header in enumerate(table.headers):
        if header.strip() and column not in roles.values():
            cells = [row[str(column)] for _, row in rows]
            values = read_scores(table, cells, options).values()
            if any(isinstance(value, float) for value in values) and None not in values:
                possible.append(column)
            if {"pass", "fail"} & {(cell or "").strip().lower() for cell in cells}:
                verdicts.append(column)
    if "score" in roles and ("criterion" in roles or "score" in options.columns or not verdicts):
        return [roles["score"]]
    if verdicts and "score" not in roles:
        _refuse_side_by_side(table, roles["output"], verdicts)
        return verdicts
    possible = sorted({*possible, *verdicts, *([roles["score"]] if "score" in roles else [])})
    flags = " ".join(f"--criterion {table.headers[column]!r}" for column in possible)
    hint = f"These could be: {flags}" if flags else "None holds only numbers, or only passes and fails."
    raise InputError(f"{table.shown}: say which columns hold scores, with --criterion for each. {hint}")


def _refuse_side_by_side(table: Table, output: int, verdicts: Sequence[int]) -> None:
    """Beside `Answer A` and `Score A`, `Score B` is another system's score, and no criterion."""
    words = {c: set(re.findall(r"[^\W\d_]+|\d+", table.headers[c].lower())) for c in (output, *verdicts)}
    marks = words[output] - {"output", *USUAL_NAMES["output"]}
    if len({frozenset(words[column] & marks) for column in verdicts}) > 1:
        raise InputError(
            f"{table.shown}: some of {', '.join(quoted(table.headers[c]) for c in verdicts)} may score another output "
            f"than {quoted(table.headers[output])}. Name its own, with --column score=HEADER or --criterion for each."
        )
