"""Dagster renders descriptions and previews as Markdown, in which users' text must stay text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from eval_assets.digits import enough_digits

LONGEST_CELL = 80


def as_text(text: str) -> str:
    return re.sub(r"[\\`*<>\[\]|~&]|\b_|_\b", r"\\\g<0>", text)


def rounded(values: Mapping[str, Any], least: int = 4) -> dict[str, Any]:
    """Dagster shows every digit of a float. These keep as many as tell an interval's numbers apart, and from 0."""
    digits = enough_digits([0.0, *(values.get(key) for key in ("estimate", "low", "high"))], least)
    return {key: round(value, digits) if isinstance(value, float) else value for key, value in values.items()}


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    lines = [
        list(rows[0]),
        ["---"] * len(rows[0]),
        *([_cell(value) for value in rounded(row, 3).values()] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, float):
        return "" if value is None else f"{value:.10g}"
    text = " ".join((", ".join(value) if isinstance(value, list) else str(value)).split())
    return as_text(text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…")
