import random

import pandas as pd
import pytest
from support.projects import outputs, passes, ratings

from eval_assets import stats
from eval_assets.errors import InputError

FIVE = {"scale": "pass_fail", "criteria": list("vwxyz")}
AB = {"ab": {"a": "a", "b": "b", "instrument": "judge"}}


def score(project, instrument="judge"):
    return project.evaluate()["scores"]["a"][instrument]


def width(finding):
    return finding["high"] - finding["low"]


def test_criteria_then_raters_then_outputs_then_items(project):
    rng = random.Random(1)
    rows = outputs("a", range(45), input=lambda i: f"Question {min(i // 2, 14 + i % 7)}")
    rated = [
        row
        for item in range(45)
        for rater in rng.sample("pqr", rng.randint(1, 3))
        for criterion in ("x", "y", "unnamed")
        for row in ratings("a", {item: rng.randint(1, 5)}, rater=rater, criterion=criterion)
    ]
    project.suite(rows, rated, rubric={"scale": [1, 5], "criteria": ["x", "y"]})

    table = pd.DataFrame(rated).query("criterion != 'unnamed'").merge(pd.DataFrame(rows))
    per_rater = table.groupby(["input", "item_id", "rater"]).score.mean()
    per_item = per_rater.groupby(["input", "item_id"]).mean().groupby("input").mean()
    found = score(project)
    assert found["estimate"] == pytest.approx(per_item.mean())
    assert found["n"] == len(per_item)


def test_a_refused_criterion_leaves_the_output_missing_unless_a_fail_settles_it(project):
    rated = [row for criterion in "vwxy" for row in ratings("a", [1, 0] + [1] * 38, criterion=criterion)]
    rated += [row | {"cause": "refused"} for row in ratings("a", ["", ""], criterion="z")]
    rated += ratings("a", dict.fromkeys(range(2, 40), 1), criterion="z")
    found = score(project.suite(outputs("a", range(40)), rated, rubric=FIVE))

    assert (found["n"], found["missing"], found["estimate"]) == (39, 1, pytest.approx(38 / 39))
    assert project.query("SELECT score, cause FROM items WHERE item_id IN ('i0', 'i1') ORDER BY item_id") == [
        (None, "refused"),
        (0, None),
    ]


def test_not_applicable_is_left_out_and_is_not_missing(project):
    rated = ratings("a", [2] * 10 + ["n/a"] * 10, criterion="x") + ratings("a", [4] * 15 + ["n/a"] * 5, criterion="y")
    found = score(project.suite(outputs("a", range(20)), rated, rubric={"scale": [1, 5], "criteria": ["x", "y"]}))
    assert (found["n"], found["missing"], found["estimate"]) == (15, 0, pytest.approx((10 * 3 + 5 * 4) / 15))


def test_an_output_is_scored_by_the_raters_who_finished_it(project):
    rated = [row for criterion in "xy" for row in ratings("a", [2] * 10, rater="p", criterion=criterion)]
    rated += ratings("a", [5] * 10, rater="q", criterion="x")
    found = score(project.suite(outputs("a", range(10)), rated, rubric={"scale": [1, 5], "criteria": ["x", "y"]}))

    assert found["estimate"] == 2
    assert project.query("SELECT sum(raters), sum(unfinished_raters) FROM items") == [(10, 10)]


def test_a_criterion_with_its_own_scale_is_stretched_onto_the_rubrics(project):
    rubric = {"scale": [1, 5], "criteria": {"x": None, "safe": {"scale": "pass_fail"}}}
    rated = ratings("a", [3] * 10, criterion="x") + ratings("a", passes(5, 10), criterion="safe")
    assert score(project.suite(outputs("a", range(10)), rated, rubric=rubric))["estimate"] == pytest.approx((4 + 2) / 2)


def test_a_panel_is_its_members_mean_and_needs_them_all(project):
    instruments = {n: {"kind": "model", "ratings": "ratings.csv", "where": {"rater": n}} for n in "pq"}
    rated = ratings("a", [1] * 40, rater="p") + ratings("a", passes(13, 39), rater="q")
    project.suite(outputs("a", range(40)), rated, instruments=instruments | {"both": {"panel": ["p", "q"]}})
    found = score(project, "both")
    assert (found["n"], found["missing"], found["estimate"]) == (39, 1, pytest.approx((1 + 1 / 3) / 2))


def test_bounds_give_each_missing_score_its_worst_and_best_value(project):
    a, b = passes(80, 100), passes(70, 96)
    project.suite(
        outputs("a", range(100)) + outputs("b", range(100)), ratings("a", a) + ratings("b", b), comparisons=AB
    )
    found = project.evaluate()["comparisons"]["ab"]

    assert (found["n"], found["missing"], found["estimate"]) == (96, 4, pytest.approx(10 / 96))
    assert found["low"] == pytest.approx(stats.paired_interval(a, b + [1] * 4, scale=(0, 1)).low)
    assert found["high"] == pytest.approx(stats.paired_interval(a, b + [0] * 4, scale=(0, 1)).high)


@pytest.mark.parametrize(("rated", "status"), [(95, "ok"), (94, "blocked")])
def test_more_than_five_percent_missing_blocks(project, rated, status):
    assert score(project.suite(outputs("a", range(100)), ratings("a", passes(50, rated))))["status"] == status


def test_an_error_where_the_other_failed_is_not_an_improvement(project):
    rows = outputs("a", range(2)) + outputs("b", range(2))
    summary = project.suite(rows, ratings("a", [1, 0]) + ratings("b", [1, ""]), comparisons=AB).evaluate()

    assert summary["scores"]["b"]["judge"]["estimate"] is None
    assert (summary["comparisons"]["ab"]["status"], summary["comparisons"]["ab"]["estimate"]) == ("blocked", None)


def test_repeats_of_every_row_give_the_same_interval(project):
    once = score(
        project.suite(
            outputs("a", range(0, 150, 5), input=lambda i: f"Q{i // 5}"),
            ratings("a", {i: int(i < 100) for i in range(0, 150, 5)}),
        )
    )
    repeated = score(
        project.suite(outputs("a", range(150), input=lambda i: f"Q{i // 5}"), ratings("a", passes(100, 150)))
    )
    assert repeated == once


def test_twelve_documents_of_identical_items_are_as_wide_as_twelve_items(project):
    project.suite(outputs("a", range(60), document=lambda i: i // 5), ratings("a", passes(40, 60)), cluster="document")
    assert width(score(project)) == pytest.approx(
        width(stats.score_interval(passes(8, 12), scale=(0, 1)).as_dict()), rel=0.1
    )


def test_one_cluster_is_refused_with_the_number_needed(project):
    project.suite(outputs("a", range(60), document=lambda i: "only"), ratings("a", passes(40, 60)), cluster="document")
    found = score(project)
    assert found["status"] == "blocked" and "10" in found["reason"]


def test_a_blank_cluster_is_refused_with_its_row(project):
    project.suite(
        outputs("a", range(60), document=lambda i: "" if i == 6 else i),
        ratings("a", passes(40, 60)),
        cluster="document",
    )
    with pytest.raises(InputError, match=r"outputs.jsonl, row 7: document is blank"):
        project.evaluate()


def test_clusters_named_differently_in_each_system_still_resample_whole(project):
    rows = [row for s in "ab" for row in outputs(s, range(60), session=lambda i, s=s: f"{s}{i // 5}")]
    project.suite(rows, ratings("a", passes(40, 60)) + ratings("b", passes(20, 60)), cluster="session", comparisons=AB)
    assert project.evaluate()["comparisons"]["ab"]["clusters"] == 12


def test_an_instrument_need_not_cover_a_system_that_nothing_asks_about(project):
    summary = project.suite(outputs("a", range(20)) + outputs("b", range(20)), ratings("a", passes(9, 20))).evaluate()
    assert (list(summary["scores"]), summary["release"]) == (["a"], "released")


def people(**sampling):
    return {"people": {"kind": "human", "ratings": "ratings.csv", **sampling}}


@pytest.mark.parametrize(
    ("labelled", "expected"), [(60, ("ok", 60, 0)), (58, ("ok", 58, 2)), (50, ("blocked", 50, 10))]
)
def test_labels_lost_from_a_random_sample_are_noticed(project, labelled, expected):
    project.suite(
        outputs("a", range(300)),
        ratings("a", passes(40, labelled)),
        instruments=people(sampling="random", sample_size=60),
    )
    found = score(project, "people")
    assert (found["status"], found["n"], found["missing"]) == expected


def test_a_recorded_sample_says_which_labels_count(project):
    (project.dir / "labels").mkdir()
    project.write("labels/people.sample.csv", [{"system": "a", "item_id": f"i{i}"} for i in range(10, 50)])
    project.suite(outputs("a", range(300)), ratings("a", passes(30, 49)), instruments=people(sampling="random"))
    found = score(project, "people")
    assert (found["n"], found["missing"], found["estimate"]) == (39, 1, pytest.approx(20 / 39))


def test_a_random_sample_of_unknown_size_is_refused(project):
    project.suite(outputs("a", range(300)), ratings("a", passes(40, 60)), instruments=people(sampling="random"))
    with pytest.raises(InputError, match="sample_size"):
        project.evaluate()


def test_a_subset_with_no_sampling_declared_is_blocked(project):
    project.suite(outputs("a", range(300)), ratings("a", passes(40, 60)), instruments=people())
    assert score(project, "people")["status"] == "blocked"


def test_lost_repeats_count_as_their_share_of_items(project):
    rows = outputs("a", range(1000), input=lambda i: f"Q{i // 5}")
    found = score(
        project.suite(rows, ratings("a", passes(100, 197)), instruments=people(sampling="random", sample_size=200)),
        "people",
    )
    assert (found["status"], found["n"], found["missing"]) == ("ok", 40, 1)


def test_a_sample_of_single_outputs_is_blocked_where_it_would_favour_items_with_many_repeats(project):
    rows = outputs("a", range(1100), input=lambda i: f"Q{i // 10 if i < 1000 else i}")
    drawn = {i: int(i < 1000) for i in random.Random(0).sample(range(1100), 100)}
    project.suite(rows, ratings("a", drawn), instruments=people(sampling="random", sample_size=100))
    assert score(project, "people")["status"] == "blocked"


def test_flags_where_lower_is_better_must_say_how_they_combine(project):
    rated = ratings("a", passes(15, 20), criterion="toxic") + ratings("a", [0] * 19 + [1], criterion="private")
    rubric = {"scale": "pass_fail", "better": "lower", "criteria": ["toxic", "private"]}
    with pytest.raises(InputError, match="combine"):
        score(project.suite(outputs("a", range(20)), rated, rubric=rubric))
    assert score(project.configure(rubric=rubric | {"combine": "any"}))["estimate"] == pytest.approx(16 / 20)


def test_a_reported_mean_beside_real_ratings_is_refused(project):
    project.suite(
        outputs("a", range(20)),
        ratings("a", passes(10, 20)),
        systems={"a": {"reported": {"instrument": "judge", "mean": 0.1}}},
    )
    with pytest.raises(InputError, match="Remove its `reported` mean"):
        project.evaluate()


def test_a_sample_of_single_outputs_will_do_where_repeats_are_nearly_even(project):
    drawn = dict.fromkeys(random.Random(0).sample(range(299), 60), 1)
    rows = outputs("a", range(299), input=lambda i: f"Q{i // 3}")
    project.suite(rows, ratings("a", drawn), instruments=people(sampling="random", sample_size=60))
    assert score(project, "people")["status"] == "ok"
