import json

import pytest
from support.logs import lm_eval_run
from support.projects import SHARED

REAL = SHARED / "exports" / "lm-eval" / "pyFade"


def generated(doc, score, filter_name="none", prompt="Q:"):
    arguments = {"gen_args_0": {"arg_0": f"{prompt} {doc}", "arg_1": {}}}
    sample = {"doc_id": doc, "doc": {"question": doc}, "arguments": arguments, "resps": [[f"It is {doc}."]]}
    return sample | {"filtered_resps": [doc], "filter": filter_name, "metrics": ["exact_match"], "exact_match": score}


@pytest.mark.skipif(not REAL.exists(), reason="needs real lm-evaluation-harness files")
def test_real_samples_files_that_were_cut_short_are_noticed(project):
    samples = sorted(REAL.glob("samples_*"))
    assert project.imports("lm-eval", *samples, exit_code=2).count("but the run had 100") == 2
    project.imports("lm-eval", *samples, "--partial")
    (found,) = project.evaluate()["comparisons"].values()
    assert (found["n"], found["estimate"]) == (3, pytest.approx(-1 / 3))


def test_models_pair_by_document_whatever_their_chat_template(project, tmp_path):
    for model, right in (("a", 3), ("b", 2)):
        samples = [generated(doc, doc < right, prompt=f"<{model}>") for doc in range(4)]
        lm_eval_run(tmp_path / "runs" / model, f"org/{model}", samples, {"exact_match,none": right / 4})
    project.imports("lm-eval", tmp_path / "runs")
    found = project.evaluate()["comparisons"]["a_vs_b"]
    assert (found["design"], found["estimate"]) == ("paired", 0.25)


def test_each_filter_is_an_instrument_of_the_same_outputs(project, tmp_path):
    samples = [generated(0, 0, "strict"), generated(1, 1, "strict"), generated(0, 1, "loose"), generated(1, 1, "loose")]
    project.imports("lm-eval", lm_eval_run(tmp_path / "m", "m", samples, {}))
    assert [row["output"] for row in project.rows("outputs")] == ["It is 0.", "It is 1."]
    assert (project.scores("exact_match_strict"), project.scores("exact_match_loose")) == ([0, 1], [1, 1])


def test_a_multiple_choice_output_is_the_likeliest_choice_and_only_means_are_imported(project, tmp_path):
    arguments = {f"gen_args_{i}": {"arg_0": "Q", "arg_1": choice} for i, choice in enumerate([" red", " blue"])}
    sample = {"doc_id": 0, "doc": {}, "arguments": arguments, "resps": [[["-10.5", "False"]], [["-2.5", "True"]]]}
    sample |= {"acc": 1.0, "f1": [1, 1], "brier_score": 0.2, "doc_hash": "x"}
    metrics = [{"metric": "acc", "aggregation": "mean"}, {"metric": "brier_score", "aggregation": "brier_score"}]
    project.imports("lm-eval", lm_eval_run(tmp_path / "m", "m", [sample], {"acc,none": 1.0}, metric_list=metrics))
    assert project.rows("outputs")[0]["output"] == " blue" and list(project.config.instruments) == ["acc"]


def test_results_with_no_samples_become_a_reported_system(project, tmp_path):
    results = {"alias": "quiz", "acc,none": 0.75, "acc_stderr,none": 0.04}
    project.imports("lm-eval", lm_eval_run(tmp_path / "m", "m", [], results, size=100))
    assert project.config.reported("m").model_dump() == {"instrument": "acc", "mean": 0.75, "n": 100}


def unnamed(sample):
    return {key: value for key, value in sample.items() if key not in ("filter", "metrics")}


@pytest.mark.parametrize("filters", [{"strict": [0, 1], "loose": [1, 1]}, {"pick": [0, 1]}])
def test_rows_that_do_not_name_their_filter_follow_the_order_of_the_tasks_filters(project, tmp_path, filters):
    samples = [unnamed(generated(doc, score)) for scores in filters.values() for doc, score in enumerate(scores)]
    means = {f"exact_match,{name}": sum(scores) / 2 for name, scores in sorted(filters.items())}
    run = lm_eval_run(tmp_path / "m", "m", samples, means, filter_list=[{"name": name} for name in filters])
    assert "left out" not in project.imports("lm-eval", run)
    assert {name: project.scores(f"exact_match_{name}") for name in filters} == filters
    assert {instrument.method for instrument in project.config.instruments.values()} == {"string match"}
    assert set(map(project.config.kind, project.config.instruments)) == {"code"}


def test_the_undated_files_of_early_versions_are_read(project, tmp_path):
    results = {"results": {"quiz_cot": {"exact_match,none": 0.5}}, "configs": {"quiz_cot": {}}}
    (tmp_path / "results.json").write_text(json.dumps(results | {"config": {"model_args": "pretrained=org/m,x=1"}}))
    samples = [unnamed(generated(doc, doc)) for doc in range(2)]
    (tmp_path / "pretrained__org__m,x__1_quiz_cot.jsonl").write_text(json.dumps(samples, indent=2))
    project.imports("lm-eval", tmp_path / "results.json")
    assert [(row["system"], row["item_id"]) for row in project.rows("outputs")] == [
        ("org/m", "quiz_cot/0"),
        ("org/m", "quiz_cot/1"),
    ]


def test_samples_need_a_results_file_that_they_agree_with_or_a_stated_number(project, tmp_path):
    run = lm_eval_run(tmp_path / "m", "m", [generated(0, 1), generated(1, 1)], {"exact_match,none": 0.5})
    assert "lm-eval records 0.5" in project.imports("lm-eval", run, exit_code=2)
    next(run.glob("results_*")).unlink()
    assert "--expect" in project.imports("lm-eval", run, exit_code=2)
    project.imports("lm-eval", run, "--expect", 2)


def test_a_task_whose_samples_are_lost_does_not_drop_out_of_the_score(project, tmp_path):
    folder = lm_eval_run(tmp_path / "m", "m", [generated(0, 1)], {"exact_match,none": 1.0})
    results = json.loads((path := next(folder.glob("results*"))).read_text())
    results["results"]["hard"], results["configs"]["hard"] = {"exact_match,none": 0.0}, {}
    results["n-samples"]["quiz"]["original"] = 1319
    path.write_text(json.dumps(results))
    assert "has no samples of hard" in project.imports("lm-eval", folder, exit_code=2)
    assert "run on only 1 of the 1,319 items of quiz" in project.imports("lm-eval", *folder.glob("samples*"))
    project.imports("lm-eval", folder, "--partial")
    assert "has no samples of hard" in project.config.description
