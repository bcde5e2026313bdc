"""Working ahead does only what the run would have done, and spends nothing."""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path
from threading import Event

import pytest
from support.examples import start, wait_for
from support.projects import outputs, passes, ratings

from eval_assets.engine import Run
from eval_assets.engine.ahead import usable_cores, work_ahead
from eval_assets.release import project_at
from eval_assets.release.graph import stage_nodes
from eval_assets.runs import SuiteRun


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


WAITING_CHECK = """
import os, pathlib, time

def fine(row):
    if not pathlib.Path("go on").exists():
        pathlib.Path("caller").write_text(str(os.getppid()))
    while not pathlib.Path("go on").exists():
        time.sleep(0.02)
    return True
"""


def has_ended(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.skipif(sys.platform != "linux" or usable_cores() < 2, reason="Only there does the command fork.")
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_process_that_works_ahead_ends_with_the_command_and_publishes_nothing(project, ending):
    (project.dir / "checks.py").write_text(WAITING_CHECK)
    project.write("outputs.jsonl", outputs("a", range(30)))
    project.configure(instruments={"checks": {"kind": "code", "checks": {"fine": {"python": "checks.py:fine"}}}})
    noted = project.dir / "caller"
    with start(project, "run", start_new_session=True) as run:
        try:
            wait_for(lambda: noted.exists() and noted.read_text(), 60)
            worker = int(noted.read_text())
            assert worker != run.pid
            # Ctrl-C reaches every process of the terminal's job, and `kill` only the one.
            (os.killpg if ending == signal.SIGINT else os.kill)(run.pid, ending)
            wait_for(lambda: has_ended(worker), 60)
        finally:
            (project.dir / "go on").touch()
        run.communicate()
    assert run.returncode and not (project.reports / "report.html").exists()
    assert project.evaluate()["scores"]["a"]["checks"]["estimate"] == 1
