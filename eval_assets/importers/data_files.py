"""The files of outputs and ratings that an import adds to a suite."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.importers.held import Held, encodable
from eval_assets.importers.scales import Scales
from eval_assets.importers.system_runs import Answer, Mark, SystemRun
from eval_assets.importers.values import Json
from eval_assets.readers import column_name
from eval_assets.readers.headers import squashed
from eval_assets.readers.outputs import COLUMNS, output_text
from eval_assets.suite import slug

OUTPUTS = "outputs/*.jsonl"


def ratings_pattern(instrument: str) -> str:
    return f"ratings/{slug(instrument)}/*.jsonl"


def _lines(records: Iterable[Json]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return encodable("".join(encode(record) + "\n" for record in records))


def _output_lines(system: str, answers: Sequence[Answer], mapping: Mapping[str, str]) -> str:
    """`mapping` is the suite's `columns:`, which every outputs file must follow."""
    headers = {column_name(ours): theirs for ours, theirs in mapping.items()}
    own = {squashed(name) for name in COLUMNS} | {squashed(headers[name]) for name in COLUMNS if name in headers}

    def records() -> Iterator[Json]:
        for answer in answers:
            record = {"item_id": answer.item_id, "system": system, "input": answer.input, "context": answer.context}
            record["output"] = answer.output
            for name, value in answer.extra.items():
                record[f"extra_{column_name(name)}" if squashed(name) in own else column_name(name)] = value
            filled = {headers.get(name, name): value for name, value in record.items() if name and value is not None}
            yield dict.fromkeys(headers.values()) | filled

    return _lines(records())


def _ratings(run: SystemRun, scorer: str, criteria: Sequence[str], held: Held, *, applies: bool) -> Iterator[Json]:
    """Where the scorer has no mark for an answer, it is missing; or n/a, if it never `applies` to this task."""
    for answer in run.answers:
        gap = Cause.NOT_APPLICABLE if not applies else Cause.ERROR if answer.failure else Cause.ABSENT
        for mark in answer.marks.get(scorer) or [Mark(name, gap, None, answer.failure) for name in criteria]:
            if rater := held.new_rater(run, scorer, answer, mark):
                missing = isinstance(mark.score, Cause)
                yield {
                    "item_id": answer.item_id,
                    "system": run.system,
                    "rater": rater,
                    "criterion": mark.criterion,
                    "score": None if missing else mark.score,
                    **({"cause": mark.score} if missing else {}),
                    **({"rationale": mark.rationale} if mark.rationale else {}),
                }


def _output_hashes(con: sql.Connection, run: SystemRun) -> dict[str, str]:
    query = f"SELECT {sql.text_hash(output_text('text'))} FROM unnest($1::VARCHAR[]) outputs(text)"
    hashes = con.execute(query, [[encodable(answer.output) for answer in run.answers]]).fetchall()
    return {answer.item_id: found for answer, (found,) in zip(run.answers, hashes, strict=True)}


def new_files(
    con: sql.Connection,
    folder: Path,
    runs: Sequence[SystemRun],
    scales: Scales,
    mapping: Mapping[str, str],
    held: Held,
    notes: list[str],
) -> dict[Path, str]:
    """The path and content of each file to add. None of them exists, and they hold only rows that the suite lacks."""
    files: dict[Path, str] = {}

    def add(pattern: str, run: SystemRun, content: str) -> None:
        place = (folder / pattern).parent
        taken = [path.stem for path in [*place.glob("*.jsonl"), *files] if path.parent == place]
        stem = slug(run.system) + (f"-{slug(run.task)}" if run.task else "")
        files[place / f"{free_name(stem, taken)}.jsonl"] = content

    for run in (run for run in runs if run.answers):
        if answers := held.new_answers(run, notes):
            add(OUTPUTS, run, _output_lines(run.system, answers, mapping))
        hashes = _output_hashes(con, run)
        unscored = not any(name in run.scorers and run.scores(name) for name in scales)
        for scorer, criteria in scales.items():
            applies = any(scorer in other.scorers for other in runs if other.task == run.task)
            used = any(scorer in other.scorers for other in runs if other.system == run.system)
            if used or (applies and unscored):
                records = _ratings(run, scorer, list(criteria), held, applies=applies)
                if lines := _lines(record | {"output_hash": hashes[record["item_id"]]} for record in records):
                    add(ratings_pattern(scorer), run, lines)
    for pattern in map(ratings_pattern, scales):  # An instrument with only a reported mean needs a file too.
        if not any(folder.glob(pattern)) and not any(path.match(pattern) for path in files):
            add(pattern, runs[0], "")
    return files


def free_name(name: str, taken: Iterable[str]) -> str:
    used = {other.casefold() for other in taken}
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(used) + 2))
    return next(candidate for candidate in candidates if candidate.casefold() not in used)
