import json
import shlex
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml
from support.docs import code_blocks
from support.examples import REPOSITORY, example
from support.projects import SHARED, Project

from eval_assets.template import COPIED, suite_schema


def test_the_support_example_has_its_stated_figures(tmp_path):
    summary = example(tmp_path, "support").evaluate()
    ladder = summary["ladder"]

    assert summary["release"] == "released"
    assert [r["estimate"] for r in ladder["rungs"].values()] == pytest.approx(
        [56 / 60, 52 / 60, 153 / 180, 137 / 180, 128 / 180]
    )
    assert [round(100 * step["estimate"]) for step in ladder["steps"]] == [7, 2, 9, 5]
    assert [step["changes"] for step in ladder["steps"]] == [["judge"], ["grader"], ["reading"], ["question"]]
    assert all(step["up"] and step["down"] and step["n"] == 60 for step in ladder["steps"])
    assert all(step["markers"][0]["low"] < step["markers"][0]["high"] for step in ladder["steps"])
    assert summary["agreement"]["overall"]["pairwise"]["estimate"] == pytest.approx(0.78, abs=0.005)
    passed = [
        20 * judge[part]["estimate"]
        for judge in summary["probe"]["judges"].values()
        for part in ("original", "rewrite")
    ]
    assert passed == pytest.approx([17, 12, 14, 13])


def test_the_translation_example_shows_each_design(tmp_path):
    found = example(tmp_path, "translation").evaluate()["comparisons"]

    assert [c["design"] for c in found.values()] == ["paired", "paired", "independent", None]
    assert found["vs_small"]["low"] > 0 > found["vs_large"]["low"] and found["vs_large"]["high"] > 0
    assert found["vs_legacy"]["status"] == "blocked"


def test_the_assistant_example_has_three_releases_and_a_candidate(tmp_path):
    project = example(tmp_path, "assistant")
    found = project.evaluate()

    assert (found["release"], found["candidate"], found["baseline"]) == ("released", "v4", "v3")
    for release in found["releases"]:
        rows = map(json.loads, (project.dir / "outputs" / f"{release['system']}.jsonl").read_text().splitlines())
        passed = [row["helpful"] == "pass" for row in rows]
        assert release["scores"]["judge"]["estimate"] == pytest.approx(sum(passed) / len(passed))
    assert [release["system"] for release in found["releases"]] == ["v1", "v2", "v3"]
    for lock in (REPOSITORY / "frozen" / "assistant").glob("**/*.*"):
        assert (project.dir / lock.relative_to(REPOSITORY / "frozen" / "assistant")).read_bytes() == lock.read_bytes()


def test_getting_started_leads_to_a_second_release(tmp_path, monkeypatch):
    project, page = example(tmp_path, "assistant"), "docs/getting-started.md"
    monkeypatch.chdir(tmp_path)
    first, *rest = (line for block in code_blocks(page, "bash")[1:] for line in block.splitlines())
    assert project.cli(*shlex.split(first)[1:]).exit_code == 0
    with (tmp_path / "frozen" / "bot" / "suite.yaml").open("a") as settings:
        settings.write(code_blocks(page, "yaml")[0])
    ran = [project.cli(*shlex.split(line, comments=True)[1:]) for line in rest]

    assert [result.exit_code for result in ran] == [1, 0, 0, 0, 0, 0]
    assert set(code_blocks(page, "text")[0].splitlines()) <= set(ran[3].stdout.splitlines())
    assert "on 2 items, better on 9" in ran[4].stdout and "v2 is now release 2" in ran[5].stdout


def test_the_examples_are_what_their_script_writes(tmp_path):
    subprocess.run([sys.executable, REPOSITORY / "scripts" / "examples", tmp_path], check=True)
    written = {path.relative_to(tmp_path): path.read_bytes() for path in tmp_path.glob("**/*.*")}
    assert len(written) == 12
    assert written == {name: (REPOSITORY / "frozen" / name).read_bytes() for name in written}


def test_init_writes_the_repositorys_own_project_and_overwrites_nothing(tmp_path):
    project = Project(tmp_path, "support")
    (project.dir / "suite.yaml").write_text("mine")
    assert "frozen/support" in project.cli("init").stdout

    assert [path.name for path in project.dir.iterdir()] == ["suite.yaml"]
    for name in ("frozen/translation/suite.yaml", "resources/openai.yaml", "workspace.yaml", "suite.schema.json"):
        assert (tmp_path / name).read_bytes() == (REPOSITORY / name).read_bytes()
    assert all(f'"{name}" = ' in (REPOSITORY / "pyproject.toml").read_text() for name in COPIED)


def test_the_schema_accepts_the_examples_and_rejects_a_misspelt_key():
    validator = jsonschema.Draft202012Validator(json.loads(suite_schema()))
    for path in [*REPOSITORY.glob("frozen/*/suite.yaml"), *SHARED.glob("real/frozen/*/suite.yaml")]:
        suite = yaml.safe_load(path.read_text())
        validator.validate(suite)
        assert not validator.is_valid(suite | {"gatse": {}})


def leaves(value, path=()):
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return [leaf for key, part in parts for leaf in leaves(part, (*path, key))]
    return [(path, value)]


@pytest.mark.skipif(not (SHARED / "real").exists(), reason="needs the real data")
@pytest.mark.parametrize("suite", ["tf1-fables", "tf2-translations", "d2t-football", "llm-rubric"])
def test_real_data_gives_the_figures_of_pandas_scipy_and_krippendorff(tmp_path, suite):
    project = Project(tmp_path, suite)
    for path in (SHARED / "real" / "frozen" / suite).iterdir():
        shutil.copyfile(path, project.dir / path.name)
    found = dict(leaves(project.evaluate()))

    for path, expected in leaves(json.loads((SHARED / "real" / "expected.json").read_text())["suites"][suite]):
        assert found[path] == pytest.approx(expected, abs=0.012 if "percentile" in path else 0.001), path
