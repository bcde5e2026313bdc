"""Exports of a Label Studio project that eval-assets did not start: JSON, or the flat JSON-MIN, CSV and TSV.

Each task is an output, each account a rater, and each control that gives a choice or a number a criterion.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.importers import tabular
from eval_assets.importers.options import Options
from eval_assets.importers.system_runs import SystemRun
from eval_assets.importers.tabular.cell_grid import CellGrid, as_cell
from eval_assets.importers.tabular.layout import ScoreColumn
from eval_assets.importers.tabular.roles import role_of
from eval_assets.importers.values import Json
from eval_assets.labelling.form import LABEL_ID
from eval_assets.readers import column_name
from eval_assets.readers.documents import expecting, read_json
from eval_assets.readers.limits import quoted

_SCORES = ("choices", "rating", "number")
_BOOKKEEPING = ("annotation_id", "created_at", "updated_at", "lead_time", "agreement")


def read(paths: Sequence[Path], options: Options) -> list[SystemRun]:
    with sql.connect() as con:
        return tabular.collect(con, [entry for path in paths for entry in _grids(con, path, options)], options)


def _grids(con: sql.Connection, path: Path, options: Options) -> Iterator[tuple[CellGrid, list[ScoreColumn]]]:
    with expecting(path, "a Label Studio export"):
        tasks = read_json(path) if path.suffix.lower() == ".json" else []
        if tasks and isinstance(tasks[0].get("data"), dict):
            found = [_of_tasks(path, tasks, options)]
        else:
            found = [(_of_flat(grid, options), []) for grid in tabular.read_grids(con, path, options)]
    for grid, _ in found:
        if LABEL_ID in grid.columns:
            raise InputError(f"{path} holds tasks from `labels export`. Read it with `eval-assets labels import`.")
    yield from found


def _need_scale(shown: str, stars: Sequence[str], options: Options) -> None:
    """One star is the worst rating, and would pass for a 1 out of 1."""
    if stars and not options.scale:
        raise InputError(f"{shown} does not say how many stars {quoted(stars[0])} has. Pass them, such as --scale 1 5.")


def _of_flat(grid: CellGrid, options: Options) -> CellGrid:
    """These formats write a number as `[{"rating": 4}]`, and do not tell the answers from the task's data."""
    for header in _BOOKKEEPING:
        grid.columns.pop(header, None)
    for header, cells in grid.columns.items():
        values = grid.values(header) if any(cell and cell.startswith("[{") for cell in cells) else ()
        for row, value in enumerate(values):
            if isinstance(value, list) and len(value) == 1 and value[0].keys() & {"rating", "number"}:
                cells[row] = as_cell(_answer(value[0]))
                _need_scale(grid.shown, [header] * ("rating" in value[0] and _is_wanted(header, options)), options)
    return grid


def _is_wanted(control: str, options: Options) -> bool:
    named = [*options.score_headers, *filter(None, [options.columns.get("score")])]
    return not named or column_name(control) in map(column_name, named)


def _answer(value: Json) -> Any:
    given = next((value[kind] for kind in (*_SCORES, "text") if kind in value), None)
    return "\n".join(map(str, given)) if isinstance(given, list) else given


def _account(annotation: Json) -> str:
    person = annotation.get("completed_by")
    return (person.get("email") or f"user-{person['id']}") if isinstance(person, dict) else f"user-{person or 0}"


def _votes(task: Json, place: str, left_out: Counter[str]) -> dict[str, Json]:
    """Each person's latest annotation."""
    annotations = task.get("annotations") or task.get("completions") or []
    if len(annotations) < (task.get("total_annotations") or 0):
        raise InputError(
            f"{place} has {len(annotations)} of its {task['total_annotations']} annotations. Export all of them."
        )
    left_out.update(predictions=len(task.get("predictions") or ()), drafts=len(task.get("drafts") or ()))
    votes = {}
    for annotation in sorted(annotations, key=lambda a: str(a.get("updated_at") or a.get("created_at") or "")):
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            left_out["skipped annotations"] += 1
        elif annotation.get("last_action") == "rejected":
            left_out["annotations that a reviewer rejected"] += 1
        else:
            left_out["earlier annotations by the same person"] += _account(annotation) in votes
            votes[_account(annotation)] = annotation
    return votes


def _of_tasks(path: Path, tasks: list[Json], options: Options) -> tuple[CellGrid, list[ScoreColumn]]:
    left_out: Counter[str] = Counter()
    controls: dict[str, Json] = {}
    several: set[str] = set()
    rows: list[tuple[str, Json, Json]] = []
    for number, task in enumerate(tasks, 1):
        place = f"{path}, task {task.get('id', number)}"
        has_id = "item_id" in options.columns or "item_id" in map(role_of, task["data"])
        data = task["data"] | ({} if has_id else {"item_id": task.get("id", number)})
        for account, annotation in (_votes(task, place, left_out) or {"": {}}).items():
            answers = defaultdict(list)
            for result in annotation.get("result") or ():
                if name := column_name(result.get("from_name") or ""):
                    controls.setdefault(name, result)
                    answers[name].append(_answer(value := result.get("value") or {}))
                    if len(answers[name]) > 1 or "start" in value or len(value.get("choices") or ()) > 1:
                        several.add(name)
            rows.append((place, data, {"rater": account} | {n: a[0] if len(a) == 1 else a for n, a in answers.items()}))
    taken = {"rater", *controls}
    records = (
        (place, {f"data.{k}" if column_name(k) in taken else k: v for k, v in d.items()} | own)
        for place, d, own in rows
    )
    grid = CellGrid.of_records(str(path), path.stem, records)
    scored = [name for name, result in controls.items() if result.get("type") in _SCORES and _is_wanted(name, options)]
    if tags := [name for name in scored if name in several]:
        cure = " ".join(f"--criterion {name}" for name in scored if name not in tags) or "--criterion"
        raise InputError(
            f"{path}: {quoted(tags[0])} takes several choices at once or marks part of a text, so it gives an output "
            f"no one score. Name the controls that do, with {cure}."
        )
    _need_scale(str(path), [name for name in scored if controls[name]["type"] == "rating"], options)
    if counts := [f"{count:,} {what}" for what, count in left_out.items() if count]:
        grid.notes.append(f"These are not votes, and are left out: {', '.join(counts)}.")
    if others := [quoted(n) for n, result in controls.items() if result.get("type") not in (*_SCORES, "textarea")]:
        grid.notes.append(f"These controls give no choice or number, and are left out: {', '.join(others)}.")
    if options.score_headers or "score" in options.columns:
        return grid, []
    if not scored:
        raise InputError(f"{path} has no annotation with a choice, a rating or a number.")
    if len({controls[name].get("to_name") for name in scored}) > 1:
        raise InputError(
            f"{path}: {', '.join(map(quoted, scored))} rate different texts. Name those of one output, with "
            "--criterion for each, and that output with --column output=FIELD."
        )
    return grid, [ScoreColumn(name, name) for name in scored]
