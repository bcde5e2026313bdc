"""lm-evaluation-harness: a run's results_DATE.json and the samples_TASK_DATE.jsonl files beside it."""

import glob
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.importers.options import Options
from eval_assets.importers.system_runs import STRING_MATCH, Answer, Recorded, Scorer, SystemRun
from eval_assets.importers.values import Json, as_text, finite, plain_name
from eval_assets.readers import limits, text
from eval_assets.readers.documents import expecting, read_json, read_json_lines

_DATE = r"\d{4}-\d\d-\d\dT[\d.-]+"
_SAMPLES = re.compile(rf"(?:samples_)?(?P<task>.+?)(?:_(?P<date>{_DATE}))?\.jsonl", re.IGNORECASE)
_CORPUS_METRICS = ("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte", "bleu", "chrf", "ter", "mcc")
_FIELDS = ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter")
_MATCHES = re.compile(r"exact_match.*|em|f1|contains|(bleu|rouge.)_(max|acc|diff)")


def find(folder: Path) -> list[Path]:
    found = [*folder.rglob(f"*_{'[0-9]' * 4}-*T*.json"), *folder.rglob("samples_*.jsonl")]
    return sorted(found or folder.rglob("results.json"), key=lambda path: (path.suffix, path))


def _results_of(samples: Path) -> Path | None:
    name = _SAMPLES.fullmatch(samples.name)
    pattern = f"*_{name['date']}.json" if name and name["date"] else "results.json"
    return next(iter(sorted(samples.parent.glob(pattern))), None)


def _samples_of(results: Path) -> list[Path]:
    """Before version 0.4.3 the files have no date, and the samples are named for the model's arguments."""
    if date := re.search(_DATE, results.stem):
        return sorted(results.parent.glob(f"samples_*_{glob.escape(date[0])}.jsonl"))
    undated = results.parent.glob("*.jsonl") if results.name == "results.json" else ()
    return sorted(path for path in undated if not re.search(_DATE, path.stem))


def _task(samples: Path, tasks: Iterable[str]) -> str:
    stem = name["task"] if (name := _SAMPLES.fullmatch(samples.name)) else samples.stem
    return max((task for task in tasks if f"_{stem}".endswith(f"_{task}")), key=len, default=stem)


def _model(results: Json, path: Path) -> str:
    arguments = as_text((results.get("config") or {}).get("model_args"))
    stated = re.search(r"\b(?:pretrained|model)=([^,]+)", arguments)
    return results.get("model_name") or (stated[1] if stated else path.resolve().parent.name.replace("__", "/"))


def _read_samples(path: Path) -> Iterable[Json]:
    """Before version 0.4.3 a .jsonl file holds one array."""
    limits.check_file(path, str(path), limits.LOADED_WHOLE_BYTES)
    with text.open_text(path, "replace") as file:
        is_array = file.read(100).lstrip().startswith("[")
    return read_json(path) if is_array else read_json_lines(path)


def read(paths: Iterable[Path], options: Options) -> Iterator[SystemRun]:
    """Either kind of file stands for its run: the other kind is looked for beside it."""
    runs: dict[Path, dict[Path, None]] = {}
    whole = set()
    for path in paths:
        if path.suffix.lower() == ".jsonl":
            runs.setdefault(_results_of(path) or path, {})[path] = None
        else:
            runs.setdefault(path, {}).update(dict.fromkeys(_samples_of(path)))
            whole.add(path)
    for path, samples in runs.items():
        with expecting(path, "an lm-evaluation-harness results or samples file"):
            results = {"results": {}} if path.suffix.lower() == ".jsonl" else read_json(path)
            configs = results.setdefault("configs", {task: {} for task in results["results"]})
            files = {file: _task(file, configs) for file in samples}
            unsampled = [task for task in configs if task not in files.values() and task in results["results"]]
            if path in whole:
                yield from (_run(path, results, _model(results, path), task) for task in unsampled)
        for file, task in files.items():
            with expecting(file, "an lm-evaluation-harness samples file"):
                run = _run(file, results, _model(results, path), task)
                _add_samples(run, _read_samples(file), configs.get(task) or {}, _filters(results, task))
                if not run.expected and not any(scorer.recorded for scorer in run.scorers.values()):
                    run.doubt = "has no results file beside it that gives their number"
                if unsampled and path not in whole:
                    run.notes.append(f"{path} also has tasks whose samples are not imported: {', '.join(unsampled)}.")
                yield run


def _instrument(metric: str, filter_name: str | None) -> str:
    return plain_name(metric if filter_name in (None, "", "none") else f"{metric}_{filter_name}")


def _not_means(config: Json) -> set[str]:
    """Metrics such as BLEU, F1 and perplexity, which are not a mean of per-item scores."""
    stated = {m["metric"]: m["aggregation"] for m in config.get("metric_list") or () if m.get("aggregation")}
    aggregations = dict.fromkeys(_CORPUS_METRICS) | stated
    return {metric for metric, aggregation in aggregations.items() if aggregation not in ("mean", "nanmean")}


def _filters(results: Json, task: str) -> list[str]:
    """In the order in which the samples are written."""
    stated = (results["configs"].get(task) or {}).get("filter_list")
    if isinstance(stated, list) and stated:
        return [entry["name"] for entry in stated]
    return list(dict.fromkeys(key.partition(",")[2] for key in results["results"].get(task) or () if "," in key))


def _method(metric: str, config: Json) -> str | None:
    if config.get("output_type", "generate_until") != "generate_until":
        return "likelihood check"
    return STRING_MATCH if _MATCHES.fullmatch(metric) else None


def _run(source: Path, results: Json, model: str, task: str) -> SystemRun:
    sizes = (results.get("n-samples") or {}).get(task) or {}
    size = sizes.get("effective")
    run, config = SystemRun(str(source), model, model, task, {}, [], size, size), results["configs"].get(task) or {}
    run.note_limit(size, sizes.get("original"))
    higher = {entry["metric"]: entry.get("higher_is_better") for entry in config.get("metric_list") or ()}
    higher |= (results.get("higher_is_better") or {}).get(task) or {}
    for key, value in (results["results"].get(task) or {}).items():
        metric, comma, filter_name = key.partition(",")
        if metric.endswith("_stderr") or not (comma or (not config and finite(value) is not None)):
            continue
        if metric in _not_means(config):
            run.notes.append(f"{task}: {metric} is left out, since it is not a mean of per-item scores.")
            continue
        scorer = run.scorers[_instrument(metric, filter_name)] = Scorer(method=_method(metric, config))
        scorer.better = "lower" if higher.get(metric) is False else None
        scorer.mean, scorer.aliases = finite(value), [plain_name(metric)]
        scorer.recorded = None if scorer.mean is None else Recorded(scorer.mean)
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


def _add_samples(run: SystemRun, samples: Iterable[Json], config: Json, filters: list[str]) -> None:
    """An item has a sample for each filter. In logs from before December 2024, only their order tells which."""
    answers: dict[str, Answer] = {}
    seen: Counter[str] = Counter()
    not_means = _not_means(config)
    for sample in samples:
        item_id = f"{run.task}/{sample['doc_id']}"
        filter_name = sample.get("filter") or next(iter(filters[seen[item_id] :] or filters), None)
        seen[item_id] += 1
        if item_id not in answers:
            # The document is the item. The prompt also holds few-shot examples and the model's chat template.
            extra = {"task": run.task, "target": as_text(sample.get("target"))}
            answers[item_id] = Answer(item_id, as_text(sample["doc"]), _output(sample), extra=extra)
        metrics = sample.get("metrics") or [key for key in sample if key not in _FIELDS and not key.endswith("_hash")]
        for metric in (metric for metric in metrics if metric not in not_means):
            name, number = _instrument(metric, filter_name), finite(sample[metric])
            if name in answers[item_id].marks:
                cure = "Keep one run" if filters else "If it has several filters, put its results file beside it"
                raise InputError(f"{run.source} scores document {sample['doc_id']} twice on {metric}. {cure}.")
            run.scorers.setdefault(name, Scorer(method=_method(metric, config)))
            answers[item_id].mark(name, Cause.BLANK if number is None else number)
    if not answers:
        raise InputError(f"{run.source} holds no samples. Remove it to import the run's aggregates alone.")
    run.answers = list(answers.values())
