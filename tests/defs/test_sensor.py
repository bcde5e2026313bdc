import pytest
from support.projects import outputs, passes, ratings
from support.watching import Deployment

from eval_assets.defs import sensor

pytestmark = pytest.mark.journeys


@pytest.mark.parametrize("may_spend", [False, True])
def test_a_changed_file_is_marked_at_once_and_rerun_once_it_rests(project, instance, may_spend):
    project.suite(outputs("a", range(20)), ratings("a", passes(9, 20)), budget={"on_change": may_spend})
    ui = Deployment(project, instance)

    def tick():
        result = ui.tick()
        return [event.asset_key.path[-1] for event in result.asset_events], result.run_requests

    assert tick() == tick() == ([], [])
    ui.materialize()
    assert tick() == tick() == ([], [])

    project.write("ratings.csv", ratings("a", passes(12, 20)))
    assert tick() == (["ratings_csv"], [])
    assert not ui.is_released and (project.reports / "withheld.html").exists()
    _, (request,) = tick()
    assert ("eval_assets/no_spend" not in request.tags) == may_spend
    assert tick() == ([], [])


def tighten(ui):
    ui.edit("0.5", "0.99")
    return lambda: ui.edit("0.99", "0.5")


def delete_the_lock(ui):
    whole = (lock := ui.project.dir / "frozen.lock").read_bytes()
    lock.unlink()
    return lambda: lock.write_bytes(whole)


@pytest.mark.parametrize("spoil", [lambda ui: ui.lose_rows("b"), tighten])
def test_a_change_that_was_seen_before_reruns_too(ui, spoil):
    ui.tick()
    undo = spoil(ui)
    assert ui.watch(3) == 1 and not ui.is_released
    undo()
    assert ui.watch(3) == 1 and ui.is_released
    spoil(ui)
    assert ui.watch(3) == 1 and not ui.is_released


def test_a_deleted_lock_is_noticed_and_a_rewritten_one_starts_no_further_run(ui):
    ui.tick()
    rows = outputs("a", range(60)) + outputs("b", range(60)) + outputs("c", range(5))
    ui.project.write("outputs.jsonl", rows)
    assert ui.watch(5) == 1 and ui.is_released

    delete_the_lock(ui)
    ui.tick()
    assert not ui.is_released and ui.watch(5) == 1


def test_a_typo_and_a_reload_keep_the_sensor_and_schedule_and_the_mend_is_noticed(ui):
    ui.edit("gates:", "gatse:")
    ui.reload()
    assert ui.definitions.resolve_schedule_def("nightly_demo")
    ui.tick()
    assert not ui.is_released and "gatse" in ui.check("report", "released").description

    ui.edit("gatse:", "gates:")
    assert ui.watch(3) == 1 and ui.is_released


def test_what_a_command_withdrew_is_gone_from_dagster_at_the_next_look(ui):
    ui.edit("b on 0.", "Another text.", "outputs.jsonl")
    assert ui.project.cli("freeze", "demo").exit_code == 0
    assert ui.disagreements()
    ui.tick()
    assert not ui.is_released


def test_a_failed_run_is_not_repeated_and_keeps_its_reason(ui):
    ui.tick()
    ui.edit("b on 0.", "Another text.", "outputs.jsonl")
    assert ui.watch(5) == 1
    assert not ui.is_released and "eval-assets freeze demo" in ui.page("scores")["status"]


def test_a_sensor_that_an_upgrade_left_behind_withdraws_nothing_and_asks_for_a_reload(ui, monkeypatch):
    monkeypatch.setattr(sensor, "installed_code_hash", lambda: "of a newer release")
    assert "Reload" in ui.tick().skip_message and ui.is_released
