from xml.etree import ElementTree

import pytest
from support.reports import HOSTILE

from eval_assets.analyses.ladder.figures import waterfall
from eval_assets.analyses.ladder.model import Decomposed, Step
from eval_assets.digits import interval_text
from eval_assets.display.charts import PAPER, forest_svg
from eval_assets.scoring.finding import Finding, blocked


def finding(estimate, low, high):
    return Finding(estimate=estimate, low=low, high=high)


def shapes(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def place(shape, attribute):
    return float(shape.get(attribute).removesuffix("%"))


def test_a_forest_plot_places_intervals_to_scale_and_draws_none_for_a_blocked_one():
    svg = forest_svg({"clear": finding(0.2, 0.1, 0.3), "<b>\x00": finding(0, -0.1, 0.1), "lost": blocked("Lost.", 0.9)})
    clear, unsure = shapes(svg, "circle")
    zero = next(line for line in shapes(svg, "line") if line.get("stroke-dasharray"))
    whisker = next(line for line in shapes(svg, "line") if line.get("stroke-linecap"))
    unit = (place(clear, "cx") - place(zero, "x1")) / 2
    assert place(unsure, "cx") == place(zero, "x1")
    assert [place(whisker, end) - place(zero, "x1") for end in ("x1", "x2")] == pytest.approx([unit, 3 * unit])
    assert unsure.get("fill") == PAPER != clear.get("fill")
    texts = [text.text for text in shapes(svg, "text")]
    assert {"<b> ", "blocked"} <= set(texts)
    assert "+0.900" not in texts


def test_each_step_of_a_waterfall_starts_where_the_last_ended():
    def step(upper, lower, size):
        return Step(estimate=size, low=size - 0.05, high=size + 0.05, from_=upper, to=lower, down=3, up=1)

    rungs = {
        name: finding(score, score - 0.1, score + 0.1) for name, score in {"a": 0.9, "b": 0.6, HOSTILE: 0.7}.items()
    }
    steps = [step("a", "b", 0.3), step("b", HOSTILE, -0.1)]
    svg = waterfall(Decomposed("s", step("a", HOSTILE, 0.2), steps, rungs)).svg()
    (first, last), (_, fall, rise) = shapes(svg, "circle"), shapes(svg, "rect")
    assert place(fall, "x") + place(fall, "width") == pytest.approx(place(first, "cx"), abs=0.1)
    assert place(rise, "x") == place(fall, "x")
    assert place(rise, "x") + place(rise, "width") == pytest.approx(place(last, "cx"), abs=0.1)
    assert "3 down, 1 up" in svg


def test_a_bound_next_to_zero_gets_more_digits_only_where_zero_decides_something():
    assert interval_text(0, -1e-7, 0.836764) == "0.000 [0.000, 0.837]"
    assert interval_text(0.4, -1e-7, 0.8, [0.0]) == "0.4000000 [-0.0000001, 0.8000000]"
