import asyncio
import logging
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier, BrokenBarrierError

import pandas as pd
import pytest
from support.projects import Project, outputs, passes, ratings

import eval_assets as ea
from eval_assets.defs import launch

pytestmark = pytest.mark.journeys


@pytest.fixture
def files(tmp_path):
    return Project(tmp_path).suite(outputs("a", range(40)), ratings("a", passes(30, 40)))


def frame(system, **columns):
    return pd.DataFrame(outputs(system, range(40), **columns)).drop(columns="system")


def contents(project):
    return {path: path.read_bytes() for path in project.dir.rglob("*") if path.is_file()}


def test_results_are_blocked_until_a_run_and_again_once_a_file_changes(files):
    project = ea.open_project(files.root)
    assert project.suites == ["demo"] and not project.results("demo").released

    async def as_in_a_notebook():
        return project.run("demo")

    with warnings.catch_warnings(record=True) as warned:
        ran = asyncio.run(as_in_a_notebook())
    assert not [warning for warning in warned if warning.category is RuntimeWarning]
    assert ran.released and project.results("demo").scores["a"]["judge"].estimate == 0.75
    assert (files.reports / "report.html").exists()

    files.write("ratings.csv", ratings("a", passes(10, 40)))
    assert not project.results("demo").released
    assert project.run("demo").scores["a"]["judge"].estimate == 0.25
    assert ran.table("items").score.sum() == 30


def test_an_added_system_joins_the_suite_and_is_replaced_only_on_request(files):
    project = ea.open_project(files.root)
    project.add("demo", frame("b"), system="b")
    with pytest.raises(ea.EvalAssetsError, match="replace=True"):
        project.add("demo", frame("b", output=lambda _: "Other."), system="b")
    project.add("demo", frame("b", output=lambda _: "Other."), system="b", replace=True)

    rows = project.run("demo").table("outputs")
    assert rows.groupby("system").output.nunique().to_dict() == {"a": 40, "b": 1}


@pytest.mark.parametrize(
    ("table", "system", "says"),
    [
        (frame("b").drop(columns="item_id"), "b", "item_id"),
        (frame("b").assign(item_id="same"), "b", "same"),
        (frame("b").head(0), "b", "no rows"),
        (frame("b").assign(system=["x", "y"] * 20), "b", "several systems"),
        (frame("b"), "a", "outputs.jsonl"),
        (frame("b"), 3, "must be a name"),
        (frame("b").output, "b", "is a Series"),
    ],
)
def test_a_refused_table_leaves_the_suite_as_it_was(files, table, system, says):
    files.evaluate()
    before = contents(files)
    with pytest.raises(ea.EvalAssetsError, match=says):
        ea.open_project(files.root).add("demo", table, system=system, replace=True)
    assert contents(files) == before


def test_a_column_of_raters_that_has_the_instruments_name_is_not_taken_for_its_scores(files):
    judge = {"kind": "model", "ratings": "ratings.csv", "columns": {"rater": "judge"}}
    files.write("ratings.csv", [{"system": "a", "item_id": f"i{i}", "judge": "ann", "good": 1} for i in range(40)])
    project = ea.open_project(files.configure(instruments={"judge": judge}).root)
    project.add("demo", frame("b").assign(judge="ann", good=passes(10, 40)), system="b")

    assert files.evaluate()["scores"]["b"]["judge"]["estimate"] == 10 / 40


def test_scores_that_were_left_out_do_not_come_in_with_the_outputs(project):
    (project.dir / "outputs").mkdir()
    project.write("outputs/a.jsonl", [row | {"good": 1} for row in outputs("a", range(40))])
    project.configure(outputs="outputs/*", instruments={"judge": {"kind": "model", "ratings": "outputs/*"}})
    opened, table = ea.open_project(project.root), frame("b").assign(good=passes(10, 40))
    assert project.evaluate()["scores"]["a"]["judge"]["estimate"] == 1
    before = contents(project)
    with pytest.raises(ea.EvalAssetsError, match="the column 'good' would count although `scores` leaves it out"):
        opened.add("demo", table, system="b", scores={})
    assert contents(project) == before

    opened.add("demo", table, system="b", scores={"judge": table})
    assert project.evaluate()["scores"]["b"]["judge"]["estimate"] == 10 / 40


def test_a_replacement_may_not_leave_out_items(files):
    project = ea.open_project(files.root)
    project.add("demo", frame("b"), system="b")
    before = contents(files)
    with pytest.raises(ea.EvalAssetsError, match="lacks 10 of the items"):
        project.add("demo", frame("b").head(30), system="b", replace=True)
    assert contents(files) == before


def test_a_system_is_not_added_where_the_ratings_could_not_tell_it_apart(files):
    files.write("ratings.csv", [{"item_id": f"i{item}", "good": 1} for item in range(40)])
    with pytest.raises(ea.EvalAssetsError, match="no column 'system'"):
        ea.open_project(files.root).add("demo", frame("b"), system="b")
    assert files.evaluate()["scores"]["a"]["judge"]["estimate"] == 1


def test_a_result_whose_rows_are_gone_says_so(files):
    files.evaluate()
    result = ea.open_project(files.root).results("demo")
    shutil.rmtree(files.root / "store" / "tables" / "items")
    with pytest.raises(ea.EvalAssetsError, match="pruned or deleted"):
        result.table("items")


def test_a_run_on_invalid_files_raises_with_the_commands_exit_code(files):
    files.write("ratings.csv", ratings("a", [7] * 40))
    with pytest.raises(ea.EvalAssetsError, match=r"ratings\.csv") as raised:
        ea.open_project(files.root).run("demo")
    assert raised.value.exit_code == 2


def test_threads_take_turns_at_dagster(files, monkeypatch):
    both_inside, run_suites = Barrier(2, timeout=0.5), launch.run_suites

    def alone(*arguments, **options):
        with pytest.raises(BrokenBarrierError):
            both_inside.wait()
        return run_suites(*arguments, **options)

    monkeypatch.setattr(launch, "run_suites", alone)
    with ThreadPoolExecutor(2) as pool:
        assert all(result.released for result in pool.map(ea.open_project(files.root).run, ["demo", "demo"]))


def test_a_run_leaves_the_callers_log_file_open(files, tmp_path):
    log = logging.Logger("the caller's")
    log.addHandler(handler := logging.FileHandler(tmp_path / "own.log", "w"))
    with closing(handler):
        ea.open_project(files.root).run("demo")
        log.warning("After the run.")
    assert (tmp_path / "own.log").read_text() == "After the run.\n"
