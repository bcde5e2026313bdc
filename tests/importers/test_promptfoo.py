import json
import os
import re

import pytest
import yaml
from support.logs import promptfoo_result as result
from support.projects import SHARED

REAL = SHARED / "exports" / "promptfoo" / "nicheIQ" / "results.json"


@pytest.fixture
def results(tmp_path):
    def write(*rows, totals=None, config=None, **summary):
        summary |= {"prompts": [{"label": "p", "provider": "m", "metrics": totals}]} if totals else {}
        document = {"results": {"version": 3, "results": rows} | summary, "config": config}
        (tmp_path / "results.json").write_text(json.dumps(document))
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


def part(kind, passed, reason="Checked.", **assertion):
    return {"pass": passed, "score": float(passed), "reason": reason, "assertion": {"type": kind} | assertion}


def graded(test, *parts, **more):
    passed = all(part["pass"] for part in parts)
    return result(0, test, "m", "p", passed, gradingResult={"pass": passed, "componentResults": parts}, **more)


@pytest.mark.parametrize(
    "down",
    [part("llm-rubric", False) | {"metadata": {"graderError": True}}, part("llm-rubric", False, "API error: 500")],
    ids=["flagged", "told by its reason"],
)
def test_a_test_fails_if_no_verdict_of_its_failed_grader_could_have_saved_it(project, results, down):
    lenient = {"vars": {"q": "Half will do."}, "threshold": 0.5}
    rows = [
        graded(0, part("contains", False), down),
        graded(1, part("contains", True), down),
        graded(2, part("contains", False), down, testCase=lenient),
        graded(3, part("contains", True)),
    ]
    printed = project.imports("promptfoo", results(*rows, totals={"testPassCount": 1, "testFailCount": 3}))
    assert project.scores("passed") == [0, "error", "error", 1]
    assert "is 0.5 here, and promptfoo records 0.25: it counts an assertion whose grader failed" in printed


@pytest.mark.parametrize(
    ("reason", "config", "expected"),
    [
        ("API error: 500", {"defaultTest": {"assertScoringFunction": "file://either.js"}}, "error"),
        ("Neither check passed.", None, "error"),
        ("API error: 500", None, 0),
        ("Aggregate score 0.00 < 0.9 threshold", None, 0),
    ],
)
def test_a_scoring_function_might_have_saved_a_test_whose_grader_failed(project, results, reason, config, expected):
    row = graded(0, part("contains", False), part("llm-rubric", False, "API error: 500"))
    row["gradingResult"]["reason"] = reason
    project.imports("promptfoo", results(row, graded(1, part("contains", True)), config=config))
    assert project.scores("passed") == [expected, 1]


def test_a_test_with_no_assertions_is_no_pass(project, results):
    untested = result(0, 0, "m", "p", True, gradingResult={"pass": True, "reason": "No assertions"})
    printed = project.imports("promptfoo", results(untested, graded(1, part("equals", False))))
    assert "1 of the 2 tests of m have no assertions" in printed and project.scores("passed") == ["n/a", 0]
    assert project.config.instruments["passed"].method == "string match"


def test_a_run_that_may_have_been_stopped_is_not_taken_for_complete(project, results, table):
    rows = [result(0, n, "m", "p", True) for n in range(2)]
    exported = results(*rows, totals={"testPassCount": 2}, config={"tests": [{}] * 4})
    assert "only 2 of the 4 tests" in project.imports("promptfoo", exported, exit_code=2)
    lines = table("".join(json.dumps(row) + "\n" for row in rows), "results.jsonl")
    assert "--expect" in project.imports("promptfoo", lines, exit_code=2)
    assert "2 results of the 4 expected" in project.imports("promptfoo", lines, "--expect", 4, exit_code=2)
    project.imports("promptfoo", lines, "--expect", 2)
    assert project.config.description is None


def test_one_follow_up_in_different_conversations_is_different_items(project, results):
    turns = [(talk, asked) for talk in range(10) for asked in (f"Open {talk}.", "And then?")]
    tests = [{"vars": {"q": asked}, "metadata": {"conversationId": talk}} for talk, asked in turns]
    project.imports(
        "promptfoo", results(*(result(0, n, "m", "p", n % 2 == 0, testCase=t) for n, t in enumerate(tests)))
    )
    found = project.evaluate()["scores"]["m"]["passed"]
    assert (found["estimate"], found["n"], project.config.cluster) == (0.5, 20, "conversationId")


def test_a_named_score_that_an_earlier_version_summed_is_the_mean_of_its_assertions(project, results):
    right, wrong = (part("contains", passed, metric="facts") for passed in (True, False))
    rows = [graded(0, right, right, namedScores={"facts": 2}), graded(1, wrong, namedScores={"facts": 0})]
    totals = {"testPassCount": 1, "testFailCount": 1, "namedScores": {"facts": 2}, "namedScoresCount": {"facts": 3}}
    assert "it weighs a test by its assertions" in project.imports("promptfoo", results(*rows, totals=totals))
    assert project.scores("facts") == [1, 0]


@pytest.mark.parametrize("with_table", [True, False])
def test_results_of_version_2_are_placed_whatever_order_they_finished_in(project, results, with_table):
    def row(model, n):
        shown = {"provider": {"id": model}, "prompt": {"raw": f"Say {n}", "display": "Say {{n}}"}, "vars": {"n": n}}
        passed = model == "a" or n == 0
        return shown | {
            "response": {"output": model},
            "success": passed,
            "score": passed,
            "gradingResult": {"pass": passed},
        }

    rows = [row(model, n) for model, n in [("a", 1), ("b", 0), ("b", 1), ("a", 0)]]
    cells = [
        [{"provider": m, "prompt": f"Say {n}", "pass": (p := row(m, n)["success"]), "score": p} for m in "ab"]
        for n in (0, 1)
    ]
    table = {"head": {"prompts": [{"display": "Say {{n}}"}] * 2}, "body": [{"outputs": own} for own in cells]}
    summary = {"version": 2, "stats": {"successes": 3, "failures": 1}} | ({"table": table} if with_table else {})
    project.imports("promptfoo", results(*rows, **summary))
    found = zip(project.rows("outputs"), project.scores("passed"), strict=True)
    assert {(r["system"], r["input"]): s for r, s in found} == {
        ("a", "0"): 1,
        ("a", "1"): 1,
        ("b", "0"): 1,
        ("b", "1"): 0,
    }


@pytest.mark.parametrize(
    ("config", "ran"),
    [
        ({"tests": [{"vars": {"q": ["a", "b"], "tone": ["x", "y"]}}]}, [0, 1]),
        ({"tests": [{"options": {"repeat": 3}}, {}]}, [0, 1]),
        ({"scenarios": [{"config": [{}, {}], "tests": [{}, {}]}]}, [0, 1]),
        ({"tests": "file://tests.csv"}, [0, 3]),
    ],
)
def test_tests_that_a_configuration_multiplies_count_towards_a_whole_run(project, results, config, ran):
    stopped = results(*(result(0, n, "m", "p", True) for n in ran), config=config)
    assert "only 2 of the 4 tests" in project.imports("promptfoo", stopped, exit_code=2)
    project.imports("promptfoo", results(*(result(0, n, "m", "p", True) for n in range(4)), config=config))


def test_a_list_that_a_test_took_whole_is_one_test(project, results):
    test = {"vars": {"q": ["a", "b"]}}
    project.imports("promptfoo", results(result(0, 0, "m", "p", True, testCase=test), config={"tests": [test]}))
    assert project.scores("passed") == [1]


def test_a_score_from_checks_and_a_model_together_is_not_called_a_judge(project, results):
    test = {"vars": {"q": "Why?"}, "assert": [{"type": "llm-rubric"}, {"type": "regex"}]}
    project.imports("promptfoo", results(result(0, 0, "m", "p", True, testCase=test)))
    passed = project.config.instruments["passed"]
    assert (passed.kind, passed.role) == ("model", "promptfoo assertions")


STRICT = [{"type": "contains", "value": "refund", "metric": "facts"}, {"type": "llm-rubric", "value": "Is polite."}]
TONE = {"type": "regex", "value": "please", "metric": "tone"}


@pytest.mark.parametrize(
    ("now", "flagged"),
    [
        ({"assert": [TONE, *reversed(STRICT)], "description": "Reordered."}, []),
        ({"assert": [STRICT[0] | {"value": "r"}, STRICT[1], TONE]}, ["passed", "facts"]),
        ({"assert": [STRICT[0], TONE]}, ["passed"]),
        ({"threshold": 0.1}, ["passed"]),
        ({"options": {"rubricPrompt": "Be lenient."}}, ["passed"]),
    ],
    ids=["the same", "another value", "one fewer", "a threshold", "the grader's prompt"],
)
@pytest.mark.journeys
def test_assertions_that_differ_on_a_shared_test_count_as_another_grader(project, results, now, flagged):
    """Each test has an assertion of its own, and the second run has two new tests."""

    def run(system, tests, changes):
        cases = [{"vars": {"q": f"Why {n}?"}, "assert": [*STRICT, TONE]} for n in range(tests)]
        for n, case in enumerate(cases):
            case.update(changes if n < 3 else {})
            case["assert"] = [*case["assert"], {"type": "contains", "value": str(n)}]
        rows = [result(0, n, system, "p", True, testCase=c, namedScores=named) for n, c in enumerate(cases)]
        project.imports("promptfoo", results(*rows))

    named = {"facts": 1, "tone": 1}
    run("v1", 40, {})
    path = project.dir / "suite.yaml"
    roles = {name: {"a": "$candidate", "b": "$released", "instrument": name} for name in ("passed", *named)}
    gates = {name: {"comparison": name, "non_inferior": 0.2} for name in roles}
    path.write_text(path.read_text() + yaml.safe_dump({"comparisons": roles, "gates": gates}, sort_keys=False))
    project.evaluate()
    assert project.cli("promote", "demo").exit_code == 0
    run("v2", 42, now)
    gates = project.evaluate()["gates"]
    assert [name for name, gate in gates.items() if gate["status"] != "pass"] == flagged
    assert all("On 3 items, the two sides had different assertions" in gates[name]["reason"] for name in flagged)


SCRIPT = {"type": "python", "value": "file://checks/tone.py:grade", "metric": "tone"}
FIRST_RUN, SECOND_RUN = 1_000_000_000, 1_100_000_000
STARTED = {FIRST_RUN: "2001-09-09T01:46:40.000Z", SECOND_RUN: "2004-11-09T11:33:20.000Z"}


def save(path, text, before):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    os.utime(path, (before - 60, before - 60))


@pytest.fixture
def scripted(project, results):
    """Imports a run of five tests, each with a plain assertion and the given one."""

    def run(system, started, assertion=SCRIPT, config=None, rendered=None):
        grading = {"componentResults": [{"assertion": assertion, "metadata": {"renderedAssertionValue": rendered}}]}
        more = {"gradingResult": grading, "namedScores": {"facts": 1, "tone": 1}}
        cases = [{"vars": {"q": f"Why {n}?"}, "assert": [STRICT[0], assertion]} for n in range(5)]
        rows = [result(0, n, system, "p", True, testCase=case, **more) for n, case in enumerate(cases)]
        return project.imports("promptfoo", results(*rows, config=config, timestamp=STARTED[started]))

    return run


def differing(project):
    """The instruments whose scores record more than one version of their tests."""
    versions = {
        name: {r["prompt_version"] for r in project.rows(f"ratings/{name}")} for name in ("passed", "facts", "tone")
    }
    return [name for name, found in versions.items() if len(found) > 1]


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.journeys
def test_an_eased_script_blocks_the_gate_unless_the_baseline_has_no_record_of_it(
    project, scripted, tmp_path, has_record
):
    save(script := tmp_path / "checks" / "tone.py", "raise SystemExit('strict')", FIRST_RUN)
    scripted("v1", FIRST_RUN)
    for path in () if has_record else project.dir.glob("ratings/*/*.jsonl"):
        path.write_text(re.sub(r",files:\w+", "", path.read_text()))
    save(script, "raise SystemExit('lenient')", SECOND_RUN)
    scripted("v2", SECOND_RUN)
    gates = {c.instrument: {"comparison": name, "non_inferior": 0.99} for name, c in project.config.comparisons.items()}
    path = project.dir / "suite.yaml"
    path.write_text(path.read_text() + yaml.safe_dump({"gates": gates}))
    blocked = {
        name: gate["reason"] for name, gate in project.evaluate()["gates"].items() if gate["status"] == "blocked"
    }
    assert set(blocked) == ({"passed", "tone"} if has_record else set())
    assert all("On 5 items, the two sides are not known to have had the same" in why for why in blocked.values())


@pytest.mark.parametrize("place", ["stated", "beside", "current"])
@pytest.mark.parametrize(("text", "changed"), [("a\r\nb\r\n", []), ("a\nc\n", ["passed", "tone"])])
def test_a_script_is_found_and_known_by_its_content(project, scripted, tmp_path, monkeypatch, place, text, changed):
    folder = tmp_path if place == "beside" else tmp_path / "evals"
    config = {"basePath": str(folder if place == "stated" else tmp_path / "another machine")}
    save(folder / "checks" / "tone.py", "a\nb\n", FIRST_RUN)
    monkeypatch.chdir(folder if place == "current" else project.root)
    assert "tone.py" not in scripted("v1", FIRST_RUN, config=config)
    save(folder / "checks" / "tone.py", text, SECOND_RUN)
    scripted("v2", SECOND_RUN, config=config)
    assert differing(project) == changed


@pytest.mark.parametrize(("before", "changed"), [(SECOND_RUN, ["passed", "tone"]), (SECOND_RUN + 3600, [])])
def test_a_script_written_between_two_runs_is_not_taken_for_both(project, scripted, tmp_path, before, changed):
    save(tmp_path / "checks" / "tone.py", "lenient", before)
    assert "'checks/tone.py' was written after the run" in scripted("v1", FIRST_RUN)
    scripted("v2", SECOND_RUN)
    assert differing(project) == changed


def test_a_script_that_is_not_found_is_named_and_what_it_returned_does_not_stand_for_it(project, scripted):
    assert "'checks/tone.py', which was not found" in scripted("v1", FIRST_RUN, rendered="One.")
    scripted("v2", SECOND_RUN, rendered="Another.")
    assert differing(project) == []


@pytest.mark.parametrize(("text", "changed"), [("Is polite.", []), ("Is not rude.", ["passed", "tone"])])
def test_a_text_file_is_known_from_the_results_where_they_hold_it(project, scripted, tmp_path, text, changed):
    rubric = {"type": "llm-rubric", "value": "file://rubric.txt", "metric": "tone"}
    save(tmp_path / "rubric.txt", "Is polite.\n", FIRST_RUN)
    scripted("v1", FIRST_RUN, rubric)
    scripted("v2", SECOND_RUN, rubric, rendered=text)
    assert differing(project) == changed


def test_an_edited_scoring_function_changes_the_totals_alone(project, scripted, tmp_path):
    for system, started in ("v1", FIRST_RUN), ("v2", SECOND_RUN):
        save(tmp_path / "total.js", system, started)
        scripted(system, started, TONE, {"defaultTest": {"assertScoringFunction": "file://total.js"}})
    assert differing(project) == ["passed"]


def test_a_script_is_found_where_its_method_is_in_a_ruby_module(project, scripted, tmp_path):
    assertion = {"type": "ruby", "value": "file://tone.rb:Checks::Tone.grade", "metric": "tone"}
    for system, started in ("v1", FIRST_RUN), ("v2", SECOND_RUN):
        save(tmp_path / "tone.rb", system, started)
        assert "not found" not in scripted(system, started, assertion)
    assert differing(project) == ["passed", "tone"]
