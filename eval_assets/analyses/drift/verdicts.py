"""Two rounds' verdicts, call by call."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from eval_assets import sql
from eval_assets.analyses.claims import Status
from eval_assets.analyses.drift.model import Drifted, Flip, Models
from eval_assets.judging import Rounds
from eval_assets.stats.drift import Drift, DriftTest, Verdicts, drift, quiet_repeats, vote_drift
from eval_assets.store.verdicts import read_verdicts
from eval_assets.suite import Grading

FLIPS_SHOWN = 20
# A round that shares less of the pinned round than this says too little about it.
LEAST_SHARED = 0.5
REJUDGE = "Judge again with `eval-assets run --rejudge`, or wait for the nightly run."


def verdicts_in(path: Path) -> str:
    return read_verdicts(sql.path_literal(path))


def _round(verdicts: str) -> str:
    """One verdict for each call: outputs with the same text share one, and must not count twice."""
    return f"""(FROM {verdicts} WHERE key IS NOT NULL
                QUALIFY row_number() OVER (PARTITION BY key ORDER BY judged_at DESC, score, system, item_id, b) = 1)"""


def _scores(con: sql.Connection, grading: Grading, pairs: str, path: Path) -> Verdicts:
    """A round's verdicts on the calls in `pairs`, as shares of their scales."""
    shares = " ".join(
        f"WHEN {sql.literal(name)} THEN (r.score - {c.scale.low}) / {c.scale.high - c.scale.low}"
        for name, c in grading.criteria.items()
    )
    query = f"""SELECT coalesce(CASE p.criterion {shares} END, 'nan'::DOUBLE) AS share
                FROM {pairs} p LEFT JOIN {_round(verdicts_in(path))} r USING (key) ORDER BY key"""
    return np.asarray(con.execute(query).fetchnumpy()["share"], dtype=float)


def _test(con: sql.Connection, pairs: str, duels: Sequence[tuple[str, str]]) -> DriftTest:
    """`duels` has the a and b of each comparison that the judge votes on."""
    if not duels:
        return drift
    a_first = " OR ".join(f"(system, b) = ({sql.literal(a)}, {sql.literal(b)})" for a, b in duels)
    found = con.execute(f"SELECT {a_first} AS a_first FROM {pairs} ORDER BY key").fetchnumpy()
    return partial(vote_drift, a_first=np.asarray(found["a_first"], dtype=bool))


def compare(
    rounds: Rounds,
    grading: Grading,
    duels: Sequence[tuple[str, str]],
    due: str,
    listed: str,
    compared: list[str],
    con: sql.Connection,
) -> tuple[Drifted, str]:
    """The latest of `compared` against the pinned verdicts in `due`, and a table of those in `listed` that differ."""
    latest = compared[-1]
    pairs = sql.keep(
        con,
        f"""SELECT key, p.system, p.b, p.criterion, p.returned_model AS from_model, c.returned_model AS to_model,
                   c.round, p.score AS from_score, c.score AS to_score,
                   p.rationale AS from_rationale, c.rationale AS to_rationale
            FROM {_round(due)} p JOIN {_round(verdicts_in(rounds.file(latest)))} c USING (key)""",
    )
    flipped = sql.keep(
        con,
        f"""SELECT v.system, v.item_id, v.criterion, p.* EXCLUDE (key, system, b, criterion, from_model, to_model), v.b
            FROM {listed} v JOIN {pairs} p USING (key)
            WHERE from_score IS DISTINCT FROM to_score""",
    )
    shared, calls = (sql.scalar(con, f"SELECT count(*) FROM {rows}") for rows in (pairs, _round(due)))
    if shared < LEAST_SHARED * calls:
        reason = f"Round {latest} has only {shared:,} of the {calls:,} pinned calls. {REJUDGE}"
        return Drifted("blocked", reason, round=latest), flipped
    paths = rounds.pinned_file, *map(rounds.file, compared)
    baseline, *earlier, current = (_scores(con, grading, pairs, path) for path in paths)
    test = _test(con, pairs, duels)
    found = test(baseline, current, quiet_repeats(baseline, earlier, test))
    before, now = (
        sql.scalar(con, f"SELECT coalesce(list_sort(list_distinct(list({column}))), []) FROM {pairs}")
        for column in ("from_model", "to_model")
    )
    models = Models(before, now, changed=bool(before) and not set(now) <= set(before))
    order = "abs(to_score - from_score) DESC NULLS LAST, system, item_id, criterion, b"
    rows = sql.rows(con, f"SELECT * EXCLUDE (round) FROM {flipped} ORDER BY {order} LIMIT {FLIPS_SHOWN}")
    outcome = _outcome(rounds, latest, found, models)
    return Drifted(*outcome, round=latest, flips=[Flip(**row) for row in rows], models=models, **asdict(found)), flipped


def _outcome(rounds: Rounds, latest: str, found: Drift, models: Models) -> tuple[Status, str]:
    if found.shift is None and not found.alarms:
        return "blocked", f"No call has a verdict in both round {latest} and the pinned round. {REJUDGE}"
    renamed = f"the model's name changed from {', '.join(models.baseline)} to {', '.join(models.round)}"
    counts = f"Of {found.n:,} verdicts, {found.down:,} went down and {found.up:,} up"
    if not (causes := [*_causes(found), *[renamed] * models.changed]):
        return "pass", f"Round {latest} is within the judge's repeat noise. {counts}."
    advice = f"To accept the judge as it is now: `eval-assets pin {rounds.suite.name} {rounds.instrument}`."
    return "fail", f"In round {latest} {', and '.join(causes)}. {counts}. {advice}"


def _causes(found: Drift) -> Iterator[str]:
    if {"shift", "pooled_shift"} & set(found.alarms):
        mean = "the win rate" if "position" in found.p_values else "the mean verdict"
        yield f"{mean} moved by {100 * (found.shift or 0):+.1f} points in 100, beyond repeat noise"
    if "flips" in found.alarms:
        yield "more verdicts flipped than in the judge's earlier repeats"
    if "position" in found.alarms:
        yield "the output that is shown first won more often, or less, than it did"
    if "ties" in found.alarms:
        yield "the share of ties changed"
    if "missing" in found.alarms:
        yield "more replies held no verdict than in the pinned round"
