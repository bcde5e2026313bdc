"""Inspect AI logs, .eval or .json. Each scorer becomes an instrument, and each epoch a repeat."""

import hashlib
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from eval_assets.errors import InputError
from eval_assets.importers.runs import Answer, Run, Scorer, as_text, finite, plain_name, scalars
from eval_assets.readers import limits
from eval_assets.readers.documents import expecting, parse_json, read_json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Json = dict[str, Any]
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(\.json|/sample\.json)", re.DOTALL)
_ATTACHMENT = "attachment://"


def find(folder: Path) -> list[Path]:
    return sorted([*folder.rglob("*.eval"), *folder.rglob("????-??-??T*.json")])


def read(paths: Iterable[Path]) -> Iterator[Run]:
    for path in paths:
        with expecting(path, "an Inspect AI log"):
            if path.suffix.lower() == ".eval":
                yield _read_archive(path)
            else:
                log = read_json(path)
                yield _run(path, log, log.get("samples") or [])


def _read_archive(path: Path) -> Run:
    limits.check_file(path, str(path), limits.TABLE_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            members = dict.fromkeys(archive.namelist())  # a sample that ran again is there twice; the last counts
            header = "header.json" if "header.json" in members else "_journal/start.json"

            def load(name: str) -> Any:
                limits.check_size(archive.getinfo(name).file_size, f"{path}, {name}", limits.LOADED_WHOLE_BYTES)
                return parse_json(archive.read(name), f"{path}, {name}")

            def sample(name: str) -> Json:
                whole: Json = load(name)
                if (folder := name.removesuffix("sample.json")) != name:  # a large sample is stored in pieces
                    chunks = {int(Path(n).stem): load(n) for n in members if n.startswith(f"{folder}attachments/")}
                    whole["attachments"] = {str(i): a for at, chunk in chunks.items() for i, a in enumerate(chunk, at)}
                    whole["metadata"] = load(f"{folder}metadata.json") if f"{folder}metadata.json" in members else {}
                return whole

            return _run(path, load(header), (sample(name) for name in members if _SAMPLE.fullmatch(name)))
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, NotImplementedError):
        raise InputError(f"{path} is not a whole .eval archive. Copy it again.") from None


def _run(path: Path, log: Json, samples: Iterable[Json]) -> Run:
    spec, results = log["eval"], log.get("results") or {}
    task, config, dataset = spec["task"], spec.get("config") or {}, spec.get("dataset") or {}
    epochs = config.get("epochs") or 1
    run = Run(str(path), spec["model"], spec["model"], task, _scorers(results), [])
    run.expected = results.get("total_samples") or len(dataset.get("sample_ids") or ()) * epochs or None
    run.items = (results.get("completed_samples") or 0) // epochs or None
    particulars: dict[str | None, dict[str, list[tuple[Answer, str]]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        repeat = f"#{sample['epoch']}" if epochs > 1 or sample["epoch"] > 1 else ""
        answer = _answer(f"{task}/{sample['id']}{repeat}", task, sample)
        _score(run, answer, sample, spec)
        run.answers.append(answer)
        particular = {key: sample[key] for key in ("target", "files", "setup") if sample.get(key)}
        particulars[answer.input][str(sample["id"])].append((answer, as_text({"id": sample["id"], **particular})))
    # Samples are logged as they finish.
    run.answers.sort(key=lambda answer: [part.zfill(20) for part in re.split(r"(\d+)", answer.item_id)])
    # Samples may share a prompt and differ in their files or tools. They are still distinct items, not repeats.
    for alike in (by_id for by_id in particulars.values() if len(by_id) > 1):
        for answer, context in (pair for pairs in alike.values() for pair in pairs):
            answer.context = context
    if epochs > 1 and (reducers := set(config.get("epochs_reducer") or ()) - {"mean"}):
        run.notes.append(f"{path}: the epochs are averaged here; Inspect reduced them with {', '.join(reducers)}.")
    return run


def _instrument(scorer: str, key: str | None = None) -> str:
    name = scorer.partition("(")[0]  # R's vitals names a scorer by its whole call
    return plain_name(name if key in (None, scorer) else f"{name}_{key}")


def _scorers(results: Json) -> dict[str, Scorer]:
    scorers: dict[str, Scorer] = {}
    for score in results.get("scores") or ():
        metrics = score.get("metrics") or {}
        means = (finite(metrics[name]["value"]) for name in ("accuracy", "mean") if name in metrics)
        mean = next(means, None) if score.get("reducer") in (None, "mean") else None
        scorer = scorers.setdefault(_instrument(score.get("scorer") or score["name"], score["name"]), Scorer())
        scorer.mean = scorer.mean if mean is None else mean
    return scorers


def _content(content: str | list[Json], attachments: Mapping[str, str]) -> str:
    def resolved(value: Any) -> str:
        value = as_text(value)
        return attachments.get(value.removeprefix(_ATTACHMENT), value) if value.startswith(_ATTACHMENT) else value

    def part(piece: Json) -> str:
        if piece["type"] == "text":
            return resolved(piece["text"])
        media = resolved(piece.get(piece["type"])).encode(errors="replace")
        return f"[{piece['type']} {hashlib.sha256(media).hexdigest()[:16]}]"

    if isinstance(content, str):
        return resolved(content)
    return "\n".join(part(piece) for piece in content if piece["type"] != "reasoning")


def _answer(item_id: str, task: str, sample: Json) -> Answer:
    attachments, asked = sample.get("attachments") or {}, sample["input"]
    messages = [{"content": asked}] if isinstance(asked, str) else asked
    turns = [(f"{m['role']}: " if len(messages) > 1 else "") + _content(m["content"], attachments) for m in messages]
    # Sorted, since a run may shuffle the choices and still ask the same question.
    choices = [f"- {choice}" for choice in sorted(sample.get("choices") or ())]
    output = sample.get("output") or {}
    replies = [choice["message"]["content"] for choice in output.get("choices") or ()]
    reply = _content(output.get("completion") or next(iter(replies), ""), attachments)
    extra = scalars(sample.get("metadata")) | {"task": task, "target": as_text(sample.get("target"))}
    return Answer(item_id, "\n\n".join(turns + choices), reply, extra=extra)


def _value(value: Any, score: Json) -> float | str:
    """Inspect's own mapping, but for what it cannot read: that is missing here, where Inspect counts a zero."""
    if score.get("reason") == "grader_failed" or (score.get("explanation") or "").startswith("Grade not found in"):
        return "unparseable"
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    if (number := finite(value)) is not None:
        return number
    if isinstance(value, str | list):
        return "unparseable"
    return "error" if score.get("reason") == "scoring_failed" else "blank"


def _judge(score: Json, options: Json, spec: Json, sample: Json) -> str | None:
    """The model that a model-graded scorer asked. Unless told otherwise, Inspect asks the model under test."""
    grading = (score.get("metadata") or {}).get("grading")
    if not isinstance(grading, list):
        return None
    role = (spec.get("model_roles") or {}).get(options.get("model_role") or "grader")
    calls = [event for event in sample.get("events") or () if event.get("event") == "model"]
    names = [source.get("model") for source in (*grading, options, role, *calls[-1:]) if isinstance(source, dict)]
    return next((name for name in names if isinstance(name, str)), None)


def _score(run: Run, answer: Answer, sample: Json, spec: Json) -> None:
    if failure := sample.get("error") or sample.get("invalidation"):
        answer.failure = failure.get("message") or "The sample was invalidated."
        return
    options = {scorer["name"]: scorer.get("options") or {} for scorer in spec.get("scorers") or ()}
    for name, score in (sample.get("scores") or {}).items():
        values = score["value"] if isinstance(score["value"], dict) else {None: score["value"]}
        for key, value in values.items():
            scorer = run.scorers.setdefault(_instrument(name, key), Scorer())
            scorer.judge = scorer.judge or _judge(score, options.get(name, {}), spec, sample)
            if isinstance(value, bool) or (isinstance(value, str) and (value in _GRADES or value.lower() in _WORDS)):
                scorer.verdicts.add(_instrument(name, key))
            answer.mark(_instrument(name, key), _value(value, score), score.get("explanation"))
