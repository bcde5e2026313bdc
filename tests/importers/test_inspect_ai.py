import json
import math

import pytest
from support.logs import inspect_header, inspect_log, with_recorded_mean
from support.projects import SHARED

from eval_assets.importers.inspect_ai.eval_file import zipfile

REAL = SHARED / "exports" / "inspect"
needs_real_logs = pytest.mark.skipif(not REAL.exists(), reason="needs real Inspect logs")


@needs_real_logs
def test_two_real_logs_give_a_paired_interval_in_two_commands(project):
    project.imports("inspect", *sorted((REAL / "vitals").glob("*.json")))
    ran = project.cli("run", "--json")
    (found,) = json.loads(ran.stdout)["suites"]["demo"]["comparisons"].values()
    assert (ran.exit_code, found["design"], found["basis"], found["n"]) == (0, "paired", "content", 26)
    assert found["low"] < found["estimate"] == pytest.approx(3 / 26) and found["high"] > 3 / 26


@needs_real_logs
def test_a_real_archive_gives_its_own_accuracy(project):
    project.imports("inspect", *(REAL / "inspect_ai").glob("*popularity*.eval"))
    assert sorted(project.scores("match")) == [0] * 2 + [1] * 8


def test_values_map_as_inspect_maps_them_but_errors_are_missing(project, tmp_path):
    values = ["C", "I", "P", "N", True, "Yes", "0.25", "error", math.nan, "maybe"]
    assert "1 ended in an error" in project.imports("inspect", inspect_log(tmp_path / "a.json", "m", values))
    assert project.scores("match") == [1, 0, 0.5, 0, 1, 1, 0.25, "error", "blank", "unparseable"]
    assert str(project.config.grading("match").scale) == "0 to 1"


def test_a_grader_that_gave_no_grade_is_not_a_fail(project, tmp_path):
    scores = [{"value": "C"}, {"value": "I", "explanation": "Grade not found in model output: hm"}]
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "CI", scores=lambda n: {"match": scores[n]}))
    assert project.scores("match") == [1, "unparseable"]


def test_each_key_of_a_score_is_an_instrument(project, tmp_path):
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", [{"right": "C", "brief": 0}] * 2))
    assert (project.scores("match_right"), project.scores("match_brief")) == ([1, 1], [0, 0])


def test_a_scorer_that_is_always_correct_keeps_its_scale_beside_one_from_1_to_5(project, tmp_path):
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", [{"right": "C", "style": 4}]), "--scale", 1, 5)
    assert [str(project.config.grading(f"match_{key}").scale) for key in ("right", "style")] == ["pass/fail", "1 to 5"]


def test_epochs_are_repeats_of_one_item(project, tmp_path):
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "CCI" * 10, epochs=3))
    score = project.evaluate()["scores"]["m"]["match"]
    assert (score["n"], score["estimate"]) == (10, pytest.approx(2 / 3))


def test_samples_that_share_a_prompt_are_still_distinct_items(project, tmp_path):
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "CI" * 5, input=lambda _: "Fix the bug."))
    assert project.evaluate()["scores"]["m"]["match"]["n"] == 10


def test_messages_choices_and_images_are_part_of_the_input(project, tmp_path):
    content = [{"type": "text", "text": "Which?"}, {"type": "image", "image": "attachment://k"}]
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": content}]
    changes = {"input": lambda _: messages, "choices": lambda _: ["b", "a"], "attachments": lambda n: {"k": f"png{n}"}}
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "CC", **changes))
    first, second = (row["input"] for row in project.rows("outputs"))
    system, question, choices = json.loads(first)
    assert system == {"role": "system", "content": "Be brief."}
    assert question["content"].startswith("Which?\n[image ") and choices["content"] == "- a\n\n- b"
    assert first != second


def test_a_zstandard_archive_reads_as_its_json_does(project, tmp_path):
    log = json.loads(inspect_log(tmp_path / "a.json", "m", "CI").read_text())
    with zipfile.ZipFile(tmp_path / "a.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        for sample in log.pop("samples"):
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
        archive.writestr("header.json", json.dumps(log))
    project.imports("inspect", tmp_path / "a.eval")
    assert "has these results already" in project.imports("inspect", tmp_path / "a.json")


def test_systems_that_graded_themselves_are_pointed_out_and_pass_no_absolute_gate(project, tmp_path):
    for model in ("claude-3", "gpt-4o"):
        score = {"value": "C", "metadata": {"grading": [{"role": "assistant", "model": model}]}}
        log = inspect_log(tmp_path / f"{model}.json", model, "C" * 30, scores=lambda _, score=score: {"qa": score})
        printed = project.imports("inspect", log)
    assert "had different graders (claude-3, gpt-4o)" in printed
    with (project.dir / "suite.yaml").open("a") as file:
        file.write("gates: {good: {system: gpt-4o, instrument: qa, at_least: 0.5}}\n")
    assert project.evaluate()["gates"]["good"]["status"] == "blocked"


def test_a_log_of_aggregates_becomes_a_reported_system_with_no_interval(project, tmp_path):
    rows, header = inspect_log(tmp_path / "a.json", "new", "CCCI"), inspect_header(tmp_path / "b.json", "old", 0.5, 40)
    project.imports("inspect", rows, header)
    assert project.config.reported("old").model_dump() == {"instrument": "match", "mean": 0.5, "n": 40}
    found = project.evaluate()["comparisons"]["new_vs_old"]
    assert (found["status"], found["estimate"], found["low"]) == ("blocked", 0.25, None)


def test_rows_replace_a_reported_mean(project, tmp_path):
    project.imports("inspect", inspect_header(tmp_path / "b.json", "m", 0.5, 4))
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "CCCI"))
    assert project.evaluate()["scores"]["m"]["match"]["estimate"] == 0.75


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"eval": ', "line 1: this is not valid JSON"),
        ("a.json", '{"results": {}}', "is not an Inspect AI log"),
        ("a.json", "[" * 100_000, "nested past the limit"),
        ("a.eval", "PK", "not a whole .eval archive"),
    ],
    ids=["cut", "foreign", "deep", "archive"],
)
def test_a_broken_log_is_refused_and_nothing_is_written(project, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    assert message in project.imports("inspect", tmp_path / name, exit_code=2)
    assert project.contents() == {}


def test_a_mean_that_nothing_explains_stops_the_import_until_the_user_vouches_for_the_rows(project, tmp_path):
    log = with_recorded_mean(inspect_log(tmp_path / "a.json", "m", [1, 1, 1, 0]), 0.25)
    assert "is 0.75 here, and Inspect records 0.25" in project.imports("inspect", log, exit_code=2)
    assert project.contents() == {}
    project.imports("inspect", log, "--trust-rows")
    assert "Inspect records 0.25, for no known reason" in project.config.description


@pytest.mark.parametrize(
    ("values", "epochs", "recorded", "more", "said"),
    [
        ("CCCI", 1, 75.0, {}, "1 of 1 the same"),
        (["C", "C", "I", "hm"], 1, 0.5, {}, "is 0.666667 here, and Inspect records 0.5: it counts a value that"),
        ("CICC", 2, 1.0, {"reducer": "max"}, "is 0.75 here, and Inspect records 1: it reduces"),
        ([1, 1, 0, 1], 1, 0.375, {}, "Instrument match: string match scores, 0 to 2"),
    ],
    ids=["percent", "unreadable", "reducer", "own scale"],
)
def test_a_mean_that_differs_is_shown_with_its_reason(project, tmp_path, values, epochs, recorded, more, said):
    log = with_recorded_mean(inspect_log(tmp_path / "a.json", "m", values, epochs=epochs), recorded, **more)
    assert said in project.imports("inspect", log)


def test_a_tasks_own_grades_are_mapped_by_the_user(project, tmp_path):
    log = with_recorded_mean(inspect_log(tmp_path / "a.json", "m", "AABC"), 0.625)
    assert "--word" in project.imports("inspect", log, exit_code=2)
    assert "1 of 1 the same" in project.imports("inspect", log, "--word", "A=1", "--word", "B=0.5", "--word", "C=0")
    assert project.scores("match") == [1, 1, 0.5, 0]


def test_scores_that_exist_are_kept_after_an_error_or_an_edit(project, tmp_path):
    mended = {"value": "I", "reason": "grader_failed", "history": [{"value": math.nan}, {"value": "I"}]}
    scores = [{"value": "C"}, {"value": "I"}, mended]
    changes = {"scores": lambda n: {"match": scores[n]}, "error": lambda n: n == 1 and {"message": "Down."}}
    project.imports("inspect", with_recorded_mean(inspect_log(tmp_path / "a.json", "m", "CII", **changes), 1 / 3))
    assert project.scores("match") == [1, 0, 0]


@pytest.mark.parametrize("kind", ["code", "model"])
def test_a_string_match_keeps_its_verdicts_and_its_kind_until_a_judge_joins(project, tmp_path, kind):
    project.imports("inspect", inspect_log(tmp_path / "a.json", "a", "CICC"))
    assert project.config.kind("match") == "code"
    # Release 0.1.0 wrote `kind: model`.
    settings = project.dir / "suite.yaml"
    settings.write_text(settings.read_text().replace("kind: code", f"kind: {kind}"))
    project.imports("inspect", inspect_log(tmp_path / "b.json", "b", "CIIC"))
    assert (project.config.kind("match"), project.means("b")) == (kind, {"match": 0.5})
    events = [{"event": "span_begin", "type": "scorer", "name": "match"}, {"event": "model", "model": "gpt-4o"}]
    project.imports("inspect", inspect_log(tmp_path / "c.json", "c", "CCCC", events=lambda _: events))
    assert (project.config.kind("match"), project.config.judge_families("match")) == ("model", {"openai"})


def test_every_grader_is_recorded_and_a_string_match_is_no_judge(project, tmp_path):
    def span(scorer, *models):
        calls = [{"event": "model", "model": model} for model in models]
        return [{"event": "span_begin", "type": "scorer", "name": scorer}, *calls]

    events = [{"event": "model", "model": "llama-3"}, *span("panel", "gpt-4o", "claude-3"), *span("own", "gemini-2")]
    scores = {name: {"value": "C"} for name in ("panel", "own", "match")}
    changes = {"scores": lambda _: scores, "events": lambda _: events + span("match")}
    project.imports("inspect", inspect_log(tmp_path / "a.json", "llama-3", "C", **changes))
    graded_by = [(instrument.family, instrument.method) for instrument in project.config.instruments.values()]
    assert graded_by == [("anthropic, openai", None), ("google", None), (None, "string match")]


AGENT = [
    {"role": "user", "content": "Add them."},
    {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "1", "function": "add", "arguments": {"a": "attachment://k"}}],
    },
    {"role": "tool", "content": [{"type": "text", "text": "3"}], "tool_call_id": "1", "function": "add"},
    {"role": "assistant", "content": "m says 0"},
]


def test_a_conversation_is_kept_whole_in_openais_form(project, tmp_path):
    changes = {"messages": lambda _: AGENT, "attachments": lambda _: {"k": "1+2"}}
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "C", **changes))
    call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": '{"a": "1+2"}'}}
    assert json.loads(project.rows("outputs")[0]["output"]) == [
        {"role": "user", "content": "Add them."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "3", "tool_call_id": "1"},
        {"role": "assistant", "content": "m says 0"},
    ]


def test_a_suite_that_holds_only_the_last_replies_and_no_graders_name_has_those_results_already(project, tmp_path):
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "C", scorer="own"))
    before = project.rows("outputs"), project.rows("ratings/own")
    events = [{"event": "span_begin", "type": "scorer", "name": "own"}, {"event": "model", "model": "gpt-4o"}]
    changes = {"messages": lambda _: AGENT, "events": lambda _: events}
    project.imports("inspect", inspect_log(tmp_path / "a.json", "m", "C", scorer="own", **changes))
    assert (project.rows("outputs"), project.rows("ratings/own")) == before


def test_a_mean_over_groups_is_checked_too(project, tmp_path):
    def log(mean, **params):
        metrics = {"all": {"name": "all", "value": mean, "params": {"metric": {"name": "accuracy"}, **params}}}
        return with_recorded_mean(inspect_log(tmp_path / "log.json", "m", "CCCI"), None, metrics=metrics)

    assert "Nothing in the file explains that" in project.imports("inspect", log(0.5), exit_code=2)
    assert "1 of 1 the same" in project.imports("inspect", log(0.75))
    assert "averages the means of groups" in project.imports("inspect", log(0.5, all="groups"))


@pytest.mark.parametrize(
    ("targets", "options", "differing"),
    [("42", {"model": "other"}, 0), (["42", "4"], {}, 2), ("42", {"location": "any"}, 8)],
    ids=["no change", "a further target", "a looser match"],
)
def test_a_target_or_a_scorers_option_that_differs_counts_as_another_grader(
    project, tmp_path, targets, options, differing
):
    new = inspect_log(tmp_path / "b.json", "b", "C" * 8, target=lambda n: targets if n < 2 else ["42"])
    log = json.loads(new.read_text())
    log["eval"]["scorers"] = [{"name": "match", "options": options}]
    new.write_text(json.dumps(log))
    project.imports("inspect", new, inspect_log(tmp_path / "a.json", "a", "CI" * 4))
    said = project.evaluate()["comparisons"]["b_vs_a"].get("mixed_graders", "On 0 items")
    assert said.startswith(f"On {differing} items")
