"""Files that the tools' current releases write, against a model on loopback whose answers are known."""

import json
import re

import pytest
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
    project.imports("promptfoo", tmp_path / f"results.{extension}")
    assert list(project.config.instruments) == ["passed", "score", "exact"]
    check(project, "strong_vs_weak")
    check(project, "strong_vs_weak_exact")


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
    project.imports("lm-eval", tmp_path / "runs")
    check(project, "strong_vs_weak", missing=0)
