"""The analysis and the kind of instrument in docs/extending.md, added to a copy of the package as it says."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml
from support.docs import code_blocks
from support.examples import REPOSITORY
from support.projects import Project, outputs
from support.reports import page_text

pytestmark = pytest.mark.journeys

ASK_DAGSTER = """
from eval_assets import build_definitions
graph = build_definitions(".").resolve_asset_graph()
print(*(key.to_user_string() for key in [*graph.get_all_asset_keys(), *graph.asset_check_keys]))
"""


def test_one_file_and_one_line_add_an_analysis_or_an_instrument_to_every_interface(tmp_path):
    sources, lines, settings = (code_blocks("docs/extending.md", language) for language in ("python", "text", "yaml"))
    package = shutil.copytree(REPOSITORY / "eval_assets", tmp_path / "code" / "eval_assets")
    for file, source, line in zip(("analyses/brevity.py", "instruments/words.py"), sources, lines, strict=True):
        (package / file).write_text(source)
        registry = (package / file).with_name("__init__.py")
        registry.write_text(registry.read_text().replace("_LISTED = [\n", f"_LISTED = [\n{line}"))

    project = Project(tmp_path / "project")
    rows = outputs("v2", range(100), output=lambda item: "x" * 400 if item < 95 else "x " * 201)
    project.write("outputs.jsonl", rows).configure(**yaml.safe_load("".join(settings)))

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(package.parent), "COLUMNS": "200"}
        done = subprocess.run([sys.executable, *arguments], cwd=project.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    summary = json.loads(python("-m", "eval_assets", "run", "--json"))["suites"]["demo"]
    assert summary["brevity"]["v2"]["estimate"] == pytest.approx(0.95)
    assert summary["scores"]["v2"]["terse"]["estimate"] == pytest.approx(0.95)
    assert "An output passes with at most 50 words." in page_text(project)
    assert summary["gates"]["concise"]["status"] == "pass"
    assert "95.0%" in page_text(project) and "Outputs of at most 400 characters" in page_text(project)
    assert "Short enough" in python("-m", "eval_assets", "run")
    assert "outputs.jsonl" in python("-m", "eval_assets", "explain", "demo", "brevity/v2")
    keys = python("-c", ASK_DAGSTER).split()
    assert "demo/brevity/v2" in keys and any(key.endswith(":gate_concise") for key in keys)
