"""The schedule that judges a suite's frozen outputs afresh."""

from datetime import timedelta

import dagster as dg

from eval_assets.defs.keys import Keys
from eval_assets.defs.resource import REJUDGE_TAG
from eval_assets.errors import InputError
from eval_assets.judging import round_to_rejudge
from eval_assets.suite import Suite


def nightly_schedules(suite: Suite, keys: Keys) -> list[dg.ScheduleDefinition]:
    if not (nightly := suite.config.nightly):
        return []

    def tonight(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        # The round is named for now and not for the tick, which in a trial launch can be any night.
        # A retry keeps the tag, and so resumes the same round.
        return dg.RunRequest(
            run_key=context.scheduled_execution_time.isoformat(),
            tags={REJUDGE_TAG: round_to_rejudge(suite, within=timedelta(0))},
        )

    try:
        schedule = dg.ScheduleDefinition(
            f"nightly_{keys.group}",
            cron_schedule=nightly.cron,
            execution_timezone=nightly.timezone,
            job_name=keys.job,
            execution_fn=tonight,
            default_status=dg.DefaultScheduleStatus.RUNNING,
            description=f"Judges the frozen outputs of {suite.name} in a fresh round, and checks for drift.",
        )
    except dg.DagsterInvalidDefinitionError:
        raise InputError(
            f"{suite.project.show(suite.dir / 'suite.yaml')}: nightly.cron: {nightly.cron!r} is not a cron "
            'expression. Give five fields, such as "0 2 * * *".'
        ) from None
    return [schedule]
