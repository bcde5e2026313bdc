import json

import pytest


def metric(name, score, success, **more):
    return {"name": name, "threshold": 0.5, "score": score, "success": success, "evaluationModel": "gpt-4o"} | more


def case(number, *metrics, **more):
    texts = {"name": "test_it", "input": f"Why {number}?", "actualOutput": "So."}
    return texts | {"success": all(own["success"] for own in metrics), "metricsData": metrics} | more


def saved(*cases, **more):
    passes = sum(own["success"] for own in cases)
    return {"testCases": cases, "testPassed": passes, "testFailed": len(cases) - passes} | more


def test_each_metric_gives_its_scores_and_its_verdicts_and_one_that_erred_is_missing(project, table):
    down = metric("Tone [GEval]", None, False, error="Timed out.")
    cases = [
        case(0, metric("Tone [GEval]", 0.75, True)),
        case(1, down),
        case(2, down, metric("Faithfulness", 0.25, False)),
    ]
    totals = [{"metric": "Tone [GEval]", "scores": [0.75], "passes": 1, "fails": 0, "errors": 2}]
    run = saved(*cases, metricsScores=totals, hyperparameters={"model": "claude-3"})
    printed = project.imports("deepeval", table({"testRunData": run}))
    assert project.scores("passed") == [1, "error", 0] and project.scores("tone_geval") == [0.75, "error", "error"]
    assert project.scores("faithfulness_passed") == ["n/a", "n/a", 0]
    assert "2 of 3 the same" in printed and "records 0.333333: it counts a test whose metric erred" in printed
    assert (project.config.systems["claude-3"].family, project.config.instruments["passed"].family) == (
        "anthropic",
        "openai",
    )


def test_the_direction_of_a_metric_is_read_from_its_verdicts_and_two_directions_never_mix(project, table):
    project.imports("deepeval", table(saved(case(0, metric("Bias", 0.0, True))), "old.json"))
    assert (project.config.grading("bias").better, project.config.grading("bias_passed").better) == ("lower", "higher")
    flipped = table(saved(case(0, metric("Bias", 1.0, True))), "new.json")
    assert "changed between versions" in project.imports("deepeval", flipped, exit_code=2)


def test_what_a_system_retrieved_does_not_keep_its_items_from_pairing(project, table):
    for name in ("a", "b"):
        run = saved(case(0, metric("Faithfulness", 1.0, True), retrievalContext=[name]))
        project.imports("deepeval", table(run, f"{name}.json"))
    assert project.evaluate()["comparisons"]["b_vs_a"]["design"] == "paired"


def test_conversations_and_the_field_names_of_early_versions_are_read(project, table):
    turns = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    talk = {"name": "talk", "success": True, "turns": turns, "metricsData": [metric("Tone", 0.5, True)]}
    early = case(0) | {"success": False, "metricsMetadata": [{"metric": "Tone", "score": 0.25, "success": False}]}
    project.imports("deepeval", table(saved(early, conversationalTestCases=[talk], testPassed=1)))
    assert project.scores("tone") == [0.25, 0.5] and json.loads(project.rows("outputs")[1]["output"]) == turns


def test_a_run_that_lacks_cases_or_contradicts_its_totals_is_refused(project, table):
    run = saved(case(0, metric("Tone", 0.75, True)))
    assert "the run had 3" in project.imports("deepeval", table(run | {"testFailed": 2}), exit_code=2)
    other = run | {"metricsScores": [{"metric": "Tone", "scores": [0.5]}]}
    assert "DeepEval records 0.5" in project.imports("deepeval", table(other), exit_code=2)
    assert "import deepeval" in project.imports("table", table({"testRunData": run}), exit_code=2)


def test_a_test_that_no_metric_decided_is_no_pass(project, table):
    cases = [
        case(0, metric("Tone", 0.25, False)),
        case(1),
        case(2, metric("Tone", 0.25, False, flaky=True), success=True),
    ]
    assert "counts an undecided test as a pass" in project.imports("deepeval", table(saved(*cases)))
    assert project.scores("passed") == [0, "n/a", "n/a"]


@pytest.mark.parametrize("eased", [{"threshold": 0.2}, {"name": "Brevity"}, {}])
def test_runs_that_were_held_to_other_thresholds_or_metrics_had_different_graders(project, table, eased):
    for name, change in (("old", {}), ("new", eased)):
        cases = [case(n, metric("Tone", 0.75, True) | change) for n in range(6)]
        printed = project.imports("deepeval", table(saved(*cases), f"{name}.json"))
    assert ("Under passed, the systems had different graders" in printed) == bool(eased)
    assert "Under tone," not in printed


def test_the_advice_names_no_option_that_the_format_refuses(project, table):
    run = saved(case(0, metric("Tone", 0.75, True)), metricsScores=[{"metric": "Tone", "scores": [0.5]}])
    printed = project.imports("deepeval", table(run), exit_code=2)
    assert "--trust-rows" in printed and "--word" not in printed


def test_an_expected_output_that_differs_counts_as_another_grader(project, table):
    for model, first in (("a", "Because."), ("b", "So.")):
        cases = [case(n, metric("Tone", 1, True), expectedOutput="So." if n else first) for n in range(8)]
        project.imports("deepeval", table(saved(*cases, hyperparameters={"model": model})))
    assert all("On 1 item," in found["mixed_graders"] for found in project.evaluate()["comparisons"].values())
