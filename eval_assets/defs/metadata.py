"""What the Dagster UI shows of each materialization. It plots every number here over time."""

import base64
from typing import Any

import dagster as dg

from eval_assets import sql
from eval_assets.dataset.holdout import assets_with_labels
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.defs import markdown
from eval_assets.defs.markdown import as_text, rounded
from eval_assets.engine import Picture
from eval_assets.judging import spent
from eval_assets.release import TABLES
from eval_assets.release.decision import Decision, invalid_inputs
from eval_assets.report.folder import WITHHELD
from eval_assets.runs import SuiteRun
from eval_assets.store import Record, TableSpec

Metadata = dict[str, Any]
TEXT_ROWS, NUMBER_ROWS = 8, 40
_AFTER_A_FAIL = (
    "More items will hardly change a fail. Mend what failed and run again, or change the gate in suite.yaml."
)


def describe(run: SuiteRun, record: Record) -> Metadata:
    node = run.engine.nodes[record.asset]
    result = node.stage.result_of(record)
    metadata = {
        key: _image(fact) if isinstance(fact, Picture) else fact for key, fact in node.stage.facts(result).items()
    }
    if node.judge:
        metadata |= _cost(run, node.judge)
    if isinstance(result, Decision):
        metadata |= _decision(run, result)
    if record.tables:
        table = TABLES[next(iter(record.tables))]
        metadata["dagster/row_count"] = record.tables[table.name]
        if table.preview and record.tables[table.name] and record.asset not in assets_with_labels(run.suite.config):
            metadata["preview"] = _preview(run, table, record.version)
        metadata["sql"] = f"FROM {table.name} WHERE version = '{record.version}'"
    metadata["computed"] = "in this run" if record.run_id == run.run.id else f"{record.created_at}; unchanged since"
    return rounded({key: value for key, value in metadata.items() if value is not None})


def _preview(run: SuiteRun, table: TableSpec, version: str) -> dg.MetadataValue[Any]:
    overall = "WHERE criterion IS NULL" if {"criterion", "estimate"} <= set(table.columns) else ""
    limit = TEXT_ROWS if "item_id" in table.columns else NUMBER_ROWS
    query = f"SELECT {table.preview} FROM {run.store.scan(table.name, [version])} {overall} LIMIT {limit + 1}"
    rows = sql.rows(run.engine.database, query) or [{"": None}]
    note = f"Only the first {limit} rows are shown. The query under `sql` gives them all.\n\n" * (len(rows) > limit)
    return dg.MetadataValue.md(note + markdown.table(rows[:limit]))


def _image(picture: Picture) -> Any:
    return dg.MetadataValue.md(f"![chart](data:image/svg+xml;base64,{base64.b64encode(picture.svg.encode()).decode()})")


def _cost(run: SuiteRun, judge: str) -> Metadata:
    paid = spent(run.suite, judge, run.run.id)
    return {
        "latest round": paid.round,
        "latest round's cost ($)": paid.round_cost,
        "this run's cost ($)": paid.run.cost,
        "this run's calls": paid.run.calls,
    }


def _decision(run: SuiteRun, decision: Decision) -> Metadata:
    ratings = {name: run.engine.verify(name) for name in ratings_assets(run.suite.config) if name in run.engine.nodes}
    if not (reasons := [*invalid_inputs(ratings), *decision.withheld_because]):
        return {"decision": "release"}
    if any(gate.status == "fail" and gate.estimate is not None for gate in decision.gates.values()):
        reasons.append(_AFTER_A_FAIL)
    reasons.append(f"{run.project.show(run.suite.reports_dir / WITHHELD)} has the evidence.")
    steps = "\n".join(f"- {as_text(' '.join(reason.split()))}" for reason in reasons)
    return {"decision": "withhold", "why, and what next": dg.MetadataValue.md(steps)}
