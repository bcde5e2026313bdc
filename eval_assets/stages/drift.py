"""A live judge's latest round against its pinned one."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from eval_assets import sql
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.judging import Rounds, live_judges
from eval_assets.stages.ratings import ratings_asset
from eval_assets.stats.drift import MOST_REPEATS, Drift, Verdicts, drift, quiet_repeats
from eval_assets.store import Check
from eval_assets.store.verdicts import read_verdicts
from eval_assets.suite import Grading, Suite

STABLE = CheckSpec("judge_stable", "The latest round differs from the pinned one by no more than the judge's noise.")
FLIPS_SHOWN = 20
TREND = ("verdicts", "missing", "mean", "cost", "models")
# A round that shares less of the pinned round than this says too little about it.
LEAST_SHARED = 0.5
REJUDGE = "Judge again with `eval-assets run --rejudge`, or wait for the nightly run."


def drift_nodes(suite: Suite) -> Iterator[Node]:
    for name in live_judges(suite):
        rounds, grading = Rounds(suite, name), suite.config.grading(name)
        yield Node(
            f"drift/{name}",
            f"Whether {name} still judges as it did in its pinned round.",
            partial(_compute, rounds, grading),
            settings(grading=grading),
            [Need(ratings_asset(suite.config, name))],
            sources=partial(_sources, rounds),
            checks=[STABLE],
            on_demand=True,
        )


def _alike(rounds: Rounds) -> list[str]:
    """The finished rounds with the pinned round's model, endpoint and prompt, in the order that they ran."""
    finished = rounds.finished()
    setup = finished.get(rounds.pinned() or "", {}).get("setup")
    return [name for name, summary in finished.items() if summary["setup"] == setup]


def _compared(rounds: Rounds) -> list[str]:
    """The first rounds after the pinned one, which show the judge's noise, and then the latest."""
    pinned = rounds.pinned()
    later = list(dropwhile(lambda name: name != pinned, _alike(rounds)))[1:]
    return later[:-1][:MOST_REPEATS] + later[-1:]


def _sources(rounds: Rounds) -> list[Path]:
    unrecorded = [path for name in rounds.unrecorded() for path in (rounds.file(name), rounds.note_file(name))]
    # With every verdict lost, only the lock names the pinned round.
    pinned = rounds.pinned_file if rounds.pinned_file.exists() else rounds.pin.ledger.path
    return [pinned, rounds.index_file, *map(rounds.file, _compared(rounds)), *unrecorded]


def _lacking_evidence(rounds: Rounds, compared: list[str], inputs: Inputs) -> str | None:
    """Why the latest round cannot be set against the pinned one. An older round is never used in its place."""
    (ratings,) = inputs.results.values()
    if (lost := ratings.get("lost")) and not (lost["accepted"] and rounds.pinned_file.exists()):
        return f"The pinned round has lost {lost['verdicts']:,} verdicts. Restore them, or judge again and pin."
    if (omitted := ratings.get("not_shown")) and next(reversed(rounds.finished()), None) not in _alike(rounds):
        return f"The latest round was shown {', '.join(omitted)}, and the pinned one was not. Pin the latest."
    if unrecorded := rounds.unrecorded():
        shown = rounds.suite.project.show(rounds.index_file)
        return f"Round {unrecorded[-1]} is in the journal, but {shown} does not say how it ended. {REJUDGE}"
    if compared and not rounds.is_intact(latest := compared[-1], rounds.finished()[latest]):
        shown = rounds.suite.project.show(rounds.file(latest))
        return f"The latest round has lost verdicts: {shown} is gone, cut short or edited. {REJUDGE}"
    return None


def _compute(rounds: Rounds, grading: Grading, inputs: Inputs) -> Product:
    pinned, compared, alike, finished = rounds.pinned(), _compared(rounds), _alike(rounds), rounds.finished()
    result: dict[str, Any] = {"baseline": pinned, "round": None, "flips": []}
    tables: dict[str, Any] = {"drift_flips": []}
    if lacking := _lacking_evidence(rounds, compared, inputs):
        status, reason = "blocked", lacking
    elif compared:
        repeats = [name for name in compared[:-1] if rounds.is_intact(name, finished[name])]
        status, reason = _compare(rounds, grading, [*repeats, compared[-1]], inputs.con, result)
        tables["drift_flips"] = f"SELECT {sql.literal(rounds.instrument)} AS instrument, * FROM flipped"
    elif len(alike) > 1 and alike[-1] == pinned:
        status, reason = "pass", f"The pin was moved to the latest round, {pinned}."
    else:
        status, reason = "blocked", f"No round has finished since the pinned one, {pinned}. {REJUDGE}"
    comparable = set(alike)
    result["trend"] = [
        {"round": name, "pinned": name == pinned, "comparable": name in comparable}
        | {key: summary[key] for key in TREND}
        for name, summary in finished.items()
    ]
    result |= {"status": status, "reason": reason, "gate": {"status": status, "reason": reason}}
    return Product(tables, result, [Check(name=STABLE.name, passed=status != "fail", message=reason)])


def _round(path: Path) -> str:
    """One verdict for each call: outputs with the same text share one, and must not count twice."""
    return f"""(FROM {read_verdicts(sql.path_literal(path))} WHERE key IS NOT NULL
                QUALIFY row_number() OVER (PARTITION BY key ORDER BY judged_at DESC, score, system, item_id) = 1)"""


def _scores(con: sql.Connection, grading: Grading, path: Path) -> Verdicts:
    """A round's verdicts on the calls in `pairs`, as shares of their scales."""
    shares = " ".join(
        f"WHEN {sql.literal(name)} THEN (r.score - {c.scale.low}) / {c.scale.high - c.scale.low}"
        for name, c in grading.criteria.items()
    )
    query = f"""SELECT coalesce(CASE p.criterion {shares} END, 'nan'::DOUBLE) AS share
                FROM pairs p LEFT JOIN {_round(path)} r USING (key) ORDER BY key"""
    return np.asarray(con.execute(query).fetchnumpy()["share"], dtype=float)


def _compare(
    rounds: Rounds, grading: Grading, compared: list[str], con: sql.Connection, result: dict[str, Any]
) -> tuple[str, str]:
    """The gate's status and reason. Fills in `result`, and creates `flipped`."""
    latest = compared[-1]
    con.execute(f"""
        CREATE TEMP TABLE pairs AS
        SELECT key, b.criterion, b.returned_model AS from_model, c.returned_model AS to_model, c.round,
               b.score AS from_score, c.score AS to_score, b.rationale AS from_rationale, c.rationale AS to_rationale
        FROM {_round(rounds.pinned_file)} b JOIN {_round(rounds.file(latest))} c USING (key);
        CREATE TEMP TABLE flipped AS
        SELECT b.system, b.item_id, b.criterion, p.* EXCLUDE (key, criterion, from_model, to_model)
        FROM {read_verdicts(sql.path_literal(rounds.pinned_file))} b JOIN pairs p USING (key)
        WHERE from_score IS DISTINCT FROM to_score""")
    result["round"] = latest
    shared, calls = (sql.scalar(con, f"SELECT count(*) FROM {rows}") for rows in ("pairs", _round(rounds.pinned_file)))
    if shared < LEAST_SHARED * calls:
        return "blocked", f"Round {latest} has only {shared:,} of the {calls:,} pinned calls. {REJUDGE}"
    baseline, *earlier, current = (
        _scores(con, grading, path) for path in (rounds.pinned_file, *map(rounds.file, compared))
    )
    found = drift(baseline, current, quiet_repeats(baseline, earlier))
    before, now = (
        sql.scalar(con, f"SELECT coalesce(list_sort(list_distinct(list({column}))), []) FROM pairs")
        for column in ("from_model", "to_model")
    )
    renamed = bool(before) and not set(now) <= set(before)
    order = "abs(to_score - from_score) DESC NULLS LAST, system, item_id, criterion"
    result |= asdict(found) | {
        "models": {"baseline": before, "round": now, "changed": renamed},
        "flips": sql.rows(con, f"SELECT * EXCLUDE (round) FROM flipped ORDER BY {order} LIMIT {FLIPS_SHOWN}"),
    }
    if found.shift is None and not found.alarms:
        return "blocked", f"No call has a verdict in both round {latest} and the pinned round. {REJUDGE}"
    causes = [*_causes(found), *([f"the model's name changed from {', '.join(before)} to {', '.join(now)}"] * renamed)]
    counts = f"Of {found.n:,} verdicts, {found.down:,} went down and {found.up:,} up"
    if not causes:
        return "pass", f"Round {latest} is within the judge's repeat noise. {counts}."
    advice = f"To accept the judge as it is now: `eval-assets pin {rounds.suite.name} {rounds.instrument}`."
    return "fail", f"In round {latest} {', and '.join(causes)}. {counts}. {advice}"


def _causes(found: Drift) -> Iterator[str]:
    if {"shift", "pooled_shift"} & set(found.alarms):
        yield f"the mean verdict moved by {100 * (found.shift or 0):+.1f} points in 100, beyond repeat noise"
    if "flips" in found.alarms:
        yield "more verdicts flipped than in the judge's earlier repeats"
    if "missing" in found.alarms:
        yield "more replies held no verdict than in the pinned round"
