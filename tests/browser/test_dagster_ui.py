import json
import re
import subprocess
import sys

import pytest
from support.examples import REPOSITORY, example, wait_for
from support.webserver import serving, ui

pytestmark = pytest.mark.browser
STALE = """{assetNodeOrError(assetKey: {path: ["translation", "judge", "judge"]}) {... on AssetNode {staleStatus}}}"""
CURSOR = """{
    sensorOrError(sensorSelector: {
        repositoryLocationName: "eval_assets", repositoryName: "__repository__", sensorName: "watch_translation"
    }) {... on Sensor {sensorState {typeSpecificData {... on SensorData {lastCursor}}}}}}"""


def test_materialize_all_then_lose_rows_and_see_the_interval_alone_refused(page, tmp_path):
    project = example(tmp_path, "translation")
    assert project.cli("run").exit_code == 0
    (project.reports / "report.html").unlink()

    with ui(project) as server:
        assert [(run["jobName"], run["status"]) for run in server.runs()] == [("evaluate_translation", "SUCCESS")]
        page.set_default_timeout(90_000)
        page.goto(f"{server.url}/locations/eval_assets/asset-groups/translation/lineage")
        page.get_by_role("button", name="Materialize all").click()
        assert server.finished_run(2)["status"] == "SUCCESS"
        assert (project.reports / "report.html").exists()
        assert server.graphql(STALE)["assetNodeOrError"]["staleStatus"] == "FRESH"

        page.goto(f"{server.url}/assets/translation/interval/vs_small")
        page.get_by_text("paired").first.wait_for()
        wait_for(lambda: "handled" in str(server.graphql(CURSOR)))  # The sensor has seen the files as they were.
        ratings = project.dir / "ratings.csv"
        ratings.write_text("".join(line for line in ratings.read_text().splitlines(True) if ",small," not in line))
        page.get_by_role("button", name=re.compile("Materialize$")).click()

        refused = server.finished_run(3)
        assert refused["status"] == "FAILURE"
        wait_for(lambda: server.graphql(STALE)["assetNodeOrError"]["staleStatus"] == "STALE")
        page.goto(f"{server.url}/runs/{refused['id']}?logs=type%3ASTEP_FAILURE")
        page.get_by_text("interval/vs_small is refused").first.wait_for()
        assert not (project.reports / "report.html").exists()

        # The sensor then reruns the suite.
        assert server.finished_run(4)["jobName"] == "evaluate_translation"

    current = project.cli("sql", "--json", "SELECT name FROM intervals WHERE kind = 'comparison' AND status = 'ok'")
    assert {row["name"] for row in json.loads(current.stdout)} == {"vs_large", "vs_vendor"}
    assert all(url.startswith((server.url, "data:", "blob:")) for url in page.urls)


def test_dagster_dev_loads_the_graph_from_workspace_yaml(tmp_path):
    example(tmp_path, "support")
    for name in ("workspace.yaml", "dagster.yaml"):
        (tmp_path / name).write_bytes((REPOSITORY / name).read_bytes())

    def launch(port):
        return subprocess.Popen(
            [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "-p", str(port)], cwd=tmp_path
        )

    with serving(launch) as server:
        assert {"support/frozen", "support/decomposition", "support/report"} <= set(server.assets())
