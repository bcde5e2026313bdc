import json

import pytest
from support.logs import promptfoo_result as result
from support.projects import SHARED

REAL = SHARED / "exports" / "promptfoo" / "nicheIQ" / "results.json"


@pytest.fixture
def results(tmp_path):
    def write(*rows):
        (tmp_path / "results.json").write_text(json.dumps({"results": {"version": 3, "results": rows}}))
        return tmp_path / "results.json"

    return write


@pytest.mark.skipif(not REAL.exists(), reason="needs a real promptfoo file")
def test_a_real_file_compares_only_systems_that_took_the_same_tests(project):
    project.imports("promptfoo", REAL)
    assert project.scores("passed") == [0] * 30 and len(project.config.systems) == 8
    assert all(("Pain" in c.a) == ("Pain" in c.b) for c in project.config.comparisons.values())


def test_two_prompts_pair_by_their_vars(project, results):
    rows = [result(0, n, "m", "terse", n < 3) for n in range(4)] + [result(1, n, "m", "kind", n < 1) for n in range(4)]
    project.imports("promptfoo", results(*rows))
    found = project.evaluate()["comparisons"]["terse_vs_kind_with_m"]
    assert (found["design"], found["estimate"]) == ("paired", 0.5)


def test_a_failed_assertion_is_a_fail_but_a_failed_provider_or_grader_is_missing(project, results):
    grader_down = {"componentResults": [{"pass": False, "metadata": {"graderError": True}}]}
    rows = [
        result(0, 0, "m", "p", False, error="Expected a number."),
        result(0, 1, "m", "p", False, error="HTTP 500", failureReason=2, response=None, gradingResult=None),
        result(0, 2, "m", "p", False, gradingResult=grader_down),
    ]
    project.imports("promptfoo", results(*rows))
    assert project.scores("passed") == [0, "error", "error"]


def test_a_named_grader_gives_the_instrument_its_family(project, results):
    test = {"vars": {"q": "Why?"}, "assert": [{"type": "llm-rubric", "provider": {"id": "anthropic:claude-3"}}]}
    project.imports("promptfoo", results(result(0, 0, "m", "p", True, testCase=test)))
    assert project.config.instruments["passed"].family == "anthropic"


def test_weighted_and_named_scores_are_further_instruments(project, results):
    rows = [result(0, 0, "m", "p", False, score=0.5, namedScores={"tone": 1}), result(0, 1, "m", "p", True)]
    project.imports("promptfoo", results(*rows))
    assert (project.scores("score"), project.scores("tone")) == ([0.5, 1], [1, "n/a"])
