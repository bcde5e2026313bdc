"""How far raters agree with each other, and judges with people."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from eval_assets import sql, stats
from eval_assets.engine import Inputs, Need, Node, Product, settings
from eval_assets.scoring.clusters import ClusterLinks
from eval_assets.scoring.grid import key_number
from eval_assets.scoring.measure import Finding, as_finding, blocked, measuring_settings
from eval_assets.scoring.scores import NOT_APPLICABLE, VANISHED, exact_mean, rater_scores
from eval_assets.stages.items import items_needs
from eval_assets.stages.ratings import ratings_asset, ratings_assets
from eval_assets.suite import Scale, Suite, SuiteConfig

AGREEMENT = "agreement"
_NO_PAIRS = "Undefined: no output has two raters."


def agreement_node(suite: Suite) -> Node:
    config = suite.config
    return Node(
        AGREEMENT,
        "Agreement among each instrument's raters, and of each judge with people.",
        partial(_compute, config),
        settings(**measuring_settings(config, config.instruments)),
        [*items_needs(config), *map(Need, ratings_assets(config))],
    )


def _compute(config: SuiteConfig, inputs: Inputs) -> Product:
    result = {name: _among_raters(config, name, inputs) for name in config.instruments}
    for judge in (name for name in config.instruments if config.kind(name) == "model"):
        result[judge]["against"] = {
            people: _against_people(config, judge, people, inputs)
            for people in config.instruments
            if config.kind(people) == "human" and config.grading(people).scale == config.grading(judge).scale
        }
    return Product({AGREEMENT: list(_rows(result))}, {AGREEMENT: result})


def _rows(result: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for name, found in result.items():
        groups = [
            ({}, {metric: found[metric] for metric in ("pairwise", "alpha")}),
            ({}, {f"alpha_{level}": finding for level, finding in found.get("alpha_levels", {}).items()}),
            *(({"criterion": criterion}, metrics) for criterion, metrics in found["criteria"].items()),
            *(({"against": people}, metrics) for people, metrics in found.get("against", {}).items()),
        ]
        for place, metrics in groups:
            yield from ({"instrument": name, "metric": metric, **place, **f} for metric, f in metrics.items())


def _rater_rows(config: SuiteConfig, name: str, inputs: Inputs) -> str:
    """A panel's raters are those of all its members."""
    members = (
        rater_scores(inputs.table("ratings", ratings_asset(config, m)), config.grading(m)) for m in config.members(name)
    )
    return " UNION ALL ".join(f"({rows})" for rows in members)


def _resampled(config: SuiteConfig, inputs: Inputs, rows: str, columns: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Arrays of `columns` from `rows`, and the arguments that make whole items or clusters the unit of resampling."""
    arrays = inputs.con.execute(f"SELECT item, {columns} FROM ({rows})").fetchnumpy()
    keys, units = np.unique(np.asarray(arrays["item"], dtype=np.uint64), return_inverse=True)
    clusters = ClusterLinks.load(inputs.con, rows, keys).codes()[units] if config.cluster and len(keys) else None
    return arrays, {"units": units, "clusters": clusters, "confidence": config.confidence}


def _flags(config: SuiteConfig, instruments: list[str], inputs: Inputs, lacking: int, due: int) -> Finding:
    """What stops a gate from resting on an agreement, which is still worth showing."""
    theirs = f"(FROM {inputs.table('items')} WHERE covered AND list_contains({sql.literals(instruments)}, instrument))"
    lost, vanished, marked = inputs.con.execute(
        f"""SELECT coalesce(sum(lost), 0), coalesce(sum(vanished), 0), coalesce(sum(marked), 0) FROM (
                SELECT max(lost_labels) AS lost, count(*) FILTER (cause = '{VANISHED}') AS vanished,
                       count(*) FILTER (cause = {sql.literal(NOT_APPLICABLE)}) AS marked
                FROM {theirs} GROUP BY system, instrument)"""
    ).fetchall()[0]
    lacking, due = lacking + lost, due + lost
    flags = {
        "targeted": any(config.sampling(name) == "targeted" for name in instruments),
        # No bound allows for missing ratings here, and those that vanished may be the disagreements.
        "dropped": bool(vanished or stats.too_many_missing(lacking, due) or stats.too_many_missing(marked, due)),
        "not_applicable": marked,
    }
    return {"missing": lacking, **{flag: value for flag, value in flags.items() if value}}


def _among_raters(config: SuiteConfig, name: str, inputs: Inputs) -> dict[str, Any]:
    grading = config.grading(name)
    raters = sum(len(inputs.results[asset]["raters"]) for asset in ratings_assets(config, [name]))
    if raters < 2:
        return {"raters": raters, "pairwise": blocked(_NO_PAIRS), "alpha": blocked(_NO_PAIRS), "criteria": {}}
    outputs = f"(FROM {inputs.table('items')} WHERE instrument = {sql.literal(name)})"
    inputs.con.execute(
        f"""CREATE OR REPLACE TEMP TABLE rated AS
            SELECT {key_number("item_hash")} AS item, cluster, r.*,
                   md5_number_lower(json_array(system, item_id)) AS output
            FROM ({_rater_rows(config, name, inputs)}) r JOIN {outputs} USING (system, item_id)"""
    )
    gaps = f"SELECT count(nullif(cause, {sql.literal(NOT_APPLICABLE)})), count(*) FROM {outputs} WHERE covered"
    flags = _flags(config, [name], inputs, *inputs.con.execute(gaps).fetchall()[0])

    def measure(column: str, criterion: str | None) -> dict[str, Any]:
        rows = f"FROM rated WHERE {column} IS NOT NULL"
        arrays, resampling = _resampled(config, inputs, rows, f"output, round({column}, 9) AS value")
        if len(np.unique(arrays["output"])) == len(arrays["output"]):
            return {"pairwise": blocked(_NO_PAIRS), "alpha": blocked(_NO_PAIRS)}
        data = arrays["output"], arrays["value"]

        def alpha(level: Any) -> Finding:
            return as_finding(stats.krippendorff_alpha(*data, level=level, **resampling)) | flags | {"level": level}

        binary = grading.is_binary(criterion)
        found = {
            "pairwise": as_finding(stats.pairwise_agreement(*data, **resampling)) | flags,
            "alpha": alpha("nominal" if binary else "ordinal"),
        }
        if criterion is None and not binary:
            found["alpha_levels"] = {
                "nominal": alpha("nominal"),
                "ordinal": found["alpha"],
                "interval": alpha("interval"),
            }
        return found

    criteria = {criterion: measure(f"c{i}", criterion) for i, criterion in enumerate(sorted(grading.criteria))}
    return {"raters": raters, **measure("score", None), "criteria": criteria}


def _against_people(config: SuiteConfig, judge: str, people: str, inputs: Inputs) -> dict[str, Finding]:
    grading, items = config.grading(people), inputs.table("items")
    due_rows = f"covered AND cause IS DISTINCT FROM {sql.literal(NOT_APPLICABLE)}"
    square = exact_mean("score * score", Scale(0, max(bound**2 for bound in grading.scale.bounds)))
    inputs.con.execute(
        f"""CREATE OR REPLACE TEMP TABLE pairs AS
            SELECT {key_number("item_hash")} AS item, j.cluster, j.score AS judge, p.score AS people, square
            FROM (FROM {items} WHERE instrument = {sql.literal(judge)} AND {due_rows}) j
            JOIN (FROM {items} WHERE instrument = {sql.literal(people)} AND {due_rows}) p
                USING (system, item_id, item_hash)
            LEFT JOIN (SELECT system, item_id, {square} AS square
                       FROM ({_rater_rows(config, people, inputs)}) GROUP BY 1, 2) USING (system, item_id)"""
    )
    due, complete = inputs.con.execute("SELECT count(*), count(judge + people) FROM pairs").fetchall()[0]
    binary = grading.is_binary() and config.grading(judge).is_binary()
    if not complete:
        return {
            metric: blocked("Undefined: they scored no output in common.")
            for metric in ("kappa", "false_pass", "false_fail")[: 3 if binary else 1]
        }
    rows = "FROM pairs WHERE judge + people IS NOT NULL"
    arrays, resampling = _resampled(config, inputs, rows, "judge, people, greatest(square, people * people) AS square")
    found = stats.judge_validity(
        arrays["judge"],
        arrays["people"],
        scale=grading.scale.bounds,
        binary=binary,
        people_square=None if binary else arrays["square"],
        **resampling,
    )
    flags = _flags(config, [judge, people], inputs, due - complete, due)
    return {metric: as_finding(interval) | flags for metric, interval in found.items()}
