"""Files that the tools' current releases write, against a model on loopback whose answers are known."""

import json
import re
from pathlib import Path

import pytest
from support.imports import EmptyFolder
from support.judge_server import JudgeServer, Says, error
from support.tools import TOOLS, run_tool

pytestmark = pytest.mark.tools
ITEMS = 25
RIGHT = {"strong": 20, "weak": 10}
BROKEN_ITEM = 24


def answer(request):
    """A model gets its first items right. The weak one's server fails on the last item of a "Q" question."""
    model, (kind, item) = request.body["model"], re.findall(r"([QD])(\d+)", request.prompt)[-1]
    if (model, kind, int(item)) == ("weak", "Q", BROKEN_ITEM):
        return error(400, "Bad request.")
    return Says("yes" if int(item) < RIGHT[model] else "no")


@pytest.fixture
def url():
    with JudgeServer() as server:
        server.answer = answer
        yield server.base_url()


def check(project, comparison, missing=1):
    found, complete = project.evaluate()["comparisons"][comparison], ITEMS - missing
    assert (found["design"], found["n"], found["missing"]) == ("paired", complete, missing)
    assert found["estimate"] == pytest.approx((RIGHT["strong"] - RIGHT["weak"]) / complete)


TASK = f"""
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match

@task
def quiz():
    inputs = [f"Q{{n}} " + "long enough to be stored apart " * 10 for n in range({ITEMS})]
    samples = [Sample(input=text, target="yes", metadata={{"topic": "words"}}) for text in inputs]
    return Task(dataset=samples, scorer=match(), epochs=2, fail_on_error=False)
"""
CHUNK = """
from inspect_ai.log._recorders.chunked import convert_eval_logs_to_chunked
convert_eval_logs_to_chunked("logs", "chunked")
"""


def run_inspect(folder, url, *options):
    (folder / "quiz.py").write_text(TASK)
    models = ["--model", "openai-api/local/strong,openai-api/local/weak", "--display", "none"]
    environment = {"LOCAL_BASE_URL": url, "LOCAL_API_KEY": "none"}
    run_tool(folder, TOOLS / "inspect" / "bin" / "inspect", "eval", "quiz.py", *models, *options, **environment)


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspect(project, tmp_path, url, log_format):
    run_inspect(tmp_path, url, "--log-format", log_format)
    project.imports("inspect", tmp_path / "logs")
    ((name, comparison),) = project.config.comparisons.items()
    found = project.evaluate()["comparisons"][name]
    sign = 1 if comparison.a.endswith("strong") else -1
    assert (found["design"], found["n"], found["missing"]) == ("paired", ITEMS - 1, 1)
    assert found["estimate"] == pytest.approx(sign * 10 / (ITEMS - 1))
    assert {row["output"] for row in project.rows("outputs")} == {"yes", "no", ""}
    if log_format == "eval":
        run_tool(tmp_path, TOOLS / "inspect" / "bin" / "python", "-c", CHUNK)
        assert "has these results already" in project.imports("inspect", tmp_path / "chunked")


def test_inspect_without_samples(project, tmp_path, url):
    run_inspect(tmp_path, url, "--no-log-samples")
    project.imports("inspect", tmp_path / "logs")
    reported = project.config.reported("openai-api/local/strong")
    assert (reported.mean, reported.n) == (0.8, ITEMS)


@pytest.mark.parametrize("extension", ["json", "jsonl"])
def test_promptfoo(project, tmp_path, url, extension):
    config = {
        "prompts": ["Answer {{question}}"],
        "providers": [{"id": f"openai:chat:{m}", "label": m, "config": {"apiBaseUrl": url}} for m in RIGHT],
        "defaultTest": {
            "assert": [{"type": "equals", "value": "yes", "metric": "exact"}, {"type": "regex", "value": "."}]
        },
        "tests": [{"vars": {"question": f"Q{n}"}} for n in range(ITEMS)],
    }
    (tmp_path / "promptfooconfig.json").write_text(json.dumps(config))
    command = [TOOLS / "promptfoo" / "node_modules" / ".bin" / "promptfoo", "eval", "--no-cache", "--no-share"]
    run_tool(tmp_path, *command, "--repeat", "2", "--output", f"results.{extension}", exit_codes=(0, 100))
    project.imports("promptfoo", tmp_path / f"results.{extension}", *["--expect", 4 * ITEMS] * (extension == "jsonl"))
    assert list(project.config.instruments) == ["passed", "score", "exact", "latency", "tokens"]
    check(project, "strong_vs_weak")
    check(project, "strong_vs_weak_exact")


def test_promptfoo_with_a_script_that_is_edited_between_runs(project, tmp_path):
    test = {"vars": {"q": "Why?"}, "assert": [{"type": "javascript", "value": "file://long.js"}]}
    (folder := tmp_path / "evals").mkdir()
    (folder / "config.json").write_text(json.dumps({"prompts": ["{{q}}"], "providers": ["echo"], "tests": [test]}))
    command = [TOOLS / "promptfoo" / "node_modules" / ".bin" / "promptfoo", "eval", "--no-cache", "--no-share"]
    for system, least in {"v1": 9, "v2": 9, "v3": 1}.items():
        (folder / "long.js").write_text(f"module.exports = (output) => output.length > {least};")
        run_tool(tmp_path, *command, "--config", "evals/config.json", "--output", "out.json", exit_codes=(0, 100))
        assert "long.js" not in project.imports("promptfoo", tmp_path / "out.json", "--system", system)
    first, same, eased = (row["prompt_version"] for row in project.rows("ratings/passed"))
    assert first == same != eased


def test_lm_eval(project, tmp_path, url):
    (tmp_path / "docs.jsonl").write_text("".join(f'{{"q": "D{n}", "a": "yes"}}\n' for n in range(ITEMS)))
    task = {"task": "quiz", "dataset_path": "json", "dataset_kwargs": {"data_files": {"test": "docs.jsonl"}}}
    task |= {"test_split": "test", "output_type": "generate_until", "doc_to_text": "q", "doc_to_target": "a"}
    task["metric_list"] = [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}]
    (tmp_path / "quiz.yaml").write_text(json.dumps(task))
    for model in RIGHT:
        served = ["--model", "local-chat-completions", "--model_args", f"model={model},base_url={url}/chat/completions"]
        options = ["--tasks", "quiz.yaml", "--apply_chat_template", "--log_samples", "--output_path", "runs"]
        run_tool(tmp_path, TOOLS / "lm-eval" / "bin" / "lm_eval", *served, *options)
    assert "2 of 2 the same" in project.imports("lm-eval", tmp_path / "runs")
    check(project, "strong_vs_weak", missing=0)


def run_program(folder, tool):
    """Gives the means that the tool reported, if the program saved them."""
    run_tool(folder, TOOLS / tool / "bin" / "python", Path(__file__).parent / "programs" / f"{tool}_run.py")
    return json.loads(means.read_text()) if (means := folder / "means.json").exists() else None


def test_inspects_awkward_logs(tmp_path):
    run_program(tmp_path, "inspect")
    projects = {}
    for kind, mean in {"score_on_error": 0.7, "edited": 0.9, "tools": 1, "graders": 1, "points": 0.8}.items():
        projects[kind] = EmptyFolder(tmp_path / f"{kind}_project")
        projects[kind].imports("inspect", tmp_path / kind)
        assert projects[kind].means("mockllm/tiny")[next(iter(projects[kind].config.instruments))] == mean
    for kind in ("tools", "graders"):
        assert "has these results already" in projects[kind].imports("inspect", tmp_path / f"{kind}_chunked")
    conversation = json.loads(projects["tools"].rows("outputs")[0]["output"])
    assert [message["role"] for message in conversation] == ["user", "assistant", "tool", "assistant"]
    graders = [i for i in projects["graders"].config.instruments.values() if i.kind != "measure"]
    graded_by = [(i.family, i.method) for i in graders]
    assert graded_by == [("anthropic, google, openai", None), ("anthropic", None), (None, "string match")]
    assert projects["points"].config.grading("points").scale.bounds == (0, 2)


def test_deepeval(project, tmp_path):
    means = run_program(tmp_path, "deepeval")
    printed = project.imports("deepeval", tmp_path / "results")
    found = project.means("tiny")
    assert [found["exact_match"], found["brevity"]] == pytest.approx([means["Exact Match"], means["Brevity"]])
    assert "DeepEval records 0.25: it counts a test whose metric erred as a fail" in printed
    assert "has these results already" in project.imports("deepeval", tmp_path / ".deepeval")


def test_ragas(project, tmp_path):
    means = run_program(tmp_path, "ragas")
    project.imports("table", tmp_path / "results.csv")
    assert project.means("results") == pytest.approx(means)
    saved = list(tmp_path.glob("results*"))
    assert len(saved) == 8
    for path in saved:
        assert "has these results already" in project.imports("table", path, "--system", "results")


def test_mlflow(project, tmp_path):
    means = run_program(tmp_path, "mlflow")
    project.imports("table", tmp_path / "genai.csv")
    assert "has these results already" in project.imports("table", tmp_path / "genai.json")
    assert str(tmp_path) not in json.dumps(project.rows("outputs"))
    project.imports("table", tmp_path / "eval_results_table.json", "--scale", 1, 5)
    assert project.means("genai") == pytest.approx({n: means[f"{n}/mean"] for n in ("exact", "calm", "brevity")})
    assert project.means("eval_results_table") == {"loudness": means["loudness/v1/mean"]}
