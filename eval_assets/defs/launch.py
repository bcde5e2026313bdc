"""Runs suites through their Dagster jobs, for the command line."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import dagster as dg

from eval_assets.defs.executors import require_workers
from eval_assets.defs.instance import history, while_alive
from eval_assets.defs.project import project_definitions, suite_keys
from eval_assets.defs.resource import REJUDGE_TAG, note_failures, step_failures
from eval_assets.engine import Run
from eval_assets.engine.engine import plain_errors
from eval_assets.errors import EvalAssetsError, InputError, RefusedError, StoreError
from eval_assets.judging import begin_rejudging
from eval_assets.runs import Outcome, SuiteRun, withdraw_deleted_suites, withdraw_suite
from eval_assets.stages.gates import unreadable_summary
from eval_assets.store import Store
from eval_assets.suite import Project

# Failures are told in our own words; Dagster's account, with tracebacks, stays in its history.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_suites(
    project: Project, names: Sequence[str], *, rejudge: bool = False, run_ids: Mapping[str, str] | None = None
) -> Outcome:
    outcome, store = Outcome(), Store(project)
    withdraw_deleted_suites(store)
    if not names:
        raise InputError("frozen/ holds no suite. Add frozen/NAME/suite.yaml, or use `eval-assets import`.")
    # A kill during the first suite must not leave the others' outdated numbers showing. Errors are told below.
    for name in (name for name in names[1:] if store.state(name)):
        with suppress(EvalAssetsError), SuiteRun(project, name, Run("verify", may_spend=False)) as run:
            run.withdraw_outdated()
    for name in dict.fromkeys(names):
        try:
            with plain_errors(), SuiteRun(project, name, Run("summary", may_spend=False)) as run:
                outcome.suites[name] = _run_suite(run, rejudge, (run_ids or {}).get(name), outcome)
        except EvalAssetsError as error:
            outcome.errors[str(error)] = error.exit_code
            outcome.suites[name] = unreadable_summary(error.problems)
            if name in project.suite_names():
                withdraw_suite(store, name, error.problems)
    return outcome


def _run_suite(run: SuiteRun, rejudge: bool, run_id: str | None, outcome: Outcome) -> dict[str, Any]:
    project, name = run.suite.project, run.suite.name
    tags = {REJUDGE_TAG: begin_rejudging(run.suite)} if rejudge else {}
    with history(run.store) as instance, while_alive(run.store, instance) as owner:
        result = _execute(project, name, instance, tags | owner, run_id)
    errors = [e.job_failure_data.error for e in result.all_events if e.is_job_failure]
    errors += [e.step_failure_data.error for e in result.get_step_failure_events()]
    if any(error and error.cls_name == "DagsterExecutionInterruptedError" for error in errors):
        raise KeyboardInterrupt
    if not result.success and not result.get_step_failure_events():
        raise StoreError(f"The run of {name} did not finish. {' '.join(e.message for e in errors if e)}".strip())
    failures = step_failures(result.all_events)
    note_failures(run, suite_keys(project, name, run.engine.nodes), failures)
    outcome.errors |= {f.message: f.exit_code for f in failures if f.exit_code != RefusedError.exit_code}
    return run.summary()


def suite_job(root: str, name: str) -> dg.JobDefinition:
    """Also how a worker rebuilds the job."""
    project = Project.at(root)
    return project_definitions(project, [name]).resolve_job_def(suite_keys(project, name, {}).job)


def _execute(
    project: Project, name: str, instance: dg.DagsterInstance, tags: dict[str, str], run_id: str | None
) -> dg.ExecuteInProcessResult | dg.JobExecutionResult:
    if (execution := project.execution()).executor == "in_process":
        job = suite_job(str(project.root), name)
        return job.execute_in_process(_QUIET, instance=instance, raise_on_error=False, tags=tags, run_id=run_id)
    require_workers(execution)
    portable = dg.build_reconstructable_job(
        __name__, suite_job.__name__, None, {"root": str(project.root), "name": name}
    )
    return dg.execute_job(portable, instance, run_config=_QUIET, tags=tags)
