"""Which round the drift gate rests on, and what a fresh round's failure does to a release."""

import json
import shutil
from datetime import UTC, datetime

import dagster as dg
import pytest
from support.judge_server import INPUT_TOKENS, error, verdict
from support.live_project import LiveProject
from support.projects import Project

from eval_assets import build_definitions, judging
from eval_assets.engine import Run
from eval_assets.runs import SuiteRun


@pytest.fixture
def live(tmp_path, server):
    """Twelve items, all passed in the pinned round."""
    project = LiveProject(tmp_path / "project", server.base_url(), items=12)
    project.config["rubric"]["criteria"] = {"good": "The answer is good."}
    project.config["nightly"] = {"cron": "0 2 * * *"}
    project.settings["price"] = {"input": 1e6 / INPUT_TOKENS, "output": 0}
    project.judge()
    return project


def drift(live, assets=("frozen", "judge/judge", "drift/judge")):
    with SuiteRun(live.suite().project, "demo", Run("test", say=live.said.append)) as run:
        return [run.materialize(asset) for asset in assets][-1].result


def night(live, server, says, name=True):
    server.answer = lambda request: verdict(says)
    live.judge(rejudge=name)
    return list(live.rounds().finished())[-1]


def as_an_earlier_release_left_it(live):
    rounds = live.rounds()
    kept = ("setup", "verdicts", "missing", "mean", "cost", "models")
    index = {name: {key: getattr(summary, key) for key in kept} for name, summary in sorted(rounds.finished().items())}
    rounds.index_file.write_text(json.dumps(index))
    (rounds.dir / "pinned.json").write_text(json.dumps({"round": rounds.pinned()}))
    for folder in (rounds.dir / "notes", live.dir / "locks", live.root / "store" / "remembered"):
        shutil.rmtree(folder)


DAMAGE = {
    "gone": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-900]),
    "edited": lambda path: path.write_text(path.read_text().replace('"score": 0', '"score": 1')),
}


@pytest.mark.parametrize(
    ("damage", "index"),
    [*((damage, "kept") for damage in DAMAGE), ("gone", "lost"), ("gone", "stale"), ("cut short", "earlier release")],
)
def test_a_damaged_latest_round_blocks_until_there_is_another(live, server, damage, index):
    rounds = live.rounds()
    night(live, server, "pass")
    stale = rounds.index_file.read_bytes()
    DAMAGE[damage](rounds.file(drifted := night(live, server, "fail")))
    if index == "lost":
        rounds.index_file.unlink()
    elif index == "stale":
        rounds.index_file.write_bytes(stale)
    elif index == "earlier release":
        as_an_earlier_release_left_it(live)
    found = drift(live)
    assert found["status"] == "blocked" and f"{drifted}.jsonl" in found["reason"]
    night(live, server, "pass")
    assert drift(live)["status"] == "pass"


def test_a_stale_or_lost_index_is_rebuilt(live, server):
    night(live, server, "pass")
    assert drift(live)["status"] == "pass"
    stale = (index := live.rounds().index_file).read_bytes()
    night(live, server, "fail")
    index.write_bytes(stale)
    assert drift(live, ["drift/judge"])["status"] == "blocked"
    assert drift(live)["status"] == "fail"
    index.unlink()
    found = drift(live)
    assert (found["status"], [entry["mean"] for entry in found["trend"]]) == ("fail", [1, 1, 0])


def test_a_round_of_which_only_the_verdicts_are_left_blocks_until_there_is_another(live, server):
    rounds = live.rounds()
    night(live, server, "pass")
    stale = rounds.index_file.read_bytes()
    rounds.note_file(night(live, server, "fail")).unlink()
    rounds.index_file.write_bytes(stale)
    assert drift(live)["status"] == "blocked"
    night(live, server, "pass", "2090-01-01T02-00-00Z")
    assert drift(live)["status"] == "pass"


@pytest.mark.parametrize("earlier_release", [False, True])
def test_rounds_are_ordered_by_when_they_ran_whatever_their_names(live, server, earlier_release):
    night(live, server, "pass", "2090-01-01T02-00-00Z")
    night(live, server, "fail", past := "2001-01-01T02-00-00Z")
    if earlier_release:
        as_an_earlier_release_left_it(live)
    found = drift(live)
    assert (found["status"], found["round"]) == ("fail", past)
    assert judging.pin(live.judges()) == {"judge": (past, 0)}
    assert "The pin was moved" in drift(live)["reason"]
    assert night(live, server, "pass") < "2090" and drift(live)["status"] == "fail"


@pytest.mark.parametrize("year", [2001, 2090])
def test_a_trial_of_the_schedule_is_compared_and_does_not_use_up_its_night(live, server, year):
    schedule = build_definitions(live.root).resolve_schedule_def("nightly_demo")

    def tick():
        context = dg.build_schedule_context(scheduled_execution_time=datetime(year, 1, 1, 2, tzinfo=UTC))
        return schedule.evaluate_tick(context).run_requests[0].tags["eval_assets/rejudge"]

    night(live, server, "fail", tick())
    assert drift(live)["status"] == "fail"
    night(live, server, "pass", tick())
    assert drift(live)["status"] == "pass" and len(server.requests) == 36


@pytest.mark.parametrize(("gates", "release"), [({}, "released"), ({"calm": {"drift": "judge"}}, "withheld")])
def test_a_fresh_round_that_fails_exits_3_and_withholds_only_behind_a_drift_gate(live, server, gates, release):
    live.config["gates"] = gates
    night(live, server, "pass")
    project = Project(live.write())
    assert project.cli("run").exit_code == 0
    bundle = project.reports / "bundle.zip"
    before = bundle.read_bytes()
    server.answer = lambda request: error(401)
    result = project.cli("run", "--rejudge", "--json")
    assert json.loads(result.stdout)["suites"]["demo"]["release"] == release
    assert (project.reports / "report.html").exists() == (not gates)
    assert gates or bundle.read_bytes() == before
    assert result.exit_code == 3 and "401" in result.stderr


def test_the_cost_of_a_run_and_of_the_last_round_are_told_apart(live):
    live.outputs.append({"system": "v1", "item_id": "new", "output": "More."})
    live.judge(rejudge=True, run_id="night")
    live.judge(run_id="idle")
    paid, idle = (judging.spent(live.suite(), "judge", run) for run in ("night", "idle"))
    assert (paid.run.calls, paid.run.cost, paid.round_cost) == (14, 14, 13)
    assert (idle.run.calls, idle.run.cost, idle.round_cost) == (0, 0, 13)
