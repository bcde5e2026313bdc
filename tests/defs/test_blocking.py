"""Blocking across runs, through Dagster itself."""

import dagster as dg
import pytest
from support.projects import outputs, passes, ratings

RATED = {system: ratings(system, passes(count, 60)) for system, count in {"a": 54, "b": 30, "c": 36}.items()}
CURRENT = "SELECT name FROM intervals WHERE kind = 'comparison' AND status = 'ok' ORDER BY 1"


@pytest.fixture
def released(project):
    project.suite(
        [row for system in RATED for row in outputs(system, range(60))],
        [row for rows in RATED.values() for row in rows],
        comparisons={f"a{other}": {"a": "a", "b": other, "instrument": "judge"} for other in "bc"},
        gates={"better": {"comparison": "ac", "superior": True}},
    )
    assert project.evaluate()["release"] == "released"
    return project


def materialized(result):
    return {"/".join(event.asset_key.path[1:]) for event in result.get_asset_materialization_events()}


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data.description


def assert_withdrawn(project):
    assert not (project.reports / "report.html").exists()
    assert (project.reports / "withheld.html").exists()
    assert list((project.reports / "history").rglob("*.html"))


@pytest.mark.parametrize("asset", ["interval/ab", "report"])
def test_after_a_systems_rows_are_lost_its_interval_and_the_report_are_refused(released, asset):
    released.write("ratings.csv", RATED["a"] + RATED["c"])
    result = released.materialize(asset)

    assert not result.success and not materialized(result)
    assert "refused" in failure(result) and "ratings.csv" in failure(result)
    assert released.query(CURRENT) == [("ac",)]
    assert released.query("SELECT status, is_current FROM intervals_history WHERE name = 'ab'") == [("ok", False)]
    assert_withdrawn(released)
    assert materialized(released.materialize("interval/ac")) == {"interval/ac"}


def test_one_blocked_comparison_does_not_stop_the_others(released):
    released.write("ratings.csv", RATED["a"] + RATED["c"])
    with dg.DagsterInstance.ephemeral() as instance:
        result = released.materialize(instance=instance)
        check = dg.AssetCheckKey(dg.AssetKey(["demo", "report"]), "released")
        assert not instance.get_latest_asset_check_evaluation_record(check).evaluation.passed

    assert "interval/ac" in materialized(result)
    assert not {"interval/ab", "report"} & materialized(result)
    assert "no scores of b" in failure(result)
    assert released.query("SELECT status, low FROM intervals WHERE name = 'ab'") == [("blocked", None)]
    assert released.query("SELECT name, status FROM gates") == [("better", "pass")]
    assert_withdrawn(released)


def test_the_report_alone_is_refused_after_the_ratings_file_is_deleted(released):
    (released.dir / "ratings.csv").unlink()
    assert "ratings.csv does not exist" in failure(released.materialize("report"))
    assert released.query("SELECT * FROM intervals") == []
    assert_withdrawn(released)


def test_an_interval_is_refused_when_its_stored_rows_are_gone(released):
    ((version,),) = released.query("SELECT version FROM lineage WHERE asset = 'items/b'")
    (released.root / "store" / "tables" / "items" / f"{version}.parquet").unlink()

    assert "missing or damaged" in failure(released.materialize("interval/ab"))
    assert released.query(CURRENT) == [("ac",)]
    assert released.materialize().success
    assert released.query(CURRENT) == [("ab",), ("ac",)]


def test_a_failed_gate_is_a_check_that_stops_the_report_in_later_runs_too(released):
    released.write("ratings.csv", RATED["a"] + RATED["b"] + ratings("c", passes(55, 60)))
    result = released.materialize()

    assert {e.check_name: e.passed for e in result.get_asset_check_evaluations()}["gate_better"] is False
    assert "report" not in materialized(result)
    assert "withheld" in failure(released.materialize("report"))
    assert_withdrawn(released)


def test_a_tightened_gate_refuses_the_report_alone(released):
    config = released.dir / "suite.yaml"
    config.write_text(
        config.read_text().replace(
            "comparison: ac\n    superior: true", "{system: a, instrument: judge, at_least: 0.99}"
        )
    )
    assert not released.materialize("report").success
    assert_withdrawn(released)


def test_reordered_rows_refuse_nothing(released):
    released.write("ratings.csv", RATED["c"] + RATED["b"][::-1] + RATED["a"])
    assert released.materialize("interval/ab").success
