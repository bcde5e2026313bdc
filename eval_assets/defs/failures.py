"""What went wrong in a run, read from its events, so that it is known with any executor."""

from collections.abc import Iterable
from typing import NamedTuple

import dagster as dg

from eval_assets.defs.keys import Keys
from eval_assets.errors import EvalAssetsError, JudgingError
from eval_assets.runs import SuiteRun

EXIT_CODE = "exit_code"
TROUBLE = "trouble"
_INTERRUPTIONS = {"DagsterExecutionInterruptedError", "KeyboardInterrupt"}


class Problem(NamedTuple):
    step: str
    message: str
    exit_code: int


def failure(error: EvalAssetsError, advice: str | None) -> dg.Failure:
    return dg.Failure(f"{error} {advice or ''}".strip(), {EXIT_CODE: error.exit_code}, allow_retries=False)


def trouble_event(key: dg.AssetKey, error: EvalAssetsError) -> dg.AssetObservation:
    return dg.AssetObservation(key, metadata={TROUBLE: str(error), EXIT_CODE: error.exit_code})


def troubles(events: Iterable[dg.DagsterEvent]) -> list[Problem]:
    """The errors that left every asset as current as it was."""
    observed = (event for event in events if event.event_type == dg.DagsterEventType.ASSET_OBSERVATION)
    return [
        Problem(str(event.step_key), str(said[TROUBLE].value), int(str(said[EXIT_CODE].value)))
        for event in observed
        if {TROUBLE, EXIT_CODE} <= set(said := event.asset_observation_data.asset_observation.metadata)
    ]


def is_interruption(event: dg.DagsterEvent) -> bool:
    if not (event.is_step_failure or event.is_job_failure):
        return False
    error = (event.step_failure_data if event.is_step_failure else event.job_failure_data).error
    return bool(error and _INTERRUPTIONS & {error.cls_name, error.cause and error.cause.cls_name})


def step_failures(events: Iterable[dg.DagsterEvent]) -> list[Problem]:
    """The steps that could not do their work. A blocked interval or a failed gate is a result, and not among them."""
    failures = []
    for event in (event for event in events if event.is_step_failure and not is_interruption(event)):
        data, step = event.step_failure_data, str(event.step_key)
        if raised := data.user_failure_data:
            if EXIT_CODE in raised.metadata:
                failures.append(Problem(step, str(raised.description), int(str(raised.metadata[EXIT_CODE].value))))
        elif data.error and data.error.cls_name != "DagsterAssetCheckFailedError":
            cause = (data.error.cause or data.error).message.strip()
            failures.append(Problem(step, f"{step} failed unexpectedly: {cause}", EvalAssetsError.exit_code))
    return failures


def gave_up(events: list[dg.DagsterEvent]) -> bool:
    """Whether the run was stopped, or could not finish judging."""
    codes = {failure.exit_code for failure in step_failures(events)}
    return JudgingError.exit_code in codes or any(map(is_interruption, events))


def note_failures(run: SuiteRun, keys: Keys, events: list[dg.DagsterEvent]) -> None:
    """An asset whose step failed does not count. One whose step was only stopped does, if it is still current."""
    assets = keys.asset_of_step
    run.engine.failures |= {assets[f.step]: f.message for f in step_failures(events) if f.step in assets}
    for name in (assets[e.step_key] for e in events if is_interruption(e) and e.step_key in assets):
        if isinstance(name in run.engine.nodes and run.engine.verify(name), str):
            run.engine.failures[name] = f"The run was stopped during {name}. What it had done is kept: run it again."
