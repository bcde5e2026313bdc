"""Intervals drawn as SVG, alone or as the steps of a waterfall.

Places are percentages of the width, so a chart stretches to any screen while its text keeps its size.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape

from eval_assets.display.units import Units
from eval_assets.scoring.finding import Difference, Finding
from eval_assets.suite import Scale

# On a page the style sheet sets each colour, light or dark. A chart in a file of its own takes the one given here.
COLOURS = {
    "plain": "var(--link, #2f5f98)",
    "good": "var(--good, #1c7149)",
    "bad": "var(--bad, #b3372c)",
    "unsure": "var(--muted, #6d7580)",
    "warn": "var(--warn, #96620a)",
}
INK, MUTED, GRID, PAPER = "var(--ink, #1d232b)", "var(--muted, #5c6570)", "var(--rule, #e6e8eb)", "var(--paper, #fff)"
# Room at each end of the axis, in percent, for the outer ticks' labels.
MARGIN = 5
ROW_HEIGHT = 40
LONGEST_LABEL = 34


@dataclass(frozen=True)
class Row:
    label: str
    finding: Finding
    tone: str = "plain"
    note: str = ""
    bar: tuple[float, float] | None = None
    """Where a waterfall's step starts and ends."""
    units: Units | None = None
    """Its own, where they are not the axis's."""
    tag: str = ""
    says: str = ""
    flags: Sequence[str] = ()
    value: tuple[str, str] | None = None
    """What to write in place of the estimate and its range."""

    @property
    def whisker(self) -> tuple[float, ...]:
        """A step's interval is drawn about its end, with its start held still."""
        if not self.finding.ok:
            return ()
        _, low, high = self.finding.numbers
        return (self.bar[0] + low, self.bar[0] + high) if self.bar else (low, high)


@dataclass(frozen=True)
class Plot:
    rows: Sequence[Row]
    units: Units
    lines: Sequence[float] = ()
    """Zero, or a gate's thresholds."""
    scale: Scale | None = None
    """No tick is drawn outside it."""
    reach: Sequence[float] = ()
    """Further values that the axis must hold, so that several plots can share one."""

    @cached_property
    def _range(self) -> tuple[float, float]:
        drawn = (value for row in self.rows for value in (*row.whisker, *(row.bar or ())))
        return spanning([*self.lines, *self.reach, *drawn])

    @cached_property
    def ticks(self) -> list[float]:
        low, high = self.scale.bounds if self.scale else (-math.inf, math.inf)
        drawn = any(row.whisker for row in self.rows)
        return [tick for tick in round_ticks(*self._range) if drawn and low - 1e-9 <= tick <= high + 1e-9]

    def x(self, value: float) -> str:
        return f"{self._place(value):.1f}%"

    def _place(self, value: float) -> float:
        low, high = self._range
        return MARGIN + (100 - 2 * MARGIN) * (value - low) / (high - low)

    def value(self, row: Row) -> tuple[str, str]:
        return row.value or (row.units or self.units).parts(row.finding, self.lines)

    def marks(self, row: Row, *, grid: bool = True) -> str:
        """The content of one row's `<svg>`. It holds no text of the user's."""
        if not row.whisker:
            return ""
        colour, (low, high) = COLOURS[row.tone], map(self.x, row.whisker)
        parts = [_upright(self.x(tick), GRID) for tick in self.ticks if grid]
        parts += [_upright(self.x(line), MUTED, dashed=True) for line in self.lines]
        if row.bar:
            left, right = sorted(map(self._place, row.bar))
            return "".join(parts) + (
                _upright(self.x(row.bar[0]), MUTED, "0", "50%")
                + _upright(self.x(row.bar[1]), MUTED, "50%")
                + f'<rect x="{left:.1f}%" width="{max(right - left, 0.3):.1f}%" y="50%" height="20" rx="2" '
                f'transform="translate(0 -10)" fill="{colour}" opacity="{0.3 if row.tone == "unsure" else 0.6}"/>'
                f'<line x1="{low}" x2="{high}" y1="50%" y2="50%" stroke="{INK}" stroke-width="1.5"/>'
            )
        fill = PAPER if row.tone == "unsure" else colour
        return "".join(parts) + (
            f'<g stroke="{colour}"><line x1="{low}" x2="{high}" y1="50%" y2="50%" stroke-width="3" '
            f'stroke-linecap="round"/><circle cx="{self.x(row.finding.numbers[0])}" cy="50%" r="4.5" '
            f'stroke-width="2" fill="{fill}"/></g>'
        )

    def axis(self, ticks: Iterable[float] | None = None) -> str:
        return "".join(svg_text(self.x(tick), 14, self.units.exact(tick), "middle") for tick in ticks or self.ticks)

    def svg(self) -> str:
        """The plot with its labels, as a file of its own."""
        height, parts = ROW_HEIGHT * len(self.rows), []
        for index, row in enumerate(self.rows):
            top = ROW_HEIGHT * index
            estimate, span = self.value(row)
            parts += [
                svg_text(12, top + (18 if row.note else 24), _shortened(row.label), size=13, colour=INK),
                svg_text(12, top + 33, _shortened(row.note, 44)),
                f'<svg x="270" y="{top}" width="330" height="{ROW_HEIGHT}">{self.marks(row)}</svg>',
                svg_text(728, top + 18, estimate or "blocked", "end", 13, INK),
                svg_text(728, top + 33, span, "end"),
            ]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{height + 24}" '
            f'viewBox="0 0 740 {height + 24}" font-family="sans-serif"><rect width="100%" height="100%" fill="#fff"/>'
            f'{"".join(parts)}<svg x="270" y="{height}" width="330" height="24" overflow="visible">{self.axis()}</svg>'
            "</svg>"
        )


def forest_svg(findings: Mapping[str, Finding], scale: Scale | None = None, *, differences: bool = True) -> str:
    """Labelled findings on one axis. Differences are drawn against zero, and hollow where they include it."""
    rows = [
        Row(label, found, "unsure" if differences and not found.side else "plain", _design(found))
        for label, found in findings.items()
    ]
    return Plot(rows, Units.of(scale, signed=differences), [0] if differences else []).svg()


def _design(finding: Finding) -> str:
    return (finding.design if isinstance(finding, Difference) else None) or ""


def spanning(values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values, default=0), max(values, default=1)
    return (low, high) if high - low > 1e-12 else (low - 0.5, high + 0.5)


def round_ticks(low: float, high: float) -> list[float]:
    """Two to six round numbers."""
    power = 10.0 ** math.floor(math.log10((high - low) / 5.5))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 5.5)
    return [index * step for index in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def _upright(x: str, colour: str, top: str = "0", bottom: str = "100%", *, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="3"' if dashed else ""
    return f'<line x1="{x}" x2="{x}" y1="{top}" y2="{bottom}" stroke="{colour}"{dashes}/>'


def svg_text(x: float | str, y: float, text: str, anchor: str = "start", size: int = 11, colour: str = MUTED) -> str:
    return f'<text x="{x}" y="{y:g}" text-anchor="{anchor}" font-size="{size}" fill="{colour}">{escape(text)}</text>'


def _shortened(text: str, longest: int = LONGEST_LABEL) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
