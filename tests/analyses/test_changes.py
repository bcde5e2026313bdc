import json

import pandas as pd
import pytest
from support.projects import outputs, passes, ratings
from support.reports import HOSTILE, Page, page_text, two_systems

import eval_assets as ea

AB = {"ab": {"a": "new", "b": "old", "instrument": "judge"}}


def evaluated(new, old, *, rubric=None, comparisons=AB, rows=None, **settings):
    """`new` and `old` give each item's score, or its scores by criterion."""
    rated = [
        rating
        for system, scores in (("new", new), ("old", old))
        for item, given in enumerate(scores)
        for criterion, score in (given if isinstance(given, dict) else {"good": given}).items()
        for rating in ratings(system, {item: score}, criterion=criterion)
        if score is not None
    ]
    rated = pd.DataFrame(rated).assign(rationale=lambda t: t.system + " " + t.item_id + " " + t.criterion)
    defaults = {
        "outputs": pd.DataFrame(rows or outputs("new", range(len(new))) + outputs("old", range(len(old)))),
        "rubric": {"scale": [1, 5], "criteria": ["good"]} | (rubric or {}),
        "instruments": {"judge": {"kind": "model", "ratings": rated.astype({"score": str})}},
    }
    return ea.evaluate(**defaults | settings, comparisons=comparisons)


def listed(items):
    return [(item.item_id, item.status, item.change) for item in items]


@pytest.mark.parametrize(("better", "order"), [("higher", "i2 i0 i1 i3"), ("lower", "i3 i1 i0 i2")])
def test_items_come_worst_first_whichever_way_is_better(better, order):
    result = evaluated([3, 4, 1, 5], [4, 4, 5, 3], rubric={"better": better})
    found = result.diff()
    assert [item.item_id for item in found.items] == order.split()
    assert {item.item_id: item.change for item in found.items} == {"i0": -1, "i1": 0, "i2": -4, "i3": 2}
    assert (found.worse, found.better, found.same) == ((2, 1, 1) if better == "higher" else (1, 2, 1))
    row = result.table("changes").set_index("item_id").loc["i2"]
    assert list(row[["input", "a_output", "b_output", "change"]]) == ["Question 2?", "new on 2.", "old on 2.", -4]


def test_equal_falls_are_ordered_by_the_criteria_that_moved_and_one_criterion_is_compared_alone():
    def marks(*failed):
        return {name: int(name not in failed) for name in "xyz"}

    result = evaluated(
        [marks("x"), marks("x", "y", "z"), marks("z"), marks("y", "z"), marks("x")],
        [marks(), marks(), marks(), marks(), marks("y")],
        rubric={"scale": "pass_fail", "criteria": list("xyz")},
        comparisons=AB | {"on_y": AB["ab"] | {"criterion": "y"}},
    )
    whole, on_y = result.diff("ab"), result.diff("on_y")
    assert [item.item_id for item in whole.items] == ["i1", "i3", "i0", "i2", "i4"] and whole.same == 1
    assert [(m.criterion, m.status) for m in whole.items[-1].criteria] == [("x", "worse"), ("y", "better")]
    assert [item.change for item in on_y.items] == [-1, -1, 0, 0, 1]
    assert [reason.text for reason in on_y.items[0].a.reasons] == ["new i1 y"]
    in_view = result.table("changes").groupby("comparison").item_id.agg(" ".join)
    assert dict(in_view) == {"ab": "i1 i3 i0 i2 i4", "on_y": "i1 i3 i0 i2 i4"}
    with pytest.raises(ea.EvalAssetsError, match="Name one of: ab, on_y"):
        result.diff()
    with pytest.raises(ea.EvalAssetsError, match="Did you mean 'on_y'"):
        result.diff("on_x")


def test_repeats_are_one_item_which_shows_the_outputs_that_differ_most():
    rows = [row for system in ("new", "old") for row in outputs(system, range(6), input=lambda i: f"Q{i // 2}")]
    found = evaluated([5, 1, 4, 4, 3, None], [4, 5, 5, 3, 3, 3], rows=rows).diff()
    assert [(item.input, item.change) for item in found.items] == [("Q0", -1.5), ("Q1", 0)]
    worst = found.items[0]
    assert (worst.a.output, worst.a.score, worst.b.output, worst.b.score) == ("new on 1.", 3, "old on 1.", 4.5)
    assert [repeat.score for repeat in worst.a.repeats] == [5, 1]
    assert [item.input for item in found.missing] == ["Q2"]


def test_items_without_two_scores_are_listed_apart_and_never_the_same():
    dropping = {"ab": AB["ab"] | {"missing": "drop"}}
    found = evaluated([None, None, "n/a", 3, 2, 5], [3, None, 3, 3, 4], comparisons=dropping).diff()
    assert listed(found.items) == [("i4", "worse", -2), ("i3", "same", 0)] and found.not_rated == 1
    assert [(item.item_id, item.a.cause, item.b.score) for item in found.missing] == [
        ("i0", "absent", 3),
        ("i1", "absent", None),
    ]
    assert [(item.item_id, item.a.output, item.b) for item in found.not_compared] == [("i5", "new on 5.", None)]


def test_a_panel_gives_the_reasons_of_each_member():
    def member(score, why):
        rows = ratings("new", [score]) + ratings("old", [5])
        return {"kind": "model", "ratings": pd.DataFrame(rows).assign(rationale=why)}

    panel = {"one": member(1, "Wrong."), "two": member(4, "Thin."), "judge": {"panel": ["one", "two"]}}
    (item,) = evaluated([1], [5], instruments=panel).diff().items
    assert item.change == -2.5
    assert [(r.instrument, r.score, r.text) for r in item.a.reasons] == [("one", 1, "Wrong."), ("two", 4, "Thin.")]


def test_an_unpaired_comparison_has_no_items_and_is_still_released():
    rows = outputs("new", range(8)) + outputs("old", range(8), input=lambda i: f"Other {i}?")
    result = evaluated([1, 2, 3, 4] * 2, [2, 3, 4, 5] * 2, rows=rows)
    assert result.released and result.changes["ab"].worse is None
    with pytest.raises(ea.EvalAssetsError, match="ab is independent, and only a paired one has items"):
        result.diff()


def test_a_failed_gate_leaves_the_worst_items_everywhere_until_a_file_changes(project):
    talk = [{"role": "user", "content": f"Where is it?{HOSTILE}"}, {"role": "assistant", "content": "Lost.\x1b[2J"}]
    rows = outputs("new", range(30), output=lambda i: json.dumps(talk) if i == 7 else "@team | **x**")
    scores = {7: 1, 20: 2, 3: 3}
    said = [
        row | {"rationale": f"Why {row['item_id']}."} for row in ratings("new", [scores.get(i, 4) for i in range(30)])
    ]
    project.suite(
        rows + outputs("old", range(30)),
        said + ratings("old", [5] * 29 + [4]),
        rubric={"scale": [1, 5], "criteria": ["good"]},
        comparisons={"reversed": {"a": "old", "b": "new", "instrument": "judge"}} | AB,
        gates={"holds": {"comparison": "ab", "non_inferior": 0.1}},
    )
    run = project.cli("run")
    assert run.exit_code == 1 and "29 worse, 0 better, 1 same" in run.stdout

    page, printed = Page(project.reports / "withheld.html"), project.cli("diff", "demo", "ab").stdout
    summary = (project.reports / "summary.md").read_text()
    assert not any(markup in summary for markup in ("@team", "**x**", "<img", "\x1b"))
    for text in (page.text, printed, summary):
        assert text.index("Why i7.") < text.index("Why i20.") < text.index("Why i3.") < text.index("Why i0.")
    assert f"User Where is it?{HOSTILE}" in page.text and not {"img", "script"} & page.tags
    assert "\x1b" not in printed and "and 19 more" in printed

    document = json.loads(project.cli("diff", "demo", "ab", "--json").stdout)
    assert [document[key] for key in ("worse", "better", "same")] == [29, 0, 1]
    second = document["items"][1]
    assert (second["item_id"], second["input"], second["change"]) == ("i20", "Question 20?", -3)
    assert [(second[s]["output"], second[s]["score"]) for s in "ab"] == [("@team | **x**", 2), ("old on 20.", 5)]

    project.write("ratings.csv", ratings("new", [5] * 30) + ratings("old", [5] * 30))
    stale = project.cli("diff", "demo", "ab", "--json")
    assert (stale.exit_code, stale.stdout) == (1, "") and "not current" in stale.stderr
    assert "Why i7." not in (project.reports / "summary.md").read_text()
    assert project.query("SELECT count(*) FROM changes") == [(0,)] and "Why i7." not in page_text(project)


def test_a_released_report_shows_the_few_items_that_got_worse(project):
    two_systems(project).write("ratings.csv", ratings("new", [0, *passes(54, 59)]) + ratings("old", passes(30, 60)))
    assert project.evaluate()["release"] == "released"
    assert "new is worse than old on 1 item, better on 25 and the same on 34" in page_text(project)
    assert "i0 pass → fail" in page_text(project)
