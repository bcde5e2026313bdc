"""The resource through which assets reach the project, and which settles each suite when a run ends."""

import dagster as dg
from pydantic import PrivateAttr

from eval_assets.defs.failures import gave_up, is_interruption, note_failures
from eval_assets.defs.graph import SuiteGraph
from eval_assets.defs.judges import limits_of
from eval_assets.defs.mirror import Mirror
from eval_assets.defs.sources import changed_files, files_hash
from eval_assets.engine import Run
from eval_assets.judging.spending_progress import to_stderr
from eval_assets.runs import SuiteRun

RESOURCE_KEY = "eval_assets"
REJUDGE_TAG = "eval_assets/rejudge"
NO_SPEND_TAG = "eval_assets/no_spend"
GAVE_UP_TAG = ".eval_assets/gave_up_on"
_ENDS = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.STEP_SUCCESS, dg.DagsterEventType.STEP_SKIPPED}


def selected(graph: SuiteGraph, context: dg.AssetExecutionContext) -> set[str]:
    """The suite's assets that the run is to materialize."""
    steps = context.run.step_keys_to_execute or context.job_def.graph.node_names()
    return {name for step in steps if (name := graph.keys.asset_of_step.get(step))}


class ProjectResource(dg.ConfigurableResource[None]):
    """An eval-assets project: its suites, and its store of Parquet tables under DuckDB views."""

    root: str
    _touched: dict[str, tuple[SuiteGraph, set[str]]] = PrivateAttr(default_factory=dict)
    _open: dict[str, SuiteRun] = PrivateAttr(default_factory=dict)

    def suite_run(self, graph: SuiteGraph, context: dg.AssetExecutionContext) -> SuiteRun:
        """suite.yaml is read afresh for each run, since the definitions may be older than it."""
        if graph.name not in self._open:
            run, log, assets = context.run, context.log, selected(graph, context)
            self._touched[graph.name] = graph, assets

            def say(message: str) -> None:
                log.info(message)
                to_stderr(message)

            wanted = Run(
                run.run_id,
                run.tags.get(REJUDGE_TAG),
                may_spend=NO_SPEND_TAG not in run.tags,
                includes=assets.__contains__,
                limits=limits_of(run, graph.project),
                say=say,
            )
            self._open[graph.name] = SuiteRun(graph.project, graph.name, wanted)
        return self._open[graph.name]

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        """Dagster skips every step after a failure, but always comes here. On workers it does after each step."""
        if not (self._touched and context.instance and context.run):
            return
        instance, run_id = context.instance, context.run.run_id
        events = [log.dagster_event for log in instance.all_logs(run_id, of_type=_ENDS) if log.dagster_event]
        while self._touched:
            graph, assets = self._touched.popitem()[1]
            for event in changed_files(graph, instance):
                instance.report_runless_asset_event(event)
            mirror = Mirror(instance, graph, run_id, _still_to_come(graph, assets, events))
            with (
                mirror.turn(),
                self._open.pop(graph.name, None) or SuiteRun.checking(graph.project, graph.name) as run,
            ):
                note_failures(run, graph.keys, events)
                run.settle()
                mirror.show(run)
                if gave_up(events):
                    instance.add_run_tags(run_id, {GAVE_UP_TAG: files_hash(run)})


def _still_to_come(graph: SuiteGraph, assets: set[str], events: list[dg.DagsterEvent]) -> set[str]:
    if any(map(is_interruption, events)):
        return set()
    ended = {graph.keys.asset_of_step.get(str(event.step_key), ""): event for event in events}
    return assets - set(ended) - graph.downstream(name for name, event in ended.items() if event.is_step_failure)
