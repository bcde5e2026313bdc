from datetime import UTC, datetime, timedelta

import pytest
from support.examples import wait_for
from support.judge_server import JudgeServer, verdict
from support.live_project import LiveProject
from support.projects import Project
from support.webserver import ENDED, succeeds, ui

pytestmark = pytest.mark.browser
ITEMS = 40


def test_a_tick_launched_by_hand_catches_a_drifting_judge_and_the_real_night_still_runs(page, tmp_path):
    page.set_default_timeout(120_000)
    with JudgeServer() as judge:
        live = LiveProject(tmp_path / "project", judge.base_url(), items=ITEMS)
        live.config["rubric"]["criteria"] = {"good": "The answer is good."}
        live.config["gates"] = {"steady": {"drift": "judge"}}
        live.config["nightly"] = {"cron": f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"}
        live.settings["price"] = {"input": 10, "output": 0}
        live.config["budget"] = {"dollars": 10}
        live.judge()
        project = Project(live.write())
        assert succeeds(project, "run", "--rejudge")
        judge.answer = lambda request: verdict("fail" if request.number % 2 else "pass")

        with ui(project) as server:
            night = (datetime.now(UTC) + timedelta(seconds=120)).replace(second=0, microsecond=0)
            live.config["nightly"] = {"cron": f"{night.minute} {night.hour} * * *"}
            live.write()
            server.reload()
            page.goto(f"{server.url}/locations/eval_assets/schedules/nightly_demo")
            page.get_by_role("button", name="Preview tick result").click()
            page.get_by_role("button", name="Continue").click()
            page.get_by_role("button", name="Launch all").click()

            def nights():
                runs = server.runs()[:-1]
                return [run for run in runs if "eval_assets/rejudge" in run["tags"] and run["status"] in ENDED]

            assert wait_for(nights, 180)[-1]["status"] == "FAILURE"
            assert not (project.reports / "report.html").exists()
            wait_for(lambda: server.checks("demo/gates")["gate_steady"] == "FAILED")
            page.goto(f"{server.url}/assets/demo/judge/judge")
            # Each call reads 1,000 tokens, at 10 dollars a million.
            assert "0.4" in page.get_by_role("row").filter(has_text="latest round's cost").inner_text()

            wait_for(lambda: len(nights()) == 2, 240)
            assert night.isoformat() in [run["tags"].get("dagster/run_key") for run in nights()]
            assert server.checks("demo/report") == {"released": "FAILED"}
        assert len(judge.requests) == 4 * ITEMS and len(live.rounds().finished()) == 4
