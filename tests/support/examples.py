"""Copies of the example suites, and `eval-assets` as a process of its own."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from support.projects import Project

REPOSITORY = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "eval_assets"]


def example(root, suite):
    shutil.copytree(REPOSITORY / "frozen" / suite, root / "frozen" / suite)
    return Project(root, suite)


def start(project, *arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([*COMMAND, *map(str, arguments), "--project", project.root], **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=90):
    """The condition's first true value. Refused connections count as not yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except OSError:
            pass
        time.sleep(0.2)
    raise TimeoutError(f"not true within {seconds} s")
