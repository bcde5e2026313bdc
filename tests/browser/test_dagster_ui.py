import json
import re
import signal
import subprocess
import sys

import pytest
from support.examples import REPOSITORY, example, wait_for
from support.projects import outputs, passes, ratings
from support.webserver import serving, succeeds, ui

pytestmark = pytest.mark.browser
RATED = {"a": ratings("a", passes(54, 60)), "b": ratings("b", passes(30, 60))}


@pytest.fixture
def released(project, page):
    page.set_default_timeout(120_000)
    project.suite(
        outputs("a", range(60)) + outputs("b", range(60)),
        RATED["a"] + RATED["b"],
        comparisons={"ab": {"a": "a", "b": "b", "instrument": "judge"}},
        gates={"better": {"comparison": "ab", "superior": True}},
    )
    assert succeeds(project, "run")
    return project


def text_of(page, server, asset, awaited):
    page.goto(f"{server.url}/assets/demo/{asset}")
    (table := page.get_by_role("table").filter(has_text=awaited).first).wait_for()
    return table.inner_text()


def assert_no_green_release(page, server, project):
    assert not (project.reports / "report.html").exists()
    assert server.checks("demo/report") == {"released": "FAILED"}
    assert server.checks("demo/gates")["gate_better"] == "FAILED"
    assert server.is_unsynced("demo/report") and server.is_unsynced("demo/interval/ab")
    assert not re.search(r"\srelease\s", text_of(page, server, "gates", "withhold"))
    assert "estimate" not in text_of(page, server, "interval/ab", "Blocked.")
    assert "report.html" not in text_of(page, server, "report", "status")


def test_losing_rows_restoring_them_and_losing_them_again_never_leaves_a_green_release(page, released):
    with ui(released) as server:
        assert [(run["jobName"], run["status"]) for run in server.runs()] == [("evaluate_demo", "SUCCESS")]
        assert "0.4" in text_of(page, server, "interval/ab", "paired")
        wait_for(lambda: server.has_looked("watch_demo"))

        released.write("ratings.csv", RATED["a"])
        page.get_by_role("button", name=re.compile("Materialize$")).click()
        assert server.finished_run(3)["status"] == server.finished_run(2)["status"] == "FAILURE"
        (refused,) = [run for run in server.runs()[:-1] if "dagster/sensor_name" not in run["tags"]]
        page.goto(f"{server.url}/runs/{refused['id']}?logs=type%3ASTEP_FAILURE")
        page.get_by_text(re.compile("interval/ab is (refused|blocked)")).first.wait_for()
        assert_no_green_release(page, server, released)

        released.write("ratings.csv", RATED["a"] + RATED["b"])
        assert server.finished_run(4)["status"] == "SUCCESS"
        assert (released.reports / "report.html").exists()
        assert server.checks("demo/report") == {"released": "SUCCEEDED"} and not server.is_unsynced("demo/report")
        assert re.search(r"\srelease\s", text_of(page, server, "gates", "decision"))

        released.write("ratings.csv", RATED["a"])
        assert server.finished_run(5)["status"] == "FAILURE"
        assert_no_green_release(page, server, released)

    assert json.loads(released.cli("sql", "--json", "FROM intervals WHERE name = 'ab' AND status = 'ok'").stdout) == []
    assert all(url.startswith((server.url, "data:", "blob:")) for url in page.urls)


def test_materialize_all_after_an_edit_names_the_key_or_asks_for_a_reload(page, released):
    settings = released.dir / "suite.yaml"
    text = settings.read_text()
    with ui(released) as server:
        for edited, said in [(text.replace("gates:", "gatse:"), "gatse"), (text.replace("ab", "ba"), "Reload the def")]:
            page.goto(f"{server.url}/locations/eval_assets/asset-groups/demo/lineage")
            settings.write_text(edited)
            before = server.runs()
            page.get_by_role("button", name="Materialize all").click()

            def launched(before=before):
                new = server.runs()[: -len(before)]
                return [run for run in new if run["status"] == "FAILURE" and "dagster/sensor_name" not in run["tags"]]

            page.goto(f"{server.url}/runs/{wait_for(launched, 180)[0]['id']}?logs=type%3ASTEP_FAILURE")
            page.get_by_text(said).first.wait_for()
            assert not (released.reports / "report.html").exists()
            wait_for(lambda: server.checks("demo/file/suite_yaml") == {"definitions_match": "FAILED"})


def test_dagster_dev_loads_the_graph_from_workspace_yaml(tmp_path):
    example(tmp_path, "support")
    for name in ("workspace.yaml", "dagster.yaml"):
        (tmp_path / name).write_bytes((REPOSITORY / name).read_bytes())

    def launch(port):
        command = [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "-p", str(port)]
        # Under a script's `&`, Dagster would inherit an ignored SIGINT, and then never stop.
        return subprocess.Popen(command, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    with serving(launch) as server:
        assert {"support/frozen", "support/decomposition", "support/report"} <= set(server.assets())
