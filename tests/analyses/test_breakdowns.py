import random

import pytest
from support.projects import outputs, passes, ratings

from eval_assets.errors import InputError

AB = {"ab": {"a": "a", "b": "b", "instrument": "judge"}}


def test_the_leaderboard_gives_each_pair_its_design_and_each_system_a_range_of_ranks(project):
    rows = [row for s in "abc" for row in outputs(s, range(100))] + outputs(
        "d", range(100), input=lambda i: f"Other {i}"
    )
    rated = [row for s, count in {"a": 90, "b": 89, "c": 50, "d": 10}.items() for row in ratings(s, passes(count, 100))]
    board = project.suite(rows, rated).evaluate()["leaderboard"]["judge"]

    assert [(r["system"], r["best_rank"], r["worst_rank"]) for r in board["systems"]] == [
        ("a", 1, 2),
        ("b", 1, 2),
        ("c", 3, 3),
        ("d", 4, 4),
    ]
    assert {(p["a"], p["b"]) for p in board["pairs"] if p["design"] == "independent"} == {
        ("a", "d"),
        ("b", "d"),
        ("c", "d"),
    }
    assert [p["confidence"] for p in board["pairs"]] == pytest.approx([1 - 0.05 / 6] * 6)


def test_where_lower_is_better_the_lowest_ranks_first(project):
    rows = outputs("a", range(50)) + outputs("b", range(50))
    rubric = {"scale": [0, 10], "criteria": ["good"], "better": "lower"}
    board = project.suite(rows, ratings("a", [8] * 50) + ratings("b", [2] * 50), rubric=rubric).evaluate()[
        "leaderboard"
    ]["judge"]
    assert [(r["system"], r["worst_rank"]) for r in board["systems"]] == [("b", 1), ("a", 2)]


def test_slices_are_corrected_for_their_number(project):
    rows = [row for s in "ab" for row in outputs(s, range(90), Topic=lambda i: "xyz"[i // 30])]
    project.suite(rows, ratings("a", passes(75, 90)) + ratings("b", passes(45, 90)), comparisons=AB, slices="Topic")
    found = project.evaluate()["slices"]["Topic"]

    assert {value: part["comparisons"]["ab"]["estimate"] for value, part in found.items()} == pytest.approx(
        {"x": 0, "y": 0.5, "z": 0.5}
    )
    assert (found["y"]["scores"]["b"]["judge"]["n"], found["y"]["scores"]["b"]["judge"]["estimate"]) == (30, 0.5)
    assert found["y"]["comparisons"]["ab"]["confidence"] == pytest.approx(1 - 0.05 / 3)


def test_a_slice_by_an_unknown_column_names_those_there_are(project):
    project.suite(outputs("a", range(10), topic=str), ratings("a", passes(5, 10)), slices="subject")
    with pytest.raises(InputError, match=r"'subject'.*topic"):
        project.evaluate()


def corrected(project, judge, labels, **sampling):
    instruments = {
        "judge": {"kind": "model", "ratings": "ratings.csv"},
        "people": {"kind": "human", "ratings": "people.csv", **sampling},
    }
    project.write("people.csv", ratings("a", labels, rater="p"))
    asked = {"true_rate": {"system": "a", "judge": "judge", "labels": "people"}}
    project.suite(outputs("a", range(len(judge))), ratings("a", judge), instruments=instruments, corrected=asked)
    return project.evaluate()["corrected"]["true_rate"]


def test_a_good_judge_narrows_the_labels_interval_around_the_truth(project):
    rng = random.Random(2)
    truth = [int(rng.random() < 0.6) for _ in range(2000)]
    judge = [int(t or rng.random() < 0.15) for t in truth]
    found = corrected(project, judge, truth[:200], sampling="random", sample_size=200)

    alone = found["labels_only"]
    assert found["used_judge"] and found["low"] < sum(truth) / 2000 < found["high"]
    assert found["high"] - found["low"] < 0.8 * (alone["high"] - alone["low"])


def test_sixty_labels_that_all_pass_allow_no_more_than_they_do_alone(project):
    found = corrected(project, [1] * 1000, [1] * 60, sampling="random", sample_size=60)
    assert (found["low"], found["high"]) == (pytest.approx(0.94, abs=0.01), 1)


def test_labels_from_a_triage_queue_never_correct_a_judge(project):
    found = corrected(project, passes(200, 300), passes(40, 60), sampling="targeted")
    assert (found["status"], found["estimate"]) == ("blocked", None)


def test_labels_that_do_not_always_apply_are_used_alone(project):
    judge = [1, 0, 1, 1] * 500
    labels = [score if i % 4 < 2 else "n/a" for i, score in enumerate(judge[:400])]
    found = corrected(project, judge, labels, sampling="random", sample_size=400)
    assert (found["used_judge"], found["estimate"]) == (False, 0.5)


def test_a_third_systems_clusters_do_not_change_a_pair(project):
    rows = [
        r
        for s, shift in {"a": 0, "b": 0, "c": 1}.items()
        for r in outputs(s, range(60), t=lambda i, d=shift: (i + d) // 3)
    ]
    project.suite(rows, [r for s in "abc" for r in ratings(s, passes(30, 60))], cluster="t")
    assert project.evaluate()["leaderboard"]["judge"]["pairs"][0]["clusters"] == 20
