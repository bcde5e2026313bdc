"""The instrument that each of a table's scores belongs to. People share one, and each judge model has its own."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Literal

from eval_assets.importers.options import Options
from eval_assets.importers.system_runs import Scorer, SystemRun
from eval_assets.importers.tabular.cell_grid import CellGrid
from eval_assets.importers.tabular.layout import ScoreColumn, is_judge, names_a_model
from eval_assets.importers.tabular.roles import Roles
from eval_assets.importers.values import plain_name

Grader = tuple[str, Scorer]
"""An instrument's name, and what is known of it."""
_JUDGE = "\0"
"""What parts a judge's name from its instrument's, until it is known whether there are several."""


def _kind(rater: str | None, header: str, tool: Scorer | None) -> Literal["model", "human"]:
    """`header` is that of the column which names the rater."""
    if rater is None:
        return tool.kind if tool else "human"
    return "model" if names_a_model(rater) or is_judge(header) else "human"


def graders(
    grid: CellGrid, roles: Roles, scored: Sequence[ScoreColumn], options: Options
) -> dict[tuple[str, str | None], Grader]:
    """By the header of the scores and the cell of the rater's column."""
    cells: set[str | None] = {(cell or "").strip() for cell in grid[roles["rater"]]} if "rater" in roles else {None}
    of_criteria, found = _of_criteria([column for column in scored if not column.instrument]), {}
    for column, cell in product(scored, cells):
        rater = column.rater or cell
        tool = (column.scorer or Scorer()) if column.instrument else of_criteria
        kind = options.kind or _kind(rater, column.rater or roles.get("rater", ""), tool)
        name = column.instrument or options.instrument or ("judge" if kind == "model" else "people")
        scorer = replace(tool or Scorer(), kind=kind)
        if kind == "human":
            scorer.method = None
        elif rater:
            name, scorer.judges = f"{name}{_JUDGE}{rater}", {rater}
        if name.partition(_JUDGE)[0] == "judge" and not (options.kind or options.instrument):
            scorer.aliases = ["people"]
        found[column.header, cell] = name, scorer
    return found


def _of_criteria(columns: Sequence[ScoreColumn]) -> Scorer | None:
    """What they have in common, if they are all a tool's metrics."""
    if len(scorers := [column.scorer for column in columns if column.scorer]) < len(columns):
        return None
    shared = {key: {getattr(scorer, key) for scorer in scorers} for key in ("kind", "better", "method", "scale")}
    judges = {judge for scorer in scorers for judge in scorer.judges}
    return Scorer(judges=judges, **{key: values.pop() for key, values in shared.items() if len(values) == 1})


def name_judges(runs: Sequence[SystemRun]) -> None:
    """A sole judge's instrument has the plain name, and several are each named for their model."""
    names = {name: name.partition(_JUDGE) for run in runs for name in run.scorers}
    stems = [stem for stem, _, _ in names.values()]
    taken: set[str] = set()
    for name, (stem, _, judge) in names.items():
        if not judge:
            continue
        full = plain_name(judge if judge.startswith(stem) else f"{stem}_{judge}")
        full = f"{full}_{len(taken)}" if full in taken else full
        taken.add(full)
        final, alias = (stem, full) if stems.count(stem) == 1 else (full, stem)
        for run in (run for run in runs if name in run.scorers):
            run.scorers = {final if own == name else own: scorer for own, scorer in run.scorers.items()}
            run.scorers[final].aliases = [alias, *run.scorers[final].aliases]
            for answer in (answer for answer in run.answers if name in answer.marks):
                answer.marks[final] = answer.marks.pop(name)
