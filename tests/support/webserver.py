"""`eval-assets ui` as a process, and its GraphQL API."""

import json
import signal
import urllib.request
from contextlib import contextmanager

from support.examples import free_port, start, wait_for

ENDED = ("SUCCESS", "FAILURE", "CANCELED")


class Webserver:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def graphql(self, query):
        request = urllib.request.Request(
            f"{self.url}/graphql", json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request, timeout=90) as response:
            return json.load(response)["data"]

    def assets(self):
        return [
            "/".join(node["assetKey"]["path"]) for node in self.graphql("{assetNodes {assetKey {path}}}")["assetNodes"]
        ]

    def runs(self):
        """Newest first."""
        found = self.graphql("{runsOrError {... on Runs {results {id jobName status tags {key value}}}}}")
        runs = found["runsOrError"]["results"]
        return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in runs]

    def reload(self):
        self.graphql('mutation {reloadRepositoryLocation(repositoryLocationName: "eval_assets") {__typename}}')

    def has_looked(self, sensor):
        selector = f'repositoryLocationName: "eval_assets", repositoryName: "__repository__", sensorName: "{sensor}"'
        fields = "... on Sensor {sensorState {typeSpecificData {... on SensorData {lastCursor}}}}"
        return "seen" in str(self.graphql(f"{{sensorOrError(sensorSelector: {{{selector}}}) {{{fields}}}}}"))

    def _node(self, asset, fields):
        key = json.dumps(asset.split("/"))
        query = f"{{assetNodeOrError(assetKey: {{path: {key}}}) {{... on AssetNode {{{fields}}}}}}}"
        return self.graphql(query)["assetNodeOrError"]

    def is_unsynced(self, asset):
        return self._node(asset, "staleStatus")["staleStatus"] == "STALE"

    def checks(self, asset):
        """By name, the status that the asset's card and page count."""
        fields = "assetChecksOrError {... on AssetChecks {checks {name executionForLatestMaterialization {status}}}}"
        checks = self._node(asset, fields)["assetChecksOrError"]["checks"]
        return {check["name"]: (check["executionForLatestMaterialization"] or {}).get("status") for check in checks}

    def finished_run(self, number):
        """The `number`-th run, counting from 1, once it has ended."""

        def ended():
            runs = self.runs()[::-1]
            return len(runs) >= number and runs[number - 1]["status"] in ENDED and runs[number - 1]

        return wait_for(ended, 180)


@contextmanager
def serving(launch):
    """`launch` starts a webserver on a given port."""
    port = free_port()
    with launch(port) as process:
        try:
            server = Webserver(port)
            wait_for(server.assets, 180)
            yield server
        finally:
            process.send_signal(signal.SIGTERM)


def succeeds(project, *arguments):
    """A command in a process of its own, since Dagster cannot share one with Playwright's event loop."""
    with start(project, *arguments, stdout=None, stderr=None) as process:
        return process.wait() == 0


def ui(project):
    return serving(lambda port: start(project, "ui", "--port", port, stdout=None, stderr=None))
