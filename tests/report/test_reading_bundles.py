"""`explain` and `sql`, for someone who holds a bundle and no project."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.reports import Bundle
from typer.testing import CliRunner

from eval_assets.cli import app

FORMAT_1 = Path(__file__).with_name("format_1.zip")


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def downloads(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(folder := tmp_path_factory.mktemp("downloads"))
    (folder / "holiday.zip").write_bytes(b"not a bundle")
    return folder


def test_a_bundle_explains_a_number_as_its_project_does(released, downloads):
    shutil.copy(released.reports / "bundle.zip", "week 12.zip")
    assert command("explain", "demo", "wins").stdout == released.cli("explain", "demo", "wins").stdout != ""
    assert sorted(path.name for path in downloads.iterdir()) == ["holiday.zip", "week 12.zip"]


def test_sql_reads_the_rows_of_a_bundle(released, downloads):
    query = "SELECT system, sum(score) AS passed FROM items GROUP BY 1 ORDER BY 1"
    result = command("sql", query, "--json", "--bundle", released.reports / "bundle.zip")
    assert json.loads(result.stdout) == [{"system": "new", "passed": 54}, {"system": "old", "passed": 30}]


def test_the_command_on_a_page_of_format_1_works_beside_its_bundle(downloads):
    old = Bundle(shutil.copy(FORMAT_1, "bundle.zip"), downloads)
    recommended = re.search(r"eval-assets (explain \S+) NAME", old.files["report.html"].decode())[1]
    name, compared = next(iter(old.json("results.json")["comparisons"].items()))
    result = command(*shlex.split(recommended), name)
    assert result.exit_code == 0
    assert f"{compared['estimate']:.4f}".lstrip("-") in result.stdout
    assert all(digest in result.stdout for digest in old.json("lineage.json")["frozen"]["sources"].values())
    assert "computed again" in result.stderr


def test_a_tampered_bundle_gives_no_number(released, downloads):
    bundle = Bundle(released.reports / "bundle.zip", downloads)
    bundle.set("lineage.json", "interval/ab.result.low", 0.39)
    result = command("explain", bundle.reseal().save(), "ab")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "verification failed" in result.stderr


def test_of_two_bundles_neither_is_taken_for_granted(released, downloads):
    for name in ("a.zip", "b.zip"):
        shutil.copy(released.reports / "bundle.zip", name)
    result = command("sql", "FROM items")
    assert result.exit_code == 2
    assert "several bundles here: a.zip, b.zip" in result.stderr


def test_a_bundle_lists_the_items_that_its_project_does(released, downloads):
    shutil.copy(released.reports / "bundle.zip", "week 12.zip")
    listed = released.cli("diff", "demo", "ab", "--all").stdout
    assert command("diff", "demo", "ab", "--all").stdout == listed != ""
    assert "audit" in command("judges", "week 12.zip").stderr


def test_a_page_stands_for_the_bundle_beside_it_unless_it_was_edited(released, downloads):
    for name in ("bundle.zip", "report.html"):
        shutil.copy(released.reports / name, name)
    assert command("explain", "report.html", "wins").exit_code == 0
    Path("report.html").write_text(Path("report.html").read_text().replace("40.0", "50.0"))
    result = command("explain", "report.html", "wins")
    assert (result.exit_code, result.stdout) == (1, "")
