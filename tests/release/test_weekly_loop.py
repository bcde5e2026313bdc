"""Four versions arrive one after another in a suite whose file is never edited, and which a live judge grades."""

import json
import re
import shutil

import pandas as pd
import pytest
from support.judge_server import JudgeServer, verdict
from support.projects import QUIET, Project

import eval_assets
from eval_assets.errors import EvalAssetsError

pytestmark = pytest.mark.journeys

ITEMS = 40
WORST = {17: 1, 3: 2, 29: 3}
SETTINGS = {
    "outputs": "outputs/*.jsonl",
    "rubric": {"scale": [1, 9], "criteria": {"helpful": "It helps."}},
    "instruments": {"judge": {"kind": "model", "resource": "loopback", "model": "judge-1"}},
    "comparisons": {"regression": {"a": "$candidate", "b": "$released", "instrument": "judge"}},
    "gates": {"no_regression": {"comparison": "regression", "non_inferior": 0.3}},
}


def answers(system):
    """Each says what it is worth. v3 is a point worse than v2 throughout, and far worse on three items."""
    level = {"v1": 6, "v2": 7, "v3": 6, "v4": 8}[system]
    worth = {i: WORST.get(i, level) if system == "v3" else level for i in range(ITEMS)}
    return [
        {"item_id": f"case-{i}", "input": f"Question {i}?", "output": f"{system}, worth {worth[i]}."} for i in worth
    ]


class CommandLine:
    def __init__(self, project):
        self.project = project

    def add(self, system):
        (self.project.dir / "outputs").mkdir(exist_ok=True)
        self.project.write(f"outputs/{system}.jsonl", [row | {"system": system} for row in answers(system)])

    def run(self):
        ran = self.project.cli("run", "--json")
        found = json.loads(ran.stdout)["suites"]["demo"]
        assert ran.exit_code == (found["release"] != "released")
        return found

    def promote(self):
        return self.project.cli("promote", "demo").exit_code == 0


class Python:
    def __init__(self, project):
        self.opened = eval_assets.open_project(project.root)

    def add(self, system):
        self.opened.add("demo", pd.DataFrame(answers(system)), system=system)

    def run(self):
        return self.opened.run("demo").to_dict()

    def promote(self):
        try:
            return bool(self.opened.promote("demo").fingerprint)
        except EvalAssetsError:
            return False


class LoadedOnce(CommandLine):
    """As in Dagster's UI, with definitions that were loaded before any outputs existed."""

    def __init__(self, project):
        super().__init__(project)
        self.job = eval_assets.build_definitions(project.root).resolve_job_def("evaluate_demo")

    def run(self):
        ran = self.job.execute_in_process(QUIET, raise_on_error=False)
        assert all(c.passed for c in ran.get_asset_check_evaluations() if c.check_name == "definitions_match")
        result = eval_assets.open_project(self.project.root).results("demo")
        assert ran.success == result.released
        return result.to_dict()


@pytest.mark.parametrize("face", [CommandLine, Python, LoadedOnce])
def test_four_versions(project, tmp_path, face):
    with JudgeServer() as server:
        server.answer = lambda request: verdict(int(re.search(r"worth (\d)", request.prompt)[1]))
        (project.root / "resources").mkdir()
        (project.root / "resources" / "loopback.yaml").write_text(f"protocol: openai\nbase_url: {server.base_url()}\n")
        written = (project.configure(**SETTINGS).dir / "suite.yaml").read_bytes()
        team, weeks = face(project), []
        for system in ("v1", "v2", "v3", "v4"):
            before = len(server.requests)
            team.add(system)
            found = team.run()
            if system == "v3":
                page = (project.reports / "withheld.html").read_text()
                assert list(dict.fromkeys(re.findall(r"case-(\d+)", page)))[:3] == list(map(str, WORST))
                clone = Project(tmp_path / "clone")
                for committed in ("frozen", "resources"):
                    shutil.copytree(project.root / committed, clone.root / committed, dirs_exist_ok=True)
                assert clone.evaluate()["gates"] == found["gates"]
            weeks.append((found["candidate"], found["baseline"], found["release"], team.promote()))
            paid = server.requests[before:]
            assert len(paid) == ITEMS and all(f"{system}, worth" in request.prompt for request in paid)
        last = team.run()
        assert len(server.requests) == 4 * ITEMS

    assert weeks == [
        ("v1", None, "withheld", True),
        ("v2", "v1", "released", True),
        ("v3", "v2", "withheld", False),
        ("v4", "v2", "released", True),
    ]
    assert (last["release"], last["unchecked"]) == ("released", ["v3"])
    assert [(r["system"], r["scores"]["judge"]["estimate"]) for r in last["releases"]] == [
        ("v1", 6),
        ("v2", 7),
        ("v4", 8),
    ]
    assert (project.dir / "suite.yaml").read_bytes() == written
