"""A real Dagster daemon, started as `eval-assets ui` starts it. This takes two or three minutes."""

import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from support.projects import Project

pytestmark = pytest.mark.daemon


def test_the_daemon_fires_the_schedule_twice_and_two_rounds_are_stored(project, server):
    project.config["nightly"] = {"cron": "* * * * *"}
    rounds = project.rounds()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "eval_assets", "ui", "--project", project.root, "--port", str(port)]
    has_compared = "SELECT count(*) FROM lineage_history WHERE asset = 'drift/judge'"
    with subprocess.Popen(command, start_new_session=True) as ui:
        try:
            deadline = time.monotonic() + 360
            while len(rounds.finished()) < 2 or Project(project.root).query(has_compared) < [(2,)]:
                assert ui.poll() is None and time.monotonic() < deadline
                time.sleep(1)
            calls = len(server.requests)
        finally:
            os.killpg(ui.pid, signal.SIGINT)
    first, second = list(rounds.finished())[:2]
    assert first < second and calls == 600
    stored = Project(project.root).query("SELECT round, count(*) FROM verdicts GROUP BY 1 ORDER BY 1 LIMIT 2")
    assert stored == [(first, 300), (second, 300)]
    assert {row["round"] for row in project.pinned()} == {first}
