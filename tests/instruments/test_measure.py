"""A column of the outputs as an instrument: its means, quantiles, comparisons and gates."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.projects import outputs
from typer.testing import CliRunner

from eval_assets import EvalAssetsError, evaluate
from eval_assets.cli import app

LATENCY = {"kind": "measure", "column": "latency_ms", "better": "lower", "unit": "ms"}
FAST = {"system": "new", "instrument": "latency", "quantile": 0.95, "at_most": 2000}
NEW_VS_OLD = {"a": "new", "b": "old", "instrument": "latency"}
OLD = np.random.default_rng(0).lognormal(6.5, 0.4, 400).round()
NEW = OLD + 100


def rows(system, values, **columns):
    return outputs(system, range(len(values)), latency_ms=list(values).__getitem__, **columns)


def measured(table, **settings):
    return evaluate(outputs=pd.DataFrame(table), instruments={"latency": LATENCY}, **settings)


def order_statistics(values, q):
    return np.quantile(values, q, method="inverted_cdf"), *stats.quantile_test(values, p=q).confidence_interval()


def test_a_measure_is_scored_compared_gated_shown_and_bundled(project):
    kind = {"kind": lambda item: "ab"[item % 2]}
    project.write("outputs.jsonl", rows("old", OLD, **kind) + rows("new", NEW, **kind)).configure(
        rubric=None,
        instruments={"latency": LATENCY},
        comparisons={"mean": NEW_VS_OLD, "median": NEW_VS_OLD | {"quantile": 0.5}},
        slices="kind",
        gates={"fast": FAST, "no_slower": {"comparison": "median", "non_inferior": 250}},
    )
    terminal = project.cli("run")
    assert terminal.exit_code == 0, terminal.output
    found = project.evaluate()
    json.dumps(found, allow_nan=False)
    score, p95 = found["scores"]["new"]["latency"], order_statistics(NEW, 0.95)
    assert (score["estimate"], score["unit"]) == (pytest.approx(NEW.mean()), "ms")
    assert tuple(found["gates"]["fast"][key] for key in ("estimate", "low", "high")) == p95
    assert [found["comparisons"][name]["estimate"] for name in ("mean", "median")] == pytest.approx([100, 100])
    assert found["slices"]["kind"]["a"]["comparisons"]["median"]["quantile"] == 0.5
    assert [row["system"] for row in found["leaderboard"]["latency"]["systems"]] == ["old", "new"]

    page = (project.reports / "report.html").read_text(encoding="utf-8")
    assert f"{p95[0]:.0f} [{p95[1]:.0f}, {p95[2]:.0f}] ms" in terminal.output
    assert "the p95 latency of new is below 2,000 ms" in page
    assert "new is no more than 250 ms worse than old in the median of" in page
    assert "judge" not in (page.partition("<body")[2].replace("No judge was called", "") + terminal.output).lower()
    (bundle,) = project.reports.glob("*.zip")
    verified = CliRunner().invoke(app, ["verify", str(bundle)])
    assert verified.exit_code == 0, verified.output


def test_a_changed_value_changes_the_number_though_the_output_is_the_same(project):
    project.configure(rubric=None, instruments={"latency": LATENCY}, gates={"fast": FAST})
    for factor, status in ((1, "pass"), (3, "fail")):
        gate = project.write("outputs.jsonl", rows("new", factor * NEW)).evaluate()["gates"]["fast"]
        assert (gate["status"], gate["estimate"]) == (status, order_statistics(factor * NEW, 0.95)[0])


def test_a_quantile_is_of_single_outputs_and_repeats_do_not_count_as_items():
    slow = [row | {"item_id": f"{row['item_id']}-again"} for row in rows("new", [5000] * 40)]
    score = measured(rows("new", [100] * 40) + slow).scores["new"]["latency"]
    assert (score.estimate, score.quantiles["0.5"].high) == (2550, 5000)
    assert "Too few items: 40" in score.quantiles["0.95"].reason
    assert "at least 72" in score.quantiles["0.95"].reason


def test_declared_clusters_count_as_the_draws():
    found = measured(rows("new", NEW, doc=lambda item: item // 10), cluster="doc", gates={"fast": FAST})
    assert found.gates["fast"].status == "blocked"
    assert "Too few clusters: 40" in found.gates["fast"].reason


def test_whatever_is_no_number_may_be_the_slowest():
    ordered = np.sort(NEW)
    cells = [f"{value:,.1f} ms" for value in ordered[:-6]] + [None, "timeout", "-1", "n/a", "inf", "1,234"]
    found = measured(rows("new", cells), gates={"fast": FAST, "mean": FAST | {"quantile": None}})
    assert found.gates["fast"].high == order_statistics(ordered, 0.95)[2]
    assert found.gates["mean"].status == "blocked"
    assert "missing on 6 of the items" in found.gates["mean"].reason


def test_dropping_pairs_a_quantile_on_the_complete_items():
    table = rows("old", OLD) + rows("new", [*NEW[:300], *[None] * 100])
    median = NEW_VS_OLD | {"quantile": 0.5}
    found = measured(table, comparisons={"kept": median, "dropped": median | {"missing": "drop"}}).comparisons
    assert found["kept"].status == "blocked"
    assert (found["dropped"].estimate, found["dropped"].n, found["dropped"].missing) == (100, 300, 100)
    assert found["dropped"].dropped


def test_the_mean_of_a_heavy_tail_passes_no_gate():
    values = np.random.default_rng(1).lognormal(0, 3, 200)
    found = measured(rows("new", values), gates={"mean": FAST | {"quantile": None, "at_most": 1e9}, "fast": FAST})
    assert (found.gates["mean"].status, found.gates["fast"].status) == ("blocked", "pass")
    assert "Use a `quantile`" in found.gates["mean"].reason


def test_a_later_look_may_need_more_items_than_it_has(project):
    project.configure(rubric=None, instruments={"latency": LATENCY}, gates={"fast": FAST})
    values = [2500, *[500] * 199]
    gates = [project.write("outputs.jsonl", rows("new", values[:n])).evaluate()["gates"]["fast"] for n in (72, 80, 200)]
    assert [gate["status"] for gate in gates] == ["inconclusive", "blocked", "pass"]
    assert "at least 86. This is look 2" in gates[1]["reason"]
    assert gates[2]["look"] == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gates": {"g": FAST | {"quantile": 95}}}, "between 0 and 1"),
        ({"gates": {"g": FAST | {"instrument": "people"}}}, "needs an instrument of `kind: measure`"),
        ({"gates": {"g": FAST | {"criterion": "good"}}}, "has no criteria"),
        ({"gates": {"g": {"agreement": "latency", "metric": "alpha", "at_least": 0.5}}}, "judges or people"),
        ({"ladder": {"system": "new", "rungs": ["latency", "people"]}}, "judges or people"),
        ({"corrected": {"c": {"system": "new", "judge": "latency", "labels": "people"}}}, "must name a judge"),
        ({"probe": {"original": "old", "rewrite": "new", "judge": "latency", "control": "people"}}, "is a measure"),
        (
            {"comparisons": {"c": NEW_VS_OLD}, "gates": {"g": {"comparison": "c", "superior": True}}},
            "Add `better: lower` or `better: higher`",
        ),
    ],
)
def test_what_makes_no_sense_for_a_measure_is_refused(settings, message):
    instruments = {"latency": {"kind": "measure", "column": "latency_ms"}, "people": {"kind": "human"}}
    with pytest.raises(EvalAssetsError, match=message):
        evaluate(
            outputs=pd.DataFrame(rows("new", [1])),
            rubric={"scale": "pass_fail", "criteria": ["good"]},
            instruments=instruments,
            **settings,
        )


def test_an_absent_column_is_named_with_those_that_there_are():
    with pytest.raises(EvalAssetsError, match=r"'latency_ms', which is absent.*duration"):
        measured(outputs("new", range(5), duration=int))
