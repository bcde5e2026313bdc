"""Rows of the per-item table as arrays, on the whole score or on a criterion. Grids are made from these."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.scoring.design import Key
from eval_assets.stats.arrays import Codes, Floats, Mask

Cell = tuple[str, str]
"""A system and an instrument."""


@dataclass(frozen=True)
class ScoredRows:
    """One cell's outputs, on one criterion or on the whole score. Each array has an entry for each output."""

    item: NDArray[np.uint64]
    cluster: NDArray[np.uint64]
    covered: Mask
    meant: Mask
    """Those that are covered, and inside whatever part was asked for."""
    cause: NDArray[np.object_]
    """Why the whole score is absent. It is masked where no cause is known."""
    lost_labels: Codes
    risk_share: Floats
    value: Floats
    """NaN where there is none, or none was meant."""
    skipped: Mask
    ruled: Codes
    disputed: Codes

    @classmethod
    def among(cls, found: dict[str, Any], which: slice, criterion: int) -> Self:
        """The fields that differ by criterion are in columns that end in its number."""
        names = (field.name if field.name in found else f"{field.name}_{criterion}" for field in fields(cls))
        return cls(*(found[name][which] for name in names))


def key_number(key: Key) -> str:
    return "('0x' || item_hash)::UBIGINT" if key == "item_hash" else sql.text_number("item_id")


def read_scored_rows(
    con: sql.Connection,
    items: str,
    cells: Sequence[Cell],
    criteria: Sequence[str | None],
    key: Key,
    only: str = "true",
    same_outputs: bool = False,
) -> dict[str | None, dict[Cell, ScoredRows]]:
    """By criterion and cell, where None stands for the whole score. `load_grid` explains the options."""
    wanted = ", ".join(f"({i}, {sql.literal(s)}, {sql.literal(name)})" for i, (s, name) in enumerate(cells))
    rows = f"""
        SELECT {key_number(key)} AS item, system, item_id, cell, coalesce({sql.text_number("cluster")}, 0) AS cluster,
               covered, meant, lost_labels, coalesce(risk_share, 1) AS risk_share,
               CASE WHEN changed AND cause = '{Cause.ABSENT}' THEN '{Cause.EARLIER_TEXT}' ELSE cause END AS cause,
               {", ".join(_on_criterion(criterion, i) for i, criterion in enumerate(criteria))}
        FROM (SELECT *, (covered AND ({only})) IS TRUE AS meant FROM {items})
        JOIN (VALUES {wanted}) wanted(cell, system, instrument) USING (system, instrument)"""
    for i in range(len(criteria) if same_outputs else 0):
        rows = _on_same_outputs(rows, i)
    order = "ORDER BY cell" * (len(cells) > 1)
    found = con.execute(f"SELECT * EXCLUDE (system, item_id) FROM ({rows}) {order}").fetchnumpy()
    ends = np.asarray(found["cell"]).searchsorted(np.arange(len(cells) + 1))
    return {
        criterion: {cell: ScoredRows.among(found, slice(*ends[c : c + 2]), i) for c, cell in enumerate(cells)}
        for i, criterion in enumerate(criteria)
    }


def _on_criterion(criterion: str | None, number: int) -> str:
    score, skipped = "score", f"cause IS NOT DISTINCT FROM '{Cause.NOT_APPLICABLE}'"
    if criterion is not None:
        name = sql.literal(criterion)
        score, skipped = f"criteria[{name}]", f"list_contains(not_applicable, {name})"

    def count(questions: str) -> str:
        own = questions if criterion is None else f"[q FOR q IN {questions} IF q = {sql.literal(criterion)}]"
        return f"(CASE WHEN len({questions}) > 0 AND meant THEN len({own}) ELSE 0 END)::INTEGER AS {questions}_{number}"

    return f"""coalesce(CASE WHEN meant THEN {score} END, 'NaN') AS value_{number}, {skipped} AS skipped_{number},
               {count("ruled")}, {count("disputed")}"""


def _on_same_outputs(rows: str, number: int) -> str:
    value, skipped = f"value_{number}", f"skipped_{number}"
    return f"""
        SELECT * EXCLUDE (unused, uneven)
                 REPLACE (if(uneven, 'NaN', {value}) AS {value}, {skipped} OR (uneven AND unused) AS {skipped})
        FROM (SELECT *, bool_or(meant AND {skipped}) OVER output AS unused,
                     bool_or(meant AND isnan({value})) OVER output AND count(*) OVER repeats > 1 AS uneven
              FROM ({rows})
              WINDOW output AS (PARTITION BY system, item_id), repeats AS (PARTITION BY item, cell))"""
