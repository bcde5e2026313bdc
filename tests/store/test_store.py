import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.projects import Project, outputs, passes, ratings

from eval_assets.engine import Run
from eval_assets.release import project_at
from eval_assets.runs import SuiteRun

ROWS = outputs("a", range(40)) + outputs("b", range(40))
SETTINGS = {
    "comparisons": {"ab": {"a": "a", "b": "b", "instrument": "judge"}},
    "gates": {"better": {"comparison": "ab", "superior": True}},
}
ESTIMATE = "SELECT round(estimate, 6) FROM intervals WHERE name = 'ab'"
NOTEBOOK = """
import duckdb, sys
con = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
for query in sys.stdin:
    print(con.execute(query).fetchall(), flush=True)
"""


def run_with(project, b_passes):
    return project.suite(ROWS, ratings("a", passes(36, 40)) + ratings("b", passes(b_passes, 40)), **SETTINGS).evaluate()


@pytest.mark.parametrize("read_only", [True, False])
def test_a_run_succeeds_while_a_notebook_holds_the_database_and_the_notebook_sees_it(project, read_only):
    run_with(project, 20)
    command = [sys.executable, "-c", NOTEBOOK, project.root / "store" / "lineage.duckdb", str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as notebook:

        def ask():
            print(ESTIMATE, file=notebook.stdin, flush=True)
            return notebook.stdout.readline().strip()

        assert ask() == "[(0.4,)]"
        assert run_with(project, 16)["release"] == "released"
        assert ask() == "[(0.5,)]"


def test_an_items_row_keeps_its_output_scores_and_run(project):
    run_with(project, 20)
    found = project.query(
        """SELECT output, score, criteria, length(item_hash), items.run_id = lineage.run_id, items.as_of IS NOT NULL
           FROM items JOIN lineage USING (version) WHERE system = 'b' AND item_id = 'i3'"""
    )
    assert found == [("b on 3.", 1, {"good": 1}, 16, True, True)]


def test_only_what_a_change_reaches_is_computed_again(project):
    run_with(project, 20)
    run_with(project, 20)
    assert project.query("SELECT count(DISTINCT run_id) FROM lineage_history") == [(1,)]

    run_with(project, 16)
    reused = "SELECT asset FROM lineage WHERE run_id = (SELECT run_id FROM lineage WHERE asset = 'frozen') ORDER BY 1"
    assert project.query(reused) == [("design/ab",), ("frozen",), ("items/a",)]


def test_a_moved_project_keeps_its_results_and_history(project, tmp_path):
    run_with(project, 20)
    before = run_with(project, 16)
    moved = Project(project.root.rename(tmp_path / "moved"))

    assert moved.evaluate() == before
    assert moved.query("SELECT count(DISTINCT run_id) FROM lineage_history") == [(2,)]
    assert moved.query(ESTIMATE) == [(0.5,)]


@pytest.mark.parametrize(
    "pattern", ["tables/items/*.parquet", "tables/intervals/*", "records/*", "current/*", "lineage.*"]
)
def test_truncated_stored_files_are_rebuilt(project, pattern):
    before = run_with(project, 20)
    for path in (project.root / "store").glob(pattern):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    assert project.evaluate() == before
    assert project.query(ESTIMATE) == [(0.4,)]
    assert project.query("SELECT count(*) FROM items") == [(80,)]


def test_a_truncated_old_table_is_named_and_does_not_break_the_views(project, caplog):
    run_with(project, 20)
    ((version,),) = project.query("SELECT version FROM lineage WHERE asset = 'interval/ab'")
    run_with(project, 16)
    (project.root / "store" / "tables" / "intervals" / f"{version}.parquet").write_bytes(b"PAR1 and no more")

    result = project.cli("sql", ESTIMATE)
    assert result.stdout.split()[-1] == "0.5" and version in caplog.text
    assert project.query(ESTIMATE) == [(0.5,)]


def test_a_number_edited_in_a_record_is_not_believed(project):
    before = run_with(project, 20)
    ((version,),) = project.query("SELECT version FROM lineage WHERE asset = 'interval/ab'")
    path = project.root / "store" / "records" / f"{version}.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"result": record["result"] | {"low": 0.39}}))
    assert project.evaluate() == before


def test_prune_keeps_ratings_releases_and_what_is_current(project):
    for b_passes in (20, 35, 34):  # Released, withheld, withheld.
        before = run_with(project, b_passes)
    kept = "SELECT round(estimate * 40) FROM intervals_history WHERE name = 'ab' ORDER BY 1"

    project.cli("prune")
    project.cli("prune", "--older-than", 0, "--dry-run")
    assert project.query(kept) == [(1,), (2,), (16,)]
    project.cli("prune", "--older-than", 0)
    assert project.query(kept) == [(2,), (16,)]
    assert project.query("SELECT count(*) FROM ratings_history") == [(3 * 80,)]
    assert project.evaluate() == before


def test_a_newer_format_is_refused_and_left_alone(project):
    run_with(project, 20)
    (project.root / "store" / "format.json").write_text('{"format": 2}')
    files = sorted((project.root / "store").rglob("*"))

    for command in (["run"], ["sql", "SELECT 1"], ["prune"]):
        result = project.cli(*command)
        assert result.exit_code == 2 and "format 2" in result.stderr and "Upgrade" in result.stderr
    assert sorted((project.root / "store").rglob("*")) == files


def test_a_store_of_format_1_opens_whole(tmp_path):
    """The folder is never written again: every later release must read it."""
    shutil.copytree(Path(__file__).parent / "format_1", tmp_path, dirs_exist_ok=True)
    project = Project(tmp_path)

    def rows(query):
        return [tuple(row.values()) for row in json.loads(project.cli("sql", query, "--json").stdout)]

    assert rows("SELECT round(estimate, 6) FROM intervals_history WHERE name = 'ab'") == [(0.5,)]
    assert rows("SELECT instrument, count(*), sum(score) FROM ratings_history GROUP BY 1 ORDER BY 1") == [
        ("judge", 20, 13),
        ("people", 10, 8),
    ]
    assert rows("SELECT count(*), count(output) FROM items_history WHERE covered") == [(30, 30)]
    assert rows("SELECT count(*), count(DISTINCT round) FROM verdicts") == [(40, 2)]
    # The judge's endpoint is long gone, so this also shows that no verdict is asked for again.
    assert project.evaluate()["comparisons"]["ab"]["estimate"] == pytest.approx(0.5)


def test_prune_spares_a_run_that_is_still_going(project):
    project.suite(ROWS, ratings("a", passes(36, 40)) + ratings("b", passes(20, 40)), **SETTINGS)
    with SuiteRun(project_at(project.root), "demo", Run("going")) as run:
        for asset in run.engine.nodes:
            run.materialize(asset)
            assert asset == "report" or "Deleted 0 files" in project.cli("prune", "--older-than", 0).stdout
        assert run.settle().release == "released"
