"""The rows in a JSON object: under one of its keys, or in one of the layouts that pandas writes."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from eval_assets.errors import InputError
from eval_assets.importers.tabular.cell_grid import DEEPEST_SEARCH, CellGrid, at, leaves
from eval_assets.importers.tabular.roles import role_of
from eval_assets.importers.values import Json
from eval_assets.readers import limits, text
from eval_assets.readers.documents import read_json

_OTHER_TOOLS = {"testRunData": "deepeval", "testCases": "deepeval", "evalId": "promptfoo", "eval": "inspect"}


def is_document(path: Path) -> bool:
    """Whether the file is one JSON object, and not an array or JSON Lines."""
    if path.suffix.lower() != ".json":
        return False
    limits.check_file(path, str(path), limits.LOADED_WHOLE_BYTES)
    with text.open_text(path, "replace") as file:
        lines = filter(None, map(str.strip, file))
        first, second = next(lines, ""), next(lines, "")
    try:
        return first.startswith("{") and not (second and json.loads(first))
    except (ValueError, RecursionError):
        return True


def _roles(names: Any) -> int:
    return len(set(filter(None, map(role_of, names))))


def _records(value: Any) -> list[Json]:
    """The rows that a value stands for, if it is a table."""
    if isinstance(value, list):
        return value if all(isinstance(row, dict) for row in value) else []
    if not isinstance(value, dict) or not value:
        return []
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        headers = list(map(str, value["columns"]))
        whole = all(isinstance(row, list) and len(row) == len(headers) for row in value["data"])
        return [dict(zip(headers, row, strict=True)) for row in value["data"]] if whole else []
    inner = list(value.values())
    if all(isinstance(column, list) and len(column) == len(inner[0]) for column in inner) and _roles(value):
        return [dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True)] if len(inner) > 1 else []
    if len(inner) < 2 or not all(isinstance(entry, dict) for entry in inner):
        return []
    if all(entry.keys() == inner[0].keys() for entry in inner) and (
        _roles(value) > _roles(inner[0]) or all(map(str.isdecimal, inner[0]))
    ):
        return [{header: column[key] for header, column in value.items()} for key in inner[0]]
    if set.intersection(*(set(filter(role_of, entry)) for entry in inner)):
        keyed = not all(map(str.isdecimal, value)) and "item_id" not in map(role_of, inner[0])
        return [({"item_id": key} if keyed else {}) | row for key, row in value.items()]
    return []


def _tables(value: Any, path: str = "", depth: int = DEEPEST_SEARCH) -> Iterator[tuple[str, list[Json]]]:
    if records := _records(value):
        yield path, records
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from _tables(inner, f"{path}.{key}" if path else key, depth - 1)


def _key_of_rows(document: Json, path: Path) -> str:
    if tool := next((tool for key, tool in _OTHER_TOOLS.items() if isinstance(document.get(key), dict | list)), None):
        advice = f" If {tool} wrote it, use `eval-assets import {tool}`."
    found = dict(_tables(document))
    likely = [key for key, rows in found.items() if _roles(name for name, _ in leaves(rows[0], ""))] or list(found)
    if len(likely) == 1 and not tool:
        return likely[0]
    if not likely:
        raise InputError(f"{path} holds no rows: no key has a list of objects. Means alone give no interval.")
    choices = " or ".join(f"--rows {key!r}" for key in likely[: limits.PROBLEMS])
    raise InputError(f"{path}: say where the rows are, with {choices}.{advice if tool else ''}")


def grids(path: Path, keys: Sequence[str]) -> Iterator[CellGrid]:
    """Several keys are several tables, each named for its key."""
    document = read_json(path)
    for key in keys or [_key_of_rows(document, path)]:
        if not (records := _records(at(document, key))):
            raise InputError(f"{path} has no rows under {key!r}. Leave out --rows to see the keys that have some.")
        shown, name = (f"{path}, {key}", key) if len(keys) > 1 else (str(path), path.stem)
        beside = {k: v for k, v in leaves(document, "") if key and not k.startswith(f"{key}.") and len(keys) < 2}
        judge = next((k for k, v in beside.items() if k in ("judge", "judge_model") and isinstance(v, str)), None)
        if judge and not any(role_of(header) == "rater" for header in records[0]):
            records = [{judge: beside[judge]} | record for record in records]
        grid = CellGrid.of_records(shown, name, ((f"{shown}, record {n}", row) for n, row in enumerate(records, 1)))
        grid.summary = beside
        yield grid
