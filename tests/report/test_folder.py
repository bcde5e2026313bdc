import errno
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.projects import Project
from support.reports import Page, page_text, two_systems

from eval_assets.engine import Run
from eval_assets.errors import InputError
from eval_assets.release import project_at
from eval_assets.release.decision import Summary
from eval_assets.report import ci, withdraw
from eval_assets.runs import SuiteRun


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def failures(project):
    root = ElementTree.parse(project.reports / "junit.xml").getroot()
    found = {
        case.get("name"): failure.get("type") for case in root.iter("testcase") for failure in case.iter("failure")
    }
    assert root.get("failures") == str(len(found))
    return found


def test_the_folder_follows_the_decision_and_only_released_pages_are_archived(released):
    assert names(released.reports) == ["bundle.zip", "junit.xml", "report.html", "summary.md"]
    assert failures(released) == {}
    assert "not current" not in page_text(released).lower()

    two_systems(released, a=31).evaluate()
    released.evaluate()
    assert names(released.reports) == ["history", "junit.xml", "summary.md", "withheld.html"]
    assert failures(released) == {"wins": "inconclusive"}
    assert (released.reports / "summary.md").read_text().startswith("## demo: withheld")
    (archived,) = released.reports.glob("history/*Z.html")
    assert Page(archived).text.startswith("Not current: demo")
    assert "do not decide on them" in Page(archived).text
    assert "Released" not in Page(archived).text

    two_systems(released).evaluate()
    released.evaluate()
    assert names(released.reports) == ["bundle.zip", "history", "junit.xml", "report.html", "summary.md"]
    assert failures(released) == {}
    assert names(released.reports / "history") == [archived.name, f"{archived.stem}.zip", "index.html"]


def test_an_unreadable_suite_leaves_nothing_that_looks_released(released):
    (released.dir / "suite.yaml").write_text("outputs: [")
    with pytest.raises(InputError):
        released.evaluate()
    assert "not valid YAML" in page_text(released)
    assert failures(released) == {"(release)": "blocked"}
    assert "withheld" in (released.reports / "summary.md").read_text()
    assert not (released.reports / "bundle.zip").exists()


def test_the_withheld_page_renders_from_any_assets_that_are_current(example, tmp_path):
    project = Project(shutil.copytree(example.root, tmp_path / "copy"), "support")
    with SuiteRun(project_at(project.root), "support", Run("test")) as run:
        for asset in ("gates", "scores", "agreement", "decomposition", "items/v2", "labels/own", "frozen"):
            run.engine.failures = {asset: f"{asset} broke."}
            assert run.settle().release == "withheld"
            text = page_text(project)
            assert f"{asset} broke." in text
            assert failures(project)
    assert "No asset is current." in text
    assert "71.1%" not in text


def test_an_error_of_many_lines_is_spelt_out_once(released):
    edited = released.dir / "outputs.jsonl"
    edited.write_text(edited.read_text().replace("new on 1", "new on one"))
    with SuiteRun(project_at(released.root), "demo", Run("test")) as run:
        with pytest.raises(InputError) as raised:
            run.materialize("frozen")
        run.engine.failures["frozen"] = str(raised.value)
        run.settle()
    assert page_text(released).count("item 'i12'") == 1


@pytest.mark.parametrize("refused", [["mkdir", "write_bytes"], ["mkdir", "write_bytes", "replace"]])
def test_a_full_disk_does_not_keep_the_report_in_place(released, monkeypatch, refused):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        for method in refused:
            patch.setattr(Path, method, full)
        withdraw(released.reports)
    assert [name for name in names(released.reports) if not name.startswith(".")] == []
    withdraw(released.reports)
    assert len(list(released.reports.glob("history/*Z.html"))) == (0 if "replace" in refused else 1)


def test_the_summary_mentions_nobody_links_nowhere_and_fits_a_comment():
    text = ci.markdown("demo", Summary(obstacles=["@team | [a](https://x) #1 **b** my_gate"] * 5000))
    assert len(text) < 65_536
    for markup in ("@team", "://", "#1", " | ", " [a]", "**"):
        assert markup not in text
    assert "my_gate" in text


def test_junit_stays_well_formed_with_control_characters_in_a_name(project):
    two_systems(project, n=10, a=5, b=5, gates={'a\x01<&"': {"comparison": "ab", "superior": True}}).evaluate()
    assert failures(project) == {'a\N{REPLACEMENT CHARACTER}<&"': "inconclusive"}
