"""Each round's mean verdict, drawn in order."""

from collections.abc import Sequence
from html import escape

from eval_assets.analyses.drift.model import Night
from eval_assets.display.charts import COLOURS, GRID, round_ticks, spanning, svg_text
from eval_assets.display.units import Units


def trend_marks(rounds: Sequence[Night]) -> str:
    """The content of an `<svg>` 170 high: each round's mean verdict, in order."""
    means = [found.mean or 0 for found in rounds]
    # A fixed least range keeps a judge's ordinary noise from filling the chart.
    low, high = spanning([max(min(means) - 0.05, 0), min(max(means) + 0.05, 1)])

    def y(mean: float) -> str:
        return f"{140 - 128 * (mean - low) / (high - low):.1f}"

    parts = []
    for tick in round_ticks(low, high):
        parts.append(f'<line x1="0" x2="100%" y1="{y(tick)}" y2="{y(tick)}" stroke="{GRID}"/>')
        parts.append(svg_text(0, float(y(tick)) - 3, Units(percent=True).exact(tick)))
    for index, found in enumerate(rounds):
        x, mean = f"{12 + 85 * index / max(len(rounds) - 1, 1):.2f}%", y(means[index])
        colour = COLOURS["warn" if found.pinned else "plain" if found.comparable else "unsure"]
        if found.pinned:
            parts.append(f'<line x1="12%" x2="100%" y1="{mean}" y2="{mean}" stroke="{colour}" stroke-dasharray="3"/>')
        parts.append(
            f'<circle cx="{x}" cy="{mean}" r="{4 if len(rounds) < 60 or found.pinned else 1.5}" stroke="{colour}" '
            f'fill="{colour if found.comparable else "#fff"}"><title>{escape(found.round)}</title></circle>'
        )
    parts += [svg_text("12%", 162, rounds[0].round[:10]), svg_text("100%", 162, rounds[-1].round[:10], "end")]
    return "".join(parts)
