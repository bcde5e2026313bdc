import pytest
from support.conversations import chat
from support.ladders import JUDGES, instrument, ladder_of
from support.projects import outputs, passes, ratings


def test_steps_sum_to_the_gap_and_count_flips_each_way_also_when_a_rung_has_gaps(project):
    other = [0] * 6 + [1] * 88 + [0] * 4
    found = ladder_of(project, {("a", "own"): passes(90, 100), ("a", "other"): other, ("a", "p"): passes(95, 100)}, 100)

    assert [(s["down"], s["up"], s["n"], s["missing"]) for s in found["steps"]] == [(6, 4, 98, 2), (0, 7, 98, 2)]
    assert [s["estimate"] for s in found["steps"]] == pytest.approx([2 / 98, -7 / 98])
    assert found["gap"]["estimate"] == pytest.approx(-5 / 98)
    assert all(0 < s["more_items_range"][0] <= s["more_items"] for s in found["steps"] if not s["established"])


@pytest.mark.parametrize(
    ("upper", "lower", "changes"),
    [
        (instrument("p"), instrument("q"), ["judge"]),
        (instrument("p"), instrument("q", "human"), ["grader"]),
        (instrument("p"), instrument("q", "human", reading="own"), ["grader", "reading"]),
        (instrument("p", "human"), instrument("q", "human"), ["raters"]),
        (instrument("p", "human"), instrument("p", "human", reading="own"), ["reading"]),
        (instrument("p", "human"), instrument("q", "human", reading="own"), ["raters", "reading"]),
        (instrument("p", "human", reading="own"), instrument("p", "human", question="overall"), ["question"]),
        (instrument("p"), instrument("p", rubric={"criteria": {"good": "Stricter."}}), ["rubric"]),
    ],
)
def test_a_step_lists_what_changes(project, upper, lower, changes):
    rated = [
        row for who in "pq" for c in ("good", "overall") for row in ratings("a", passes(7, 10), rater=who, criterion=c)
    ]
    project.suite(
        outputs("a", range(10)),
        rated,
        instruments={"x": upper, "y": lower},
        ladder={"system": "a", "rungs": ["x", "y"]},
    )
    (step,) = project.evaluate()["ladder"]["steps"]
    assert (step["changes"], step["confounded"]) == (changes, len(changes) > 1)


def test_rungs_on_different_scales_are_blocked(project):
    instruments = {"own": instrument("own"), "people": instrument("p", "human", rubric={"scale": [1, 5]})}
    found = ladder_of(project, {("a", "own"): passes(7, 10), ("a", "p"): [3] * 10}, 10, instruments)
    assert (found["gap"]["status"], found["gap"]["estimate"]) == ("blocked", None)


def test_a_targeted_sample_shows_the_part_of_the_gap_due_to_sampling(project):
    instruments = {"own": instrument("own"), "people": instrument("p", "human", sampling="targeted")}
    found = ladder_of(
        project,
        {("a", "own"): passes(180, 200), ("a", "p"): {i: int(i < 170) for i in range(160, 200)}},
        200,
        instruments,
    )

    assert (found["gap"]["n"], found["gap"]["estimate"], found["gap"]["targeted"]) == (40, pytest.approx(0.25), True)
    assert found["sampling_effect"]["estimate"] == pytest.approx(0.9 - 0.5)


def test_flipped_outputs_keep_both_rationales_and_their_form_is_described(project):
    def text(i):
        return "Great question my friend:\n- one\n- two" if i < 10 else f"Answer {i}."

    rated = [row | {"rationale": f"{row['rater']} says {row['score']}"} for row in ratings("a", [1] * 40, rater="own")]
    rated += [
        row | {"rationale": f"{row['rater']} says {row['score']}"}
        for row in ratings("a", [0] * 10 + [1] * 30, rater="p")
    ]
    instruments = {"own": instrument("own"), "people": instrument("p", "human")}
    project.suite(
        outputs("a", range(40), output=text),
        rated,
        instruments=instruments,
        ladder={"system": "a", "rungs": ["own", "people"]},
    )
    (step,) = project.evaluate()["ladder"]["steps"]

    flips = project.query(
        "SELECT DISTINCT direction, output, from_rationale, to_rationale, count(*) OVER () FROM flips"
    )
    assert flips == [("down", text(0), "good (own, 1): own says 1", "good (p, 0): p says 0", 10)]
    markers = {m["marker"]: (m["flipped"], m["others"]) for m in step["markers"]}
    assert (markers["length in words"], markers["has a list"]) == ((6, 2), (1, 0))
    assert any("question my" in name or "my friend" in name for name in markers)
    assert all(m["exploratory"] for m in step["markers"])


@pytest.mark.parametrize(("second_rater", "reliable"), [(passes(50, 100), True), ([1, 0] * 50, False)])
def test_peoples_agreement_stands_beside_the_gap_and_warns_when_poor(project, second_rater, reliable):
    instruments = {"own": instrument("own"), "people": instrument(["p", "q"], "human")}
    found = ladder_of(
        project,
        {("a", "own"): passes(90, 100), ("a", "p"): passes(50, 100), ("a", "q"): second_rater},
        100,
        instruments,
    )

    assert found["gap"]["reference"]["pairwise"]["estimate"] == (1 if reliable else 0.5)
    (checks,) = project.query("SELECT checks FROM lineage WHERE asset = 'decomposition'")[0]
    assert {c["name"]: c["passed"] for c in checks}["reference_is_reliable"] == reliable


def test_the_probe_uses_the_rewritten_items_alone(project):
    scores = {("a", "own"): passes(17, 20) + [0] * 40, ("a", "other"): passes(14, 20) + [1] * 40}
    scores |= {("plain", "own"): passes(12, 20), ("plain", "other"): passes(13, 20)}
    rated = [row for (system, rater), values in scores.items() for row in ratings(system, values, rater=rater)]
    probe = {"original": "a", "rewrite": "plain", "judge": "own", "control": "other"}
    instruments = {name: JUDGES[name] for name in ("own", "other")}
    found = project.suite(
        outputs("a", range(60)) + outputs("plain", range(20)), rated, instruments=instruments, probe=probe
    ).evaluate()["probe"]

    assert (found["n"], found["missing"], found["estimate"]) == (20, 0, pytest.approx((5 - 1) / 20))


@pytest.mark.parametrize(("unscored", "options"), [("n/a", {}), ("", {"missing": "drop"})])
def test_rungs_are_compared_on_the_same_repeats(project, unscored, options):
    rows = outputs("a", range(60), input=lambda i: f"Q{i // 2}")
    instruments = {name: JUDGES[name] for name in ("own", "people")}
    found = ladder_of(
        project, {("a", "own"): [1, 0] * 30, ("a", "p"): [1, unscored] * 30}, 60, instruments, rows, **options
    )
    assert (found["gap"]["estimate"], found["gap"]["n"], found["gap"]["dropped"]) == (0, 30, True)


@pytest.mark.parametrize(("first_id", "expected"), [(0, ("ok", 0)), (100, ("blocked", None))])
def test_the_probe_compares_each_rewrite_with_its_own_original(project, first_id, expected):
    rewritten = range(first_id, first_id + 60, 2)
    rows = [
        row
        for s, ids in {"a": range(60), "plain": rewritten}.items()
        for row in outputs(s, ids, input=lambda i: f"Q{i % 100 // 2}")
    ]
    rated = ratings("a", [0, 1] * 30, rater="own") + ratings("a", [0] * 60, rater="other")
    rated += [row for who in ("own", "other") for row in ratings("plain", dict.fromkeys(rewritten, 0), rater=who)]
    probe = {"original": "a", "rewrite": "plain", "judge": "own", "control": "other"}
    found = project.suite(
        rows, rated, instruments={name: JUDGES[name] for name in ("own", "other")}, probe=probe
    ).evaluate()["probe"]
    assert (found["status"], found["estimate"]) == expected


def test_instruments_named_after_their_raters_still_show_the_change_of_raters(project):
    instruments = {"p": instrument("p", "human"), "q": instrument("q", "human", reading="own")}
    found = ladder_of(project, {("a", "p"): passes(7, 10), ("a", "q"): passes(7, 10)}, 10, instruments)
    assert found["steps"][0]["changes"] == ["raters", "reading"]


def test_the_form_of_a_conversation_is_that_of_its_reply(project):
    rows = outputs("a", range(40))
    for i, row in enumerate(rows):
        question = f"Where does parcel {i} travel?"
        reply = "Where does parcel travel:\n- north" if i < 10 else "It left."
        row |= {
            "input": chat("Which earlier questions came before this?", "None.") + chat(question, "")[:1],
            "output": chat(question, reply),
        }
    rated = ratings("a", [1] * 40, rater="own") + ratings("a", [0] * 10 + [1] * 30, rater="p")
    instruments = {"own": instrument("own"), "people": instrument("p", "human")}
    project.suite(rows, rated, instruments=instruments, ladder={"system": "a", "rungs": ["own", "people"]})
    (step,) = project.evaluate()["ladder"]["steps"]
    assert [(marker["flipped"], marker["others"]) for marker in step["markers"][:3]] == [(5, 2), (1, 0), (1, 0)]
