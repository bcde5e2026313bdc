import importlib
import subprocess
import sys

import dagster as dg
import pytest
import yaml
from dagster.components.core.package_entry import discover_entry_point_package_objects
from support.projects import Project, outputs, passes, ratings
from support.watching import QUIET

TYPE = "eval_assets.EvalAssetsComponent"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads a project laid out as `create-dagster` does it, with a component for each set of attributes."""
    package = tmp_path / "src" / "pipelines"
    (tmp_path / "pyproject.toml").write_text(
        '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "pipelines"\n'
    )
    for name in ("demo", "other"):
        Project(tmp_path / "evals", name).suite(outputs("a", range(20)), ratings("a", passes(9, 20)))

    def load(*components):
        for number, attributes in enumerate(components):
            (folder := package / "defs" / f"evals_{number}").mkdir(parents=True)
            (folder / "defs.yaml").write_text(yaml.safe_dump({"type": TYPE, "attributes": attributes}))
        for folder in (package, package / "defs"):
            (folder / "__init__.py").touch()
        monkeypatch.syspath_prepend(package.parent)
        importlib.invalidate_caches()
        return dg.load_from_defs_folder(path_within_project=package)

    yield load
    for module in ("pipelines", "pipelines.defs"):
        sys.modules.pop(module, None)


def test_a_defs_folder_loads_the_chosen_suite_and_materializes_it(load, tmp_path):
    definitions = load({"project": "../../../../evals", "suites": ["demo"]})

    assert {spec.group_name for spec in definitions.resolve_all_asset_specs()} == {"demo"}
    assert definitions.resolve_job_def("evaluate_demo").execute_in_process(QUIET).success
    assert Project(tmp_path / "evals").query("SELECT estimate FROM intervals") == [(pytest.approx(0.45),)]


def test_a_path_can_start_from_the_projects_root(load):
    definitions = load({"project": "{{ context.project_root }}/evals"})
    assert {spec.group_name for spec in definitions.resolve_all_asset_specs()} == {"demo", "other"}


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ([{"project": "evals"}], "starts from the folder of defs.yaml"),
        ([{"project": "../../../../evals", "suites": ["dmeo"]}], "Did you mean 'demo'?"),
        ([{"project": "../../../../evals"}, {"project": "../more"}], "takes one EvalAssetsComponent"),
    ],
)
def test_a_mistake_is_named(load, components, message):
    with pytest.raises(Exception) as raised:
        load(*components)
    assert message in str(raised.value.__cause__ or raised.value)


def test_dg_finds_the_component_though_the_package_imports_no_dagster():
    assert TYPE in {key.to_typename() for key in discover_entry_point_package_objects()}
    subprocess.run([sys.executable, "-c", "import sys, eval_assets; assert 'dagster' not in sys.modules"], check=True)
