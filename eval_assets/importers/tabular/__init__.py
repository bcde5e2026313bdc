"""Tables with outputs and their scores side by side: spreadsheets, and what pandas, ragas and MLflow write."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.importers.options import Options
from eval_assets.importers.scales import UNIT, fits
from eval_assets.importers.system_runs import Recorded, Recount, SystemRun
from eval_assets.importers.tabular import json_rows
from eval_assets.importers.tabular.cell_grid import CellGrid
from eval_assets.importers.tabular.cells import ScoreReader
from eval_assets.importers.tabular.collecting import Collector
from eval_assets.importers.tabular.grader_names import name_judges
from eval_assets.importers.tabular.layout import ScoreColumn, score_columns
from eval_assets.importers.tabular.metrics import known_metrics, tidy_traces
from eval_assets.importers.tabular.roles import NOT_KEPT, USUAL_NAMES, find_roles, names_of
from eval_assets.importers.values import finite
from eval_assets.readers import limits, outputs
from eval_assets.readers.formats import read_tables
from eval_assets.readers.headers import header_fit
from eval_assets.readers.table import Table
from eval_assets.suite.names import suggestion

_MEANS = r"(\w*(aggregate|average|mean|summary|overall)\w*\.|(metrics|scores)\.|(avg|mean|average)_)*"
_SIZE = re.compile(r"(\w+\.)?(total|(total|n|num)_(questions|samples|examples|items|cases|tests|rows))")


def read(paths: Sequence[Path], options: Options) -> list[SystemRun]:
    with sql.connect() as con:
        return collect(con, [(grid, []) for path in paths for grid in read_grids(con, path, options)], options)


def read_grids(con: sql.Connection, path: Path, options: Options) -> list[CellGrid]:
    if json_rows.is_document(path):
        return list(json_rows.grids(path, options.rows))
    if options.rows:
        raise InputError(f"--rows names a key of a JSON object, and {path} is not one. Leave it out.")
    limits.check_file(path, str(path), limits.LOADED_WHOLE_BYTES)

    def grids(tables: list[Table]) -> list[CellGrid]:
        found = [CellGrid.of_table(table, table.sheet or path.stem) for table in tables]
        limits.refuse([problem for table in tables for problem in table.problems])
        return found

    def has_keys(tables: list[Table]) -> bool:
        return any(header_fit(table.headers, table.source.keys)[0] for table in tables)

    output = options.columns.get("output")
    keys = names_of("output") if output is None else [output] * (output != NOT_KEPT)
    found = read_tables(con, {path: keys}, str, lambda tables: grids(tables) if has_keys(tables) else [], any_key=True)
    # Without outputs, the header is the row that best fits the other columns.
    others = [*options.columns.values(), *options.score_headers, *names_of("input"), *names_of("score"), "id"]
    return found or read_tables(con, {path: others}, str, grids) or [CellGrid(str(path), path.stem, [], {})]


def collect(
    con: sql.Connection, grids: Sequence[tuple[CellGrid, list[ScoreColumn]]], options: Options
) -> list[SystemRun]:
    """Each grid comes with its columns of scores, if its format says which those are."""
    if unknown := [name for name in options.columns if name not in USUAL_NAMES]:
        raise InputError(f"--column: there is no column {unknown[0]!r}. {suggestion(unknown[0], USUAL_NAMES)}")
    collector, names = Collector(ScoreReader(con, options)), [grid.name for grid, _ in grids]
    for grid, stated in (entry for entry in grids if entry[0].places):
        grid.name = grid.name if names.count(grid.name) == 1 else grid.shown
        metrics = known_metrics(grid)
        tidy_traces(grid)
        roles = find_roles(grid, options, [column.header for column in stated])
        grid.refuse_errors([roles.get(name) for name in outputs.COLUMNS])
        scored = stated or score_columns(grid, roles, collector.reader, metrics)
        scored = _readable(grid, scored, collector.reader) if metrics and scored == metrics else scored
        collector.add(grid, roles, scored)
        if len(own := [run for run in collector.runs.values() if run.source == grid.shown]) == 1:
            _add_recorded(own[0], grid, scored)
            _check_size(own[0], grid)
    collector.refuse_pooling()
    limits.refuse(collector.problems)
    if not collector.runs:
        raise InputError(f"{', '.join(grid.shown for grid, _ in grids)} has no rows.")
    name_judges(runs := list(collector.runs.values()))
    return runs


def _readable(grid: CellGrid, metrics: Sequence[ScoreColumn], reader: ScoreReader) -> list[ScoreColumn]:
    """A tool's metric may give categories or text, which must not keep its other metrics out."""
    read = {column.header: set(reader.read(grid[column.header]).values()) for column in metrics}
    worded = [c for c in metrics if None in read[c.header] and not any(isinstance(v, float) for v in read[c.header])]
    if len(worded) == len(metrics):
        return list(metrics)
    grid.notes += [f"{column.header} is left out: it is in words. Map them with --word." for column in worded]
    return [column for column in metrics if column not in worded]


def _add_recorded(run: SystemRun, grid: CellGrid, scored: Sequence[ScoreColumn]) -> None:
    """The means that a document gives beside its rows, for the instruments that are one column."""
    for instrument, scorer in run.scorers.items() if grid.summary else ():
        criteria = {mark.criterion for _, mark in run.marks(instrument)}
        headers = [column.header.rpartition(".")[2] for column in scored if {column.criterion} == criteria]
        if len(headers) != 1 or len({mark.rater for _, mark in run.marks(instrument)}) > 1:
            continue
        name = "(accuracy|pass_rate|{})" if headers[0] in ("correct", "is_correct", "pass", "passed") else "{}"
        pattern = re.compile(_MEANS + name.format(re.escape(headers[0])))
        # A count of passes often has the same name as the column.
        stated = {finite(v) for k, v in grid.summary.items() if pattern.fullmatch(k) and not isinstance(v, int)}
        if len(stated) == 1 and (mean := stated.pop()) is not None:
            decimals = len(repr(mean).partition(".")[2])
            if mean > 1 and fits([score for _, score in run.scores(instrument)], UNIT):  # It is a percentage.
                mean, decimals = mean / 100, 2 if mean.is_integer() else decimals + 2
            scorer.recorded = Recorded(mean, precision=0.51 * 10.0 ** -min(max(decimals, 2), 4))
            for answer, mark in run.marks(instrument):
                if mark.score == Cause.BLANK:
                    answer.marks[instrument] = [replace(mark, recounts=(Recount("counts a blank as 0", 0.0),))]


def _check_size(run: SystemRun, grid: CellGrid) -> None:
    """A document may say how many rows its run has."""
    for key, size in grid.summary.items():
        if _SIZE.fullmatch(key) and isinstance(size, int) and size > len(grid.places):
            run.doubt = f"gives {size} as its {key!r}"
