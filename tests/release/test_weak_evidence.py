"""Intervals that exist, but that a gate must accept by name."""

import random

import pytest
from support.projects import outputs, passes, ratings

ROWS = outputs("a", range(100)) + outputs("b", range(100))
AB = {"ab": {"a": "a", "b": "b", "instrument": "judge"}}
COMPARED, SCORED = {"comparison": "ab", "non_inferior": 0.2}, {"system": "a", "instrument": "judge", "at_least": 0.5}


def statuses(project, rated, gate, weakness, kind="model"):
    """Without and with `accept`."""
    gates = {"plain": gate, "accepting": gate | {"accept": [weakness]}}
    instruments = {"judge": {"kind": kind, "ratings": "ratings.csv"}}
    summary = project.suite(ROWS, rated, comparisons=AB, gates=gates, instruments=instruments).evaluate()
    return [found["status"] for found in summary["gates"].values()]


def marked(system, count):
    return ratings(system, ["n/a"] * count + [1] * (100 - count))


@pytest.mark.parametrize(
    ("a", "b", "gate", "status"),
    [
        (5, 5, COMPARED, "pass"),
        (6, 6, COMPARED, "blocked"),
        (1, 0, COMPARED, "blocked"),
        (0, 1, COMPARED, "blocked"),
        (5, 0, SCORED, "pass"),
        (6, 0, SCORED, "blocked"),
    ],
)
def test_outputs_marked_not_applicable_are_dropped_rows(project, a, b, gate, status):
    assert statuses(project, marked("a", a) + marked("b", b), gate, "dropped") == [status, "pass"]
    assert f"marked n/a, on {max(a, b)} item" in (project.reports / "summary.md").read_text()


def graded(system, rater_of, **columns):
    return [row | {"rater": rater_of(i), **columns} for i, row in enumerate(ratings(system, [1] * 100))]


@pytest.mark.parametrize(
    ("rated", "kind"),
    [
        (graded("a", lambda i: "m1") + graded("b", lambda i: "m2"), "model"),
        (graded("a", lambda i: "m1") + graded("b", lambda i: "m1" if i else "m2"), "model"),
        (graded("a", lambda i: "m", returned_model="m-1") + graded("b", lambda i: "m", returned_model="m-2"), "model"),
        (graded("a", lambda i: "Kim") + graded("b", lambda i: "Hal"), "human"),
        (graded("a", lambda i: "Kim") + graded("b", lambda i: "Kim") + graded("a", lambda i: "Hal"), "human"),
    ],
)
def test_sides_with_different_graders_must_be_accepted(project, rated, kind):
    assert statuses(project, rated, COMPARED, "mixed_graders", kind) == ["blocked", "pass"]
    assert "The two sides had different graders" in (project.reports / "summary.md").read_text()


@pytest.mark.parametrize("crowd", [2, 10, 150])
def test_people_who_were_dealt_outputs_at_random_are_the_same_graders(project, crowd):
    rng = random.Random(crowd)
    rated = [row for system in "ab" for row in graded(system, lambda i: f"p{rng.randrange(crowd)}")]
    assert statuses(project, rated, COMPARED, "mixed_graders", "human") == ["pass", "pass"]


def test_a_judges_family_is_inferred_from_its_models_name_and_said(project):
    instruments = {"judge": {"kind": "model", "model": "claude-example-1", "ratings": "ratings.csv"}}
    project.suite(
        ROWS, marked("a", 0), instruments=instruments, systems={"a": {"family": "Anthropic"}}, gates={"g": SCORED}
    )
    assert "own family" in project.evaluate()["gates"]["g"]["reason"]
    assert "of the anthropic family (going by its name)" in (project.reports / "withheld.html").read_text()


def test_one_members_not_applicable_is_the_whole_panels(project):
    members = {name: {"kind": "model", "ratings": f"{name}.csv"} for name in ("kind", "strict")}
    project.write("kind.csv", marked("a", 0) + marked("b", 0)).write("strict.csv", marked("a", 40) + marked("b", 0))
    project.suite(ROWS, marked("a", 0), instruments=members | {"judge": {"panel": list(members)}}, comparisons=AB)
    found = project.evaluate()["comparisons"]["ab"]
    assert (found["n"], found["not_applicable"], found["dropped"]) == (60, 40, True)


def test_unfinished_ratings_on_the_other_side_do_not_make_the_graders_alike(project):
    rated = [
        row
        for system, rater, helper in (("a", "Kim", "Hal"), ("b", "Hal", "Kim"))
        for who, criterion in ((rater, "good"), (rater, "brief"), (helper, "good"))
        for row in ratings(system, [1] * 100, rater=who, criterion=criterion)
    ]
    people, rubric = (
        {"judge": {"kind": "human", "ratings": "ratings.csv"}},
        {"scale": "pass_fail", "criteria": ["good", "brief"]},
    )
    assert project.suite(ROWS, rated, comparisons=AB, instruments=people, rubric=rubric).evaluate()["comparisons"][
        "ab"
    ]["mixed_graders"]


def test_n_a_on_the_criterion_that_a_gate_reads_is_a_dropped_row(project):
    rows = ratings("a", [1] * 40 + ["n/a"] * 160, criterion="grounded") + ratings("a", [1] * 200, criterion="polite")
    gate = {"system": "a", "instrument": "judge", "criterion": "grounded", "at_least": 0.9}
    gates = {"plain": gate, "accepting": gate | {"accept": ["dropped"]}}
    rubric = {"scale": "pass_fail", "criteria": ["grounded", "polite"]}
    found = project.suite(outputs("a", range(200)), rows, rubric=rubric, gates=gates).evaluate()["gates"]
    assert (found["plain"]["status"], found["accepting"]["status"]) == ("blocked", "pass")


@pytest.mark.parametrize("skip", ["", "n/a"])
def test_an_agreement_gate_is_blocked_when_one_rater_skips_many_outputs(project, skip):
    rows = ratings("a", [0, 1] * 100, rater="ann") + ratings("a", [0, 1] * 40 + [skip] * 120, rater="bob")
    project.suite(outputs("a", range(200)), rows, gates={"g": {"agreement": "judge", "at_least": 0.8}})
    assert "accept: [dropped]" in project.evaluate()["gates"]["g"]["reason"]


def test_where_lower_is_better_a_false_pass_is_a_flag_that_the_judge_missed(project):
    project.write("people.csv", ratings("a", passes(100, 200), rater="ann"))
    project.suite(
        outputs("a", range(200)),
        ratings("a", passes(10, 200)),
        rubric={"scale": "pass_fail", "better": "lower", "criteria": ["good"]},
        instruments={
            "judge": {"kind": "model", "ratings": "ratings.csv"},
            "people": {"kind": "human", "ratings": "people.csv"},
        },
    )
    rates = project.evaluate()["agreement"]["judge"]["against"]["people"]
    assert (rates["false_pass"]["estimate"], rates["false_fail"]["estimate"]) == pytest.approx((0.9, 0))
