"""A live judge's latest round against its pinned one."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import dropwhile
from pathlib import Path

import numpy as np

from eval_assets import sql
from eval_assets.analyses.claims import Status
from eval_assets.analyses.measures import Estimating, Topic
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.ratings import RATINGS, Rated
from eval_assets.engine import CheckSpec, Facts, Inputs, Product
from eval_assets.judging import Rounds
from eval_assets.results import IfKnown
from eval_assets.scoring.holdout import is_held_out
from eval_assets.stats.drift import MOST_REPEATS, Drift, Verdicts, drift, quiet_repeats
from eval_assets.store.store import Rows
from eval_assets.store.tables import TableSpec, numbers, texts
from eval_assets.store.verdicts import read_verdicts
from eval_assets.suite import Grading, SuiteConfig

STABLE = CheckSpec("judge_stable", "The latest round differs from the pinned one by no more than the judge's noise.")
FLIPS_SHOWN = 20
# A round that shares less of the pinned round than this says too little about it.
LEAST_SHARED = 0.5
REJUDGE = "Judge again with `eval-assets run --rejudge`, or wait for the nightly run."
DRIFT_FLIPS = TableSpec(
    "drift_flips",
    texts("instrument", "round", "system", "item_id", "criterion")
    | numbers("from_score", "to_score")
    | texts("from_rationale", "to_rationale"),
    preview="system, item_id, criterion, from_score, to_score",
)


@dataclass(frozen=True)
class Night:
    """A finished round."""

    round: str
    pinned: bool
    comparable: bool
    """Whether it had the pinned round's model, endpoint and prompt."""
    verdicts: int
    missing: int
    mean: float | None
    cost: float | None
    models: list[str]


@dataclass(frozen=True)
class Flip:
    system: str
    item_id: str
    criterion: str
    from_score: float | None
    to_score: float | None
    from_rationale: str | None
    to_rationale: str | None


@dataclass(frozen=True)
class Models:
    baseline: list[str]
    round: list[str]
    changed: bool


@dataclass(frozen=True)
class Drifted:
    status: Status
    reason: str
    baseline: str | None = None
    """The pinned round."""
    round: str | None = None
    """The round that was set against it. The fields from `n` on are those of `stats.drift.Drift`."""
    trend: list[Night] = field(default_factory=list)
    flips: list[Flip] = field(default_factory=list)
    models: IfKnown[Models] = None
    n: IfKnown[int] = None
    shift: IfKnown[float] = None
    up: IfKnown[int] = None
    down: IfKnown[int] = None
    repeat_noise: float | None = None
    p_values: IfKnown[dict[str, float]] = None
    alarms: IfKnown[list[str]] = None


@dataclass(frozen=True)
class ComparingRounds(Estimating[Drifted]):
    judge: str
    systems: list[str] | None = None
    """Those that a fresh round judges, if not all."""
    holdout: float | None = None
    """The share of the items that the audit holds out. They count in the test, but are not among the flips."""

    def compute(self, inputs: Inputs) -> Product[Drifted]:
        rounds = Rounds(inputs.folder.under(SuiteConfig.with_only(**dict(self.scoring))), self.judge)
        pinned, compared, alike, finished = rounds.pinned(), _compared(rounds), _alike(rounds), rounds.finished()
        flips: Rows = []
        if lacking := _lacking_evidence(rounds, compared, inputs):
            result = Drifted("blocked", lacking)
        elif compared:
            repeats = [name for name in compared[:-1] if rounds.is_intact(name, finished[name])]
            grading, due = self.scoring.grading(self.judge), self._due(rounds, inputs)
            listed = due
            if self.holdout:
                shown = f"FROM {inputs.table(OUTPUTS)} WHERE NOT {is_held_out(self.holdout)}"
                listed = f"(FROM {due} SEMI JOIN ({shown}) USING (system, item_id))"
            result, flipped = _compare(rounds, grading, due, listed, [*repeats, compared[-1]], inputs.con)
            flips = f"SELECT {sql.literal(self.judge)} AS instrument, * FROM {flipped}"
        elif len(alike) > 1 and alike[-1] == pinned:
            result = Drifted("pass", f"The pin was moved to the latest round, {pinned}.")
        else:
            result = Drifted("blocked", f"No round has finished since the pinned one, {pinned}. {REJUDGE}")
        comparable = set(alike)
        trend = [
            Night(
                name, name == pinned, name in comparable, past.verdicts, past.missing, past.mean, past.cost, past.models
            )
            for name, past in finished.items()
        ]
        check = STABLE.outcome(result.status != "fail", result.reason)
        return Product(replace(result, baseline=pinned, trend=trend), {DRIFT_FLIPS: flips}, [check])

    def _due(self, rounds: Rounds, inputs: Inputs) -> str:
        """The pinned verdicts that a fresh round repeats: not those of earlier systems, or beyond the sample."""
        mine = f"list_contains({sql.literals(self.systems)}, system)" if self.systems else "true"
        return f"""(FROM {_verdicts(rounds.pinned_file)}
                    SEMI JOIN (FROM {inputs.table(RATINGS)} WHERE {mine}) USING (system, item_id))"""

    def not_current(self, reason: str) -> Drifted:
        return Drifted("blocked", reason)

    def topics(self, result: Drifted) -> Iterator[Topic]:
        note = "Drift", f"{result.status}. {result.reason}"
        yield Topic(f"drift/{self.judge}", f"The drift of {self.judge}", [], (), [self.judge], note=note)

    def facts(self, result: Drifted) -> Facts:
        return {key: getattr(result, key) for key in ("status", "reason", "baseline", "round", "shift", "up", "down")}


def _alike(rounds: Rounds) -> list[str]:
    """The finished rounds with the pinned round's model, endpoint and prompt, in the order that they ran."""
    finished = rounds.finished()
    pinned = finished.get(rounds.pinned() or "")
    return [name for name, summary in finished.items() if pinned and summary.setup == pinned.setup]


def _compared(rounds: Rounds) -> list[str]:
    """The first rounds after the pinned one, which show the judge's noise, and then the latest."""
    pinned = rounds.pinned()
    later = list(dropwhile(lambda name: name != pinned, _alike(rounds)))[1:]
    return later[:-1][:MOST_REPEATS] + later[-1:]


def sources(rounds: Rounds) -> list[Path]:
    unrecorded = [path for name in rounds.unrecorded() for path in (rounds.file(name), rounds.note_file(name))]
    # With every verdict lost, only the lock names the pinned round.
    pinned = rounds.pinned_file if rounds.pinned_file.exists() else rounds.pin.ledger.path
    return [pinned, rounds.index_file, *map(rounds.file, _compared(rounds)), *unrecorded]


def _lacking_evidence(rounds: Rounds, compared: list[str], inputs: Inputs) -> str | None:
    """Why the latest round cannot be set against the pinned one. An older round is never used in its place."""
    (ratings,) = inputs.results_with(RATINGS, Rated)
    if (lost := ratings.lost) and not (lost.accepted and rounds.pinned_file.exists()):
        return f"The pinned round has lost {lost.verdicts:,} verdicts. Restore them, or judge again and pin."
    if (omitted := ratings.not_shown) and next(reversed(rounds.finished()), None) not in _alike(rounds):
        return f"The latest round was shown {', '.join(omitted)}, and the pinned one was not. Pin the latest."
    if ratings.as_json and compared and rounds.finished()[compared[-1]].as_turns:
        return "The latest round was shown conversations as turns, and the pinned one as JSON. Pin the latest."
    if unrecorded := rounds.unrecorded():
        shown = rounds.suite.project.show(rounds.index_file)
        return f"Round {unrecorded[-1]} is in the journal, but {shown} does not say how it ended. {REJUDGE}"
    if compared and not rounds.is_intact(latest := compared[-1], rounds.finished()[latest]):
        shown = rounds.suite.project.show(rounds.file(latest))
        return f"The latest round has lost verdicts: {shown} is gone, cut short or edited. {REJUDGE}"
    return None


def _verdicts(path: Path) -> str:
    return read_verdicts(sql.path_literal(path))


def _round(verdicts: str) -> str:
    """One verdict for each call: outputs with the same text share one, and must not count twice."""
    return f"""(FROM {verdicts} WHERE key IS NOT NULL
                QUALIFY row_number() OVER (PARTITION BY key ORDER BY judged_at DESC, score, system, item_id) = 1)"""


def _scores(con: sql.Connection, grading: Grading, pairs: str, path: Path) -> Verdicts:
    """A round's verdicts on the calls in `pairs`, as shares of their scales."""
    shares = " ".join(
        f"WHEN {sql.literal(name)} THEN (r.score - {c.scale.low}) / {c.scale.high - c.scale.low}"
        for name, c in grading.criteria.items()
    )
    query = f"""SELECT coalesce(CASE p.criterion {shares} END, 'nan'::DOUBLE) AS share
                FROM {pairs} p LEFT JOIN {_round(_verdicts(path))} r USING (key) ORDER BY key"""
    return np.asarray(con.execute(query).fetchnumpy()["share"], dtype=float)


def _compare(
    rounds: Rounds, grading: Grading, due: str, listed: str, compared: list[str], con: sql.Connection
) -> tuple[Drifted, str]:
    """The latest of `compared` against the pinned verdicts in `due`, and a table of those in `listed` that differ."""
    latest = compared[-1]
    pairs = sql.keep(
        con,
        f"""SELECT key, b.criterion, b.returned_model AS from_model, c.returned_model AS to_model, c.round,
                   b.score AS from_score, c.score AS to_score,
                   b.rationale AS from_rationale, c.rationale AS to_rationale
            FROM {_round(due)} b JOIN {_round(_verdicts(rounds.file(latest)))} c USING (key)""",
    )
    flipped = sql.keep(
        con,
        f"""SELECT b.system, b.item_id, b.criterion, p.* EXCLUDE (key, criterion, from_model, to_model)
            FROM {listed} b JOIN {pairs} p USING (key)
            WHERE from_score IS DISTINCT FROM to_score""",
    )
    shared, calls = (sql.scalar(con, f"SELECT count(*) FROM {rows}") for rows in (pairs, _round(due)))
    if shared < LEAST_SHARED * calls:
        reason = f"Round {latest} has only {shared:,} of the {calls:,} pinned calls. {REJUDGE}"
        return Drifted("blocked", reason, round=latest), flipped
    paths = rounds.pinned_file, *map(rounds.file, compared)
    baseline, *earlier, current = (_scores(con, grading, pairs, path) for path in paths)
    found = drift(baseline, current, quiet_repeats(baseline, earlier))
    before, now = (
        sql.scalar(con, f"SELECT coalesce(list_sort(list_distinct(list({column}))), []) FROM {pairs}")
        for column in ("from_model", "to_model")
    )
    models = Models(before, now, changed=bool(before) and not set(now) <= set(before))
    order = "abs(to_score - from_score) DESC NULLS LAST, system, item_id, criterion"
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
        yield f"the mean verdict moved by {100 * (found.shift or 0):+.1f} points in 100, beyond repeat noise"
    if "flips" in found.alarms:
        yield "more verdicts flipped than in the judge's earlier repeats"
    if "missing" in found.alarms:
        yield "more replies held no verdict than in the pinned round"
