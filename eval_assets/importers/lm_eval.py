"""lm-evaluation-harness: a run's results_DATE.json and the samples_TASK_DATE.jsonl files beside it."""

import glob
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from eval_assets.errors import InputError
from eval_assets.importers.runs import Answer, Run, Scorer, as_text, finite, plain_name
from eval_assets.readers.documents import expecting, read_json, read_json_lines

Json = dict[str, Any]
_DATE = r"\d{4}-\d\d-\d\dT[\d.-]+"
_SAMPLES = re.compile(rf"(?:samples_)?(?P<task>.+?)(?:_(?P<date>{_DATE}))?\.jsonl", re.IGNORECASE)
_CORPUS_METRICS = ("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte", "bleu", "chrf", "ter", "mcc")
_FIELDS = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter")


def find(folder: Path) -> list[Path]:
    found = [*folder.rglob(f"*_{'[0-9]' * 4}-*T*.json"), *folder.rglob("samples_*.jsonl")]
    return sorted(found, key=lambda path: (path.suffix, path))


def _results_of(samples: Path) -> Path | None:
    name = _SAMPLES.fullmatch(samples.name)
    beside = sorted(samples.parent.glob(f"*_{name['date']}.json")) if name and name["date"] else []
    return beside[0] if beside else None


def _task(samples: Path) -> str:
    return name["task"] if (name := _SAMPLES.fullmatch(samples.name)) else samples.stem


def read(paths: Iterable[Path]) -> Iterator[Run]:
    """Either kind of file stands for its run: the other kind is looked for beside it."""
    runs: dict[Path, dict[Path, None]] = {}
    for path in paths:
        if path.suffix.lower() == ".jsonl":
            runs.setdefault(_results_of(path) or path, {})[path] = None
        else:
            date = re.search(_DATE, path.stem)
            beside = path.parent.glob(f"samples_*_{glob.escape(date[0])}.jsonl") if date else ()
            runs.setdefault(path, {}).update(dict.fromkeys(sorted(beside)))
    for path, samples in runs.items():
        with expecting(path, "an lm-evaluation-harness results or samples file"):
            results = {"results": {}, "configs": {}} if path.suffix.lower() == ".jsonl" else read_json(path)
            model = results.get("model_name") or path.resolve().parent.name.replace("__", "/")
            if not samples:
                yield from (_run(path, results, model, task) for task in results["configs"])
        for file in samples:
            with expecting(file, "an lm-evaluation-harness samples file"):
                run = _run(file, results, model, _task(file))
                _add_samples(run, read_json_lines(file), results["configs"].get(run.task) or {})
                yield run


def _instrument(metric: str, filter_name: str | None) -> str:
    return plain_name(metric if filter_name in (None, "", "none") else f"{metric}_{filter_name}")


def _not_means(config: Json) -> set[str]:
    """Metrics such as BLEU, F1 and perplexity, which are not a mean of per-item scores."""
    stated = {m["metric"]: m["aggregation"] for m in config.get("metric_list") or () if m.get("aggregation")}
    aggregations = dict.fromkeys(_CORPUS_METRICS) | stated
    return {metric for metric, aggregation in aggregations.items() if aggregation not in ("mean", "nanmean")}


def _run(source: Path, results: Json, model: str, task: str) -> Run:
    size = ((results.get("n-samples") or {}).get(task) or {}).get("effective")
    run = Run(str(source), model, model, task, {}, [], size, size)
    higher = (results.get("higher_is_better") or {}).get(task) or {}
    not_means = _not_means(results["configs"].get(task) or {})
    for key, value in (results["results"].get(task) or {}).items():
        metric, comma, filter_name = key.partition(",")
        if comma and metric in not_means:
            run.notes.append(f"{task}: {metric} is left out, since it is not a mean of per-item scores.")
        elif comma and not metric.endswith("_stderr"):
            scorer = Scorer(better="lower" if higher.get(metric) is False else "higher", mean=finite(value))
            run.scorers[_instrument(metric, filter_name)] = scorer
    return run


def _output(sample: Json) -> str:
    """The generated text; or, where the model only weighed given continuations, the likeliest of them."""
    responses = sample["resps"]
    if all(isinstance(response, str) for response in responses[0]):
        return as_text(responses[0][0] if len(responses) == len(responses[0]) == 1 else responses)
    requests = sample["arguments"].values() if isinstance(sample["arguments"], dict) else sample["arguments"]
    continuations = [request["arg_1"] if isinstance(request, dict) else request[1] for request in requests]
    if len(continuations) != len(responses) or len(set(map(as_text, continuations))) == 1:
        return as_text(sample["filtered_resps"])
    return as_text(continuations[max(range(len(responses)), key=lambda i: float(responses[i][0][0]))])


def _add_samples(run: Run, samples: Iterable[Json], config: Json) -> None:
    answers: dict[str, Answer] = {}
    not_means = _not_means(config)
    for sample in samples:  # an item has one for each filter
        item_id = f"{run.task}/{sample['doc_id']}"
        if item_id not in answers:
            # The document is the item. The prompt also holds few-shot examples and the model's chat template.
            extra = {"task": run.task, "target": as_text(sample.get("target"))}
            answers[item_id] = Answer(item_id, as_text(sample["doc"]), _output(sample), extra=extra)
        metrics = sample.get("metrics") or [key for key in sample if key not in _FIELDS and not key.endswith("_hash")]
        for metric in (metric for metric in metrics if metric not in not_means):
            name, number = _instrument(metric, sample.get("filter")), finite(sample[metric])
            if name in answers[item_id].marks:
                raise InputError(f"{run.source} scores document {sample['doc_id']} twice on {metric}. Keep one run.")
            run.scorers.setdefault(name, Scorer())
            answers[item_id].mark(name, "blank" if number is None else number)
    if not answers:
        raise InputError(f"{run.source} holds no samples. Remove it to import the run's aggregates alone.")
    run.answers = list(answers.values())
