"""Scores and comparisons within each value of a column of the outputs, corrected for the number of values."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from eval_assets import sql, stats
from eval_assets.engine import Inputs, Need, Node, Product, settings
from eval_assets.errors import InputError
from eval_assets.scoring.design import Design, Key
from eval_assets.scoring.grid import Grid, load_grid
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
    # Outputs of the same items that are outside the slice stay, so that they do not look absent.
    inputs.con.execute(
        f"""CREATE OR REPLACE TEMP TABLE slice AS
            WITH inside AS (
                SELECT system, item_id, item_hash FROM {inputs.table("outputs")}
                WHERE {_value(column)} = {sql.literal(value)})
            SELECT *, (system, item_id) IN (SELECT (system, item_id) FROM inside) AS is_inside
            FROM {inputs.table("items")}
            WHERE item_hash IN (SELECT item_hash FROM inside) OR item_id IN (SELECT item_id FROM inside)"""
    )
    overall = inputs.results[SCORES][SCORES]

    @cache
    def grid(instrument: str, criterion: str | None, key: Key) -> Grid:
        cells = [(system, instrument) for system in overall if instrument in overall[system]]
        return load_grid(inputs.con, "slice", config, cells, criterion=criterion, key=key, only="is_inside")

    for system, name in ((s, name) for s in overall for name in overall[s] if overall[s][name]["status"] == "ok"):
        scores = Measurer(config, grid(name, None, "item_hash"), confidence=confidence)
        if scores.meant([(system, name)]).any():
            yield {"system": system, "instrument": name, **scores.paired({(system, name): 1})}
    for name, asked in config.comparisons.items():
        design = Design(**inputs.results[f"design/{name}"])
        if design.design:
            pair = Measurer(
                config, grid(asked.instrument, asked.criterion, design.key), asked.missing == "drop", confidence
            )
            a, b = (asked.a, asked.instrument), (asked.b, asked.instrument)
            if not (pair.grid.columns[a].due | pair.grid.columns[b].due).any():
                continue
            finding = pair.between(design, {a: 1}, {b: 1})
            yield {"comparison": name, "instrument": asked.instrument, "design": design.design, **finding}
