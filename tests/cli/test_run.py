import json
import os
import shutil
import signal
import subprocess
import sys
from threading import Timer

import dagster as dg
import pytest
from support.examples import COMMAND, start, wait_for
from support.projects import Project, outputs, passes, ratings

from eval_assets import sql
from eval_assets.engine import Run
from eval_assets.release import project_at
from eval_assets.runs import SuiteRun
from eval_assets.store import Store

ROWS = outputs("a", range(40)) + outputs("b", range(40))
RATED = ratings("a", passes(36, 40)) + ratings("b", passes(20, 40))
SETTINGS = {
    "comparisons": {"ab": {"a": "a", "b": "b", "instrument": "judge"}},
    "gates": {"better": {"comparison": "ab", "superior": True}},
}


@pytest.fixture
def ready(project):
    return project.suite(ROWS, RATED, **SETTINGS)


def test_json_is_alone_on_standard_output_and_the_run_is_in_dagsters_history(ready):
    process = start(ready, "run", "--json")
    document = json.loads(process.communicate()[0])

    assert (process.returncode, document["schema_version"], "error" in document) == (0, 1, False)
    assert document["suites"]["demo"]["comparisons"]["ab"]["estimate"] == pytest.approx(0.4)
    with dg.DagsterInstance.from_config(str(ready.root / "store" / "dagster")) as instance:
        assert [(run.job_name, run.is_success) for run in instance.get_runs()] == [("evaluate_demo", True)]
        assert not instance.telemetry_enabled
        assert ready.query("SELECT DISTINCT run_id FROM lineage") == [(instance.get_runs()[0].run_id,)]


def test_an_ascii_locale_does_not_stop_the_summary(ready):
    ready.configure(comparisons={"größer": SETTINGS["comparisons"]["ab"]})
    process = start(ready, "run", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "gr\\xf6\\xdfer" in process.communicate()[0]
    assert process.returncode == 0


def test_a_reader_that_stops_early_changes_neither_the_exit_code_nor_the_report(ready):
    with start(ready, "run", stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and (ready.reports / "report.html").exists()


@pytest.mark.parametrize(
    ("command", "place"),
    [(["run"], "eval_assets.defs.assets.describe"), (["sql", "SELECT 1"], "eval_assets.runs.reverify")],
)
def test_ctrl_c_during_a_query_stops_the_command_like_any_other(ready, monkeypatch, command, place):
    def long_query(*_):
        with sql.connect() as con:
            Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            con.execute("SELECT sum(hash(range)) FROM range(500_000_000)")

    monkeypatch.setattr(place, long_query)
    assert ready.cli(*command).exit_code == 130


def test_a_run_that_begins_leaves_the_report_that_another_has_just_written(ready):
    with SuiteRun(project_at(ready.root), "demo", Run("first")) as first:
        for name in first.engine.nodes:
            first.materialize(name)
        with SuiteRun(project_at(ready.root), "demo", Run("second")) as second:
            second.begin()
        assert first.settle().released


def test_a_withheld_release_exits_1_and_says_which_gate(ready):
    result = ready.write("ratings.csv", RATED[:40] + ratings("b", passes(35, 40))).cli("run")
    assert result.exit_code == 1
    assert all(
        text in " ".join(result.stdout.split())
        for text in ("withheld", "better", "inconclusive", "more items", "withheld.html")
    )


def test_bad_input_exits_2_withdraws_the_report_and_loses_nothing(ready):
    ready.evaluate()
    result = ready.write("ratings.csv", [*RATED[:-1], RATED[-1] | {"score": "7"}]).cli("run", "--json")
    document = json.loads(result.stdout)

    assert result.exit_code == 2 and "Traceback" not in result.stderr
    assert "frozen/demo/ratings.csv" in document["error"] and "81" in document["error"]
    assert document["suites"]["demo"]["gates"]["better"]["status"] == "blocked"
    assert not (ready.reports / "report.html").exists()
    assert ready.query("SELECT count(*) FROM intervals") == [(0,)]
    assert ready.query("SELECT count(*) FROM ratings_history") == [(80,)]


def test_an_invalid_suite_file_withdraws_that_suite_and_spares_the_others(ready):
    other = Project(ready.root, "other").suite(ROWS, RATED)
    other.evaluate()
    result = other.configure(gatse={}).cli("run", "--json")

    assert result.exit_code == 2
    assert {name: suite["release"] for name, suite in json.loads(result.stdout)["suites"].items()} == {
        "demo": "released",
        "other": "withheld",
    }
    assert ready.query("SELECT DISTINCT suite FROM lineage") == [("demo",)]
    assert [path.name for path in other.reports.glob("*.html")] == ["withheld.html"]


def test_a_misspelt_system_is_invalid_input(ready):
    result = ready.configure(comparisons={"ab": {"a": "a", "b": "bb", "instrument": "judge"}}).cli("run")
    assert result.exit_code == 2 and "Did you mean 'b'?" in result.stderr


@pytest.mark.parametrize("name", ["dmeo", "../frozen/demo", ".."])
def test_an_unknown_suite_is_named_and_nothing_is_written_for_it(ready, name):
    result = ready.cli("run", name)
    assert result.exit_code == 2 and "There is no suite" in result.stderr
    assert not (ready.root / "reports").exists()


def test_sql_checks_the_source_files_before_it_answers(ready):
    ready.evaluate()
    query = "SELECT name, estimate FROM intervals WHERE kind = 'comparison'"
    assert json.loads(ready.cli("sql", query, "--json").stdout) == [{"name": "ab", "estimate": pytest.approx(0.4)}]
    assert ready.cli("sql", query).stdout.splitlines()[-1].split() == ["ab", "0.4"]

    result = ready.write("ratings.csv", RATED[:60]).cli("sql", query, "--json")
    assert json.loads(result.stdout) == [] and "not current" in result.stderr
    assert not (ready.reports / "report.html").exists()


def test_bad_sql_exits_2(ready):
    result = ready.cli("sql", "SELECT * FROM intervls")
    assert result.exit_code == 2 and "intervals" in result.stderr


def test_a_deleted_suite_stops_being_current(ready):
    ready.evaluate()
    (ready.dir / "suite.yaml").unlink()
    assert json.loads(ready.cli("sql", "FROM lineage", "--json").stdout) == []
    assert not (ready.reports / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "absent"), [([*COMMAND[1:], "--help"], "numpy"), (["-c", "import eval_assets.stats"], "duckdb")]
)
def test_light_things_import_nothing_heavy(arguments, absent):
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    ).stderr
    assert not {absent, "dagster"} & {line.rpartition("|")[2].strip() for line in imports.splitlines()}


@pytest.mark.parametrize("name", ["execution.yaml", "dagster.yaml"])
def test_invalid_project_settings_withdraw_the_report(ready, name):
    ready.evaluate()
    (ready.root / name).write_text("executor: nope")
    result = ready.cli("run")
    assert result.exit_code == 2 and name in result.stderr
    assert not (ready.reports / "report.html").exists() and ready.query("FROM intervals") == []


def test_a_later_suites_outdated_numbers_are_withdrawn_before_the_first_suite_runs(ready):
    later = Project(ready.root, "later").suite(ROWS, RATED, **SETTINGS)
    later.evaluate()
    later.write("ratings.csv", RATED[:60])
    # Holding this lock keeps the run inside the first suite.
    with Store(project_at(ready.root)).lock("demo", "scores"), start(ready, "run") as run:
        try:
            wait_for(lambda: not (later.reports / "report.html").exists(), 60)
        finally:
            run.kill()
    assert ready.query("FROM intervals WHERE suite = 'later'") == []


def says_released(reports):
    files = [path for name in ("summary.md", "junit.xml") if (path := reports / name).exists()]
    told = " ".join(path.read_text() for path in files)
    return (reports / "report.html").exists() or "demo: released" in told or 'failures="0"' in told


@pytest.mark.parametrize("marker", ["", '{"format": 99}'])
def test_a_store_that_does_not_open_leaves_nothing_released(ready, marker):
    ready.evaluate()
    assert says_released(ready.reports)
    (ready.root / "store" / "format.json").write_text(marker)
    assert ready.cli("run").exit_code == 2 and not says_released(ready.reports)


@pytest.mark.parametrize("gone", ["frozen/demo", "frozen"])
def test_the_reports_of_a_suite_that_is_gone_are_withdrawn_without_a_store_and_copies_are_not(ready, gone):
    ready.evaluate()
    copy = shutil.copytree(ready.reports, ready.reports.with_name("demo-kept"))
    for folder in ("store", gone):
        shutil.rmtree(ready.root / folder)

    assert ready.cli("run").exit_code == 2 and not says_released(ready.reports)
    assert says_released(copy) and (copy / "bundle.zip").exists()
