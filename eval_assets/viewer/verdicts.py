"""What each grader said of a page's outputs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from eval_assets import sql
from eval_assets.dataset.ratings import ratings_asset
from eval_assets.dataset.rulings import beside_rulings
from eval_assets.display import phrases
from eval_assets.display.units import score_text
from eval_assets.suite import Scoring
from eval_assets.viewer.visit import Visit

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Mark:
    """A score in words. Only a pass or a fail has a tone."""

    text: str
    tone: str = ""


@dataclass
class Verdict:
    """One rater's, on one output."""

    marks: dict[str, Mark] = field(default_factory=dict)
    """By criterion."""
    reasons: dict[str, list[str]] = field(default_factory=dict)
    """Each text, with the criteria that it was given for."""


Verdicts = dict[tuple[str, str, str], dict[str, Verdict]]
"""By system, item id and instrument, and then by rater."""


def mark(config: Scoring, instrument: str, criterion: str | None, score: float | None, why: str | None = None) -> Mark:
    if score is None:
        return Mark(f"no score ({why})" if why else "no score")
    scale, tone = phrases.scale_of(config, instrument, criterion), ""
    if scale.pass_fail and score in (0, 1):
        tone = "better" if (score == 1) == (phrases.good_side(config, instrument) > 0) else "worse"
    return Mark(score_text(score, scale), tone)


def among(rows: Sequence[Row]) -> str:
    """The condition for being one of these outputs, in a form that lets DuckDB skip the rest of a file."""
    ids = defaultdict(list)
    for row in rows:
        ids[row["system"]].append(sql.literal(row["item_id"]))
    each = (f"(system = {sql.literal(system)} AND item_id IN ({', '.join(own)}))" for system, own in ids.items())
    return f"({' OR '.join(each) or 'false'})"


def with_texts(visit: Visit, rows: Sequence[Row]) -> list[Row]:
    """Each row with its output's `input`, `context` and `output`."""
    found = visit.inputs.rows(
        f"SELECT system, item_id, input, context, output FROM {visit.outputs} WHERE {among(rows)}"
    )
    texts = {(row["system"], row["item_id"]): row for row in found}
    return [{**row, **texts[key]} for row in rows if (key := (row["system"], row["item_id"])) in texts]


def read_verdicts(visit: Visit, outputs: Sequence[Row], instruments: Iterable[str]) -> Verdicts:
    """From those of `instruments` whose ratings are current. A panel has none of its own, and votes are no ratings."""
    config, found = visit.config, defaultdict[tuple[str, str, str], dict[str, Verdict]](dict)
    scorers = (name for name in instruments if name in config.scorers() and not config.instruments[name].members)
    assets = {name: ratings_asset(config, name) for name in scorers}
    if not (current := [asset for asset in assets.values() if asset in visit.inputs.records]):
        return {}
    criteria = {name: list(config.grading(name).criteria) for name in assets}
    rows = visit.inputs.rows(
        f"""SELECT system, item_id, instrument, rater, criterion, score, cause, rationale
            FROM {beside_rulings(visit.inputs, *current)} WHERE {among(outputs)} ORDER BY rater"""
    )
    asked = (row for row in rows if row["criterion"] in criteria[row["instrument"]])
    for row in sorted(asked, key=lambda row: criteria[row["instrument"]].index(row["criterion"])):
        verdict = found[row["system"], row["item_id"], row["instrument"]].setdefault(row["rater"], Verdict())
        verdict.marks[row["criterion"]] = mark(config, row["instrument"], row["criterion"], row["score"], row["cause"])
        if row["rationale"]:
            verdict.reasons.setdefault(row["rationale"], []).append(row["criterion"])
    return dict(found)
