"""Runs suites through their Dagster jobs, for the command line."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache

import dagster as dg

from eval_assets.defs.definitions import job_of
from eval_assets.defs.due import due_assets
from eval_assets.defs.executors import require_workers
from eval_assets.defs.failures import is_interruption, note_failures, step_failures, troubles
from eval_assets.defs.graph import SuiteGraph
from eval_assets.defs.instance import history, plain_history_errors, while_alive
from eval_assets.defs.loading import load_graphs
from eval_assets.defs.mirror import Mirror, withdraw_deleted
from eval_assets.defs.resource import REJUDGE_TAG
from eval_assets.engine import Run
from eval_assets.engine.engine import plain_errors
from eval_assets.errors import EvalAssetsError, InputError, RefusedError, StoreError
from eval_assets.judging import begin_rejudging
from eval_assets.release import project_at
from eval_assets.release.decision import Summary, invalid_inputs
from eval_assets.runs import Outcome, SuiteRun
from eval_assets.store import Store
from eval_assets.suite import Project
from eval_assets.withdrawing import withdraw_deleted_suites, withdraw_suite

# Failures are told in our own words; Dagster's account, with tracebacks, stays in its history.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_suites(
    project: Project, names: Sequence[str], *, rejudge: bool = False, run_ids: Mapping[str, str] | None = None
) -> Outcome:
    outcome, deleted = Outcome(), withdraw_deleted_suites(project)
    # A kill during the first suite must not leave the others' outdated numbers showing. Errors are told below.
    for name in names[1:]:
        with suppress(EvalAssetsError), SuiteRun(project, name, Run("verify", may_spend=False)) as run:
            run.withdraw_outdated()
    with ExitStack() as stack:
        instance = cache(lambda: stack.enter_context(history(Store(project))))
        with suppress(EvalAssetsError), plain_errors(), plain_history_errors():
            if deleted:
                withdraw_deleted(instance(), project)
        for name in dict.fromkeys(names):
            try:
                with (
                    plain_errors(),
                    plain_history_errors(),
                    SuiteRun(project, name, Run("summary", may_spend=False)) as run,
                ):
                    outcome.suites[name] = _run_suite(run, instance(), rejudge, (run_ids or {}).get(name), outcome)
            except EvalAssetsError as error:
                outcome.errors[str(error)] = error.exit_code
                outcome.suites[name] = Summary(obstacles=list(error.problems))
                withdraw_suite(project, name, error.problems)
                with suppress(EvalAssetsError), plain_errors(), plain_history_errors():
                    for graph in load_graphs(project, name):
                        Mirror(instance(), graph).withdraw_all(str(error))
    if not names:
        raise InputError("frozen/ holds no suite. Add frozen/NAME/suite.yaml, or use `eval-assets import`.")
    return outcome


def _run_suite(
    run: SuiteRun, instance: dg.DagsterInstance, rejudge: bool, run_id: str | None, outcome: Outcome
) -> Summary:
    (graph,) = load_graphs(run.project, run.name)
    tags = {REJUDGE_TAG: begin_rejudging(run.suite)} if rejudge else {}
    run.begin()
    with while_alive(run.store, instance) as owner:
        result = _execute(graph, due_assets(graph, run.shown, instance), instance, tags | owner, run_id)
    events = list(result.all_events)
    if any(map(is_interruption, events)):
        raise KeyboardInterrupt
    if not result.success and not result.get_step_failure_events():
        errors = (event.job_failure_data.error for event in events if event.is_job_failure)
        raise StoreError(f"The run of {run.name} did not finish. {' '.join(e.message for e in errors if e)}".strip())
    note_failures(run, graph.keys, events)
    # The exit code and reports/ must agree, even about a file that changed in the run's last moment.
    summary = run.settle(if_changed=True)
    problems = [*step_failures(events), *troubles(events)]
    outcome.errors |= {p.message: p.exit_code for p in problems if p.exit_code != RefusedError.exit_code}
    outcome.errors |= dict.fromkeys(invalid_inputs(run.shown), InputError.exit_code)
    return summary


def suite_job(root: str, name: str, assets: list[str]) -> dg.JobDefinition:
    """How a worker rebuilds the job."""
    (graph,) = load_graphs(project_at(root), name)
    return job_of(graph, assets)


def _execute(
    graph: SuiteGraph, due: list[str], instance: dg.DagsterInstance, tags: dict[str, str], run_id: str | None
) -> dg.ExecuteInProcessResult | dg.JobExecutionResult:
    if (execution := graph.project.execution()).executor == "in_process":
        # Dagster cannot tidy its own event loop while a notebook's is running, and no step has used that loop.
        warnings.filterwarnings("ignore", "coroutine '.*shutdown_asyncgens' was never awaited", RuntimeWarning)
        job = job_of(graph, due)
        return job.execute_in_process(_QUIET, instance=instance, raise_on_error=False, tags=tags, run_id=run_id)
    require_workers(execution)
    portable = dg.build_reconstructable_job(
        __name__, suite_job.__name__, None, {"root": str(graph.project.root), "name": graph.name, "assets": due}
    )
    return dg.execute_job(portable, instance, run_config=_QUIET, tags=tags)
