"""What the Dagster UI shows of each materialization. It plots every number here over time."""

import base64
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import dagster as dg

from eval_assets import sql
from eval_assets.defs import markdown
from eval_assets.defs.markdown import as_text, rounded
from eval_assets.judging import spent
from eval_assets.report.charts import forest_svg, waterfall_svg
from eval_assets.report.folder import WITHHELD
from eval_assets.report.publish import RELEASED, REPORT, invalid_inputs
from eval_assets.runs import SuiteRun
from eval_assets.stages.gates import GATES
from eval_assets.stages.ratings import ratings_assets
from eval_assets.store import Record
from eval_assets.store.tables import TABLES
from eval_assets.suite import SuiteConfig

Metadata = dict[str, Any]
Result = Mapping[str, Any]
PREVIEW_ROWS = 8
MOST_PLOTTED = 40
_AFTER_A_FAIL = "Mend what failed and run again, or change the gate in suite.yaml."
_BOUNDS = ("estimate", "low", "high")
_PREVIEWED = {
    "outputs": "system, item_id, input, output",
    "ratings": "system, item_id, rater, criterion, score, cause, rationale",
    "items": "system, item_id, instrument, score, cause, raters",
    "ladder": '"kind", "from", "to", changes, estimate, low, high, down, up, established',
    "agreement": "instrument, against, metric, estimate, low, high, n",
    "leaderboard": "instrument, system, best_rank, worst_rank, estimate, low, high",
    "slices": '"column", "value", comparison, system, instrument, estimate, low, high, n',
    "gates": "name, status, reason",
    "drift_flips": "system, item_id, criterion, from_score, to_score",
}


def describe(run: SuiteRun, record: Record) -> Metadata:
    stage, _, name = record.asset.partition("/")
    metadata = _BY_STAGE.get(stage, lambda _: {})(record.result)
    metadata["chart"] = _chart(run.suite.config, stage, name, record.result)
    if stage in ("interval", "corrected", "probe"):
        metadata["unit"] = _unit(run.suite.config, record.result)
    if stage in ("judge", "drift") and run.suite.config.instruments[name].is_live:
        metadata |= _cost(run, name)
    if stage == GATES:
        metadata |= _decision(run, record.result)
    if stage == REPORT:
        # This metadata outlives a withdrawal, so it must claim nothing.
        metadata["status"] = f"The check {RELEASED.name!r} says whether this release still stands, and where it is."
    if record.tables:
        table = next(iter(record.tables))
        metadata["dagster/row_count"] = record.tables[table]
        if table in _PREVIEWED and record.tables[table]:
            metadata["preview"] = _preview(run, table, record.version)
        metadata["sql"] = f"FROM {table} WHERE version = '{record.version}'"
    metadata["computed"] = "in this run" if record.run_id == run.run.id else f"{record.created_at}; unchanged since"
    return rounded({key: value for key, value in metadata.items() if value is not None})


def _preview(run: SuiteRun, table: str, version: str) -> dg.MetadataValue[Any]:
    overall = "WHERE criterion IS NULL" if {"criterion", "estimate"} <= set(TABLES[table].columns) else ""
    limit = PREVIEW_ROWS if TABLES[table].by_system or table == "items" else 5 * PREVIEW_ROWS
    query = f"SELECT {_PREVIEWED[table]} FROM {run.store.scan(table, [version])} {overall} LIMIT {limit + 1}"
    rows = sql.rows(run.engine.database, query) or [{"": None}]
    note = f"Only the first {limit} rows are shown. The query under `sql` gives them all.\n\n" * (len(rows) > limit)
    return dg.MetadataValue.md(note + markdown.table(rows[:limit]))


def _chart(config: SuiteConfig, stage: str, name: str, result: Result) -> dg.MetadataValue[Any] | None:
    if stage == "interval":
        svg = forest_svg({name: result}, config.grading(result["instrument"]).scale_of(result["criterion"]))
    elif stage == "decomposition":
        svg = waterfall_svg(result, config.grading(result["gap"]["from"]).scale)
    else:
        return None
    return dg.MetadataValue.md(f"![chart](data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()})")


def _bounds(finding: Result, prefix: str = "") -> Metadata:
    return {f"{prefix}{key}": finding.get(key) for key in _BOUNDS}


def _interval(result: Result) -> Metadata:
    sizes = {key: result.get(key, result.get("n")) for key in ("n_a", "n_b")} if "a" in result else {}
    facts = {
        key: result.get(key) for key in ("n", "missing", "design", "basis", "design_reason", "method", "used_judge")
    }
    level = result.get("confidence") and f"{100 * result['confidence']:.6g}%"
    return _bounds(result) | {"level": level} | sizes | facts


def _unit(config: SuiteConfig, result: Result) -> str | None:
    if not (instrument := result.get("instrument") or result.get("judge")):
        return None
    scale = config.grading(instrument).scale_of(result.get("criterion"))
    unit = "share of outputs that pass (0.01 is one percentage point)" if scale.pass_fail else f"score from {scale}"
    return f"{result['a']} minus {result['b']}, in {unit}" if "a" in result else unit


def _cost(run: SuiteRun, judge: str) -> Metadata:
    paid = spent(run.suite, judge, run.run.id)
    return {
        "latest round": paid.round,
        "latest round's cost ($)": paid.round_cost,
        "this run's cost ($)": paid.run.cost,
        "this run's calls": paid.run.calls,
    }


def _decision(run: SuiteRun, result: Result) -> Metadata:
    ratings = {name: run.engine.verify(name) for name in ratings_assets(run.suite.config) if name in run.engine.nodes}
    if not (reasons := [*invalid_inputs(ratings), *result["withheld_because"]]):
        return {"decision": "release"}
    if any(gate["status"] == "fail" and "estimate" in gate for gate in result[GATES].values()):
        reasons.append(_AFTER_A_FAIL)
    reasons.append(f"{run.project.show(run.suite.reports_dir / WITHHELD)} has the evidence.")
    steps = "\n".join(f"- {as_text(' '.join(reason.split()))}" for reason in reasons)
    return {"decision": "withhold", "why, and what next": dg.MetadataValue.md(steps)}


def _each_score(result: Result) -> Iterator[tuple[str, Result]]:
    return ((f"{system}, {name}", found) for system, by in result["scores"].items() for name, found in by.items())


def _scores(result: Result) -> Metadata:
    return {
        f"{label}: {key}": found[key] for label, found in list(_each_score(result))[:MOST_PLOTTED] for key in _BOUNDS
    }


def _ladder(result: Result) -> Metadata:
    steps = {f"{step['from']} to {step['to']}": step["estimate"] for step in result["steps"]}
    family = result["family_effect"]
    effect = _bounds(family, "family effect ") | {"family preference": family["verdict"]} if family else {}
    return _bounds(result["gap"], "gap ") | steps | effect


def _agreement(result: Result) -> Metadata:
    return {
        f"{name} {m}": found[m]["estimate"]
        for name, found in result["agreement"].items()
        for m in ("pairwise", "alpha")
    }


def _items(result: Result) -> Metadata:
    cells = [cell for instruments in result["coverage"].values() for cell in instruments.values()]
    missing = sum(sum(cell["missing"].values()) for cell in cells)
    return {"systems": ", ".join(result["coverage"]) or "none", "missing scores": missing}


def _ratings(result: Result) -> Metadata:
    left_out = {f"left out: {why.replace('_', ' ')}": count for why, count in result["left_out"].items()}
    return {"raters": len(result["raters"]), "round": result.get("round"), **result["causes"], **left_out}


def _picked(*keys: str) -> Callable[[Result], Metadata]:
    return lambda result: {key: result.get(key) for key in keys}


_design = _picked("design", "basis", "reason", "shared", "only_a", "only_b")
_BY_STAGE: dict[str, Callable[[Result], Metadata]] = {
    "frozen": lambda result: {"frozen version": result["version"], "systems": len(result["systems"])},
    "judge": _ratings,
    "labels": _ratings,
    "items": _items,
    "other_systems": _items,
    "design": _design,
    "control_design": _design,
    "probe_design": _design,
    "interval": _interval,
    "corrected": _interval,
    "probe": _interval,
    "scores": _scores,
    "agreement": _agreement,
    "decomposition": _ladder,
    "drift": _picked("status", "reason", "baseline", "round", "shift", "up", "down"),
}
