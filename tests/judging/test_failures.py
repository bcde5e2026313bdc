import asyncio
import time

import pytest
from support.judge_server import HANG_UP, Raw, Says, error, verdict
from support.live_project import judge_settings

from eval_assets import judging
from eval_assets.errors import JudgingError
from eval_assets.judging import spending_progress

KEY = "sk-test-0123456789abcdef"


def test_every_worker_waits_out_a_retry_after(project, server):
    server.latency = 0.01
    project.config["instruments"]["second"] = judge_settings()
    project.outputs = project.outputs[:10]
    server.answer = lambda request: (
        error(429, headers={"Retry-After": "2"}) if request.number == 20 else verdict("pass")
    )
    project.judge()
    throttled = server.requests[19].time
    assert not [request for request in server.requests if throttled + 0.5 < request.time < throttled + 2]
    assert sum(request.time >= throttled + 2 for request in server.requests) >= 100 - 20 - 16
    assert len(server.requests) == 101
    assert [row["score"] for row in project.pinned() + project.pinned("second")] == [1] * 100


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (error(429, type="insufficient_quota"), "quota or credit is spent"),
        (error(429, error_code="enforced_spend_limit_reached"), "quota or credit is spent"),
        (error(400, "You have reached your specified API usage limits."), "quota or credit is spent"),
        (error(401, "Incorrect API key"), "key was refused"),
        (error(404, code="model_not_found"), "model or address is unknown"),
        (error(429, headers={"Retry-After": "86400"}), "asks to wait 86400 s"),
    ],
)
def test_a_lasting_fault_stops_at_once_and_keeps_what_was_finished(small, server, fault, reason):
    small.resource["concurrency"] = 2
    server.answer = lambda request: verdict("pass") if request.number <= 7 else fault
    with pytest.raises(JudgingError, match=reason):
        small.judge()
    assert len(server.requests) <= 7 + 2
    assert not small.rounds().pinned_file.exists() and not small.rounds().finished()
    server.answer, server.requests = lambda request: verdict("pass"), []
    small.judge()
    assert len(server.requests) == 13


def test_passing_faults_are_retried(small, server):
    faults = [error(500), error(529), HANG_UP, Raw(502, "<html>Bad gateway</html>"), error(200), error(429)]
    faults += [Raw(200, "<html>Maintenance</html>"), Raw(200, {}), Raw(200, ""), Raw(200, {"status": "starting"})]
    server.answer = lambda request: faults[request.number - 1] if request.number <= 10 else verdict("pass")
    small.judge()
    assert [row["score"] for row in small.pinned()] == [1] * 20
    assert len(server.requests) == 30


def test_a_call_has_a_deadline(small, server):
    async def answer(request):
        await asyncio.sleep(60 if request.number == 1 else 0)
        return verdict("pass")

    server.answer, small.resource["deadline_seconds"] = answer, 0.4
    started = time.monotonic()
    small.judge()
    assert len(small.pinned()) == 20 and time.monotonic() - started < 30


def test_a_server_that_is_down_is_not_sent_every_call(project, server):
    server.answer = lambda request: error(503)
    with pytest.raises(JudgingError, match="server failed"):
        project.judge()
    assert len({request.prompt for request in server.requests}) <= 16


def test_a_proxys_page_is_never_pinned_and_a_healthy_server_is_asked_again(small, server):
    server.answer = lambda request: Raw(200, "<html>Maintenance</html>")
    with pytest.raises(JudgingError, match=r"no reply in the \w+ protocol.*Maintenance"):
        small.judge()
    assert not small.rounds().pinned_file.exists()
    server.answer = lambda request: verdict("pass")
    small.judge()
    assert [row["score"] for row in small.pinned()] == [1] * 20


def test_one_call_that_keeps_failing_leaves_the_round_unfinished_and_alone_is_asked_again(small, server):
    is_cursed = lambda request: "Answer 2" in request.prompt and "polite" in request.prompt  # noqa: E731
    server.answer = lambda request: error(500) if is_cursed(request) else verdict("pass")
    with pytest.raises(JudgingError, match="item '002'"):
        small.judge()
    server.answer, server.requests = lambda request: verdict("pass"), []
    small.judge()
    assert [is_cursed(request) for request in server.requests] == [True]


def test_a_rejected_setting_fails_the_run_but_a_rejected_output_is_only_missing(project, server):
    server.answer = lambda request: error(400, "Unsupported value: temperature")
    with pytest.raises(JudgingError, match="Unsupported value: temperature"):
        project.judge()
    assert len(server.requests) < 30 and not project.journal()
    server.answer = lambda request: error(400, "Odd bytes.") if "Answer 7." in request.prompt else verdict("pass")
    project.judge()
    assert [row["item_id"] for row in project.pinned() if row["cause"] == "error"] == ["007"] * 5


def test_instruments_share_their_resources_concurrency(small, server):
    server.latency = 0.02
    small.config["instruments"]["second"] = judge_settings()
    small.judge()
    assert (server.most_in_flight, len(server.requests)) == (8, 40)


@pytest.mark.parametrize("limit", [{"requests_per_minute": 3000}, {"tokens_per_minute": 1_000_000}])
def test_instruments_share_their_resources_rate(project, server, limit):
    project.outputs = project.outputs[:2]
    project.resource |= limit
    project.config["instruments"]["second"] = judge_settings()
    started = time.monotonic()
    project.judge()
    assert server.requests[-1].time - started >= 19 * 0.02


def test_the_key_is_sent_and_never_kept_or_shown(small, server, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setenv("JUDGE_KEY", KEY + "\n")
    small.resource |= {"api_key_env": "JUDGE_KEY", "concurrency": 1}
    echoes = [Raw(200, f"<html>{KEY}</html>"), verdict("pass", KEY), error(401, f"Bad key {KEY}, or sk-te***cdef")]
    server.answer = lambda request: echoes[request.number - 1]
    with pytest.raises(JudgingError) as raised:
        small.judge()
    assert any(KEY in value for value in server.requests[0].headers.values())
    stored = "".join(path.read_text() for path in small.root.rglob("*") if path.is_file())
    assert "sk-te" not in stored + str(raised.value) + "".join(small.said) + caplog.text
    assert len(small.journal()) == 1


def test_an_unset_key_is_named_before_any_call(small, server):
    small.resource["api_key_env"] = "UNSET_JUDGE_KEY"
    with pytest.raises(JudgingError, match="UNSET_JUDGE_KEY is not set"):
        small.judge()
    assert not server.requests


@pytest.mark.parametrize(
    ("budget", "price", "message"),
    [
        ({"calls": 599}, None, "needs 600 judge calls, and its budget is 599"),
        ({"dollars": 0.5}, {"input": 10, "output": 10}, "would cost about"),
        ({"dollars": 100}, None, "price of judge 'judge' is unknown"),
    ],
)
def test_a_run_above_the_suites_budget_spends_nothing(project, server, budget, price, message):
    project.config["instruments"] = {"judge": judge_settings(price=price), "second": judge_settings(price=price)}
    project.config["budget"] = budget
    with pytest.raises(JudgingError, match=message):
        project.judge()
    assert not server.requests


def test_an_estimate_counts_what_is_left_and_writes_nothing(project, server):
    assert judging.estimate(project.judges())["judge"].calls == 300
    assert not (project.root / "store").exists() and not server.requests


def test_a_run_that_may_not_spend_does_not(small, server):
    with pytest.raises(JudgingError, match="on_change"):
        small.judge(may_spend=False)
    assert not server.requests
    small.judge()
    small.judge(may_spend=False)


def test_progress_gives_an_eta_and_the_running_cost(small, monkeypatch):
    monkeypatch.setattr(spending_progress, "FIRST_REPORT_SECONDS", 0)
    small.settings["price"] = {"input": 1000, "output": 0}  # A dollar for each call.
    small.judge()
    assert small.said[1].startswith("demo: 2 of 20 calls answered, $2.00, ETA 0:00:")
    assert small.said[-1] == "demo: 20 of 20 calls answered, $20.00"


def test_a_stop_waits_for_the_replies_that_are_paid_for(project, server):
    async def answer(request):
        await asyncio.sleep(0.2 if request.number < 4 else 0)
        return verdict("pass") if request.number < 4 else error(429, type="insufficient_quota")

    server.answer = answer
    with pytest.raises(JudgingError, match="quota"):
        project.judge()
    assert len(project.journal()) == 3


@pytest.mark.parametrize("echo", [r"ab\/c+SECRET=", r"ab/c\u002BSECRET\u003d", "ab%2Fc%2BSECRET%3D"])
def test_a_key_is_hidden_however_the_server_escapes_it(project, server, monkeypatch, echo):
    monkeypatch.setenv("JUDGE_KEY", "ab/c+SECRET=")
    project.resource["api_key_env"], project.outputs = "JUDGE_KEY", project.outputs[:1]
    server.answer = lambda request: Says(f'{{"evidence": "Sent {echo}.", "verdict": "pass"}}')
    project.judge()
    assert {row["rationale"] for row in project.pinned()} == {"Sent [key]."}
    assert "SECRET" not in str(project.pinned())
