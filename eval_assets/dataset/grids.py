"""Grids over whole systems. Many stages line up the same scores, so a run reads each system's only once."""

from collections.abc import Sequence

from eval_assets.dataset.items import items_of
from eval_assets.engine import Inputs
from eval_assets.scoring.design import Key
from eval_assets.scoring.grid import Grid, grid_from
from eval_assets.scoring.scored_rows import Cell, ScoredRows, read_scored_rows
from eval_assets.suite import Scoring


def whole_grid(
    inputs: Inputs, config: Scoring, cells: Sequence[Cell], *, criterion: str | None = None, key: Key = "item_hash"
) -> Grid:
    """As `load_grid` gives it for all of the systems' outputs."""

    def rows(cell: Cell) -> ScoredRows:
        criteria = (None, *config.grading(cell[1]).criteria)
        return inputs.read_once(read_scored_rows, items_of(inputs, cell[0]), (cell,), criteria, key)[criterion][cell]

    return grid_from({cell: rows(cell) for cell in cells}, config, criterion)
