"""The stages of a run share what they have read, and never past a change to the rows."""

from support.projects import outputs, passes, ratings

from eval_assets.engine import Run
from eval_assets.release import project_at
from eval_assets.runs import SuiteRun


def test_one_engine_follows_ratings_and_outputs_that_change_under_it(project):
    rows = outputs("a", range(40)) + outputs("b", range(40))
    compared = {"ab": {"a": "a", "b": "b", "instrument": "judge"}}
    project.suite(rows, ratings("a", passes(30, 40)) + ratings("b", passes(20, 40)), comparisons=compared)
    with SuiteRun(project_at(project.root), "demo", Run("one")) as run:

        def results():
            found = {name: run.materialize(name).result for name in run.engine.nodes}
            score = found["scores"]["scores"]["a"]["judge"]["estimate"]
            return score, found["interval/ab"]["estimate"], found["design/ab"]["shared"]

        assert results() == (0.75, 0.25, 40)
        project.write("outputs.jsonl", outputs("a", range(80)) + outputs("b", range(80)))
        project.write("ratings.csv", ratings("a", passes(30, 80)) + ratings("b", passes(20, 80)))
        assert results() == (0.375, 0.125, 80)


def test_criteria_that_differ_only_in_case_keep_their_own_scores(project):
    rated = ratings("a", passes(30, 40), criterion="good") + ratings("a", passes(10, 40), criterion="Good")
    project.suite(outputs("a", range(40)), rated, rubric={"scale": "pass_fail", "criteria": ["good", "Good"]})
    found = project.evaluate()["scores"]["a"]["judge"]["criteria"]
    assert {name: score["estimate"] for name, score in found.items()} == {"good": 0.75, "Good": 0.25}
