import dagster as dg
import pytest
from support.projects import outputs, passes, ratings

from eval_assets import build_definitions


@pytest.mark.parametrize("may_spend", [False, True])
def test_a_changed_file_is_marked_at_once_and_rerun_once_it_rests(project, may_spend):
    project.suite(outputs("a", range(20)), ratings("a", passes(9, 20)), budget={"on_change": may_spend})
    definitions, cursor = build_definitions(project.root), None

    def tick():
        nonlocal cursor
        context = dg.build_sensor_context(instance=instance, cursor=cursor, definitions=definitions)
        result = definitions.resolve_sensor_def("watch_demo").evaluate_tick(context)
        cursor = result.cursor
        for event in result.asset_events:
            instance.report_runless_asset_event(event)
        return [event.asset_key.path[-1] for event in result.asset_events], result.run_requests

    with dg.DagsterInstance.ephemeral() as instance:
        assert tick() == ([], [])
        project.materialize(instance=instance)
        assert tick() == tick() == ([], [])

        project.write("ratings.csv", ratings("a", passes(12, 20)))
        assert tick() == (["ratings_csv"], [])
        _, (request,) = tick()
        assert ("eval_assets/no_spend" not in request.tags) == may_spend
        assert tick() == ([], [])
