"""Latency, tokens and cost in other tools' results."""

import json

from support.logs import inspect_log, promptfoo_result


def measures(project):
    declared = project.config.instruments.items()
    return {name: (own.column, own.unit) for name, own in declared if own.kind == "measure"}


def column(project, name):
    return [row.get(name) for row in project.rows("outputs")]


def test_promptfoo_gives_none_for_a_cached_or_failed_call(project, tmp_path):
    fresh = {"output": "Yes.", "tokenUsage": {"total": 80}}
    responses = [fresh, fresh | {"cached": True}, fresh | {"tokenUsage": {"total": 80, "cached": 80}}, {"error": "429"}]
    results = [
        promptfoo_result(0, test, "tiny", "p", True, response=response, latencyMs=900, cost=0.002)
        for test, response in enumerate(responses)
    ]
    (path := tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, results)))
    assert "--no-cache" in project.imports("promptfoo", path, "--expect", 4)
    assert measures(project) == {
        "latency": ("latency_ms", "ms"),
        "tokens": ("total_tokens", "tokens"),
        "cost": ("cost_usd", "USD"),
    }
    assert [column(project, name) for name, _ in measures(project).values()] == [
        [value, None, None, None] for value in (0.002, 900, 80)
    ]


def events(number):
    call = {"event": "model", "output": {"time": 0.5, "usage": {"total_tokens": 40}}}
    return [
        call,
        call | {"cache": "read" if number == 5 else "write"},
        {"event": "span_begin", "type": "scorers"},
        call,
    ]


def test_inspect_counts_the_calls_before_grading_and_joins_a_suite_that_had_none(project, tmp_path):
    old = inspect_log(tmp_path / "old.json", "old", "CICCIC")
    project.imports("inspect", old)
    timed = {"events": events, "total_time": lambda _: 2.0}
    assert "already" in project.imports("inspect", inspect_log(old, "old", "CICCIC", **timed))
    assert not measures(project)

    project.imports("inspect", inspect_log(tmp_path / "new.json", "new", "CCCCIC", **timed))
    assert set(measures(project)) == {"latency", "tokens"}
    assert column(project, "latency_ms")[:6] == [1000] * 5 + [None]
    assert column(project, "total_tokens")[:6] == [80] * 5 + [None]
    found = project.evaluate()
    assert (found["release"], list(found["scores"]["old"])) == ("released", ["match"])


def test_deepeval_gives_the_systems_time_and_not_that_of_its_metrics(project, tmp_path):
    case = {"input": "Why?", "actualOutput": "Because.", "success": False, "runDuration": 9, "evaluationCost": 1}
    saved = {"testCases": [case | {"completionTime": 1.25, "tokenCost": 0.01}], "testPassed": 0, "testFailed": 1}
    (path := tmp_path / "run.json").write_text(json.dumps(saved))
    project.imports("deepeval", path)
    assert (column(project, "latency_ms"), column(project, "cost")) == ([1250], [0.01])
    assert measures(project) == {"latency": ("latency_ms", "ms"), "cost": ("cost", "")}


def test_a_table_has_measures_where_its_headers_name_them(project, tmp_path):
    lines = [
        "question,answer,verdict,Latency (s),Output Tokens,cost,year",
        *(f"q{i},a,pass,{i},8,low,2020" for i in range(5)),
    ]
    (path := tmp_path / "new.csv").write_text("\n".join(lines))
    assert "Measure latency" in project.imports("table", path)
    assert measures(project) == {"latency": ("latency_(s)", "s"), "output_tokens": ("output_tokens", "tokens")}
    assert project.means("new")["latency"] == 2


def test_a_tables_times_are_no_measure_if_some_are_cached(project, tmp_path):
    (path := tmp_path / "new.csv").write_text(
        "question,answer,verdict,latency,cached\nq,a,pass,3,true\nr,b,fail,900,false"
    )
    assert "cached responses" in project.imports("table", path)
    assert not measures(project)
