"""The stage that measures agreement."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eval_assets import sql, stats
from eval_assets.analyses.measures import Estimating, Measure, Topic
from eval_assets.causes import Cause
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.ratings import RATINGS, Rated, ratings_asset, ratings_assets
from eval_assets.engine import Facts, Inputs, Product
from eval_assets.results import IfAny, IfKnown, Json, as_row
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.combining import exact_mean, rater_scores
from eval_assets.scoring.finding import FINDING_COLUMNS, Finding, as_finding, blocked
from eval_assets.scoring.grid import key_number
from eval_assets.store.tables import TableSpec, texts
from eval_assets.suite import Scale, Scoring

AGREEMENT_ROWS = TableSpec(
    "agreement",
    texts("instrument", "against", "criterion", "metric") | FINDING_COLUMNS,
    preview="instrument, against, metric, estimate, low, high, n",
)
_NO_PAIRS = "Undefined: no output has two raters."
_RATE, _BEYOND_CHANCE = Scale(0, 1, pass_fail=True), "1 is perfect agreement, and 0 is no more than chance."
_METRICS = {
    "pairwise": ("Pairs of raters that agree", _RATE, "How often two raters give an output the very same score."),
    "alpha": ("Alpha", None, f"Krippendorff's alpha: {_BEYOND_CHANCE}"),
    "kappa": ("Kappa", None, _BEYOND_CHANCE),
    "false_pass": ("False passes", _RATE, "Of the outputs that people fail, the share that the judge passes."),
    "false_fail": ("False fails", _RATE, "Of the outputs that people pass, the share that the judge fails."),
}
_LEVELS = {"nominal": "all misses count alike", "ordinal": "a near miss counts for less than a wide one"}


@dataclass(frozen=True, kw_only=True)
class Alpha(Finding):
    level: IfKnown[str] = None


@dataclass(frozen=True, kw_only=True)
class AmongRaters:
    pairwise: Finding = field(default_factory=lambda: blocked(_NO_PAIRS))
    alpha: Alpha = field(default_factory=lambda: Alpha.blocked(_NO_PAIRS))
    alpha_levels: IfAny[dict[str, Alpha]] = field(default_factory=dict)

    def metrics(self) -> dict[str, Finding]:
        return {"pairwise": self.pairwise, "alpha": self.alpha}


@dataclass(frozen=True, kw_only=True)
class Agreement(AmongRaters):
    raters: int
    criteria: dict[str, AmongRaters] = field(default_factory=dict)
    against: IfKnown[dict[str, dict[str, Finding]]] = None
    """For a judge: by instrument of people, and by metric."""


@dataclass(frozen=True)
class Agreed:
    agreement: dict[str, Agreement]


@dataclass(frozen=True)
class MeasuringAgreement(Estimating[Agreed]):
    def compute(self, inputs: Inputs) -> Product[Agreed]:
        config = self.scoring
        result = {name: _among_raters(config, name, inputs) for name in config.instruments if config.has_raters(name)}
        for judge in (name for name in config.scorers() if config.kind(name) == "model"):
            against = {
                people: _against_people(config, judge, people, inputs)
                for people in config.scorers()
                if config.kind(people) == "human" and config.grading(people).scale == config.grading(judge).scale
            }
            result[judge] = replace(result[judge], against=against)
        return Product(Agreed(result), {AGREEMENT_ROWS: list(_rows(result))})

    def not_current(self, reason: str) -> Agreed:
        return Agreed({})

    def topics(self, result: Agreed) -> Iterator[Topic]:
        for name in filter(self.scoring.has_raters, self.scoring.instruments):
            found = result.agreement.get(name)
            against = (found and found.against) or {}
            groups = [(None, found.metrics() if found else {}), *against.items()]
            measures = [_measure(metric, who, f) for who, metrics in groups for metric, f in metrics.items()]
            yield Topic(f"agreement/{name}", f"The agreement of {name}", measures, (), [name, *against])

    def facts(self, result: Agreed) -> Facts:
        return {
            f"{name} {m}": f.estimate for name, found in result.agreement.items() for m, f in found.metrics().items()
        }


def label(metric: str, against: str | None) -> str:
    named = _METRICS[metric][0]
    return f"{named} against {against}" if against else named


def _measure(metric: str, against: str | None, finding: Finding) -> Measure:
    _, scale, meaning = _METRICS[metric]
    if isinstance(finding, Alpha) and finding.level:
        meaning += f" It is at the {finding.level} level, where {_LEVELS[finding.level]}."
    return Measure(label(metric, against), finding, scale, meaning=meaning)


def _rows(result: dict[str, Agreement]) -> Iterator[Json]:
    for name, found in result.items():
        groups: list[tuple[dict[str, str], dict[str, Finding]]] = [
            ({}, found.metrics()),
            ({}, {f"alpha_{level}": finding for level, finding in found.alpha_levels.items()}),
            *(({"criterion": criterion}, among.metrics()) for criterion, among in found.criteria.items()),
            *(({"against": people}, metrics) for people, metrics in (found.against or {}).items()),
        ]
        for place, metrics in groups:
            yield from (as_row(finding, instrument=name, metric=metric, **place) for metric, finding in metrics.items())


def _rater_rows(config: Scoring, name: str, inputs: Inputs) -> str:
    """A panel's raters are those of all its members."""
    members = (
        rater_scores(inputs.table(RATINGS, ratings_asset(config, m)), config.grading(m)) for m in config.members(name)
    )
    return " UNION ALL ".join(f"({rows})" for rows in members)


def _resampled(config: Scoring, inputs: Inputs, rows: str, columns: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Arrays of `columns` from `rows`, and the arguments that make whole items or clusters the unit of resampling."""
    arrays = inputs.con.execute(f"SELECT item, {columns} FROM ({rows})").fetchnumpy()
    keys, units = np.unique(np.asarray(arrays["item"], dtype=np.uint64), return_inverse=True)
    clusters = ClusterLinks.load(inputs.con, rows, keys).codes()[units] if config.cluster and len(keys) else None
    return arrays, {"units": units, "clusters": clusters, "confidence": config.confidence}


@dataclass(frozen=True)
class Weaknesses:
    """What may stop a gate from resting on an agreement, which is still worth showing."""

    missing: int
    targeted: bool
    dropped: bool
    not_applicable: int

    def of(self, interval: stats.Interval) -> Finding:
        return replace(as_finding(interval), **vars(self))


def _weaknesses(config: Scoring, instruments: list[str], inputs: Inputs, lacking: int, due: int) -> Weaknesses:
    theirs = f"(FROM {inputs.table(ITEMS)} WHERE covered AND list_contains({sql.literals(instruments)}, instrument))"
    lost, vanished, marked = inputs.con.execute(
        f"""SELECT coalesce(sum(lost), 0), coalesce(sum(vanished), 0), coalesce(sum(marked), 0) FROM (
                SELECT max(lost_labels) AS lost, count(*) FILTER (cause = '{Cause.VANISHED}') AS vanished,
                       count(*) FILTER (cause = {sql.literal(Cause.NOT_APPLICABLE)}) AS marked
                FROM {theirs} GROUP BY system, instrument)"""
    ).fetchall()[0]
    lacking, due = lacking + lost, due + lost
    # No bound allows for missing ratings here, and those that vanished may be the disagreements.
    dropped = bool(vanished or stats.too_many_missing(lacking, due) or stats.too_many_missing(marked, due))
    return Weaknesses(lacking, any(config.sampling(name) == "targeted" for name in instruments), dropped, marked)


def _among_raters(config: Scoring, name: str, inputs: Inputs) -> Agreement:
    grading = config.grading(name)
    raters = sum(len(inputs.result(asset, Rated).raters) for asset in ratings_assets(config, [name]))
    if raters < 2:
        return Agreement(raters=raters)
    outputs = f"(FROM {inputs.table(ITEMS)} WHERE instrument = {sql.literal(name)})"
    rated = sql.keep(
        inputs.con,
        f"""SELECT {key_number("item_hash")} AS item, cluster, r.*,
                   md5_number_lower(json_array(system, item_id)) AS output
            FROM ({_rater_rows(config, name, inputs)}) r JOIN {outputs} USING (system, item_id)""",
    )
    gaps = f"SELECT count(nullif(cause, '{Cause.NOT_APPLICABLE}')), count(*) FROM {outputs} WHERE covered"
    weaknesses = _weaknesses(config, [name], inputs, *inputs.con.execute(gaps).fetchall()[0])
    # An output keeps its score when one rater skips it, but the skipped ones may be the disagreements.
    skipped = f"SELECT count(*) - count(score), count(*) FROM {rated}"
    if stats.too_many_missing(*inputs.con.execute(skipped).fetchall()[0]):
        weaknesses = replace(weaknesses, dropped=True)

    def measure(column: str, criterion: str | None) -> AmongRaters:
        rows = f"FROM {rated} WHERE {column} IS NOT NULL"
        arrays, resampling = _resampled(config, inputs, rows, f"output, round({column}, 9) AS value")
        if len(np.unique(arrays["output"])) == len(arrays["output"]):
            return AmongRaters()
        data = arrays["output"], arrays["value"]

        def alpha(level: Any) -> Alpha:
            return Alpha(
                **weaknesses.of(stats.krippendorff_alpha(*data, level=level, **resampling)).core(), level=level
            )

        binary = grading.is_binary(criterion)
        levels = {} if criterion or binary else {level: alpha(level) for level in ("nominal", "ordinal", "interval")}
        return AmongRaters(
            pairwise=weaknesses.of(stats.pairwise_agreement(*data, **resampling)),
            alpha=levels.get("ordinal") or alpha("nominal" if binary else "ordinal"),
            alpha_levels=levels,
        )

    criteria = {criterion: measure(f"c{i}", criterion) for i, criterion in enumerate(sorted(grading.criteria))}
    return Agreement(**vars(measure("score", None)), raters=raters, criteria=criteria)


def _against_people(config: Scoring, judge: str, people: str, inputs: Inputs) -> dict[str, Finding]:
    grading, items = config.grading(people), inputs.table(ITEMS)
    due_rows = f"covered AND cause IS DISTINCT FROM {sql.literal(Cause.NOT_APPLICABLE)}"
    square = exact_mean("score * score", Scale(0, max(bound**2 for bound in grading.scale.bounds)))
    pairs = sql.keep(
        inputs.con,
        f"""SELECT {key_number("item_hash")} AS item, j.cluster, j.score AS judge, p.score AS people, square
            FROM (FROM {items} WHERE instrument = {sql.literal(judge)} AND {due_rows}) j
            JOIN (FROM {items} WHERE instrument = {sql.literal(people)} AND {due_rows}) p
                USING (system, item_id, item_hash)
            LEFT JOIN (SELECT system, item_id, {square} AS square
                       FROM ({_rater_rows(config, people, inputs)}) GROUP BY 1, 2) USING (system, item_id)""",
    )
    due, complete = inputs.con.execute(f"SELECT count(*), count(judge + people) FROM {pairs}").fetchall()[0]
    binary = grading.is_binary() and config.grading(judge).is_binary()
    if not complete:
        return {
            metric: blocked("Undefined: they scored no output in common.")
            for metric in ("kappa", "false_pass", "false_fail")[: 3 if binary else 1]
        }
    rows = f"FROM {pairs} WHERE judge + people IS NOT NULL"
    arrays, resampling = _resampled(config, inputs, rows, "judge, people, greatest(square, people * people) AS square")
    # Where lower is better, as for a flag, the output that passes is the one with a 0.
    passes = (1 - arrays[who] if binary and grading.better == "lower" else arrays[who] for who in ("judge", "people"))
    found = stats.judge_validity(
        *passes,
        scale=grading.scale.bounds,
        binary=binary,
        people_square=None if binary else arrays["square"],
        **resampling,
    )
    weaknesses = _weaknesses(config, [judge, people], inputs, due - complete, due)
    return {metric: weaknesses.of(interval) for metric, interval in found.items()}
