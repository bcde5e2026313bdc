"""A bundle from another build: its estimates must come out the same, and its bounds and decisions may not.

Results are compared in the shape of `run --json`, which outlasts the stages that fill it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from eval_assets import sql
from eval_assets.report.bundle import RESULTS, SETTINGS, parquet
from eval_assets.report.verify.differences import Place, brief, is_same
from eval_assets.report.verify.recomputing import Recomputed
from eval_assets.report.verify.release import Json, Release
from eval_assets.report.verify.same_build import other_rows
from eval_assets.store import Store

# These follow from the rows and the settings, whatever the method.
_FACTS = ("estimate", "n", "floor", "ceiling", "shift", "down", "up")
_DECISIONS = (
    *("status", "established", "family_preference", "best_rank", "worst_rank"),
    *("design", "dropped", "targeted", "round"),
)
# The estimate of a fitted model changes with the model.
_MODELLED = {("ladder", "family_effect", "matched"), ("ladder", "family_effect", "other_matched")}
# The sections with an entry for each name in the settings or the rows.
_NAMED_SECTIONS = ("gates", "comparisons", "corrected", "scores")
# What tells apart the entries of a list, whose order may change.
_LABELS = ("system", "a", "b", "from", "to", "marker", "round")
_SCORE_COLUMNS = ("system", "item_id", "instrument", "score")


@dataclass
class Comparison:
    differences: list[str] = field(default_factory=list)
    """What no change of method explains."""
    estimates: int = 0
    """How many came out the same."""
    unchecked: list[str] = field(default_factory=list)
    """Estimates that today's methods do not make."""
    bounds: dict[str, float] = field(default_factory=dict)
    """Each change, with its size as a share of today's interval."""
    decisions: list[str] = field(default_factory=list)


def compare(con: sql.Connection, released: Store, release: Release, again: Recomputed) -> Comparison:
    found = Comparison()
    scores = (_items(released, release), _items(again.store, again))
    found.differences += (f"Per-item scores: {text}" for text in other_rows(con, "items", _SCORE_COLUMNS, *scores))
    if release.results.get("release") != "released":
        found.differences.append(f"{RESULTS} does not say that the suite was released.")
    before, today = dict(parts(release.results)), dict(parts(again.summary))
    for section in _NAMED_SECTIONS:
        for name in sorted(before.get((section,), {}).keys() ^ today[section,].keys()):
            found.differences.append(f"{section}.{name}: {RESULTS} and {SETTINGS} with the rows do not both give it.")
    for place, was in before.items():
        _compare_facts(place, _plain(was), _plain(today.get(place, {})), found)
        if place in today:
            _list_changes(".".join(place), _plain(was), _plain(today[place]), found)
    if release.has_stand_ins:
        found.decisions.append(
            "Where one member of a panel gave n/a, the others' score was taken, as in that release. Today the panel "
            "is n/a there, so its estimates may differ."
        )
    if again.summary["release"] != "released":
        found.decisions.append("The suite would be withheld today.")
    return found


def parts(value: Any, place: Place = ()) -> Iterator[tuple[Place, Json]]:
    """Every object in a JSON value, with its place."""
    if isinstance(value, dict):
        yield place, value
        for key, part in value.items():
            yield from parts(part, (*place, key))
    elif isinstance(value, list):
        seen = set()
        for index, part in enumerate(value):
            label = "/".join(str(part[key]) for key in _LABELS if key in part) if isinstance(part, dict) else ""
            yield from parts(part, (*place, label if label and label not in seen else f"{label}#{index}"))
            seen.add(label)


def _items(store: Store, run: Release | Recomputed) -> str:
    files = (store.table_file("items", r.version) for r in run.records.values() if "items" in r.tables)
    queries = (f"SELECT {', '.join(_SCORE_COLUMNS)} FROM {parquet(path)}" for path in files)
    return f"({' UNION ALL '.join(queries)})"


def _compare_facts(place: Place, before: Json, today: Json, found: Comparison) -> None:
    name = ".".join(place)
    other = [key for key in _FACTS if key in before and key in today and not is_same(before[key], today[key])]
    if "estimate" in before and ("estimate" not in today or (other and place in _MODELLED)):
        found.unchecked.append(f"{name}: {_shown(before['estimate'])}.")
    elif "low" in before and "estimate" not in before:
        found.differences.append(f"{name} has bounds, and no estimate.")
    elif ("estimate" in before) == ("estimate" in today) and not _is_other_round(place, before, today):
        found.estimates += "estimate" in before
        for key in other:
            found.differences.append(
                f"{name}.{key} is {brief(before[key])} as released, but {brief(today[key])} recomputed."
            )


def _is_other_round(place: Place, before: Json, today: Json) -> bool:
    """Which round is held against the pinned one is a decision, and its counts follow from it."""
    return place[:1] == ("drift",) and before.get("round") != today.get("round")


def _list_changes(name: str, before: Json, today: Json, found: Comparison) -> None:
    # A flag that is absent is false.
    if changed := [key for key in _DECISIONS if before.get(key, False) != today.get(key, False)]:
        changes = (f"{key} {_shown(before.get(key))} as released, {_shown(today.get(key))} today" for key in changed)
        reason = f" {today['reason']}" if "status" in changed and "reason" in today else ""
        found.decisions.append(f"{name}: {'; '.join(changes)}.{reason}")
    other_level = "confidence" in before and not is_same(before["confidence"], today.get("confidence"))
    other_bounds = not all(is_same(before.get(key), today.get(key)) for key in ("low", "high"))
    if other_bounds or (other_level and "low" in before):
        was, now = (_range(part, with_level=other_level) for part in (before, today))
        found.bounds[f"{name}: {was} as released, {now} today."] = _move(before, today)


def _move(before: Json, today: Json) -> float:
    try:
        return float(max(abs(before[key] - today[key]) for key in ("low", "high")) / (today["high"] - today["low"]))
    except (KeyError, TypeError, ArithmeticError):
        return math.inf


def _plain(part: Json) -> Json:
    """Without the objects and lists in it, whose keys may be a user's names, and without what is null."""
    return {key: value for key, value in part.items() if not isinstance(value, dict | list | None)}


def _shown(value: Any) -> str:
    if isinstance(value, bool | None):
        return {True: "true", False: "false", None: "unset"}[value]
    return f"{value:.6g}" if isinstance(value, float) else brief(value)


def _range(part: Json, *, with_level: bool) -> str:
    if "low" not in part:
        return "no interval"
    level = f" at confidence {_shown(part.get('confidence'))}" if with_level else ""
    return f"{_shown(part['low'])} to {_shown(part.get('high'))}{level}"
