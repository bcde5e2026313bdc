"""Dagster renders descriptions and previews as Markdown, in which users' text must stay text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

LONGEST_CELL = 80


def as_text(text: str) -> str:
    return re.sub(r"[\\`*<>\[\]|~&]|\b_|_\b", r"\\\g<0>", text)


def rounded(value: float) -> float:
    """Four decimals, or as many more as a small number needs to stay apart from zero."""
    return round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}")


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, float):
        return "" if value is None else f"{rounded(value):g}"
    text = " ".join((", ".join(value) if isinstance(value, list) else str(value)).split())
    return as_text(text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…")
