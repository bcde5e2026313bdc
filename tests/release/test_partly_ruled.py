"""A number that mixes a lead's rulings with open disputes says so, and its gate is blocked."""

import pytest
from support.projects import outputs, ratings

ROWS = [row for system in ("new", "old") for row in outputs(system, range(40), topic=lambda i: "xy"[i >= 20])]
PEOPLE = {"people": {"kind": "human", "ratings": "ratings.csv"}}
GATES = {
    "compared": {"comparison": "c", "non_inferior": 0.5},
    "accepting": {"comparison": "c", "non_inferior": 0.5, "accept": ["mixed_graders"]},
    "scored": {"system": "new", "instrument": "people", "at_least": 0.3},
}


def votes(criterion="good"):
    """On both systems, the raters differ on the first 16 items and pass the other 24."""
    scores = {"ann": [1] * 40, "bo": [0] * 16 + [1] * 24}
    return [row for s in ("new", "old") for r in scores for row in ratings(s, scores[r], rater=r, criterion=criterion)]


def ruled(system, items, score, lead="lee"):
    return ratings(system, dict.fromkeys(items, score), rater=f"{lead} (final ruling)")


def evaluated(project, rated, **settings):
    compared = {"c": {"a": "new", "b": "old", "instrument": "people"}}
    defaults = {"instruments": PEOPLE, "comparisons": compared, "gates": GATES}
    return project.suite(ROWS, rated, **defaults | settings).evaluate()


@pytest.mark.parametrize(
    ("rulings", "said", "score_gate"),
    [
        (ruled("old", range(16), 0) + ruled("new", range(16), 0), None, "pass"),
        (ruled("old", range(16), 0), "new has 0 ruled and 16 open; old has 16 ruled and 0 open", "pass"),
        (ruled("old", range(8), 0) + ruled("new", range(8), 1), "new has 8 ruled and 8 open; old has 8", "blocked"),
        (ruled("old", range(16), 0) + ruled("new", range(16), 1, "max"), "new had max (final ruling) (16)", "pass"),
    ],
    ids=["all", "one side", "those that help", "a lead for each side"],
)
def test_a_gate_needs_every_dispute_ruled_alike(project, rulings, said, score_gate):
    summary = evaluated(project, votes() + rulings)
    gates = summary["gates"]
    assert [gate["status"] for gate in gates.values()] == ["blocked" if said else "pass", "pass", score_gate]
    assert not said or said in gates["compared"]["reason"]
    assert [(row["best_rank"], row["worst_rank"]) for row in summary["leaderboard"]["people"]["systems"]] == [
        (1, 2)
    ] * 2


def test_only_the_criteria_and_slices_that_rest_on_a_ruling_say_so(project):
    rubric = {"scale": "pass_fail", "criteria": ["good", "brief"]}
    summary = evaluated(project, votes() + votes("brief") + ruled("new", range(4), 1), rubric=rubric, slices="topic")
    criteria = summary["scores"]["new"]["people"]["criteria"]
    assert "new has 4 ruled and 12 open" in criteria["good"]["mixed_graders"]
    assert "mixed_graders" not in criteria["brief"]
    x, y = (part["comparisons"]["c"] for part in summary["slices"]["topic"].values())
    assert "new has 4 ruled and 28 open; old has 0 ruled and 32 open" in x["mixed_graders"] and "mixed_graders" not in y


def test_a_panel_and_a_corrected_score_say_so_too(project):
    project.write("judge.csv", ratings("new", [0] * 16 + [1] * 24)).write("others.csv", votes())
    instruments = PEOPLE | {
        "others": {"kind": "human", "ratings": "others.csv"},
        "judge": {"kind": "model", "ratings": "judge.csv"},
        "all": {"panel": ["people", "others"]},
    }
    corrected = {"fixed": {"system": "new", "judge": "judge", "labels": "people"}}
    summary = evaluated(project, votes() + ruled("new", range(4), 1), instruments=instruments, corrected=corrected)
    assert "4 ruled and 28 open" in summary["scores"]["new"]["all"]["mixed_graders"]
    assert "4 ruled and 12 open" in summary["corrected"]["fixed"]["mixed_graders"]


def against_a_judge(project, rulings, people=None, scale="pass_fail", judged=[1] * 8 + [0] * 8 + [1] * 24):
    project.write("judge.csv", ratings("new", judged) + ratings("old", judged))
    gates = {
        "agrees": {"agreement": "judge", "against": "people", "at_least": 0.1},
        "audited": {"audit": "judge", "at_least": 0.1},
        "on_one": {"audit": "judge", "metric": "offset", "criterion": "good", "within": 0.5},
        "accepting": {"audit": "judge", "at_least": 0.1, "accept": ["mixed_graders"]},
        "raters": {"agreement": "people", "metric": "pairwise", "at_least": 0.2},
    }
    return evaluated(
        project,
        (people or votes()) + rulings,
        instruments=PEOPLE | {"judge": {"kind": "model", "ratings": "judge.csv"}},
        rubric={"scale": scale, "criteria": ["good"]},
        audit={"people": "people"},
        gates=gates,
    )


def test_ruling_only_where_the_judge_was_right_passes_no_gate_on_that_judge(project):
    helpful = ruled("new", range(8, 16), 0) + ruled("old", range(8, 16), 0)
    summary = against_a_judge(project, helpful)
    assert [gate["status"] for gate in summary["gates"].values()] == ["blocked"] * 3 + ["pass"] * 2
    assert "new has 8 ruled and 8 open; old has 8 ruled and 8 open" in summary["gates"]["agrees"]["reason"]
    assert (summary["audit"]["best"], "ruled on only some" in summary["audit"]["verdict"]) == (None, True)
    summary = against_a_judge(project, helpful + ruled("new", range(8), 1) + ruled("old", range(8), 1))
    assert {gate["status"] for gate in summary["gates"].values()} == {"pass"} and summary["audit"]["best"] == "judge"


def test_a_judge_that_matches_every_ruling_agrees_perfectly_however_far_apart_the_raters_were(project):
    people = [row | {"score": 1 + 4 * row["score"]} for row in votes()]
    rulings = ruled("new", range(16), 1) + ruled("old", range(16), 1)
    summary = against_a_judge(project, rulings, people, [1, 5], [1] * 16 + [5] * 24)
    assert [summary["gates"][name]["estimate"] for name in ("agrees", "audited")] == pytest.approx([1, 1])
