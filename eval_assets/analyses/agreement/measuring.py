"""The stage that measures agreement."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from eval_assets import sql, stats
from eval_assets.analyses.agreement.rows import Weaknesses, mean_square, rater_rows
from eval_assets.analyses.measures import Estimating, Measure, Topic
from eval_assets.causes import Cause
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.ratings import Rated, ratings_assets
from eval_assets.dataset.rulings import Disputes
from eval_assets.engine import Facts, Inputs, Product
from eval_assets.results import IfAny, IfKnown, Json, as_row
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.finding import FINDING_COLUMNS, Finding, blocked
from eval_assets.scoring.scored_rows import key_number
from eval_assets.stats.audit import Gaps, Labels, covering, validity
from eval_assets.store.tables import TableSpec, texts
from eval_assets.suite import Grading, Scale, Scoring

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


def _resampled(config: Scoring, inputs: Inputs, rows: str, columns: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Arrays of `columns` from `rows`, and the arguments that make whole items or clusters the unit of resampling."""
    arrays = inputs.con.execute(f"SELECT item, {columns} FROM ({rows})").fetchnumpy()
    keys, units = np.unique(np.asarray(arrays["item"], dtype=np.uint64), return_inverse=True)
    clusters = ClusterLinks.load(inputs.con, rows, keys).codes()[units] if config.cluster and len(keys) else None
    return arrays, {"units": units, "clusters": clusters, "confidence": config.confidence}


def _weaknesses(config: Scoring, instruments: list[str], inputs: Inputs, lacking: int, due: int) -> Weaknesses:
    theirs = f"(FROM {inputs.table(ITEMS)} WHERE covered AND list_contains({sql.literals(instruments)}, instrument))"
    lost, vanished, marked = inputs.con.execute(
        f"""SELECT coalesce(sum(lost), 0), coalesce(sum(vanished), 0), coalesce(sum(marked), 0) FROM (
                SELECT max(lost_labels) AS lost, count(*) FILTER (cause = '{Cause.VANISHED}') AS vanished,
                       count(*) FILTER (cause = {sql.literal(Cause.NOT_APPLICABLE)}) AS marked
                FROM {theirs} GROUP BY system, instrument)"""
    ).fetchall()[0]
    lacking, due = lacking + lost, due + lost
    # Ratings that vanished may be the disagreements.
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
        f"""SELECT {key_number("item_hash")} AS item, cluster, r.*, covered, not_applicable,
                   {sql.text_number("json_array(system, item_id)")} AS output
            FROM ({rater_rows(config, name, inputs)}) r JOIN {outputs} USING (system, item_id)""",
    )
    gaps = f"SELECT count(nullif(cause, '{Cause.NOT_APPLICABLE}')), count(*) FROM {outputs} WHERE covered"
    weaknesses = _weaknesses(config, [name], inputs, *inputs.con.execute(gaps).fetchall()[0])
    # An output keeps its score when one rater skips it, but the skipped ones may be the disagreements.
    skipped = f"SELECT count(*) - count(score), count(*) FROM {rated}"
    if stats.too_many_missing(*inputs.con.execute(skipped).fetchall()[0]):
        weaknesses = replace(weaknesses, dropped=True)

    def measure(column: str, criterion: str | None) -> AmongRaters:
        given = f"SELECT item, cluster, output, round({column}, 9) AS value FROM {rated} WHERE {column} IS NOT NULL"
        samples = [_resampled(config, inputs, given, "output, value")]
        if len(np.unique(rated_outputs := samples[0][0]["output"])) == len(rated_outputs):
            return AmongRaters()
        for filling in () if weaknesses.dropped else _fillings(inputs.con, rated, column, grading, criterion):
            samples.append(_resampled(config, inputs, f"{given} UNION ALL {filling}", "output, value"))

        def found(statistic: Callable[..., stats.Interval]) -> Finding:
            own, *filled = (statistic(rows["output"], rows["value"], **resampling) for rows, resampling in samples)
            return weaknesses.of(covering(own, filled))

        def alpha(level: Any) -> Alpha:
            return Alpha(**found(partial(stats.krippendorff_alpha, level=level)).core(), level=level)

        binary = grading.is_binary(criterion)
        levels = {} if criterion or binary else {level: alpha(level) for level in ("nominal", "ordinal", "interval")}
        return AmongRaters(
            pairwise=found(stats.pairwise_agreement),
            alpha=levels.get("ordinal") or alpha("nominal" if binary else "ordinal"),
            alpha_levels=levels,
        )

    criteria = {criterion: measure(f"c{i}", criterion) for i, criterion in enumerate(sorted(grading.criteria))}
    return Agreement(**vars(measure("score", None)), raters=raters, criteria=criteria)


def _fillings(con: sql.Connection, rated: str, column: str, grading: Grading, criterion: str | None) -> list[str]:
    """Queries for the answers that raters left out: as the other raters gave them, and as far from that as can be."""
    applies = f"NOT list_has_all(not_applicable, {sql.literals([criterion] if criterion else grading.criteria)})"
    gaps = f"FROM {rated} WHERE {column} IS NULL AND covered AND {applies}"
    if not sql.scalar(con, f"SELECT count(*) {gaps}"):
        return []
    low, high = grading.scale_of(criterion).bounds
    usual = f"SELECT output, quantile_disc(round({column}, 9), 0.5) AS usual FROM {rated} GROUP BY 1"
    # Where no rater answered, they take the two ends in turn.
    is_high = f"coalesce(usual > {(low + high) / 2}, row_number() OVER (PARTITION BY output) % 2 = 0)"
    values = f"coalesce(usual, {low})", f"if({is_high}, {low}, {high})"
    return [f"SELECT item, cluster, output, {value} FROM ({gaps}) JOIN ({usual}) USING (output)" for value in values]


def _against_people(config: Scoring, judge: str, people: str, inputs: Inputs) -> dict[str, Finding]:
    grading, covered = config.grading(people), f"FROM {inputs.table(ITEMS)} WHERE covered"
    applies = f"IS DISTINCT FROM {sql.literal(Cause.NOT_APPLICABLE)}"
    as_ruled = rater_rows(config, people, inputs, ruled=True)
    # The judge's n/a on an output that people scored is a gap too, though it has a limit of its own.
    pairs = sql.keep(
        inputs.con,
        f"""SELECT {key_number("item_hash")} AS item, j.cluster, j.score AS judge, p.score AS people, square,
                   j.cause {applies} AS due
            FROM ({covered} AND instrument = {sql.literal(judge)}) j
            JOIN ({covered} AND instrument = {sql.literal(people)} AND cause {applies}) p
                USING (system, item_id, item_hash)
            LEFT JOIN (SELECT system, item_id, {mean_square("score", grading.scale)} AS square
                       FROM ({as_ruled}) GROUP BY 1, 2) USING (system, item_id)""",
    )
    due, complete = inputs.con.execute(f"SELECT count_if(due), count(judge + people) FROM {pairs}").fetchall()[0]
    binary = grading.is_binary() and config.grading(judge).is_binary()
    if not complete:
        return {
            metric: blocked("Undefined: they scored no output in common.")
            for metric in ("kappa", "false_pass", "false_fail")[: 3 if binary else 1]
        }
    judged = f"SELECT (system, item_id) {covered} AND instrument = {sql.literal(judge)}"
    disputed = f"({covered} AND len(ruled) + len(disputed) > 0 AND (system, item_id) IN ({judged}))"
    weaknesses = replace(
        _weaknesses(config, [judge, people], inputs, due - complete, due),
        mixed_graders=Disputes(inputs.con, disputed).partly_ruled([judge, people]),
    )
    columns = ", ".join(f"coalesce({name}, 'NaN') AS {name}" for name in ("judge", "people", "square"))
    arrays, resampling = _resampled(config, inputs, f"FROM {pairs}", columns)
    scores, mean, scale = arrays["judge"], arrays["people"], grading.scale.bounds
    square = np.maximum(arrays["square"], mean**2)
    labels = Labels(mean, square, resampling["units"], resampling["clusters"], scale, config.confidence)
    # Where lower is better, as for a flag, the output that passes is the one with a 0.
    measure = partial(validity, binary=binary, passing=int(grading.better == "higher"))
    gaps = Gaps(~labels.shared(scores), lost=weaknesses.missing - (due - complete))
    found = measure(scores, labels) if weaknesses.dropped else gaps.allowed_for(measure, scores, labels, scale)
    return {metric: weaknesses.of(interval) for metric, interval in found.items()}
