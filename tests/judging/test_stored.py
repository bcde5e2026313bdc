"""Stored replies are read again or carried over, and never bought again."""

import json
import shutil

import pytest
from support.judge_server import Says, verdict
from support.live_project import LiveProject
from support.old_release import judge_as_released
from support.projects import Project

from eval_assets import judging
from eval_assets.errors import JudgingError

FENCED = Says(f"```json\n{verdict('pass').text}\n```")


@pytest.fixture
def live(small):
    small.config["rubric"]["criteria"] = {"good": "The answer is good."}
    small.outputs = [{"system": "v1", "item_id": f"{i:02}", "input": f"Q{i}?", "output": f"#{i}#"} for i in range(20)]
    return small


def item(request):
    return int(request.prompt.split("#")[1])


def test_a_calls_key_is_the_one_that_the_first_release_gave_it(tmp_path):
    project = LiveProject(tmp_path, "http://127.0.0.1:1/v1", items=1)
    project.config["rubric"]["criteria"] = {"good": "The answer is good."}
    (judge,) = project.judges()
    assert (judge.setup, next(judge.calls()).slot.key) == ("054e2685b1f2", "6766d35d2a420e487176ab102599951f")


@pytest.mark.parametrize("is_clone", [False, True])
def test_wrapped_verdicts_that_an_earlier_release_lost_are_read_again(live, server, is_clone):
    live.settings["price"] = {"input": 10, "output": 0}
    live.outputs += [row | {"system": "v2"} for row in live.outputs]
    server.answer = lambda request: FENCED if item(request) else Says("It is fine.")
    judge_as_released(live, server)
    assert {row["cause"] for row in live.pinned()} == {"unparseable"}
    if is_clone:
        shutil.rmtree(live.root / "store")
    for _ in range(2):
        live.judge()
        assert [row["score"] for row in live.pinned()] == ([None] + [1] * 19) * 2
    assert not server.requests and len(live.journal()) == 40 + 38
    assert sum(row["cost"] for row in live.pinned()) == pytest.approx(0.2)


@pytest.mark.parametrize("small", ["openai"], indirect=True)
def test_reading_again_raises_no_drift_alarm_and_counts_each_cost_once(live, server):
    live.settings["price"] = {"input": 10, "output": 0}
    live.config["gates"] = {"stable": {"drift": "judge"}}
    server.answer = lambda request: FENCED
    judge_as_released(live, server, rounds=2)
    project = Project(live.root)
    assert project.evaluate()["gates"]["stable"]["status"] == "pass" and not server.requests
    assert project.query("SELECT round(sum(cost), 6), count(score) FROM verdicts") == [(0.4, 40)]


def test_a_score_that_an_earlier_release_gave_to_a_cut_prompt_stops_counting(live, server):
    live.outputs[3]["context"] = "A long policy about refunds. " * 2000
    server.answer = lambda request: verdict("pass", input_tokens=2050 if item(request) == 3 else 200)
    judge_as_released(live, server)
    live.judge()
    assert [row["cause"] for row in live.pinned()] == [None] * 3 + ["prompt_cut"] + [None] * 16
    assert not server.requests


@pytest.mark.parametrize("is_released", [False, True])
def test_raising_max_tokens_asks_again_only_for_what_was_truncated(live, server, is_released):
    live.settings["max_tokens"] = 500
    cut_off = Says("", stop="truncated", output_tokens=500)
    server.answer = lambda request: cut_off if item(request) % 5 == 0 else verdict("fail")
    judge_as_released(live, server) if is_released else live.judge()
    shutil.rmtree(live.root / "store")
    live.settings["max_tokens"], server.requests = 8000, []
    assert judging.estimate(live.judges())["judge"].calls == 4 and not (live.root / "store").exists()
    server.answer = lambda request: verdict("pass", output_tokens=3000)
    live.judge()
    assert [row["score"] for row in live.pinned()] == [1, 0, 0, 0, 0] * 4
    live.settings["max_tokens"] = 4000
    live.judge()
    assert sorted(map(item, server.requests)) == [0, 5, 10, 15]


def test_changing_max_tokens_is_no_way_to_ask_again_for_deleted_verdicts_alone(live, server):
    live.judge()
    shutil.rmtree(live.root / "store")
    live.rounds().pinned_file.write_text("".join(json.dumps(row) + "\n" for row in live.pinned()[3:]))
    live.settings["max_tokens"] = 4000
    live.judge()
    assert len(server.requests) == 40


def test_a_round_that_an_earlier_release_mixed_keeps_counting(live, server):
    server.answer = lambda request: verdict("pass", model=f"judge-{item(request) % 2}")
    judge_as_released(live, server)
    live.outputs.append({"system": "v1", "item_id": "new", "output": "#20#"})
    live.judge()
    assert [row["score"] for row in live.pinned()] == [1] * 21 and len(server.requests) == 1


@pytest.mark.parametrize("is_first", [False, True])
def test_a_round_whose_model_changed_under_it_is_not_resumed(live, server, is_first):
    if not is_first:
        live.judge()
    moves_at = len(server.requests) + 14
    server.answer = lambda request: verdict("pass", model="judge-new" if request.number > moves_at else None)
    with pytest.raises(JudgingError, match="answers as judge-new"):
        live.judge(rejudge=True)
    if is_first:
        with pytest.raises(JudgingError, match="Make the fresh round the one that counts"):
            live.judge(rejudge=True)
    else:
        live.judge(rejudge=True)
    judging.pin(live.judges())
    live.judge()
    assert [row["returned_model"] for row in live.pinned()] == ["judge-new"] * 20
