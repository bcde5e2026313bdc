"""Working ahead does only what the run would have done, and spends nothing."""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path
from threading import Event

import pandas as pd
import pytest
from support.examples import start, wait_for
from support.projects import outputs, passes, ratings

from eval_assets import EvalAssetsError, evaluate
from eval_assets.engine import Run
from eval_assets.engine.ahead import usable_cores, work_ahead
from eval_assets.release import project_at
from eval_assets.release.graph import stage_nodes
from eval_assets.runs import SuiteRun
from eval_assets.store import Store


def reached(project, *, rated_of_b=60, prepared=None, failing=None, stop_after=None):
    project.suite(
        outputs("a", range(60)) + outputs("b", range(60)),
        ratings("a", passes(54, 60)) + ratings("b", passes(20, rated_of_b)),
        comparisons={"ab": {"a": "a", "b": "b", "instrument": "judge"}},
    )
    asked, stop = [], Event()
    with SuiteRun(project_at(project.root), "demo", Run("ahead")) as run:

        def materialize(name):
            asked.append(name)
            if name == failing:
                raise OSError("No space left on device")
            if name == stop_after:
                stop.set()
            return run.engine.materialize(name)

        nodes = stage_nodes(run.suite)
        if prepared:
            nodes[prepared] = replace(nodes[prepared], prepare=print)
        work_ahead(nodes, materialize, stop)
    assert len(asked) == len(set(asked))
    return set(asked)


def test_a_sound_suite_is_computed_up_to_its_gates(project):
    assert {"frozen", "items/b", "interval/ab", "leaderboard", "gates"} <= reached(project)


def test_an_asset_that_may_spend_is_left_with_all_that_rests_on_it(project):
    assert reached(project, prepared="judge/judge") == {"frozen", "design/ab"}


def test_a_failure_or_a_blocked_interval_ends_its_own_branch_alone(project):
    assert reached(project, failing="judge/judge") == {"frozen", "judge/judge", "design/ab"}
    asked = reached(project, rated_of_b=30)
    assert {"interval/ab", "leaderboard"} <= asked and "gates" not in asked


def test_nothing_starts_once_it_is_stopped(project):
    assert reached(project, stop_after="frozen") == {"frozen"}


def test_a_python_check_that_stops_the_run_is_not_started_a_second_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("checks.py").write_text("import os\ndef fine(row):\n    os.mkdir(f'call {os.getpid()}')\n    os._exit(9)")
    with pytest.raises(EvalAssetsError, match="ended with the code 9"):
        evaluate(outputs=pd.DataFrame(outputs("a", range(30))), instruments=CHECKS)
    assert len(list(tmp_path.glob("call *"))) == 1


CHECKS = {"checks": {"kind": "code", "checks": {"fine": {"python": "checks.py:fine"}}}}
WAITING_CHECK = """
import os, pathlib, time

def fine(row):
    pathlib.Path("checker").write_text(str(os.getpid()))
    while not pathlib.Path("go on").exists():
        time.sleep(0.02)
    return True
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")


def state_and_parent(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return ["Z", None]


def has_ended(process):
    return state_and_parent(process)[0] == "Z"


def children_of(parent):
    return [path.name for path in Path("/proc").glob("[0-9]*") if state_and_parent(path.name)[1] == str(parent)]


@on_linux
@pytest.mark.journeys
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_python_check_ends_quietly_with_the_command(project, ending):
    (project.dir / "checks.py").write_text(WAITING_CHECK)
    project.write("outputs.jsonl", outputs("a", range(30)))
    project.configure(instruments=CHECKS)
    noted = project.dir / "checker"
    with start(project, "run", start_new_session=True) as run:
        try:
            checker = wait_for(lambda: noted.read_text(), 60)
            # Ctrl-C reaches every process of the terminal's job, and `kill` only the one.
            (os.killpg if ending == signal.SIGINT else os.kill)(run.pid, ending)
            wait_for(lambda: has_ended(checker) and has_ended(run.pid), 15)
        finally:
            (project.dir / "go on").touch()
        assert "Traceback" not in run.communicate()[1]
    assert run.returncode and not (project.reports / "report.html").exists()
    assert project.evaluate()["scores"]["a"]["checks"]["estimate"] == 1


@on_linux
@pytest.mark.skipif(usable_cores() < 2, reason="With one core the command does not fork.")
def test_the_process_that_works_ahead_ends_with_a_killed_command(project):
    project.suite(outputs("a", range(30)), ratings("a", passes(27, 30)))
    with Store(project_at(project.root)).lock("demo", "frozen"), start(project, "run") as run:
        try:
            (ahead,) = wait_for(lambda: children_of(run.pid), 60)
        finally:
            run.kill()
        wait_for(lambda: has_ended(ahead), 15)
    assert not (project.reports / "report.html").exists()
