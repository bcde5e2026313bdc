"""The package as users get it: in a new environment, away from the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.examples import REPOSITORY
from support.webserver import serving

pytestmark = pytest.mark.install
UV = Path(sys.executable).with_name("uv")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([UV, "build", "-q", "--out-dir", folder, REPOSITORY], check=True)
    return next(folder.glob("*.whl"))


def test_the_only_import_name_is_eval_assets(wheel):
    names = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {name for name in names if not name.endswith(".dist-info")} == {"eval_assets"}


@pytest.mark.parametrize(
    ("version", "source"), [("3.11", "git"), ("3.11", "wheel"), ("3.12", "wheel"), ("3.13", "wheel")]
)
def test_init_then_run_releases_a_report_and_the_ui_starts(tmp_path, wheel, version, source):
    python = shutil.which(f"python{version}")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(f"python{version} is not on PATH")
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    package = wheel if source == "wheel" else f"git+{REPOSITORY.as_uri()}"
    subprocess.run([UV, "pip", "install", "-q", "--python", tmp_path / "env", package], check=True, cwd=tmp_path)

    command, project = tmp_path / "env" / "bin" / "eval-assets", tmp_path / "my project"
    subprocess.run([command, "init", project], check=True, cwd=tmp_path)
    output = subprocess.run([command, "run", "--json"], check=True, cwd=project, stdout=subprocess.PIPE).stdout
    assert {name: suite["release"] for name, suite in json.loads(output)["suites"].items()} == dict.fromkeys(
        ("assistant", "support", "translation"), "released"
    )
    subprocess.run([command, "verify", *project.glob("reports/support/*.zip")], check=True, cwd=tmp_path)
    with serving(lambda port: subprocess.Popen([command, "ui", "--port", str(port)], cwd=project)) as server:
        assert "support/report" in server.assets() and len(server.runs()) == 3
