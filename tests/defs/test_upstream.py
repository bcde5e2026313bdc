import dagster as dg
import pytest
from support.projects import outputs, passes, ratings
from support.watching import QUIET

from eval_assets import build_definitions


def writers(project):
    specs = build_definitions(project.root).resolve_all_asset_specs()
    files = (spec for spec in specs if spec.key.path[:2] == ["demo", "file"])
    return {spec.key.path[-1]: sorted(dep.asset_key.to_user_string() for dep in spec.deps) for spec in files}


def run_with(project, *assets):
    definitions = dg.Definitions.merge(dg.Definitions(assets), build_definitions(project.root))
    return definitions.resolve_implicit_global_asset_job_def().execute_in_process(QUIET, raise_on_error=False)


def test_the_users_assets_write_both_files_before_anything_reads_them(project):
    project.configure(upstream=["warehouse/answers", "warehouse/grades"])

    @dg.asset(key_prefix="warehouse")
    def answers():
        project.write("outputs.jsonl", outputs("a", range(20)))

    @dg.asset(key_prefix="warehouse", deps=[answers])
    def grades():
        project.write("ratings.csv", ratings("a", passes(9, 20)))

    result = run_with(project, answers, grades)
    order = [event.asset_key.path[0] for event in result.get_asset_materialization_events()]
    assert result.success and order[:2] == ["warehouse"] * 2
    assert project.query("SELECT estimate FROM intervals") == [(pytest.approx(0.45),)]
    both = ["warehouse/answers", "warehouse/grades"]
    assert writers(project) == {"suite_yaml": [], "outputs_jsonl": both, "ratings_csv": both}


def test_an_asset_that_names_its_file_can_grade_the_frozen_outputs(project):
    project.write("outputs.jsonl", outputs("a", range(20))).configure(upstream={"grades": "ratings.csv"})

    @dg.asset(deps=[dg.AssetKey(["demo", "frozen"])])
    def grades():
        assert (project.dir / "frozen.lock").exists()
        project.write("ratings.csv", ratings("a", passes(9, 20)))

    assert run_with(project, grades).success and (project.reports / "report.html").exists()
    assert writers(project) == {"suite_yaml": [], "outputs_jsonl": [], "ratings_csv": ["grades"]}


def test_naming_an_asset_outdates_nothing_and_the_suite_runs_without_it(ui):
    versions = "SELECT DISTINCT version FROM intervals UNION SELECT version FROM gates ORDER BY ALL"
    before, page = ui.project.query(versions), (ui.project.reports / "report.html").stat().st_mtime_ns
    ui.edit("nightly:", "upstream: warehouse/answers\nnightly:")

    assert ui.watch() == 0 and ui.check("report", "released").passed
    assert not ui.check("file/suite_yaml", "definitions_match").passed
    assert ui.project.cli("run").exit_code == 0
    assert (ui.project.query(versions), (ui.project.reports / "report.html").stat().st_mtime_ns) == (before, page)


@pytest.mark.parametrize(
    ("upstream", "message"),
    [
        (["demo/report"], "'demo/report' is an asset of this suite"),
        (["my answers"], "cannot depend on 'my answers'"),
        (["warehouse/"], "cannot depend on 'warehouse/'"),
        ({"grades": "rating.csv"}, "Did you mean 'ratings.csv'?"),
        ([["warehouse", "answers"]], "give a list of asset keys"),
    ],
)
def test_a_mistake_is_named_and_the_definitions_still_load(project, upstream, message):
    project.suite(outputs("a", range(20)), ratings("a", passes(9, 20)), upstream=upstream)
    (event,) = project.materialize().get_step_failure_events()
    assert message in event.step_failure_data.user_failure_data.description
