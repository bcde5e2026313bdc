import shutil
from pathlib import Path

import dagster as dg
import pytest
from support.projects import Project, outputs, passes, ratings
from support.watching import Deployment

from eval_assets import build_definitions

EXAMPLES = Path(__file__).parents[2] / "frozen"


def parents(definitions, suite):
    def name(key):
        return "/".join(key.path[1:])

    specs = (spec for spec in definitions.resolve_all_asset_specs() if spec.group_name == suite)
    return {name(spec.key): " ".join(sorted(name(dep.asset_key) for dep in spec.deps)) for spec in specs}


def test_the_whole_graph_loads_without_reading_any_outputs(tmp_path):
    (tmp_path / "frozen" / "support").mkdir(parents=True)
    shutil.copy(EXAMPLES / "support" / "suite.yaml", tmp_path / "frozen" / "support")
    rated = "judge/cross_family judge/same_family labels/literal labels/overall labels/own"
    items = "items/rival items/v2 items/v2_plain other_systems"

    graph = parents(build_definitions(tmp_path), "support")
    assert {asset: needs for asset, needs in graph.items() if not asset.startswith("file/")} == {
        "frozen": "file/outputs_jsonl file/suite_yaml",
        **{asset: f"file/{asset.split('/')[1]}_csv frozen" for asset in rated.split()},
        **dict.fromkeys(items.split(), rated),
        **dict.fromkeys(["design/v2_vs_rival", "control_design", "probe_design"], "frozen"),
        **dict.fromkeys(["interval/v2_vs_rival", "changes"], "design/v2_vs_rival items/rival items/v2"),
        "scores": items,
        "agreement": items,
        "decomposition": "agreement control_design items/rival items/v2",
        "probe": "items/v2 items/v2_plain probe_design",
        "leaderboard": f"{items} scores",
        "gates": "agreement decomposition interval/v2_vs_rival probe scores",
        "report": "changes gates leaderboard",
    }


def test_definitions_merge_into_a_users_own_and_run_under_their_executor(project):
    project.suite(outputs("a", range(20)), ratings("a", passes(9, 20)))

    @dg.asset(deps=[dg.AssetKey(["demo", "report"])])
    def announcement():
        return (project.reports / "report.html").exists()

    merged = dg.Definitions.merge(
        dg.Definitions([announcement], executor=dg.multiprocess_executor), build_definitions(project.root)
    )
    dg.Definitions.validate_loadable(merged)
    assert merged.resolve_implicit_global_asset_job_def().execute_in_process().output_for_node("announcement")


def test_an_invalid_suite_leaves_the_others_loading_and_fails_with_its_reason(project):
    project.suite(outputs("a", range(20)), ratings("a", passes(9, 20)))
    broken = Project(project.root, "broken").configure(gatse={})

    assert "scores" in parents(build_definitions(project.root), "demo")
    (event,) = broken.materialize().get_step_failure_events()
    assert "Did you mean 'gates'?" in event.step_failure_data.user_failure_data.description


def test_a_reported_systems_interval_is_skipped_and_the_report_released(tmp_path, instance):
    shutil.copytree(EXAMPLES / "translation", tmp_path / "frozen" / "translation")
    ui = Deployment(Project(tmp_path, "translation"), instance)
    result = ui.materialize()

    made = {tuple(event.asset_key.path[1:]) for event in result.get_asset_materialization_events()}
    assert result.success and ("report",) in made and ("interval", "vs_legacy") not in made
    assert "only a reported mean" in ui.page("interval/vs_legacy")["status"]
    page = ui.page("interval/vs_vendor")
    assert (page["level"], page["n_a"], page["n_b"]) == ("95%", 100, 80) and "distilled minus vendor" in page["unit"]
    assert "Only the first 8 rows" in ui.page("frozen")["preview"] and "Only" not in ui.page("gates")["preview"]
    kinds = {
        spec.key.path[-1]: spec.kinds
        for spec in build_definitions(tmp_path).resolve_all_asset_specs()
        if spec.key.path[1] == "interval"
    }
    assert {name: (kind - {"interval"}).pop() for name, kind in kinds.items()} == {
        "vs_small": "paired",
        "vs_large": "paired",
        "vs_vendor": "independent",
        "vs_legacy": "blocked",
    }


@pytest.mark.parametrize("names", [("a'b/../c", "<script>"), ("gpt-4.1", "gpt_4_1"), ("模型", "1.10")])
def test_any_name_stays_text(tmp_path, names):
    project, (a, b) = Project(tmp_path / "it's [a] *project*"), names
    project.suite(
        outputs(a, range(30)) + outputs(b, range(30)),
        ratings(a, passes(27, 30), criterion=a) + ratings(b, passes(9, 30), criterion=a),
        rubric={"scale": "pass_fail", "criteria": [a]},
        instruments={b: {"kind": "model", "ratings": "ratings.csv"}},
        comparisons={a: {"a": a, "b": b, "instrument": b, "criterion": a}},
        gates={name: {"comparison": a, "superior": True} for name in names},
    )
    assert project.materialize().success
    assert project.query("SELECT a, b, estimate FROM intervals WHERE kind = 'comparison'") == [
        (a, b, pytest.approx(0.6))
    ]
    assert [path.name for path in tmp_path.iterdir()] == [project.root.name]


def test_the_code_version_follows_the_package_and_the_assets_own_settings(project, monkeypatch):
    def versions(**settings):
        specs = build_definitions(project.configure(**settings).root).resolve_all_asset_specs()
        return {spec.key.path[1]: spec.code_version for spec in specs}

    before, stricter = versions(), versions(confidence=0.99)
    assert before["frozen"] == stricter["frozen"] and before["scores"] != stricter["scores"]
    monkeypatch.setattr("eval_assets.defs.assets.code_hash", lambda: "of another release")
    assert versions()["frozen"] != before["frozen"]
