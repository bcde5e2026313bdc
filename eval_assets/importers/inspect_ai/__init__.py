"""Inspect AI logs, .eval or .json. Each scorer becomes an instrument, and each epoch a repeat."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from eval_assets.importers.inspect_ai.eval_file import open_archive
from eval_assets.importers.inspect_ai.marking import add_scores, find_units, recorded_scorers
from eval_assets.importers.inspect_ai.messages import answer_of
from eval_assets.importers.inspect_ai.usage import is_cached, usage_of
from eval_assets.importers.measures import about_cached, record
from eval_assets.importers.options import Options
from eval_assets.importers.system_runs import SystemRun, set_apart
from eval_assets.importers.values import Json, as_text
from eval_assets.readers.documents import expecting, read_json


def find(folder: Path) -> list[Path]:
    return sorted([*folder.rglob("*.eval"), *folder.rglob("????-??-??T*.json")])


def read(paths: Iterable[Path], options: Options) -> Iterator[SystemRun]:
    for path in paths:
        with expecting(path, "an Inspect AI log"):
            if path.suffix.lower() == ".eval":
                with open_archive(path) as (header, samples):
                    run = _run(path, header, samples, options)
            else:
                log = read_json(path)
                run = _run(path, log, log.get("samples") or [], options)
        yield run


def _run(path: Path, log: Json, samples: Iterable[Json], options: Options) -> SystemRun:
    spec, results = log["eval"], log.get("results") or {}
    task, config, dataset = spec["task"], spec.get("config") or {}, spec.get("dataset") or {}
    epochs = config.get("epochs") or 1
    run = SystemRun(str(path), spec["model"], spec["model"], task, recorded_scorers(log), [])
    run.expected = results.get("total_samples") or len(dataset.get("sample_ids") or ()) * epochs or None
    run.items = (results.get("completed_samples") or 0) // epochs or None
    run.note_limit(len(dataset.get("sample_ids") or ()), dataset.get("samples"))
    if not run.expected and log.get("status") != "success":
        run.doubt = "does not say that the run finished"
    particulars, cached = [], False
    for sample in samples:
        repeat = f"#{sample['epoch']}" if epochs > 1 or sample["epoch"] > 1 else ""
        answer = answer_of(sample, f"{task}/{sample['id']}{repeat}", task)
        add_scores(run, answer, sample, spec, options)
        record(answer, usage_of(sample))
        cached |= is_cached(sample)
        run.answers.append(answer)
        particular = {key: sample[key] for key in ("target", "files", "setup") if sample.get(key)}
        particulars.append((answer, as_text({"id": sample["id"], **particular})))
    # Samples may share a prompt and differ in their files or tools. They are still distinct items, not repeats.
    set_apart(particulars)
    # Samples are logged as they finish.
    run.answers.sort(key=lambda answer: [part.zfill(20) for part in re.split(r"(\d+)", answer.item_id)])
    if epochs > 1 and (reducers := set(config.get("epochs_reducer") or ()) - {"mean"}):
        run.notes.append(f"{path}: the epochs are averaged here; Inspect reduced them with {', '.join(reducers)}.")
    # A scorer whose value has keys is also listed under its own name.
    for name in [name for name in run.scorers if not run.scores(name)]:
        if any(other.startswith(f"{name}_") and run.scores(other) for other in run.scorers):
            del run.scorers[name]
    find_units(run)
    if cached:
        run.notes.append(about_cached("run the task without `cache`"))
    return run
