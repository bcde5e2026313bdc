import json
import math

import pytest
from support.logs import inspect_header, inspect_log
from support.projects import SHARED

from eval_assets.importers.inspect_ai import zipfile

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
    assert first.startswith("system: Be brief.\n\nuser: Which?\n[image ") and first.endswith("- a\n\n- b")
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
    assert "graded by different models (claude-3, gpt-4o)" in printed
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
