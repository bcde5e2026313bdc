"""What the Dagster UI shows of each materialization. It plots every number here over time."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import dagster as dg

from eval_assets import sql
from eval_assets.report.charts import forest_svg, waterfall_svg
from eval_assets.runs import SuiteRun
from eval_assets.store import Record
from eval_assets.store.tables import TABLES
from eval_assets.suite import SuiteConfig

Metadata = dict[str, Any]
Result = Mapping[str, Any]
PREVIEW_ROWS = 8
LONGEST_CELL = 80
MOST_PLOTTED = 40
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
    if record.asset == "report":
        metadata["report"] = dg.MetadataValue.path(run.suite.reports_dir / "report.html")
    if record.tables:
        table = next(iter(record.tables))
        metadata["dagster/row_count"] = record.tables[table]
        if table in _PREVIEWED and record.tables[table]:
            metadata["preview"] = _preview(run, table, record.version)
        metadata["sql"] = f"FROM {table} WHERE version = '{record.version}'"
    metadata["computed"] = (
        "in this run" if record.run_id == run.engine.run.id else f"{record.created_at}; unchanged since"
    )
    return {
        key: round(value, 4) if isinstance(value, float) else value
        for key, value in metadata.items()
        if value is not None
    }


def as_text(text: str) -> str:
    """Dagster renders descriptions and previews as Markdown, in which users' text must stay text."""
    return re.sub(r"[\\`*<>\[\]|~&]|\b_|_\b", r"\\\g<0>", text)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, float):
        return "" if value is None else f"{round(value, 3):g}"
    text = " ".join((", ".join(value) if isinstance(value, list) else str(value)).split())
    return as_text(text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…")


def _preview(run: SuiteRun, table: str, version: str) -> dg.MetadataValue[Any]:
    overall = "WHERE criterion IS NULL" if {"criterion", "estimate"} <= set(TABLES[table].columns) else ""
    limit = PREVIEW_ROWS if TABLES[table].by_system or table == "items" else 5 * PREVIEW_ROWS
    query = f"SELECT {_PREVIEWED[table]} FROM {run.store.scan(table, [version])} {overall} LIMIT {limit}"
    rows = sql.rows(run.engine.database, query) or [{"": None}]
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(line)} |" for line in lines))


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
    facts = ("n", "missing", "design", "basis", "design_reason", "method", "used_judge")
    return _bounds(result) | {key: result.get(key) for key in facts}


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
    "gates": lambda result: {"decision": "withhold" if result["withheld_because"] else "release"},
}
