"""Paired items with all that a reader needs: the input, both outputs, the criteria that moved and the reasons."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from eval_assets import sql
from eval_assets.analyses.changes.pairing import Pairing, Status
from eval_assets.analyses.contests import contest
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.items import items_of
from eval_assets.digits import TIE
from eval_assets.display.phrases import good_side
from eval_assets.display.reasons import Reason, read_reasons
from eval_assets.engine import Inputs
from eval_assets.results import IfAny, IfKnown
from eval_assets.scoring.votes import Contest
from eval_assets.suite import Scoring

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Repeat:
    item_id: str
    output: str | None
    score: float | None


@dataclass(frozen=True)
class Side:
    """One system's answer to an item. Among repeats, it is the one that shows the change best."""

    item_id: str
    output: str | None
    score: float | None
    """The mean over repeats."""
    reasons: list[Reason]
    cause: IfKnown[str] = None
    """Why a score is absent."""
    repeats: IfAny[list[Repeat]] = field(default_factory=list)
    """All of them, where there are several."""


@dataclass(frozen=True)
class Move:
    criterion: str
    status: Status
    a: float
    b: float


@dataclass(frozen=True)
class PairedItem:
    item_id: str
    input: str | None
    context: str | None
    status: Status
    change: float | None
    """a minus b, whichever way is better."""
    criteria: list[Move]
    """Those that moved, with the ones that got worse first."""
    a: Side | None
    """None if the system does not have the item."""
    b: Side | None


def contest_of(inputs: Inputs, config: Scoring, pairing: Pairing) -> Contest | None:
    """None for an instrument that gives scores."""
    has_votes = pairing.instrument in config.voters()
    return contest(inputs, config, pairing.instrument, pairing.a, pairing.b) if has_votes else None


def read_items(inputs: Inputs, config: Scoring, pairing: Pairing, pairs: str) -> list[PairedItem]:
    """`pairs` is a query for some rows of `paired_items`, such as a page of them. Only their texts are fetched."""
    kept = sql.keep(inputs.con, pairs)
    if not (rows := inputs.rows(f"FROM {kept} ORDER BY place")):
        return []
    scored = _scored(inputs, config, pairing, kept)
    a, b = (_Answers(inputs, config, pairing, system, scored) for system in (pairing.a, pairing.b))
    good, items = good_side(config, pairing.instrument), []
    for row in rows:
        key = row["item_key"]
        asked = (a if row["a_item_id"] is not None else b).outputs[key][row["item_id"]]
        moves = _moves(a.criteria(key), b.criteria(key), good)
        sides = a.side(key, row["a_item_id"], row["a_score"]), b.side(key, row["b_item_id"], row["b_score"])
        texts = asked["input"], asked["context"]
        items.append(PairedItem(row["item_id"], *texts, Status(row["status"]), row["change"], moves, *sides))
    return items


def _moves(a: Mapping[str, float], b: Mapping[str, float], good: int) -> list[Move]:
    gains = {name: good * (a[name] - b[name]) for name in a if name in b and abs(a[name] - b[name]) > TIE}
    return [
        Move(name, Status.BETTER if gains[name] > 0 else Status.WORSE, a[name], b[name])
        for name in sorted(gains, key=gains.__getitem__)
    ]


def _scored(inputs: Inputs, config: Scoring, pairing: Pairing, pairs: str) -> str:
    """A table of both systems' outputs on the items of the table `pairs`, with their scores and texts."""
    terms, votes = pairing.terms(config), contest_of(inputs, config, pairing)
    sides = f"system IN ({terms.a}, {terms.b})"
    scored = sql.keep(
        inputs.con,
        f"""SELECT system, {pairing.key} AS item_key, item_id, CASE WHEN covered THEN criteria END AS scores,
                   {terms.score} AS value,
                   CASE WHEN NOT covered THEN 'not in the sample' WHEN value IS NOT NULL THEN NULL
                        WHEN {terms.is_not_applicable} THEN '{Cause.NOT_APPLICABLE}'
                        ELSE coalesce(cause, '{Cause.ABSENT}') END AS why
            FROM {votes.as_items() if votes else items_of(inputs, pairing.a, pairing.b)}
            WHERE {sides} AND instrument = {sql.literal(pairing.instrument)}
                  AND {pairing.key} IN (SELECT item_key FROM {pairs})""",
    )
    # Finding a few texts can take unpacking them all, so it is done once for both systems.
    return sql.keep(
        inputs.con,
        f"""SELECT s.*, input, context, output FROM {inputs.table(OUTPUTS)} JOIN {scored} s USING (system, item_id)
            WHERE {sides}""",
    )


class _Answers:
    """One system's outputs in the table `scored`, with their reasons."""

    def __init__(self, inputs: Inputs, config: Scoring, pairing: Pairing, system: str, scored: str) -> None:
        self._criteria = pairing.criteria(config)
        own, votes = f"system = {sql.literal(system)}", contest_of(inputs, config, pairing)
        self.outputs: dict[str, dict[str, Row]] = defaultdict(dict)
        for row in inputs.rows(f"FROM {scored} WHERE {own} ORDER BY item_id"):
            self.outputs[row["item_key"]][row["item_id"]] = row
        asked = f"list_contains({sql.literals(self._criteria)}, criterion)"
        given = f"{own} AND {asked} AND item_id IN (SELECT item_id FROM {scored} WHERE {own})"
        ratings = votes.as_ratings() if votes else None
        self._reasons = read_reasons(inputs, config, pairing.instrument, given, ratings, brief=True)

    def criteria(self, key: str) -> dict[str, float]:
        """The item's mean on each criterion that has a score."""
        rated = [row["scores"] for row in self.outputs[key].values() if row["scores"]]
        scores = {name: [by[name] for by in rated if by[name] is not None] for name in self._criteria}
        return {name: fmean(values) for name, values in scores.items() if values}

    def side(self, key: str, item_id: str | None, score: float | None) -> Side | None:
        if item_id is None:
            return None
        rows = self.outputs[key]
        cause = next((row["why"] for row in rows.values() if row["why"]), None)
        repeats = [Repeat(name, row["output"], row["value"]) for name, row in rows.items() if len(rows) > 1]
        return Side(item_id, rows[item_id]["output"], score, self._reasons[item_id], cause, repeats)
