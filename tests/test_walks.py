"""Whatever users do, and in whatever order, the numbers are those of a clean run and nothing paid for is lost."""

from dataclasses import replace

import pytest
from support.judge_server import JudgeServer
from support.walks import FILES, HARMS, RUNS, SETTINGS, Walk
from support.weekly_walks import WeeklyWalk

from eval_assets.analyses.comparison import Comparing
from eval_assets.engine import Stage


@pytest.fixture
def walk(tmp_path):
    with JudgeServer() as server:
        yield lambda seed: Walk(tmp_path, server, seed)


@pytest.mark.journeys
def test_a_short_walk(walk):
    walker = walk(0)
    walker.toggle("confidence")
    walker.run("stages")
    walker.command("label")
    walker.wander(8, runs=[*RUNS, "stages"])


@pytest.mark.journeys
def test_a_short_walk_through_the_release_loop(tmp_path):
    WeeklyWalk(tmp_path, 0).wander(5)


@pytest.mark.journeys
def test_a_walk_notices_a_setting_that_is_left_out_of_a_stages_version(walk, monkeypatch):
    def forgetful(stage):
        return Stage.settings(replace(stage, scoring=stage.scoring.without("confidence")))

    monkeypatch.setattr(Comparing, "settings", forgetful)
    walker = walk(0)
    del walker.config["gates"]["better"]
    walker.toggle("description")
    walker.run("stages")
    walker.toggle("confidence")
    with pytest.raises(AssertionError, match="toggle confidence"):
        walker.run("stages")


@pytest.mark.faults
def test_each_setting_changed_alone(walk):
    walker = walk(0)
    for setting in SETTINGS:
        for _ in ("there", "and back"):
            walker.toggle(setting)
            walker.run("stages")


@pytest.mark.faults
@pytest.mark.parametrize("how", HARMS)
def test_each_file_harmed_and_restored(walk, how):
    walker = walk(1)
    walker.command("label")
    for kind in FILES:
        walker.harm(how, kind)
        walker.run("command line")
        walker.restore()
        walker.run("stages")


@pytest.mark.faults
@pytest.mark.parametrize("seed", range(1, 9))
def test_a_long_walk(walk, seed):
    walk(seed).wander(40)


@pytest.mark.faults
@pytest.mark.parametrize("seed", range(1, 5))
def test_a_long_walk_through_the_release_loop(tmp_path, seed):
    WeeklyWalk(tmp_path, seed).wander(25)
