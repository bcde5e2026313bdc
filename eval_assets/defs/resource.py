"""The resource through which assets reach the project, and which settles each suite when a run ends."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import dagster as dg
from pydantic import PrivateAttr

from eval_assets.defs.judges import limits_of
from eval_assets.defs.keys import Keys
from eval_assets.defs.metadata import as_text
from eval_assets.engine import Run
from eval_assets.errors import EvalAssetsError
from eval_assets.judging.progress import to_stderr
from eval_assets.report import REPORT
from eval_assets.report.publish import RELEASED
from eval_assets.runs import SuiteRun
from eval_assets.stages.gates import GATES, gate_check_name
from eval_assets.suite import Project

RESOURCE_KEY = "eval_assets"
REJUDGE_TAG = "eval_assets/rejudge"
NO_SPEND_TAG = "eval_assets/no_spend"
EXIT_CODE = "exit_code"


class StepFailure(NamedTuple):
    step: str
    message: str
    exit_code: int


def step_failures(events: Iterable[dg.DagsterEvent]) -> list[StepFailure]:
    """The steps that could not do their work. A blocked interval or a failed gate is a result, and not among them."""
    failures = []
    for event in (event for event in events if event.is_step_failure):
        data, step = event.step_failure_data, str(event.step_key)
        if raised := data.user_failure_data:
            if EXIT_CODE in raised.metadata:
                failures.append(StepFailure(step, str(raised.description), int(str(raised.metadata[EXIT_CODE].value))))
        elif data.error and data.error.cls_name != "DagsterAssetCheckFailedError":
            cause = (data.error.cause or data.error).message.strip()
            failures.append(StepFailure(step, f"{step} failed unexpectedly: {cause}", EvalAssetsError.exit_code))
    return failures


def note_failures(run: SuiteRun, keys: Keys, failures: Iterable[StepFailure]) -> None:
    run.engine.failures |= {keys.asset_of_step[f.step]: f.message for f in failures if f.step in keys.asset_of_step}


class ProjectResource(dg.ConfigurableResource[None]):
    """An eval-assets project: its suites, and its store of Parquet tables under DuckDB views."""

    root: str
    _open: dict[str, tuple[SuiteRun, Keys]] = PrivateAttr(default_factory=dict)

    def suite_run(self, name: str, keys: Keys, context: dg.AssetExecutionContext) -> SuiteRun:
        """suite.yaml is read afresh for each run, since the definitions may be older than it."""
        if name not in self._open:
            run, project, log = context.run, Project(Path(self.root)), context.log
            steps = run.step_keys_to_execute or context.job_def.graph.node_names()

            def say(message: str) -> None:
                log.info(message)
                to_stderr(message)

            wanted = Run(
                run.run_id,
                run.tags.get(REJUDGE_TAG),
                may_spend=NO_SPEND_TAG not in run.tags,
                includes={keys.asset_of_step.get(step) for step in steps}.__contains__,
                limits=limits_of(run, project),
                say=say,
            )
            self._open[name] = SuiteRun(project, name, wanted), keys
        return self._open[name][0]

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        if not (self._open and context.instance and context.run):
            return
        logs = context.instance.all_logs(context.run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
        failures = step_failures(log.dagster_event for log in logs if log.dagster_event)
        while self._open:
            run, keys = self._open.popitem()[1]
            with run:
                note_failures(run, keys, failures)
                summary = run.settle()
            if logs and summary["withheld_because"]:
                # The steps after a failure are skipped, which would leave their last green checks showing.
                checks = [(REPORT, RELEASED.name, False, " ".join(summary["withheld_because"]))]
                if all(log.step_key != keys.step(GATES) for log in logs):
                    checks += [
                        (GATES, gate_check_name(name), gate["status"] == "pass", f"{gate['status']}: {gate['reason']}")
                        for name, gate in summary[GATES].items()
                    ]
                for asset, name, passed, message in checks:
                    evaluation = dg.AssetCheckEvaluation(keys.of(asset), name, passed, description=as_text(message))
                    context.instance.report_runless_asset_event(evaluation)
