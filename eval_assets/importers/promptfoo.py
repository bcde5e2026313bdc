"""promptfoo results, .json or .jsonl. Each provider and prompt is a system, and each test's vars an input."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from eval_assets.importers.runs import PARTS, Answer, Run, Scorer, as_text, finite, plain_name, scalars
from eval_assets.readers.documents import expecting, read_json, read_json_lines

Json = dict[str, Any]
PASSED, SCORE = "passed", "score"
LONGEST_LABEL = 60
_PROVIDER_ERROR = 2  # a result's failureReason; 1 is a failed assertion


def find(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.json"), *folder.glob("*.jsonl")])


def read(paths: Iterable[Path]) -> Iterator[Run]:
    for path in paths:
        with expecting(path, "a promptfoo results file"):
            summary = (
                {"results": list(read_json_lines(path))}
                if path.suffix.lower() == ".jsonl"
                else read_json(path)["results"]
            )
            yield from _runs(path, summary["results"], summary.get("prompts") or [])


def _system(provider: str, prompt: str, prompts: list[str]) -> str:
    if len(prompts) == 1:
        return provider
    readable = len(prompt) <= LONGEST_LABEL and not any(mark in prompt for mark in ("\n", "{{"))
    return provider + PARTS + (prompt if readable else f"prompt {prompts.index(prompt) + 1}")


def _runs(path: Path, results: list[Json], columns: list[Json]) -> Iterator[Run]:
    by_column: dict[int, list[Json]] = defaultdict(list)
    for result in sorted(results, key=lambda result: (result["promptIdx"], result["testIdx"])):
        by_column[result["promptIdx"]].append(result)
    labels = {index: column["label"] for index, column in enumerate(columns)}
    labels = {index: group[0]["prompt"]["label"] for index, group in by_column.items()} | labels
    prompts = list(dict.fromkeys(labels[index] for index in sorted(labels)))
    for index in sorted(labels):
        group, totals = by_column[index], (columns[index].get("metrics") if columns else None) or {}
        provider = group[0]["provider"] if group else {"id": columns[index]["provider"]}
        system = _system(provider.get("label") or provider["id"], labels[index], prompts)
        passes, fails, errors = (totals.get(f"test{kind}Count") or 0 for kind in ("Pass", "Fail", "Error"))
        if group or passes + fails:
            scorers = {PASSED: Scorer(mean=passes / (passes + fails) if passes + fails else None, verdicts={PASSED})}
            run = Run(str(path), system, provider["id"], None, scorers, [], passes + fails + errors, passes + fails)
            _add_answers(run, group, with_score=any(result["score"] != result["success"] for result in results))
            yield run


def _input(result: Json) -> str | None:
    """What the test asks, apart from the prompt, which is part of the system."""
    test = result.get("testCase") or {}
    variables = {k: v for k, v in (test.get("vars") or result.get("vars") or {}).items() if not k.startswith("__")}
    if len(variables) == 1:
        return as_text(*variables.values())
    return "\n\n".join(f"{k}: {as_text(v)}" for k, v in sorted(variables.items())) or test.get("description")


def _metrics(assertions: Iterable[Any]) -> set[str]:
    """The named metrics that assertions, and sets of them, report."""
    stated = [assertion for assertion in assertions if isinstance(assertion, dict)]
    return {a["metric"] for a in stated if a.get("metric")}.union(*(_metrics(a.get("assert") or ()) for a in stated))


def _graders(test: Json) -> set[str]:
    """The models that the test names to grade it. promptfoo does not record its default."""
    settings = [test.get("options"), *(test.get("assert") or ())]
    providers = [setting.get("provider") for setting in settings if isinstance(setting, dict)]
    names = (provider.get("id") if isinstance(provider, dict) else provider for provider in providers)
    return {name for name in names if isinstance(name, str)}


def _grader_failed(grading: Json) -> bool:
    parts = grading.get("componentResults") or ()
    return bool((grading.get("metadata") or {}).get("graderError")) or any(map(_grader_failed, filter(None, parts)))


def _add_answers(run: Run, results: list[Json], *, with_score: bool) -> None:
    named = sorted({name for result in results for name in result.get("namedScores") or ()})
    instruments = {name: plain_name(f"metric_{name}" if name in (PASSED, SCORE) else name) for name in named}
    run.scorers |= {name: Scorer() for name in [*[SCORE] * with_score, *instruments.values()]}
    graders = sorted(set().union(*(_graders(result.get("testCase") or {}) for result in results)))
    for scorer in run.scorers.values():
        scorer.judge = graders[0] if len(graders) == 1 else None
    for result in results:
        test, grading = result.get("testCase") or {}, result.get("gradingResult") or {}
        extra = scalars(test.get("metadata")) | {"description": test.get("description")}
        output = as_text((result.get("response") or {}).get("output"))
        answer = Answer(f"test-{result['testIdx']}", _input(result), output, extra=extra)
        run.answers.append(answer)
        scores = result.get("namedScores") or {}
        for name in set(named) - set(scores) - _metrics(test.get("assert") or ()):
            answer.mark(instruments[name], "n/a")
        crashed = result.get("failureReason") == _PROVIDER_ERROR or (result.get("error") and not grading)
        if crashed or _grader_failed(grading):
            answer.failure = result.get("error") or grading.get("reason") or "error"
            continue
        answer.mark(PASSED, float(result["success"]), grading.get("reason"))
        numbers = {instruments[name]: value for name, value in scores.items()} | {SCORE: result["score"]}
        for name, value in numbers.items():
            if name in run.scorers and (number := finite(value)) is not None:
                answer.mark(name, number)
