"""format_1_review.zip is a project as release 0.1.0 left it, and is never written again.

It has a live judge with two rounds, outputs that were changed and frozen, one rater's imported labels, a second rater's
sheet still out, and a released bundle. The judge's server is long gone, so any call would fail the run.
"""

import json
import shutil
from pathlib import Path

import pytest
from support.review import Review, read_csv


@pytest.fixture
def upgraded(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1_review.zip"), tmp_path)
    return Review(tmp_path)


def kept(project):
    files = [*project.root.glob("store/journal/demo/*/*.jsonl"), *project.dir.glob("verdicts/*.jsonl")]
    return {path: path.read_bytes() for path in files}


def people(project):
    return project.evaluate(may_spend=False)["scores"]["new"]["people"]


def reword(project):
    path = project.dir / "suite.yaml"
    path.write_text(path.read_text().replace("{kind: human}", "{kind: human, rubric: {criteria: {good: It is safe.}}}"))


def test_it_opens_whole_and_makes_no_call(upgraded):
    before = kept(upgraded)
    assert upgraded.cli("verify", upgraded.reports / "bundle.zip").exit_code == 0
    assert json.loads(upgraded.cli("sql", "SELECT count(*) AS n FROM ratings", "--json").stdout) == [{"n": 24 + 12}]

    assert (upgraded.reports / "report.html").exists()

    result = upgraded.cli("run", "--json")
    summary = json.loads(result.stdout)["suites"]["demo"]
    assert (result.exit_code, summary["gates"]["steady"]["status"]) == (0, "pass")
    assert summary["comparisons"]["ab"]["estimate"] == pytest.approx((11 - 3) / 12)
    assert summary["scores"]["new"]["people"]["estimate"] == pytest.approx(11 / 12)
    assert kept(upgraded) == before


def test_so_does_a_fresh_clone_of_it(upgraded):
    shutil.rmtree(upgraded.root / "store")
    summary = upgraded.evaluate(may_spend=False)
    assert [summary["gates"][name]["status"] for name in ("better", "good")] == ["pass", "pass"]


def test_the_sheet_that_is_still_out_comes_back(upgraded):
    sheet = read_csv(upgraded.exported("people-second.csv"))
    assert "12 new" in upgraded.deliver([row | {"good": "fail"} for row in sheet])
    assert people(upgraded)["estimate"] == pytest.approx(11 / 24)


def test_its_labels_and_its_sheet_take_on_the_question_that_they_are_first_seen_with(upgraded):
    assert people(upgraded)["status"] == "ok"
    reword(upgraded)
    sheet = read_csv(upgraded.exported("people-second.csv"))
    assert "0 new" in upgraded.deliver([row | {"good": "pass"} for row in sheet])
    assert people(upgraded)["status"] == "blocked"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("suite.yaml", "at_least: 0.5", "at_least: 0.9"),
        ("suite.yaml", "gates:", "confidence: 0.99\ngates:"),
        ("suite.yaml", "  steady: {drift: judge}\n", ""),
        ("labels/people.csv", "pass", "fail"),
    ],
)
def test_its_results_fall_once_a_file_changes(upgraded, file, old, new):
    path = upgraded.dir / file
    path.write_text(path.read_text().replace(old, new))
    assert json.loads(upgraded.cli("sql", "FROM intervals", "--json").stdout) == []
    assert not (upgraded.reports / "report.html").exists()
