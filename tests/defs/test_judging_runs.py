"""What Dagster shows of runs that call a judge, and of files that are edited while they do."""

import os
import signal

import pytest
from support.judge_server import INPUT_TOKENS, JudgeServer, error, verdict
from support.live_project import LiveProject
from support.projects import Project
from support.watching import Deployment

from eval_assets import judging

ITEMS = 12


@pytest.fixture
def server():
    with JudgeServer() as served:
        yield served


@pytest.fixture
def live(tmp_path, server):
    """Each call costs a dollar."""
    live = LiveProject(tmp_path / "live", server.base_url(), items=ITEMS)
    live.config["rubric"]["criteria"] = {"good": "The answer is good."}
    live.config["gates"] = {"good": {"system": "v1", "instrument": "judge", "at_least": 0.5}}
    live.config["budget"] = {"dollars": 1000}
    live.settings["price"] = {"input": 1e6 / INPUT_TOKENS, "output": 0}
    return live


def night(ui, live):
    return ui.materialize(tags={"eval_assets/rejudge": judging.round_to_rejudge(live.suite())})


def test_a_failed_night_fails_the_run_and_is_told_on_the_judge_while_the_release_stands(live, server, instance):
    ui = Deployment(Project(live.write()), instance)
    assert ui.materialize().success and ui.page("judge/judge")["this run's cost ($)"] == ITEMS

    server.answer = lambda request: error(401)
    assert not night(ui, live).success
    assert ui.is_released and "401" in ui.page("judge/judge")["trouble"]


def test_the_sensor_does_not_release_what_a_failed_night_withheld(live, server, instance):
    live.config["gates"] = {"steady": {"drift": "judge"}}
    live.judge()
    ui = Deployment(Project(live.write()), instance)
    assert night(ui, live).success
    ui.tick()
    tags = {"eval_assets/rejudge": judging.round_to_rejudge(live.suite())}

    ui.edit("gates:", "# A change that the sensor has yet to see.\ngates:")
    server.answer = lambda request: error(401)
    assert not ui.materialize(tags=tags).success
    assert ui.watch(3) == 0 and not ui.is_released
    assert "401" in ui.check("report", "released").description


def test_a_stopped_run_is_told_in_a_plain_sentence(live, server, instance):
    ui = Deployment(Project(live.write()), instance)

    def stop_the_run(request):
        if request.number == 1:
            os.kill(os.getpid(), signal.SIGINT)
        return verdict("pass")

    server.answer = stop_the_run
    result = ui.materialize()
    assert not result.success and not ui.is_released
    for said in (ui.check("gates", "gate_good").description, (ui.project.reports / "summary.md").read_text()):
        assert "The run was stopped during judge/judge" in said and "Dagster" not in said


@pytest.mark.parametrize(
    ("file", "old", "new", "exit_code"),
    [
        ("suite.yaml", "at_least: 0.5", "at_least: 0.99", 1),
        ("suite.yaml", "gates:", "gatse:", 2),
        ("suite.yaml", "gates:", "# A comment.\ngates:", 0),
        ("outputs.jsonl", "Answer 3.", "Another answer.", 1),
    ],
)
def test_a_file_edited_while_the_judge_works_counts_in_that_very_run(live, server, file, old, new, exit_code):
    project = Project(live.write())

    def edit_and_answer(request):
        if request.number == 1:
            (project.dir / file).write_text((project.dir / file).read_text().replace(old, new))
        return verdict("pass")

    server.answer = edit_and_answer
    assert project.cli("run").exit_code == exit_code
    assert (project.reports / "report.html").exists() == (exit_code == 0)
    assert ("withheld" in (project.reports / "summary.md").read_text()) == bool(exit_code)
