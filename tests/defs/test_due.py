"""A run from the command line has a step only where there is work, and leaves Dagster as a whole run would."""

import shutil

import dagster as dg
import pytest
from support.mirror import dagster_disagreements
from support.projects import outputs, passes, ratings

from eval_assets.defs.instance import history
from eval_assets.release import project_at
from eval_assets.store import Store

pytestmark = pytest.mark.journeys


def declare(project, at_least=0.5, b_passes=30):
    project.suite(
        [row for system in "abc" for row in outputs(system, range(60))],
        ratings("a", passes(54, 60)) + ratings("b", passes(b_passes, 60)) + ratings("c", passes(40, 60)),
        comparisons={f"a{other}": {"a": "a", "b": other, "instrument": "judge"} for other in "bc"},
        gates={"good": {"system": "a", "instrument": "judge", "at_least": at_least}},
    )


def run(project, exit_code=0):
    """The steps of the run that Dagster recorded, or None if it has no new run."""
    assert project.cli("run").exit_code == exit_code
    with history(Store(project_at(project.root))) as instance:
        assert dagster_disagreements(project, "demo", instance) == []
        last = instance.get_runs(limit=1)[0]
        assert (last.job_name, last.is_success) == ("evaluate_demo", exit_code == 0)
        if last.run_id == getattr(project, "last_run", None):
            return None
        project.last_run = last.run_id
        return {step.step_key.removeprefix("demo__") for step in instance.get_run_step_stats(last.run_id)}


@pytest.fixture
def every_step(project):
    declare(project)
    return run(project)


def test_only_what_changed_or_what_dagster_lacks_is_a_step(project, every_step):
    assert {"frozen", "design__ab", "report"} <= every_step
    assert run(project) is None
    (project.root / "dagster.yaml").write_text("run_retries: {enabled: false}")
    assert run(project) == {"files"}
    with history(Store(project_at(project.root))) as instance:
        instance.wipe_assets([dg.AssetKey(["demo", "leaderboard"])])
    assert "leaderboard" in run(project)
    declare(project, b_passes=31)
    steps = run(project)
    assert {"judge__judge", "interval__ab", "report"} <= steps and not {"frozen", "design__ab"} & steps
    (project.reports / "report.html").unlink()
    assert run(project) == {"files", "report"} and (project.reports / "report.html").exists()
    shutil.rmtree(project.root / "store" / "dagster")
    assert run(project) == every_step


def test_a_file_with_new_bytes_and_the_same_meaning_leaves_no_asset_unsynced(project, every_step):
    with (project.dir / "suite.yaml").open("a") as file:
        file.write("\n# A comment.\n")
    assert "frozen" in run(project)


def test_a_withheld_suite_stays_withheld_and_each_of_its_runs_fails_at_the_gates(project):
    declare(project, at_least=0.99)
    run(project, exit_code=1)
    shutil.rmtree(project.reports)
    assert run(project, exit_code=1) is None and (project.reports / "withheld.html").exists()
    (project.root / "dagster.yaml").write_text("run_retries: {enabled: false}")
    assert "gates" in run(project, exit_code=1)


def test_a_withheld_page_is_kept_until_it_or_its_reasons_change(project):
    page = project.reports / "withheld.html"
    declare(project, at_least=0.99)
    run(project, exit_code=1)
    state = project.root / "store" / "current" / "demo.json"
    written, listed = page.stat().st_mtime_ns, state.stat().st_mtime_ns
    assert run(project, exit_code=1) is None
    assert page.stat().st_mtime_ns == written and state.stat().st_mtime_ns > listed
    for file in (page, project.reports / "summary.md", project.reports / "junit.xml"):
        file.write_text("Cut short")
        assert run(project, exit_code=1) is None and "Cut short" not in file.read_text()
    declare(project, at_least=0.985)
    run(project, exit_code=1)
    assert "98.5%" in (project.reports / "summary.md").read_text()
