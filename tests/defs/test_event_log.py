import dagster as dg
from support.examples import wait_for

from eval_assets.defs.event_log import MOST_OPEN
from eval_assets.defs.instance import history
from eval_assets.release import project_at
from eval_assets.store import Store


@dg.job
def nothing():
    pass


def test_a_watcher_such_as_the_ui_sees_each_event_while_the_run_goes_on(project):
    store, seen = Store(project_at(project.root)), []
    with history(store) as writer, history(store) as watcher:
        run = writer.create_run_for_job(nothing)
        writer.report_engine_event("first", run)
        watcher.watch_event_logs(run.run_id, None, lambda event, _: seen.append(event.message))
        for message in ("second", "third"):
            writer.report_engine_event(message, run)
            assert wait_for(lambda message=message: message in seen, 10)


def test_stock_dagster_reads_the_events_of_more_runs_than_are_kept_open(project):
    store = Store(project_at(project.root))
    with history(store) as instance:
        runs = [instance.create_run_for_job(nothing) for _ in range(MOST_OPEN + 2)]
        for run in runs + runs:
            instance.report_engine_event(run.run_id, run)

    (store.dir / "dagster" / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with dg.DagsterInstance.from_config(str(store.dir / "dagster")) as stock:
        assert all([log.message for log in stock.all_logs(run.run_id)] == [run.run_id] * 2 for run in runs)
