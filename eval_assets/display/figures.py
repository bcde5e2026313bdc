"""Findings as the rows of a figure on the page."""

from dataclasses import dataclass

from eval_assets.display.charts import Plot, Row
from eval_assets.display.phrases import flags, size
from eval_assets.display.units import Units
from eval_assets.scoring.finding import Finding
from eval_assets.suite import Scale

MOST_ROWS = 200


@dataclass(frozen=True)
class Figure:
    plot: Plot
    title: str = ""
    left_out: int = 0


def figure(rows: list[Row], scale: Scale | None, title: str = "", *, signed: bool = True) -> Figure:
    """With `signed`, the rows are differences, and are drawn against zero."""
    plot = Plot(rows[:MOST_ROWS], Units.of(scale, signed=signed), [0] if signed else [], None if signed else scale)
    return Figure(plot, title, max(len(rows) - MOST_ROWS, 0))


def row(label: str, finding: Finding, says: str = "", tone: str = "plain") -> Row:
    if not finding.ok:
        return Row(label, finding, says=says or str(finding.reason))
    return Row(label, finding, tone, size(finding), says=says, flags=flags(finding))


def effect(label: str, finding: Finding, says: str = "") -> Row:
    """A difference with no better side. It is hollow unless its interval leaves out zero."""
    return row(label, finding, says, "plain" if finding.side else "unsure")
