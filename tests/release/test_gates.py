import pytest
from support.projects import outputs, passes, ratings

from eval_assets.release import Config
from eval_assets.release.gates import against_bounds
from eval_assets.results import dump
from eval_assets.scoring.finding import Finding

AB = {"a": "a", "b": "b", "instrument": "judge"}


def gate_on(low, high, claim, better="higher"):
    config = Config.model_validate(
        {
            "outputs": "outputs.jsonl",
            "rubric": {"scale": "pass_fail", "criteria": ["good"], "better": better},
            "instruments": {"judge": {"kind": "model", "ratings": "ratings.csv"}},
            "comparisons": {"ab": AB},
            "gates": {"g": {"comparison": "ab", **claim}},
        }
    )
    interval = Finding(estimate=(low + high) / 2, low=low, high=high, n=100, standard_error=(high - low) / 3.92)
    gate = config.gates["g"]
    return dump(against_bounds(interval, gate.target(config), gate.bounds(config), 0.95))


@pytest.mark.parametrize(
    ("low", "high", "claim", "better", "status"),
    [
        (-0.02, 0.08, {"non_inferior": 0.03}, "higher", "pass"),
        (-0.02, 0.08, {"non_inferior": 0.01}, "higher", "inconclusive"),
        (-0.2, -0.04, {"non_inferior": 0.03}, "higher", "fail"),
        (0.07 - 0.1 + 1e-16, 0.08, {"non_inferior": 0.03}, "higher", "inconclusive"),
        (0.01, 0.08, {"superior": True}, "higher", "pass"),
        (1e-17, 0.08, {"superior": True}, "higher", "inconclusive"),
        (0.01, 0.08, {"superior": True}, "lower", "fail"),
        (-0.08, 0.02, {"non_inferior": 0.03}, "lower", "pass"),
    ],
)
def test_a_gate_is_a_claim_about_the_whole_interval(low, high, claim, better, status):
    gate = gate_on(low, high, claim, better)
    assert gate["status"] == status
    assert "equal" not in gate["reason"]


def test_an_inconclusive_gate_says_how_many_more_items():
    # The 100 items seen stay, and the second look has z = 2.2414. For 80% power,
    # 0.04 N = 0.255 (2.2414 sqrt(N) + 0.8416 sqrt(N - 100)), so N = 356.
    gate = gate_on(-0.02, 0.08, {"non_inferior": 0.01})
    assert gate["more_items"] == pytest.approx(256, abs=15)
    assert gate["more_items_range"][0] == pytest.approx(100 * (2.2414 * 0.0255 / 0.04) ** 2 - 100, abs=15)


def test_numbers_that_differ_read_differently():
    assert "0.00004 [0.00002, 0.00006]" in gate_on(0.00002, 0.00006, {"non_inferior": 0})["reason"]


@pytest.mark.parametrize(
    ("low", "high", "better", "worse"),
    [(-0.172, -0.046, "higher", True), (0.046, 0.172, "lower", True), (-0.172, 0.01, "higher", False)],
)
def test_an_inconclusive_gate_says_when_the_system_is_surely_worse(low, high, better, worse):
    gate = gate_on(low, high, {"non_inferior": 0.05}, better)
    assert (gate["status"], "It is worse" in gate["reason"]) == ("inconclusive", worse)


def status(project, **settings):
    summary = project.configure(**settings).evaluate()
    assert (summary["release"] == "released") == (summary["gates"]["g"]["status"] == "pass")
    assert (project.reports / "report.html").exists() == (summary["release"] == "released")
    assert (project.reports / "withheld.html").exists() == (summary["release"] == "withheld")
    return summary["gates"]["g"]["status"]


def test_a_gate_on_dropped_rows_must_accept_them(project):
    project.suite(
        outputs("a", range(100)) + outputs("b", range(100)),
        ratings("a", passes(90, 100)) + ratings("b", passes(20, 70)),
    )
    comparisons, gate = {"ab": AB | {"missing": "drop"}}, {"comparison": "ab", "superior": True}

    assert status(project, comparisons=comparisons, gates={"g": gate}) == "blocked"
    assert status(project, comparisons=comparisons, gates={"g": gate | {"accept": ["dropped"]}}) == "pass"


@pytest.mark.parametrize("instrument", ["judge", "panel"])
def test_an_absolute_threshold_under_a_same_family_judge_must_accept_it(project, instrument):
    project.suite(outputs("a", range(100)), ratings("a", passes(90, 100)))
    judge = {"kind": "model", "ratings": "ratings.csv"}
    instruments = {"other": judge, "judge": judge | {"family": "Acme"}, "panel": {"panel": ["other", "judge"]}}
    suite, gate = (
        {"systems": {"a": {"family": "acme"}}, "instruments": instruments},
        {"system": "a", "instrument": instrument, "at_least": 0.5},
    )

    assert status(project, **suite, gates={"g": gate}) == "blocked"
    assert status(project, **suite, gates={"g": gate | {"accept": ["same_family"]}}) == "pass"


def test_labels_from_a_triage_queue_pass_no_gate(project):
    project.suite(outputs("a", range(300)), ratings("a", passes(60, 60)))
    instruments = {"queue": {"kind": "human", "ratings": "ratings.csv", "sampling": "targeted"}}
    assert (
        status(project, instruments=instruments, gates={"g": {"system": "a", "instrument": "queue", "at_least": 0.5}})
        == "blocked"
    )


def test_a_gate_on_one_criterion(project):
    project.suite(
        outputs("a", range(100)),
        ratings("a", passes(95, 100), criterion="x") + ratings("a", passes(20, 100), criterion="y"),
    )
    rubric, gate = (
        {"scale": "pass_fail", "criteria": ["y", "x"]},
        {"system": "a", "instrument": "judge", "at_least": 0.5},
    )

    assert status(project, rubric=rubric, gates={"g": gate}) == "fail"
    assert status(project, rubric=rubric, gates={"g": gate | {"criterion": "x"}}) == "pass"


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        ({"agreement": "people", "at_least": 0.6}, "pass"),
        ({"agreement": "people", "metric": "pairwise", "at_most": 0.5}, "fail"),
        ({"agreement": "judge", "at_least": 0.1}, "blocked"),
        ({"agreement": "judge", "against": "people", "metric": "false_pass", "at_most": 0.1}, "fail"),
        ({"gap": "ladder", "at_most": 0.35}, "pass"),
        ({"gap": "ladder", "at_most": 0.2}, "inconclusive"),
        ({"gap": "ladder", "at_most": 0.05}, "fail"),
    ],
)
def test_gates_on_agreement_and_on_the_gap(project, gate, expected):
    rated = (
        ratings("a", passes(160, 200))
        + ratings("a", passes(120, 200), rater="p")
        + ratings("a", passes(124, 200), rater="q")
    )
    project.suite(outputs("a", range(200)), rated)
    instruments = {
        "judge": {"kind": "model", "ratings": "ratings.csv", "where": {"rater": "judge"}},
        "people": {"kind": "human", "ratings": "ratings.csv", "where": {"rater": ["p", "q"]}},
    }
    assert (
        status(
            project, instruments=instruments, ladder={"system": "a", "rungs": ["judge", "people"]}, gates={"g": gate}
        )
        == expected
    )


def test_a_blocked_comparison_withholds_the_release_though_no_gate_names_it(project):
    rows = outputs("a", range(50)) + outputs("b", range(30))
    summary = project.suite(
        rows, ratings("a", passes(40, 50)) + ratings("b", passes(9, 30)), comparisons={"ab": AB}
    ).evaluate()
    assert summary["release"] == "withheld"


def test_a_suite_without_gates_says_that_nothing_was_checked(project):
    summary = project.suite(outputs("a", range(20)), ratings("a", passes(9, 20))).evaluate()
    assert (summary["release"], summary["note"]) == ("released", "no gates: nothing was checked")
    assert "no gates: nothing was checked" in (project.reports / "report.html").read_text().lower()


def test_losing_the_labels_that_raters_disagreed_on_passes_no_agreement_gate(project):
    project.suite(outputs("a", range(500)), [row for who in "pq" for row in ratings("a", passes(50, 100), rater=who)])
    people = {"kind": "human", "ratings": "ratings.csv", "sampling": "random"}
    gates = {"g": {"agreement": "people", "at_least": 0.6}}

    assert status(project, instruments={"people": people | {"sample_size": 100}}, gates=gates) == "pass"
    assert status(project, instruments={"people": people | {"sample_size": 200}}, gates=gates) == "blocked"
