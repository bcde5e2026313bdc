import pytest
from support.projects import outputs, passes, ratings

AB = {"a": "a", "b": "b", "instrument": "judge"}


def compare(project, output_rows, rating_rows=None, suite=None, **options):
    if rating_rows is None:
        rating_rows = [
            {"item_id": row["item_id"], "system": row["system"], "score": int(number % 3 > 0)}
            for number, row in enumerate(output_rows)
        ]
    project.suite(output_rows, rating_rows, comparisons={"ab": AB | options}, **(suite or {}))
    return project.evaluate()["comparisons"]["ab"]


def without_content(rows):
    return [{key: value for key, value in row.items() if key != "input"} for row in rows]


def test_matching_ids_over_different_inputs_are_independent(project):
    rows = outputs("a", range(100)) + outputs("b", range(100), input=lambda i: f"Another question {i}?")
    found = compare(project, rows, ratings("a", passes(60, 100)) + ratings("b", passes(52, 100)))

    assert (found["design"], found["basis"]) == ("independent", "content")
    assert (found["n"], found["n_a"], found["n_b"]) == (200, 100, 100)
    # Paired by id, these sorted files would show eight flips one way and none the other: a false separation.
    assert found["low"] < 0 < found["high"]


def test_different_ids_over_the_same_inputs_are_paired(project):
    b = outputs("b", range(100), input=lambda i: f"Question {99 - i}?")
    found = compare(
        project, outputs("a", range(100)) + b, ratings("a", passes(60, 100)) + ratings("b", passes(52, 100)[::-1])
    )

    assert (found["design"], found["basis"], found["n"]) == ("paired", "content", 100)
    assert found["estimate"] == pytest.approx(0.08)
    assert found["low"] > 0


def test_spacing_and_unicode_form_do_not_make_another_item(project):
    a = outputs("a", range(20), input=lambda i: f"Caf\u00e9 {i}?\nNow")
    b = outputs("b", range(20), input=lambda i: f" Cafe\u0301 {i}?\r\nNow\n")
    assert compare(project, a + b)["design"] == "paired"


@pytest.mark.parametrize(
    ("a", "b", "design"),
    [
        (range(100), range(95), "paired"),
        (range(100), range(94), None),
        (range(100), range(95, 195), "independent"),
        (range(100), range(94, 194), None),
        (range(200), range(198, 238), "independent"),
        (range(200), range(197, 237), None),
    ],
)
def test_the_shares_that_decide(project, a, b, design):
    found = compare(project, outputs("a", a) + outputs("b", b))
    assert (found["design"], found["status"]) == (design, "ok" if design else "blocked")


@pytest.mark.parametrize("declared", [{}, {"design": "independent"}, {"design": "overlapping"}, {"design": "paired"}])
def test_a_system_that_lacks_its_worst_items_is_blocked_whatever_is_declared(project, declared):
    found = compare(project, outputs("a", range(100)) + outputs("b", range(70)), **declared)

    assert (found["status"], found["design"], found["low"], found["high"]) == ("blocked", None, None, None)
    assert "70" in found["reason"] and "30" in found["reason"]
    assert "independent" not in found["reason"]


def test_drop_pairs_the_shared_items_and_says_so(project):
    rows = outputs("a", range(100)) + outputs("b", range(70))
    found = compare(project, rows, ratings("a", passes(65, 100)) + ratings("b", passes(56, 70)), missing="drop")

    assert (found["design"], found["n"], found["missing"], found["dropped"]) == ("paired", 70, 30, True)
    assert found["estimate"] == pytest.approx(9 / 70)


def test_overlapping_uses_every_item_of_each_side(project):
    rows = outputs("a", range(60)) + outputs("b", range(30, 80))
    scores = ratings("a", passes(45, 60)) + ratings("b", dict(zip(range(30, 80), passes(20, 50), strict=True)))
    found = compare(project, rows, scores, design="overlapping")

    assert (found["design"], found["n"], found["n_a"], found["n_b"]) == ("overlapping", 80, 60, 50)
    assert found["estimate"] == pytest.approx(45 / 60 - 20 / 50)


def test_other_retrieval_is_blocked_until_identity_is_declared(project):
    rows = [row for s in "ab" for row in outputs(s, range(30), context=lambda i, s=s: f"Found by {s} for {i}")]

    undeclared = compare(project, rows)
    assert (undeclared["status"], undeclared["design"]) == ("blocked", None)
    assert "identity" in undeclared["reason"]
    assert compare(project, rows, suite={"identity": ["input"]})["design"] == "paired"
    assert compare(project, rows, suite={"identity": ["input", "context"]})["design"] == "independent"


def test_without_content_the_design_must_be_declared(project):
    rows = without_content(outputs("a", range(30)) + outputs("b", range(30)))

    assert compare(project, rows)["status"] == "blocked"
    declared = compare(project, rows, design="paired")
    assert (declared["design"], declared["basis"], declared["n"]) == ("paired", "declared", 30)


def test_declared_independence_is_honoured_beside_what_the_content_says(project):
    rows, scores = (
        outputs("a", range(60)) + outputs("b", range(60)),
        ratings("a", passes(36, 60)) + ratings("b", passes(30, 60)),
    )
    paired, declared = compare(project, rows, scores), compare(project, rows, scores, design="independent")

    assert (declared["design"], declared["basis"], declared["content_says"]) == ("independent", "declared", "paired")
    assert declared["low"] < 0 < paired["low"]


def test_declared_pairing_of_different_items_is_blocked(project):
    rows = outputs("a", range(30)) + outputs("b", range(30), input=lambda i: f"Other {i}")
    assert compare(project, rows, design="paired")["status"] == "blocked"


def test_missing_ratings_never_change_the_design(project):
    rows = outputs("a", range(100)) + outputs("b", range(100))
    found = compare(project, rows, ratings("a", passes(40, 50)) + ratings("b", dict.fromkeys(range(50, 100), 1)))
    assert (found["design"], found["status"]) == ("paired", "blocked")


def test_a_reported_mean_gets_a_difference_but_no_interval_and_no_gate(project):
    project.suite(
        outputs("a", range(50)),
        ratings("a", passes(45, 50)),
        systems={"b": {"reported": {"instrument": "judge", "mean": 0.5, "n": 5000}}},
        comparisons={"ab": AB},
    )
    summary = project.evaluate()
    found = summary["comparisons"]["ab"]
    assert (found["status"], found["design"], found["low"], found["high"]) == ("blocked", None, None, None)
    assert found["estimate"] == pytest.approx(0.4)
    assert summary["release"] == "released"
    page = (project.reports / "report.html").read_text().lower()
    assert "parity" not in page and "comparable" not in page

    project.configure(
        systems={"b": {"reported": {"instrument": "judge", "mean": 0.5, "n": 5000}}},
        comparisons={"ab": AB},
        gates={"fine": {"comparison": "ab", "non_inferior": 0.5}},
    )
    summary = project.evaluate()
    assert (summary["gates"]["fine"]["status"], summary["release"]) == ("blocked", "withheld")


def test_identity_may_be_any_column(project):
    rows = [
        row
        for s in "ab"
        for row in outputs(s, range(30), input=lambda i, s=s: f"{s} prompt {i}", Task=lambda i: i // 2)
    ]
    found = compare(project, rows, suite={"identity": ["Task"]})
    assert (found["design"], found["n"]) == ("paired", 15)


def test_n_is_the_union_also_of_systems_declared_independent(project):
    found = compare(project, outputs("a", range(60)) + outputs("b", range(10, 70)), design="independent")
    assert (found["n"], found["n_a"], found["n_b"]) == (70, 60, 60)


def test_matching_cluster_ids_do_not_pair_independent_systems(project):
    rows = [r for s in "ab" for r in outputs(s, range(90), input=lambda i, s=s: f"{s} {i}", document=lambda i: i // 3)]
    found = compare(project, rows, ratings("a", passes(54, 90)) + ratings("b", passes(36, 90)), {"cluster": "document"})
    # Thirty documents a side, 60% against 40%: the standard error is 0.13.
    assert found["design"] == "independent" and found["low"] < 0


def test_pairing_by_id_does_not_count_known_repeats_as_items(project):
    rows = outputs("a", range(60), input=lambda i: f"Q{i // 5}") + without_content(outputs("b", range(60)))
    assert compare(project, rows, design="paired")["status"] == "blocked"
