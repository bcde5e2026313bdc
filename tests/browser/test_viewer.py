"""The viewer, used as a person would."""

import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.examples import free_port, wait_for
from support.projects import Project
from support.reports import HOSTILE, hostile_suite
from support.viewer import NEW, Viewer, regressed, viewing
from support.webserver import ui

pytestmark = pytest.mark.browser
FORMAT_1 = Path(__file__).parents[1] / "report" / "format_1.zip"


@pytest.fixture
def withheld(project):
    regressed(project).evaluate()
    with viewing(project.root) as viewer:
        yield viewer


def test_a_failed_gate_leads_to_the_worst_regression_in_one_click(page, project, withheld):
    regressed(Project(project.root, "another"))
    for start in ("/", "/suites/demo/"):
        page.goto(withheld.url + start)
        page.get_by_role("link", name="30 worse").first.click()
        worst = page.locator(".item").first.inner_text()
        for words in ("i17", "within 14 days", "within 90 days", "Why old got 4.", "Why new got 1."):
            assert words in worst
    assert page.errors == []
    assert all(url.startswith(withheld.url) for url in page.urls)


def test_reload_and_back_keep_the_filter(page, withheld):
    def shown():
        page.wait_for_load_state()
        fields = page.get_by_label("topic").input_value(), page.get_by_label("Containing").input_value()
        return *fields, page.locator(".item > summary b").all_inner_texts()

    def search(words):
        page.get_by_label("Containing").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto(f"{withheld.url}/suites/demo/compare")
    page.get_by_label("topic").select_option("delivery")
    search("order 1")
    filtered = "delivery", "order 1", ["i17", "i1", "i11", "i13", "i15", "i19"]
    assert shown() == filtered
    page.reload()
    assert shown() == filtered
    page.get_by_role("link", name="The whole item").first.click()
    page.get_by_role("heading", name="Item i17").wait_for()
    page.go_back()
    assert shown() == filtered
    search("order 29")
    assert shown() == ("delivery", "order 29", ["i29"])
    page.go_back()
    assert shown() == filtered


def test_after_a_source_changes_not_even_back_shows_the_old_number(page, project, withheld):
    page.goto(f"{withheld.url}/suites/demo/")
    assert "0.52" in page.inner_text("main")
    page.get_by_role("link", name="Outputs").click()
    page.get_by_role("heading", name="Outputs").wait_for()
    regressed(project, NEW | {17: 4})
    page.go_back()
    assert "0.52" not in page.inner_text("main")
    assert "ratings.csv changed" in page.inner_text("main")


def test_a_bundle_alone_leads_to_the_rows_behind_a_number(page, project, tmp_path):
    regressed(project, gates={}).evaluate()
    (downloads := tmp_path / "downloads").mkdir()
    shutil.copy(project.reports / "bundle.zip", downloads)
    shutil.rmtree(project.root)
    with viewing(downloads) as viewer:
        page.goto(viewer.url)
        page.get_by_role("link", name="The score of new, graded by judge").click()
        page.get_by_text("frozen/demo/ratings.csv (SHA-256").wait_for()
        page.get_by_role("link", name="All rows of new").click()
        page.get_by_text("1 to 50 of 60").wait_for()
        page.locator(".outputs a").first.click()
        page.get_by_text("Why new got 1.").wait_for()


def test_markup_stays_text_and_every_page_fits_a_phone(page, project):
    hostile_suite(project).evaluate()
    page.set_viewport_size({"width": 360, "height": 740})
    with viewing(project.root) as viewer:
        for path in viewer.each_kind_of_page("/suites/demo/"):
            page.goto(viewer.url + path)
            assert HOSTILE in page.inner_text("main"), path
            assert page.locator("img, script").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert page.errors == []


def test_dagster_links_to_the_viewer_which_stops_with_it(page, project):
    regressed(project).evaluate()
    page.set_default_timeout(120_000)
    links = {}
    with ui(project) as server:
        for asset in ("report", "interval/ab"):
            page.goto(f"{server.url}/assets/demo/{asset}")
            links[asset] = page.locator("a[href*='/suites/demo/']").first.get_attribute("href")
        for asset, words in {"report": "Stopped by its one gate", "interval/ab": "The comparison ab"}.items():
            page.goto(links[asset])
            assert words in page.inner_text("main")

    def is_closed():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", urlsplit(links["report"]).port))

    wait_for(is_closed, 20)


def test_the_command_serves_a_bundle_of_format_1_without_dagster_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    port = free_port()
    script = "import atexit, sys; atexit.register(lambda: print('dagster' in sys.modules)); import eval_assets.__main__"
    arguments = [sys.executable, "-c", script, "view", FORMAT_1, "--port", str(port)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        try:
            assert f"http://127.0.0.1:{port}" in process.stdout.readline()
            viewer = Viewer(port)
            pages = viewer.each_kind_of_page(viewer.get("/").headers["location"])
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.stdout.read() == "False\n"
    assert {page.status for page in pages.values()} == {200} and len(pages) > 8
    assert (process.returncode, list(tmp_path.iterdir())) == (0, [])
