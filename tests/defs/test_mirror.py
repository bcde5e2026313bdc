"""After any run, Dagster shows what the store does."""

import shutil

import dagster as dg
import pytest
from support.mirror import dagster_disagreements
from support.watching import Deployment

from eval_assets.defs.instance import history
from eval_assets.release import Config
from eval_assets.store import Store
from eval_assets.suite import Project

pytestmark = pytest.mark.journeys


def failures(result):
    return " ".join(event.step_failure_data.user_failure_data.description for event in result.get_step_failure_events())


def test_lost_rows_leave_no_number_or_decision_on_any_page_and_restored_ones_bring_them_back(ui):
    assert ui.page("gates")["decision"] == "release" and ui.page("interval/ab")["estimate"] == pytest.approx(0.4)
    restore = ui.lose_rows("b")
    ui.materialize()

    assert not ui.is_released and ui.page("gates")["decision"] == "withhold"
    assert list(ui.page("interval/ab")) == ["status"] and "b" in ui.page("interval/ab")["status"]
    assert "Comparison ab is blocked" in ui.page("gates")["why, and what next"]
    restore()
    ui.materialize("frozen")
    assert ui.page("interval/ab")["estimate"] == pytest.approx(0.4) and not ui.is_released


@pytest.mark.parametrize("asset", ["file/ratings_csv", "design/ab"])
def test_any_one_asset_withdraws_what_a_change_outdated_and_never_materializes_the_report(ui, asset):
    ui.edit("i0,b,judge,good,1", "i0,b,judge,good,0", "ratings.csv")
    assert ui.materialize(asset).success

    assert not ui.is_released and not ui.check("leaderboard", "current").passed
    assert list(ui.page("gates")) == ["status"] and "ratings.csv" in ui.page("gates")["status"]
    assert len(ui.instance.fetch_materializations(ui.key("report"), 5).records) == 1


def test_a_tightened_gate_fails_its_check_though_only_frozen_ran(ui):
    ui.edit("0.5", "0.99")
    ui.materialize("frozen")
    assert not ui.is_released and not ui.check("gates", "gate_good").passed
    assert ui.page("gates").get("decision") != "release"


def test_the_comparison_with_the_store_finds_what_dagster_was_not_told(ui):
    ui.lose_rows("b")
    ui.project.evaluate()
    found = "\n".join(ui.disagreements())
    assert "demo/interval/ab shows" in found and "released passes in Dagster alone" in found


def test_a_second_refusal_still_names_the_file(ui):
    ui.lose_rows("b")
    assert "ratings.csv" in failures(ui.materialize("interval/ab"))
    assert "ratings.csv" in failures(ui.materialize("report"))


def test_a_typo_is_named_and_withdraws_everything(ui):
    ui.edit("gates:", "gatse:")
    assert "suite.yaml, line" in failures(ui.materialize("report"))
    assert not ui.is_released and "gatse" in ui.page("interval/ab")["status"]


def test_a_gate_added_without_a_reload_fails_a_check_that_asks_for_one(ui):
    ui.edit("gates:\n", "gates:\n  strict: {system: b, instrument: judge, at_least: 0.9}\n")
    assert not ui.materialize().success

    assert not ui.is_released and "Gate strict: fail" in ui.check("report", "released").description
    due = ui.check("file/suite_yaml", "definitions_match")
    assert not due.passed and "Reload the definitions" in due.description
    ui.reload()
    ui.tick()
    assert ui.check("file/suite_yaml", "definitions_match").passed


def test_a_removed_comparison_asks_for_a_reload_and_its_page_is_withdrawn_after_one(ui):
    ui.edit("  ab:", "  other:")
    assert "Reload the definitions" in failures(ui.materialize())
    ui.reload()
    assert ui.materialize().success and ui.is_released
    assert list(ui.page("interval/ab")) == ["status"]


def test_what_is_right_already_and_a_users_own_asset_under_the_suites_prefix_are_left_alone(ui):
    ui.tick()
    assert ui.instance.all_logs("") == []

    ui.instance.report_runless_asset_event(dg.AssetMaterialization(["demo", "announcement"], metadata={"sent": 1}))
    ui.lose_rows("b")
    ui.materialize("frozen")
    assert ui.page("announcement") == {"sent": 1}


@pytest.mark.parametrize("change", ["typo", "deleted"])
def test_the_command_line_withdraws_from_dagster_a_suite_that_it_cannot_run(ui, change):
    project = ui.project
    assert project.cli("run").exit_code == 0
    ui.edit("gates:", "gatse:") if change == "typo" else shutil.rmtree(project.dir)

    assert project.cli("run").exit_code == 2
    with history(Store(Project(project.root, Config))) as instance:
        assert dagster_disagreements(project, "demo", instance) == []
        assert not Deployment(project, instance).check("report", "released").passed
