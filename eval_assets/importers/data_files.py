"""The files of outputs and ratings that an import adds to a suite."""

from collections.abc import Iterator, Mapping, Sequence

from eval_assets.causes import Cause
from eval_assets.importers.addition import Addition
from eval_assets.importers.held import Held
from eval_assets.importers.row_files import json_lines
from eval_assets.importers.scales import Scales
from eval_assets.importers.system_runs import Answer, Mark, SystemRun
from eval_assets.importers.values import Json
from eval_assets.readers import column_name
from eval_assets.readers.headers import squashed
from eval_assets.readers.outputs import COLUMNS
from eval_assets.suite import slug


def output_lines(system: str, answers: Sequence[Answer], mapping: Mapping[str, str]) -> str:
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

    return json_lines(records())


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
                    **({"prompt_version": mark.prompt_version} if mark.prompt_version else {}),
                }


def add_runs(
    addition: Addition,
    runs: Sequence[SystemRun],
    names: Mapping[str, str],
    scales: Scales,
    held: Held,
    notes: list[str],
) -> None:
    """Add the rows that the suite lacks. `names` gives its name for each scorer."""
    mapping = addition.before.config.columns if addition.before else {}
    sampled = [run for run in runs if run.answers]
    new = [(run, held.new_answers(run, notes)) for run in sampled]
    addition.add_outputs([(_stem(run), output_lines(run.system, answers, mapping)) for run, answers in new if answers])
    for run in sampled:
        unscored = not any(name in run.scorers and run.scores(name) for name in scales)
        for scorer, criteria in scales.items():
            applies = any(scorer in other.scorers for other in runs if other.task == run.task)
            used = any(scorer in other.scorers for other in runs if other.system == run.system)
            if (used or (applies and unscored)) and (
                records := list(_ratings(run, scorer, list(criteria), held, applies=applies))
            ):
                addition.add_ratings(names[scorer], _stem(run), run.system, records)
    for scorer in scales:
        addition.add_ratings(names[scorer], _stem(runs[0]), runs[0].system, [])


def _stem(run: SystemRun) -> str:
    return slug(run.system) + (f"-{slug(run.task)}" if run.task else "")
