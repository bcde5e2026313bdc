"""Leaving a few hard outputs without a score passes no gate on agreement that scoring them would not."""

import pytest
from support.projects import outputs, ratings

TRUTH = [0, 1] * 100
HARD = range(8)
INSTRUMENTS = {
    "judge": {"kind": "model", "ratings": "ratings.csv", "where": {"rater": "judge"}},
    "people": {"kind": "human", "ratings": "ratings.csv", "where": {"rater": "ann"}},
    "both": {"kind": "human", "ratings": "ratings.csv"},
}
GATES = {
    "kappa": {"agreement": "judge", "against": "people", "at_least": 0.88},
    "false_pass": {"agreement": "judge", "against": "people", "metric": "false_pass", "at_most": 0.07},
    "audited": {"audit": "judge", "at_least": 0.88},
    "ranks": {"audit": "judge", "metric": "spearman", "at_least": 0.88},
    "alpha": {"agreement": "both", "at_least": 0.88},
}


def gates(project, judged, labelled=None, hard=HARD, **settings):
    """The judge matches Ann on all but the hard items, where each gives what a function of the truth says."""

    def scores(on_hard):
        return [on_hard(truth) if on_hard and item in hard else truth for item, truth in enumerate(TRUTH)]

    rows = ratings("a", scores(judged)) + ratings("a", scores(labelled), rater="ann")
    settings = {"instruments": INSTRUMENTS, "audit": {"people": "people"}, "gates": GATES} | settings
    return project.suite(outputs("a", range(200)), rows, **settings).evaluate()["gates"]


def blank(truth):
    return None


def test_the_bounds_give_each_gap_the_worst_score_and_the_estimate_leaves_it_out(project):
    wrong = gates(project, lambda truth: 1 - truth)
    assert {gate["status"] for gate in wrong.values()} == {"inconclusive"}
    for number, gaps in enumerate([(blank, None), (lambda truth: "n/a", None), (None, blank), (blank, blank)]):
        found = gates(type(project)(project.root / str(number)), *gaps)
        assert {gate["status"] for gate in found.values()} == {"inconclusive"}
        assert (found["kappa"]["estimate"], found["false_pass"]["estimate"]) == (1, 0)
        for name in ("kappa", "audited", "alpha"):
            assert found[name]["low"] == pytest.approx(wrong[name]["low"], abs=0.002)


def test_a_judge_that_lacks_rows_of_its_sample_gains_nothing(project):
    rows = ratings("a", dict(list(enumerate(TRUTH))[8:])) + ratings("a", TRUTH, rater="ann")
    sampled = INSTRUMENTS | {"judge": INSTRUMENTS["judge"] | {"sampling": "random", "sample_size": 200}}
    project.suite(outputs("a", range(200)), rows, instruments=sampled, audit={"people": "people"}, gates=GATES)
    found = project.evaluate()["gates"]
    assert [found[name]["status"] for name in ("kappa", "audited")] == ["inconclusive"] * 2


def test_a_gate_that_accepts_more_gaps_rests_on_the_scored_outputs_alone(project):
    accepting = {name: GATES["kappa"] | {"accept": accept} for name, accept in (("no", []), ("yes", ["dropped"]))}
    found = gates(project, blank, hard=range(12), gates=accepting)
    assert [gate["status"] for gate in found.values()] == ["blocked", "pass"]


def test_a_judge_hides_no_preference_for_its_family_by_leaving_the_favoured_outputs_blank(project):
    names, truth = "abcd", [0, 1] * 25
    rows = [row for system in names for rater in (*names, "people") for row in ratings(system, truth, rater=rater)]
    failed = [row for row in rows if row["system"] == row["rater"] == "a" and not row["score"]]
    for row in failed[:10]:
        row["score"] = None
    kinds = {name: {"kind": "model", "family": name} for name in names} | {"people": {"kind": "human"}}
    project.suite(
        [row for system in names for row in outputs(system, range(50))],
        rows,
        systems={name: {"family": name} for name in names},
        instruments={name: kind | {"ratings": "ratings.csv", "where": {"rater": name}} for name, kind in kinds.items()},
        audit={"people": "people"},
    )
    effect = project.evaluate()["audit"]["judges"]["a"]["family_effect"]
    assert effect["estimate"] == pytest.approx(0) and effect["high"] >= 10 / 50


@pytest.mark.parametrize(
    ("sampling", "passed"), [({}, False), ({"sampling": "random", "sample_size": 160}, True)], ids=["gaps", "a sample"]
)
def test_a_judge_passes_no_alt_test_by_leaving_outputs_unscored(project, sampling, passed):
    """Two raters always agree. Were the judge wrong on the fifth that it left, they would lead by all of epsilon."""
    rows = ratings("a", TRUTH[:160]) + ratings("a", TRUTH, rater="ann") + ratings("a", TRUTH, rater="bob")
    instruments = {
        "judge": INSTRUMENTS["judge"] | sampling,
        "people": INSTRUMENTS["people"] | {"where": {"rater": ["ann", "bob"]}},
    }
    project.suite(outputs("a", range(200)), rows, instruments=instruments, audit={"people": "people"})
    test = project.evaluate()["audit"]["judges"]["judge"]["alt_test"]
    assert (test["winning_rate"], test["passed"]) == (1, passed)
    assert ("0 if the outputs that it left" in project.cli("judges", "demo").stdout) != passed
