"""The sensor that withdraws what a changed file outdates, and then reruns the suite."""

import json
from dataclasses import dataclass

import dagster as dg

from eval_assets.defs.graph import SuiteGraph
from eval_assets.defs.mirror import Mirror, withdraw_deleted
from eval_assets.defs.resource import GAVE_UP_TAG, NO_SPEND_TAG
from eval_assets.defs.sources import changed_files, files_hash
from eval_assets.engine.engine import code_hash, installed_code_hash
from eval_assets.release.decision import GATES, Decision, invalid_inputs
from eval_assets.report import REPORT
from eval_assets.results import load
from eval_assets.runs import SuiteRun
from eval_assets.store import Record
from eval_assets.store.hashing import value_hash

SECONDS_BETWEEN_LOOKS = 15


@dataclass(frozen=True)
class _Look:
    files: str
    needs_run: bool = True
    withdrew: bool = False
    """Whether a stage had been showing as current, which means that no run has seen these files."""
    may_spend: bool = False


def files_sensor(graph: SuiteGraph) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"watch_{graph.group}",
        job_name=graph.keys.job,
        minimum_interval_seconds=SECONDS_BETWEEN_LOOKS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Reruns {graph.name} when its files change. It calls judges only if budget.on_change is true.",
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        # Runs use the installed code, and this older code would withdraw each one's results and ask for another.
        if code_hash() != installed_code_hash():
            return dg.SensorResult(skip_reason="eval-assets has been upgraded. Reload the definitions.")
        withdraw_deleted(context.instance, graph.project)
        look = _look(graph, context.instance)
        last = json.loads(context.cursor) if context.cursor else {"seen": None, "handled": look.files}
        # A run that fails on these files is not tried again. One that rewrote a lock file is, once, with that lock.
        handled = None if look.withdrew else last["handled"]
        # Waiting until two looks agree keeps a run off a file that is still being written.
        is_due = look.needs_run and look.files == last["seen"] != handled
        return dg.SensorResult(
            run_requests=[dg.RunRequest(tags={} if look.may_spend else {NO_SPEND_TAG: "true"})] if is_due else [],
            asset_events=list(changed_files(graph, context.instance)),
            cursor=json.dumps({"seen": look.files, "handled": look.files if is_due or not look.needs_run else handled}),
        )

    return watch


def _look(graph: SuiteGraph, instance: dg.DagsterInstance) -> _Look:
    mirror = Mirror(instance, graph)
    with mirror.turn(), SuiteRun.checking(graph.project, graph.name) as run:
        withdrawn = run.withdraw_outdated(explain=True)
        mirror.show(run)
        files = files_hash(run)
        # A rerun has no fresh round, so it would release what a failed night withheld.
        needs_run = _is_unfinished(run) and files != _gave_up_on(graph, instance)
        return _Look(files, needs_run, bool(withdrawn - {REPORT}), run.suite.config.budget.on_change)
    return _Look(value_hash(mirror.problem))


def _is_unfinished(run: SuiteRun) -> bool:
    """Whether anything is missing but a report that the gates, or an invalid file, withhold."""
    missing = {name for name, verdict in run.shown.items() if isinstance(verdict, str)}
    gates = run.shown[GATES]
    is_withheld = (isinstance(gates, Record) and not load(Decision, gates.result).released) or invalid_inputs(run.shown)
    return bool(missing - {REPORT} if is_withheld else missing)


def _gave_up_on(graph: SuiteGraph, instance: dg.DagsterInstance) -> str | None:
    """The files on which the last whole run could not finish judging, or was stopped."""
    records = instance.get_asset_records([graph.keys.of(REPORT)])
    run = instance.get_run_by_id(records[0].asset_entry.last_run_id or "") if records else None
    return run.tags.get(GAVE_UP_TAG) if run else None
