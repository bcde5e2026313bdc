"""A round proves itself on a few calls, keeps to its budget, and has one model."""

import pytest
from support.judge_server import Raw, Says, error, verdict
from support.live_project import judge_settings

from eval_assets import judging
from eval_assets.errors import InputError, JudgingError


@pytest.fixture(params=["direct", "batch"])
def hundred(request, project):
    """20 items on 5 criteria."""
    project.outputs = project.outputs[:20]
    project.settings["batch"] = request.param == "batch"
    return project


def spent(project, *judges):
    return sum(row["cost"] or 0 for judge in judges or ["judge"] for row in project.journal(judge))


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Says("", stop="truncated"), "12 truncated.*`max_tokens`"),
        (Says("It is fine."), "12 unparseable.*One said: 'It is fine.'"),
        (Says("No.", stop="refused"), "12 refused"),
        (error(429, "Request too large on tokens per min (TPM): Limit 900."), "12 error.*`max_tokens`.*Limit 900"),
    ],
)
def test_unusable_replies_stop_a_new_round_and_are_asked_again_once_mended(hundred, server, reply, message):
    server.answer = lambda request: reply
    for runs in (1, 2):
        with pytest.raises(JudgingError, match=message):
            hundred.judge()
        assert len(server.requests) == len(hundred.journal()) == 12 * runs
    assert not hundred.rounds().pinned_file.exists()
    server.answer = lambda request: verdict("pass")
    hundred.judge()
    assert [row["score"] for row in hundred.pinned()] == [1] * 100


def test_a_system_added_to_a_round_gets_a_trial_of_its_own(hundred, server):
    hundred.judge()
    hundred.outputs += [row | {"system": "v2", "output": f"A long {row['output']}"} for row in hundred.outputs]
    server.answer = lambda request: Says("", stop="truncated")
    with pytest.raises(JudgingError, match="12 truncated"):
        hundred.judge()
    assert len(server.requests) == 100 + 12


def test_a_few_refusals_at_the_start_do_not_stop_a_round(hundred, server):
    is_refused = lambda request: any(f"Answer {i}." in request.prompt for i in range(4))  # noqa: E731
    server.answer = lambda request: Says("No.", stop="refused") if is_refused(request) else verdict("pass")
    hundred.judge()
    assert [row["cause"] for row in hundred.pinned()] == ["refused"] * 20 + [None] * 80
    assert len(server.requests) == 100


def test_a_refusal_is_not_bought_again_when_something_else_cuts_the_trial_short(project, server):
    project.outputs, project.resource["concurrency"] = project.outputs[:4], 1
    replies = {1: Says("No.", stop="refused"), 6: error(401)}
    server.answer = lambda request: replies.get(request.number, verdict("pass"))
    with pytest.raises(JudgingError, match="key was refused"):
        project.judge()
    project.judge()
    assert (len(server.requests), project.pinned()[0]["cause"]) == (21, "refused")


def test_a_cost_far_above_the_estimate_stops_until_the_budget_allows_it(hundred, server):
    hundred.settings["price"] = {"input": 0, "output": 100}
    server.answer = lambda request: verdict("pass", output_tokens=1800)
    whole = 9 if hundred.settings["batch"] else 18
    for budget in ({}, {"dollars": 4}):
        hundred.config["budget"] = budget
        with pytest.raises(JudgingError, match=r"9 times the estimate.*`budget: \{dollars: \d+\}`") as raised:
            hundred.judge()
        assert budget or f"about ${whole}.00 where" in str(raised.value)
    assert len(server.requests) == 24 and not hundred.rounds().pinned_file.exists()
    hundred.config["budget"] = {"dollars": 20}
    hundred.judge()
    assert len(server.requests) == 100 and spent(hundred) == pytest.approx(whole)

    assert judging.estimate(hundred.judges(), "2090-01-01T00-00-00Z")["judge"].cost == pytest.approx(whole)


def test_the_budget_is_a_cap_across_judges_when_later_replies_are_dear(hundred, server):
    hundred.settings["price"] = {"input": 0, "output": 100}
    hundred.config["instruments"]["two"] = dict(hundred.settings)
    hundred.config["budget"] = {"dollars": 5}
    server.answer = lambda request: verdict("pass", output_tokens=100 if request.number <= 40 else 2048)
    for _ in ("the first judge's step", "the next one's, in another process"):
        with pytest.raises(JudgingError, match=r"budget of \$5.00 is spent|the run stopped"):
            hundred.judge(run_id="one-run")
    assert 5 - 0.21 < spent(hundred, "judge", "two") <= 5


def test_a_budget_that_covers_the_real_cost_suffices(hundred, server):
    hundred.settings["price"] = {"input": 0, "output": 100}
    hundred.config["budget"] = {"dollars": 2.3}
    server.answer = lambda request: verdict("pass", output_tokens=200)
    hundred.judge()
    assert len(hundred.pinned()) == len(server.requests) == 100


def test_replies_of_unknown_cost_count_at_the_most_that_they_can_cost(project, server):
    project.settings.update(price={"input": 0, "output": 100}, max_tokens=1000)
    project.config["budget"] = {"dollars": 6.05}
    server.answer = lambda request: Raw(200, {"choices": [{"message": {"content": verdict("pass").text}}]})
    with pytest.raises(JudgingError, match="budget"):
        project.judge()
    assert len(server.requests) == 60


def test_a_round_takes_no_verdicts_from_another_model_and_a_fresh_round_replaces_it(hundred, server):
    server.answer = lambda request: verdict("fail", model="judge-2026")
    hundred.judge()
    pinned = hundred.pinned()
    hundred.outputs += [row | {"system": "v2", "output": "New."} for row in hundred.outputs]
    server.answer = lambda request: verdict("pass", model="judge-2027")
    with pytest.raises(JudgingError, match=r"judged by judge-2026, .* as judge-2027.*--rejudge.*pin demo judge"):
        hundred.judge()
    wasted = 12 if hundred.settings["batch"] else 1
    assert hundred.pinned() == pinned and len(server.requests) == 100 + wasted
    assert [(row["score"], row["returned_model"]) for row in hundred.journal()[100:]] == [(None, "judge-2027")] * wasted

    with pytest.raises(JudgingError, match="Make the fresh round the one that counts"):
        hundred.judge(rejudge=True)
    judging.pin(hundred.judges())
    before = len(server.requests)
    hundred.judge()
    assert [row["returned_model"] for row in hundred.pinned()] == ["judge-2027"] * 200
    assert len(server.requests) == before


def test_a_model_that_changes_within_a_round_stops_every_judge(project, server):
    project.config["instruments"]["two"] = judge_settings(model="steady")
    moved = lambda request: request.number > 60 and request.body["model"] != "steady"  # noqa: E731
    server.answer = lambda request: verdict("pass", model="judge-new" if moved(request) else None)
    with pytest.raises(JudgingError, match=r"answers as judge-new|the run stopped"):
        project.judge()
    assert len(server.requests) <= 60 + 3 * 8 and not project.rounds().pinned_file.exists()


COUNTED = {"prompt_tokens": 500, "completion_tokens": 1000}


@pytest.mark.parametrize(
    "body",
    [
        {"choices": [{"message": {"content": verdict("pass").text}}], "usage": dict.fromkeys(COUNTED, 0)},
        {"choices": [{"message": {"content": "It br"}, "finish_reason": "error"}], "usage": COUNTED},
    ],
    ids=["counts of zero", "a billed failure"],
)
def test_no_kind_of_reply_escapes_the_budget(project, server, body):
    project.outputs = project.outputs[:4]
    project.settings.update(price={"input": 0, "output": 100}, max_tokens=1000)
    project.config["budget"] = {"dollars": 0.55}
    server.answer = lambda request: Raw(200, body)
    with pytest.raises(JudgingError, match="budget"):
        project.judge()
    assert len(server.requests) == 5


def test_params_cannot_send_a_larger_cap_than_the_budget_reckons_with(project, server):
    project.outputs, project.config["budget"] = project.outputs[:1], {"dollars": 1}
    project.settings.update(price={"input": 0, "output": 1}, params={"max_tokens": 300})
    project.judge()
    assert server.requests[0].body["max_completion_tokens"] == 300
    project.settings["params"] = {"max_tokens": None, "max_completion_tokens": None}
    with pytest.raises(InputError, match="removes both caps"):
        project.judge()
