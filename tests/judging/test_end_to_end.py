"""Live judges through the command line and Dagster."""

import asyncio
import json
import shutil
from datetime import UTC, datetime

import dagster as dg
import pytest
from support.judge_server import Says, error, verdict
from support.live_project import LiveProject, judge_settings, read_lines
from support.projects import Project

from eval_assets import build_definitions

pytestmark = pytest.mark.journeys


@pytest.fixture
def live(tmp_path, server):
    """20 items on one criterion."""
    project = LiveProject(tmp_path / "project", server.base_url(), items=20)
    project.config["rubric"]["criteria"] = {"good": "The answer is good."}
    return project


def cli(live, *arguments):
    return Project(live.write()).cli(*arguments)


def run(live, *options):
    result = cli(live, "run", "--json", *options)
    document = json.loads(result.stdout)
    return result.exit_code, document["suites"].get("demo"), document.get("error")


def failing(*items, **more):
    return lambda request: verdict("fail" if any(f"Answer {i}." in request.prompt for i in items) else "pass", **more)


def test_a_clone_gets_the_same_numbers_for_nothing_and_rejudging_cannot_reroll_a_gate(live, server):
    live.config["gates"] = {"good": {"system": "v1", "instrument": "judge", "at_least": 0.7}}
    server.answer = failing(*range(5))
    code, first, _ = run(live)
    assert (code, first["scores"]["v1"]["judge"]["estimate"]) == (1, 0.75)
    assert first["gates"]["good"]["status"] == "inconclusive"
    shutil.rmtree(live.root / "store")

    server.answer = failing()
    for _ in range(9):
        live.judge(rejudge=True)
    last = run(live, "--rejudge")[1]
    assert (last["scores"], last["gates"], len(server.requests)) == (first["scores"], first["gates"], 20 + 10 * 20)
    assert Project(live.root).query("SELECT count(DISTINCT round), count(*) FROM verdicts") == [(11, 220)]

    assert cli(live, "pin", "demo", "judge").exit_code == 0
    code, pinned, _ = run(live)
    assert (code, pinned["scores"]["v1"]["judge"]["estimate"], len(server.requests)) == (0, 1, 220)


def test_the_drift_gate_needs_a_later_round_and_fails_on_a_shift_or_a_new_model_name(live, server):
    live.config["gates"] = {"stable": {"drift": "judge"}}
    assert run(live)[1]["gates"]["stable"]["status"] == "blocked"
    server.answer = failing(3)
    assert run(live, "--rejudge")[0] == 0

    server.answer = failing(*range(12))
    code, suite, _ = run(live, "--rejudge")
    found = suite["drift"]["judge"]
    assert (code, suite["gates"]["stable"]["status"], found["down"], found["shift"]) == (1, "fail", 12, -0.6)
    assert [night["mean"] for night in found["trend"]] == [1, 0.95, 0.4]
    assert Project(live.root).query("SELECT item_id FROM drift_flips ORDER BY 1") == [(f"{i:03}",) for i in range(12)]
    assert not (live.root / "reports" / "demo" / "report.html").exists()

    server.answer = failing(model="judge-1-new")
    assert "from judge-1 to judge-1-new" in run(live, "--rejudge")[1]["gates"]["stable"]["reason"]
    cli(live, "pin", "demo", "judge")
    assert run(live)[0] == 0


def test_a_panel_across_protocols_is_one_instrument_and_a_refusal_is_missing(live, server):
    live.config["instruments"] |= {"claude": judge_settings(resource="other"), "both": {"panel": ["judge", "claude"]}}
    live.write()
    other = {"protocol": "anthropic", "base_url": server.base_url("anthropic")}
    (live.root / "resources" / "other.yaml").write_text(json.dumps(other))

    def answer(request):
        if "Answer 0." in request.prompt:
            return Says("No.", stop="refused")
        return verdict("pass" if request.protocol == "openai" else "fail")

    server.answer = answer
    both = run(live)[1]["scores"]["v1"]["both"]
    assert (both["estimate"], both["missing"]) == (0.5, 1)


def test_unfinished_judging_exits_3_and_withdraws_the_report(live, server):
    assert run(live)[0] == 0
    live.config["rubric"]["criteria"]["good"] = "The answer is very good."
    assert not Project(live.write()).materialize("report").success
    server.answer = lambda request: error(429, type="insufficient_quota")
    code, suite, message = run(live)
    assert (code, suite["release"]) == (3, "withheld") and "quota" in message
    assert not (live.root / "reports" / "demo" / "report.html").exists()


def test_the_budget_covers_all_judges_and_a_dry_run_only_estimates(live, server):
    live.config["instruments"] = {name: judge_settings(price={"input": 0, "output": 100}) for name in ("judge", "two")}
    code, estimate, _ = run(live, "--dry-run")
    assert (code, estimate["calls"], estimate["cost"]) == (0, 40, pytest.approx(40 * 200 * 100 / 1e6))
    assert "40 calls" in cli(live, "run", "--dry-run").stdout
    assert not (live.root / "store").exists() and not (live.dir / "frozen.lock").exists()
    live.config["budget"] = {"calls": 30}
    assert run(live, "--dry-run")[0] == run(live)[0] == 3
    code, estimate, message = run(live, "--dry-run", "absent", "demo")
    assert (code, estimate["calls"]) == (2, 40) and "absent" in message
    assert not server.requests


@pytest.mark.filterwarnings("ignore:coroutine .*shutdown_asyncgens")  # Dagster's own loop.
def test_materializing_one_judge_pays_for_that_one_alone_even_in_a_notebooks_running_loop(live, server):
    async def cell():
        return Project(live.write()).materialize("frozen", "judge/two")

    live.config["instruments"]["two"] = judge_settings(model="judge-2")
    assert asyncio.run(cell()).success
    assert [request.body["model"] for request in server.requests] == ["judge-2"] * 20


def test_the_schedule_runs_by_default_and_a_retry_of_its_night_asks_for_the_rest(live, server):
    live.config["nightly"] = {"cron": "0 2 * * *", "timezone": "Europe/Paris"}
    live.config["gates"] = {"stable": {"drift": "judge"}}
    live.judge()
    definitions = build_definitions(live.root)
    schedule = definitions.resolve_schedule_def("nightly_demo")
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
    context = dg.build_schedule_context(scheduled_execution_time=datetime(2090, 1, 1, 1, tzinfo=UTC))
    (request,) = schedule.evaluate_tick(context).run_requests
    config = {"resources": {"judge_loopback": {"config": {"concurrency": 1}}}}
    config["loggers"] = {"console": {"config": {"log_level": "CRITICAL"}}}
    job = definitions.resolve_job_def("evaluate_demo")
    server.answer = lambda request: error(401) if request.number == 33 else verdict("pass")
    assert not job.execute_in_process(config, tags=request.tags, raise_on_error=False).success
    assert len(server.requests) == 33
    assert job.execute_in_process(config, tags=request.tags).success
    assert len(server.requests) == 41 and request.tags["eval_assets/rejudge"] in live.rounds().finished()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nightly": {"cron": "every night"}}, "not a cron expression"),
        ({"instruments": {"judge": judge_settings(resource="lopback")}}, "Did you mean 'loopback'"),
        ({"instruments": {"judge": judge_settings(systems="v9")}}, "'v9', which has no outputs"),
    ],
)
def test_a_mistaken_setting_is_named_before_any_call(live, server, change, message):
    live.config |= change
    code, _, said = run(live)
    assert code == 2 and message in said and not server.requests


def test_rewrites_join_the_frozen_set_once(live, server):
    live.config["instruments"]["two"] = judge_settings(model="judge-2")
    live.config["probe"] = {"original": "v1", "rewrite": "plain", "judge": "judge", "control": "two"}
    live.config["columns"] = {"output": "answer", "topic": "Subject"}
    live.outputs = [{"answer": row.pop("output"), "Subject": "tax", **row} for row in live.outputs]
    project = Project(live.write())
    command = "rewrite", "demo", "--resource", "loopback", "--model"
    assert "third model" in project.cli(*command, "judge-2").stderr

    def restyle(request):
        text = request.prompt.split(">\n")[1].split("\n<")[0]
        is_cut = text == "Answer 3." and request.body["model"] == "writer"
        return Says(json.dumps({"rewrite": text.lower()}), stop="truncated" if is_cut else "normal")

    server.answer = restyle
    assert "1 truncated" in project.cli(*command, "writer").stderr
    assert [project.cli(*command, "other-writer").exit_code for _ in range(2)] == [0, 0]
    assert len(server.requests) == 21
    rows = read_lines(live.dir / "rewrites" / "plain.jsonl")
    assert {(row["input"], row["answer"]) for row in rows} == {(f"Question {i}?", f"answer {i}.") for i in range(20)}

    server.answer = lambda r: verdict("fail" if "\nanswer" in r.prompt and r.body["model"] == "judge-1" else "pass")
    probe = json.loads(project.cli("run", "--json").stdout)["suites"]["demo"]["probe"]
    assert (probe["estimate"], probe["n"]) == (1, 20)
    assert project.query("SELECT count(*) FROM verdicts") == [(80,)]
