"""Redis, PostgreSQL and two workers, all on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg
import pytest
from support import projects
from support.examples import example, free_port, start, wait_for
from support.judge_server import JudgeServer, error
from support.live_project import LiveProject
from support.mirror import dagster_disagreements

from eval_assets.release import project_at
from eval_assets.store import Store

pytestmark = pytest.mark.celery


@contextmanager
def stopped_after(process):
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture(scope="module")
def servers():
    redis, postgres = free_port(), free_port()
    # PostgreSQL refuses to run as root.
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        if owner:
            shutil.chown(folder, **owner)
        quiet, data = {"stdout": subprocess.DEVNULL, "cwd": folder}, Path(folder, "data")
        subprocess.run(
            ["initdb", "-D", data, "-U", "dagster", "--auth=trust", "-E", "UTF8"], check=True, **quiet, **owner
        )
        database = ["postgres", "-D", data, "-h", "127.0.0.1", "-p", str(postgres), "-k", folder]
        broker = ["redis-server", "--bind", "127.0.0.1", "--port", str(redis), "--save", ""]
        stack.enter_context(stopped_after(subprocess.Popen(database, **quiet, **owner)))
        stack.enter_context(stopped_after(subprocess.Popen(broker, **quiet)))
        wait_for(
            lambda: (
                not subprocess.run(
                    ["pg_isready", "-q", "-U", "dagster", "-d", "postgres", "-h", "127.0.0.1", "-p", str(postgres)]
                ).returncode
            )
        )
        wait_for(lambda: socket.create_connection(("127.0.0.1", redis)).close() is None)
        yield {
            "BROKER": f"redis://127.0.0.1:{redis}/0",
            "DATABASE": f"postgresql+psycopg2://dagster@127.0.0.1:{postgres}/postgres",
        }


@pytest.fixture
def shared(servers, tmp_path, monkeypatch):
    """The `support` example, moved to workers by configuration alone."""
    for name, url in servers.items():
        monkeypatch.setenv(name, url)
    project = example(tmp_path / "shared", "support")
    (project.root / "execution.yaml").write_text("executor: celery\nbroker_env: BROKER\nretry_after_seconds: 20\n")
    (project.root / "dagster.yaml").write_text("storage:\n  postgres:\n    postgres_url: {env: DATABASE}\n")
    return project


def worker(project, name):
    return stopped_after(start(project, "worker", "--name", name, stdout=None, stderr=None, start_new_session=True))


def events(project, kind):
    with dg.DagsterInstance.from_config(str(project.root / "store" / "dagster")) as instance:
        assert "Postgres" in type(instance.run_storage).__name__
        runs = (run for run in instance.get_runs(limit=1) if str(project.root) in str(run.job_code_origin))
        return [log.dagster_event for run in runs for log in instance.all_logs(run.run_id, of_type=kind)]


def steps_by_worker(project):
    metadata = ((e.step_key, e.engine_event_data.metadata) for e in events(project, dg.DagsterEventType.ENGINE_EVENT))
    return [
        (step, found["Celery worker"].value.partition("@")[0]) for step, found in metadata if "Celery worker" in found
    ]


def outcome(run):
    output, errors = run.communicate(timeout=600)
    assert output, errors
    return run.returncode, json.loads(output)["suites"]["support"], errors


def test_two_workers_get_the_numbers_of_a_local_run_and_block_as_it_does(shared, tmp_path):
    local = example(tmp_path / "local", "support")
    with worker(shared, "one"), worker(shared, "two"):
        code, summary, errors = outcome(start(shared, "run", "--json"))
        assert (code, summary) == (0, local.evaluate()), errors
        assert {name for _, name in steps_by_worker(shared)} == {"one", "two"}

        for project in (shared, local):
            ratings = project.dir / "cross_family.csv"
            ratings.write_text("".join(line for line in ratings.read_text().splitlines(True) if ",rival," not in line))
        code, summary, errors = outcome(start(shared, "run", "--json"))
    assert (code, summary) == (1, local.evaluate()), errors
    assert [path.name for path in shared.reports.glob("*.html")] == ["withheld.html"]


def test_the_step_of_a_killed_worker_is_finished_by_another(shared, tmp_path):
    expected = example(tmp_path / "local", "support").evaluate()
    # Holding this asset's lock keeps the first worker inside its step until it is killed.
    with ExitStack() as stack:
        with Store(project_at(shared.root)).lock("support", "scores"):
            doomed = stack.enter_context(worker(shared, "doomed"))
            run = start(shared, "run", "--json")
            wait_for((shared.root / "store" / "current" / "support.json").exists)
            wait_for(lambda: ("support__scores", "doomed") in steps_by_worker(shared), 300)
            os.killpg(doomed.pid, signal.SIGKILL)
        assert not (shared.reports / "report.html").exists()
        stack.enter_context(worker(shared, "spare"))
        code, summary, errors = outcome(run)

    assert (code, summary) == (0, expected), errors
    assert ("support__scores", "spare") in steps_by_worker(shared)


def test_a_failed_night_on_a_worker_exits_3_while_the_release_stands_and_dagster_agrees(shared):
    with JudgeServer() as server:
        live = LiveProject(shared.root, server.base_url(), items=6)
        live.judge()
        project = projects.Project(live.write())
        server.answer = lambda request: error(401)
        with worker(project, "night"):
            run = start(project, "run", "demo", "--rejudge")
            _, errors = run.communicate(timeout=600)

    assert run.returncode == 3 and "401" in errors
    assert (project.reports / "report.html").exists()
    with dg.DagsterInstance.from_config(str(project.root / "store" / "dagster")) as instance:
        assert instance.get_runs(limit=1)[0].is_failure
        assert dagster_disagreements(project, "demo", instance) == []
