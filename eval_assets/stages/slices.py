"""Scores and comparisons within each value of a column of the outputs, corrected for the number of values."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from eval_assets import sql, stats
from eval_assets.engine import Inputs, Need, Node, Product, settings
from eval_assets.errors import InputError
from eval_assets.scoring.design import Design
from eval_assets.scoring.grid import Cell, load_grid
from eval_assets.scoring.measure import Measurer, measuring_settings
from eval_assets.stages.frozen import FROZEN, output_column, require_column
from eval_assets.stages.items import items_needs
from eval_assets.stages.scores import SCORES
from eval_assets.suite import Suite, SuiteConfig

SLICES = "slices"
MOST_VALUES = 100
BLANK = "(blank)"


def slices_node(suite: Suite, columns: list[str]) -> Node:
    config = suite.config
    return Node(
        SLICES,
        f"Scores and comparisons by {', '.join(columns)}.",
        partial(_compute, config, columns),
        settings(columns=columns, comparisons=config.comparisons, **measuring_settings(config, config.instruments)),
        [Need(FROZEN), Need(SCORES), *items_needs(config), *(Need(f"design/{name}") for name in config.comparisons)],
    )


def _compute(config: SuiteConfig, columns: list[str], inputs: Inputs) -> Product:
    slices = [(column, value) for column in columns for value in _values(column, inputs)]
    confidence = stats.simultaneous_confidence(config.confidence, len(slices))
    rows = [
        {"column": column, "value": value, **row}
        for column, value in slices
        for row in _of_slice(config, column, value, confidence, inputs)
    ]
    result: dict[str, dict[str, Any]] = {column: {} for column in columns}
    for row in rows:
        found = result[row["column"]].setdefault(row["value"], {"scores": {}, "comparisons": {}})
        if "comparison" in row:
            found["comparisons"][row["comparison"]] = row
        else:
            found["scores"].setdefault(row["system"], {})[row["instrument"]] = row
    return Product({SLICES: rows}, {SLICES: result})


def _value(column: str) -> str:
    return f"coalesce({output_column(column)}, {sql.literal(BLANK)})"


def _values(column: str, inputs: Inputs) -> list[str]:
    outputs = inputs.table("outputs")
    require_column(inputs.con, outputs, column, SLICES)
    found = inputs.rows(f"SELECT DISTINCT {_value(column)} AS value FROM {outputs} ORDER BY 1 LIMIT {MOST_VALUES + 1}")
    if len(found) > MOST_VALUES:
        raise InputError(
            f"suite.yaml: the slice {column!r} has over {MOST_VALUES} values. Add a column that groups them."
        )
    return [row["value"] for row in found]


def _of_slice(
    config: SuiteConfig, column: str, value: str, confidence: float, inputs: Inputs
) -> Iterator[dict[str, Any]]:
    inputs.con.execute(
        f"""CREATE OR REPLACE TEMP TABLE slice AS
            SELECT system, item_id FROM {inputs.table("outputs")} WHERE {_value(column)} = {sql.literal(value)}"""
    )

    def measurer(cells: list[Cell], *, drop: bool | None = None, **options: Any) -> Measurer:
        only = "(system, item_id) IN (SELECT (system, item_id) FROM slice)"
        return Measurer(
            config, load_grid(inputs.con, inputs.table("items"), config, cells, only=only, **options), drop, confidence
        )

    for name in config.instruments:
        rated = (
            system for system, by in inputs.results[SCORES][SCORES].items() if by.get(name, {}).get("status") == "ok"
        )
        if cells := [(system, name) for system in rated]:
            scores = measurer(cells)
            for cell in (cell for cell in cells if scores.meant([cell]).any()):
                yield {"system": cell[0], "instrument": name, **scores.paired({cell: 1})}
    for name, comparison in config.comparisons.items():
        design = Design(**inputs.results[f"design/{name}"])
        if design.design:
            a, b = (comparison.a, comparison.instrument), (comparison.b, comparison.instrument)
            pair = measurer([a, b], drop=comparison.missing == "drop", criterion=comparison.criterion, key=design.key)
            finding = pair.between(design, {a: 1}, {b: 1})
            yield {"comparison": name, "instrument": comparison.instrument, "design": design.design, **finding}
