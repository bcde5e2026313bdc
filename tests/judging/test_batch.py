from datetime import UTC, datetime

import dagster as dg
import pytest
from support.judge_server import error, verdict

from eval_assets import build_definitions, judging
from eval_assets.errors import JudgingError
from eval_assets.judging import batch


@pytest.fixture
def batched(small):
    small.settings["batch"] = True
    return small


def test_a_batch_gives_each_output_its_own_verdict_at_half_price(batched, server, monkeypatch):
    monkeypatch.setattr(batch, "LARGEST_BATCH", 8)
    model, cost = {"openai": ("gpt-5.4-mini", 0.0006), "anthropic": ("claude-haiku-4-5", 0.00075)}[
        batched.resource["protocol"]
    ]
    batched.settings["model"] = model
    server.answer = lambda request: verdict("fail" if "Answer 1" in request.prompt else "pass")
    batched.judge()
    assert [row["score"] for row in batched.pinned()] == [1] * 5 + [0] * 5 + [1] * 10
    assert [row["cost"] for row in batched.pinned()] == pytest.approx([cost] * 20)
    assert len(server.batches) == 3


@pytest.mark.parametrize("still_batched", [True, False])
def test_a_restart_collects_the_batch_that_was_waiting(batched, server, monkeypatch, still_batched):
    async def interrupt(seconds):
        raise OSError("The machine went down.")

    server.batches_end = False
    with monkeypatch.context() as patch, pytest.raises(JudgingError, match="went down"):
        patch.setattr(batch, "asyncio", type("Interrupted", (), {"sleep": staticmethod(interrupt)}))
        batched.judge()
    server.batches_end = True
    assert judging.estimate(batched.judges())["judge"].calls == 0
    batched.settings["batch"] = still_batched
    batched.judge()
    assert (len(server.batches), len(server.requests), len(batched.pinned())) == (1, 20, 20)


def test_a_batch_whose_receipt_was_lost_is_found_and_not_submitted_again(batched, server):
    batched.judge()
    server.answer, server.drop_batch_receipt = lambda request: verdict("fail"), True
    with pytest.raises(JudgingError, match="connection"):
        batched.judge(rejudge=True)
    server.drop_batch_receipt = False
    batched.judge(rejudge=True)
    assert len(server.batches) == 2
    assert [summary.mean for summary in batched.rounds().finished().values()] == [1, 0]


def test_the_next_night_collects_a_waiting_batch_before_it_starts_another_round(batched, server):
    def round_of(day):
        context = dg.build_schedule_context(scheduled_execution_time=datetime(2090, 1, day, tzinfo=UTC))
        schedule = build_definitions(batched.root).resolve_schedule_def("nightly_demo")
        return schedule.evaluate_tick(context).run_requests[0].tags["eval_assets/rejudge"]

    batched.config["nightly"] = {"cron": "0 0 * * *"}
    batched.judge()
    server.drop_batch_receipt = True
    with pytest.raises(JudgingError):
        batched.judge(rejudge=(first := round_of(1)))
    server.drop_batch_receipt = False
    batched.judge(rejudge=round_of(2))

    assert len(server.batches) == 2 and list(batched.rounds().finished())[1:] == [first]
    assert round_of(3) not in batched.rounds().finished()


def test_only_the_failed_requests_of_a_batch_are_submitted_again(batched, server):
    server.answer = lambda request: error(500) if request.number <= 3 else verdict("pass")
    with pytest.raises(JudgingError, match="server failed"):
        batched.judge()
    batched.judge()
    assert (len(server.requests), len(batched.pinned())) == (23, 20)
