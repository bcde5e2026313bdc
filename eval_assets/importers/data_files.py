"""The files of outputs and ratings that an import adds to a suite."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from eval_assets import sql
from eval_assets.files import write_text
from eval_assets.importers.runs import Mark, Run
from eval_assets.readers import column_name
from eval_assets.readers.headers import squashed
from eval_assets.readers.outputs import COLUMNS, output_text
from eval_assets.suite import slug

OUTPUTS = "outputs/*.jsonl"
Record = dict[str, Any]


def ratings_pattern(instrument: str) -> str:
    return f"ratings/{slug(instrument)}/*.jsonl"


def stem(run: Run) -> str:
    return slug(run.system) + (f"-{slug(run.task)}" if run.task else "")


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, as a cut-off emoji leaves; UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode()


def _lines(records: Iterable[Record]) -> str:
    return _encodable("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def output_lines(run: Run, mapping: Mapping[str, str]) -> str:
    """`mapping` is the suite's `columns:`, which every outputs file must follow."""
    headers = {column_name(ours): theirs for ours, theirs in mapping.items()}
    own = {squashed(name) for name in COLUMNS} | {squashed(headers[name]) for name in COLUMNS if name in headers}

    def records() -> Iterator[Record]:
        for answer in run.answers:
            record = {"item_id": answer.item_id, "system": run.system, "input": answer.input, "context": answer.context}
            record["output"] = answer.output
            for name, value in answer.extra.items():
                record[f"extra_{column_name(name)}" if squashed(name) in own else column_name(name)] = value
            filled = {headers.get(name, name): value for name, value in record.items() if name and value is not None}
            yield dict.fromkeys(headers.values()) | filled

    return _lines(records())


def rating_lines(con: sql.Connection, run: Run, instrument: str, criteria: Sequence[str], *, applies: bool) -> str:
    """Where the instrument has no mark for an answer, it is missing; or n/a, if it never `applies` to this task."""
    query = f"SELECT {sql.text_hash(output_text('text'))} FROM unnest($1::VARCHAR[]) outputs(text)"
    hashes = con.execute(query, [[_encodable(answer.output) for answer in run.answers]]).fetchall()
    judge = run.scorers[instrument].judge if instrument in run.scorers else None

    def records() -> Iterator[Record]:
        for answer, (output_hash,) in zip(run.answers, hashes, strict=True):
            gap = "n/a" if not applies else "error" if answer.failure else "absent"
            for mark in answer.marks.get(instrument) or [Mark(name, gap, None, answer.failure) for name in criteria]:
                record = {"item_id": answer.item_id, "system": run.system, "rater": mark.rater or judge or instrument}
                missing = isinstance(mark.score, str)
                yield record | {
                    "criterion": mark.criterion,
                    "score": None if missing else mark.score,
                    **({"cause": mark.score} if missing else {}),
                    "output_hash": output_hash,
                    **({"rationale": mark.rationale} if mark.rationale else {}),
                }

    return _lines(records())


class NewFiles:
    """Adds files without touching any that exist, and can take them back."""

    def __init__(self) -> None:
        self.created: list[Path] = []
        self._folders: list[Path] = []

    def add(self, folder: Path, run: Run, content: str) -> bool:
        """Whether it was added: it is not if the folder has this content already."""
        encoded, existing = content.encode(), list(folder.glob("*.jsonl"))
        if any(path.read_bytes().replace(b"\r\n", b"\n") == encoded for path in existing if _could_hold(path, encoded)):
            return False
        taken = {path.stem.casefold() for path in existing}
        self._folders += [parent for parent in reversed([folder, *folder.parents]) if not parent.exists()]
        write_text(path := folder / f"{free_name(stem(run), taken)}.jsonl", content)
        self.created.append(path)
        return True

    def take_back(self) -> None:
        for path in self.created:
            path.unlink()
        for folder in reversed(self._folders):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()


def _could_hold(path: Path, content: bytes) -> bool:
    return len(content) <= path.stat().st_size <= len(content) + content.count(b"\n")


def free_name(name: str, taken: Iterable[str]) -> str:
    used = {other.casefold() for other in taken}
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(used) + 2))
    return next(candidate for candidate in candidates if candidate.casefold() not in used)
