"""`eval-assets ui` as a process, and its GraphQL API."""

import json
import signal
import urllib.request
from contextlib import contextmanager

from support.examples import free_port, start, wait_for


class Webserver:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def graphql(self, query):
        request = urllib.request.Request(
            f"{self.url}/graphql", json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request, timeout=30) as response:
            return json.load(response)["data"]

    def assets(self):
        return [
            "/".join(node["assetKey"]["path"]) for node in self.graphql("{assetNodes {assetKey {path}}}")["assetNodes"]
        ]

    def runs(self):
        """Newest first."""
        return self.graphql("{runsOrError {... on Runs {results {id jobName status}}}}")["runsOrError"]["results"]

    def finished_run(self, number):
        """The `number`-th run, counting from 1, once it has ended."""

        def ended():
            runs = self.runs()[::-1]
            return len(runs) >= number and runs[number - 1]["status"] in ("SUCCESS", "FAILURE") and runs[number - 1]

        return wait_for(ended, 180)


@contextmanager
def serving(launch):
    """`launch` starts a webserver on a given port."""
    port = free_port()
    with launch(port) as process:
        try:
            server = Webserver(port)
            wait_for(server.assets)
            yield server
        finally:
            process.send_signal(signal.SIGTERM)


def ui(project):
    return serving(lambda port: start(project, "ui", "--port", port, stdout=None, stderr=None))
