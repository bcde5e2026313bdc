"""Servers as they are, each imitated on loopback."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from support import vendors
from support.judge_server import Raw, error, verdict

from eval_assets.errors import JudgingError
from eval_assets.judging import batch
from eval_assets.judging.cost import Prices, Usage
from eval_assets.judging.cutting import least_tokens, was_cut
from eval_assets.suite import Live

DOCS = (Path(__file__).parents[2] / "docs" / "judges.md").read_text(encoding="utf-8")
RESOURCES = dict(re.findall(r"^# resources/(\w+)\.yaml.*\n((?:\w.*\n)+)", DOCS, re.MULTILINE))
LONG = "The policy allows a refund within thirty days of the purchase. " * 300


@pytest.fixture
def twenty(project):
    project.outputs = project.outputs[:4]
    return project


@pytest.mark.parametrize("name", sorted({*RESOURCES, *vendors.VENDORS}))
def test_each_resource_file_in_the_docs_works_with_its_server(twenty, server, monkeypatch, name):
    twenty.resource = yaml.load(RESOURCES[name], yaml.BaseLoader)
    for variable in re.findall(r"\w+_API_KEY", RESOURCES[name]):
        monkeypatch.setenv(variable, "invented-key")
    own_path = urlsplit(twenty.resource.get("base_url", server.base_url(twenty.resource["protocol"]))).path
    twenty.resource["base_url"] = f"http://127.0.0.1:{server.port}{own_path}"
    server.answer = vendors.VENDORS[name]
    twenty.judge()
    assert [row["score"] for row in twenty.pinned()] == [1] * 20
    assert ("invented-key" in str(server.requests[-1].headers)) == ("_API_KEY" in RESOURCES[name])


def test_a_batch_is_sent_again_without_a_field_that_was_rejected(twenty, server):
    server.answer, twenty.settings["batch"] = vendors.openai, True
    twenty.judge()
    assert [row["score"] for row in twenty.pinned()] == [1] * 20 and len(server.batches) == 2


def test_a_rejected_cap_is_never_left_out_altogether(twenty, server):
    caps = lambda request: [name for name in request.body if name.startswith("max_")]  # noqa: E731
    server.answer = lambda request: error(400, f"{caps(request)[0]} is too large")
    with pytest.raises(JudgingError, match="max_completion_tokens is too large"):
        twenty.judge()
    assert all(map(caps, server.requests))


def test_thinking_that_is_only_in_the_total_is_paid_for(twenty, server):
    server.answer, twenty.settings["price"] = vendors.gemini, {"input": 1, "output": 10}
    twenty.judge()
    assert {(row["output_tokens"], row["cost"]) for row in twenty.pinned()} == {(320, 0.0034)}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(403, "Your input was flagged", metadata={"flagged_input": "my credit balance"}), "refused"),
        (error(429, "Request too large for the model on tokens per min (TPM): Limit 30000, Requested 52000."), "error"),
    ],
)
def test_an_output_that_a_server_will_never_take_is_only_missing(twenty, server, fault, cause):
    server.answer = lambda request: fault if "Answer 2." in request.prompt else verdict("pass")
    twenty.judge()
    assert [row["cause"] for row in twenty.pinned()] == [None] * 10 + [cause] * 5 + [None] * 5
    assert len(server.requests) == 20


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(403, "Forbidden"), "key was refused"),
        (error(400, "API key not valid. Please pass a valid API key."), "key was refused"),
        (Raw(200, {"choices": [{"error": {"code": 402, "message": "No credit."}}]}), "credit is spent"),
    ],
)
def test_a_lasting_fault_is_named_whatever_its_status(twenty, server, fault, message):
    server.answer = lambda request: fault
    with pytest.raises(JudgingError, match=message):
        twenty.judge()


@pytest.mark.parametrize("is_batch", [False, True])
def test_a_cut_prompt_stops_a_new_round_and_a_longer_context_mends_it(twenty, server, is_batch):
    server.answer, twenty.settings["batch"] = vendors.ollama, is_batch
    twenty.outputs[1]["context"] = LONG
    with pytest.raises(JudgingError, match=r"prompt_cut.*OLLAMA_CONTEXT_LENGTH"):
        twenty.judge()
    assert not twenty.rounds().pinned_file.exists()
    assert not [row for row in twenty.journal() if row["item_id"] == "001" and row["score"] is not None]
    server.answer = partial(vendors.ollama, context=8192)
    twenty.judge()
    assert [row["score"] for row in twenty.pinned()] == [1] * 20


@pytest.mark.parametrize("is_batch", [False, True])
def test_a_prompt_cut_later_in_a_round_is_missing(twenty, server, is_batch):
    server.answer, twenty.settings["batch"] = vendors.ollama, is_batch
    twenty.judge()
    twenty.outputs.append({"system": "v1", "item_id": "long", "input": LONG, "output": "Yes."})
    twenty.judge()
    assert [(row["score"], row["cause"]) for row in twenty.pinned()[20:]] == [(None, "prompt_cut")] * 5
    assert "5 prompt_cut" in twenty.said[-2] and "raise `max_tokens` by one" in twenty.said[-2]
    server.answer, twenty.settings["max_tokens"] = partial(vendors.ollama, context=8192), 2049
    twenty.judge()
    assert [row["score"] for row in twenty.pinned()] == [1] * 25 and len(server.requests) == 30


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Raw(400, "<html>Bad request</html>"), "proxy or firewall"),
        (Raw(403, "<!DOCTYPE html>Blocked"), "proxy or firewall"),
        (error(499, "The operation was cancelled."), "server failed"),
    ],
)
def test_a_passing_fault_with_a_clients_status_is_never_pinned(twenty, server, fault, message):
    is_hit = lambda request: "Answer 2." in request.prompt and "polite" in request.prompt  # noqa: E731
    server.answer = lambda request: fault if is_hit(request) else verdict("pass")
    with pytest.raises(JudgingError, match=f"{message}.*item '002'"):
        twenty.judge()
    server.answer, server.requests = lambda request: verdict("pass"), []
    twenty.judge()
    assert [row["score"] for row in twenty.pinned()] == [1] * 20 and len(server.requests) == 1


@pytest.mark.parametrize(
    ("choices", "tokens", "cause"), [([], 0, "unparseable"), ([{"message": {"content": "Let me"}}], 2048, "truncated")]
)
def test_a_paid_reply_with_no_stop_reason_is_bought_once_and_its_cause_named(twenty, server, choices, tokens, cause):
    odd = Raw(200, {"choices": choices, "usage": {"prompt_tokens": 900, "completion_tokens": tokens}})
    server.answer = lambda request: odd if "Answer 3." in request.prompt else verdict("pass")
    twenty.judge()
    assert [row["cause"] for row in twenty.pinned()] == [None] * 15 + [cause] * 5 and len(server.requests) == 20


@pytest.mark.parametrize(
    ("read", "is_cut"), [(2050, True), (3072, True), (900, True), (3600, False), (3100, False), (9, False), (0, False)]
)
def test_a_count_is_a_cut_if_it_is_too_low_for_the_text(read, is_cut):
    assert was_cut(read, least_tokens(LONG)) == is_cut  # 3,300 words and 300 full stops.


def test_the_implicit_cache_breakpoint_is_turned_off_for_models_that_have_one(twenty, server):
    twenty.outputs[0]["context"] = "Long. " * 1000
    twenty.settings["model"] = "gpt-6-luna"
    twenty.judge()
    assert all(request.body["prompt_cache_options"] == {"mode": "explicit"} for request in server.requests)
    marked = [request for request in server.requests if "prompt_cache_breakpoint" in str(request.body)]
    assert {"Long." in request.prompt for request in marked} == {True} and len(marked) == 5


def test_batches_shrink_to_fit_a_models_queue(project, server, monkeypatch):
    monkeypatch.setattr(batch, "LARGEST_BATCH", 100)
    server.queue_limit, project.settings["batch"] = 9000, True
    project.judge()
    assert len(project.pinned()) == len(server.requests) == 300
    assert sum(made.get("status") == "failed" for made in server.batches) <= 3


def test_a_queue_with_no_room_at_all_is_named(twenty, server):
    server.queue_limit, twenty.settings["batch"] = 10, True
    with pytest.raises(JudgingError, match=r"Enqueued token limit.*`batch: false`"):
        twenty.judge()


def test_a_batch_on_azure_is_half_price():
    judge = Live(kind="model", resource="azure", model="gpt-5.4-mini")
    prices = Prices(judge, "openai", "https://my-resource.openai.azure.com/openai/v1")
    assert [prices.of(Usage(1000, 100), batch=is_batch) for is_batch in (False, True)] == pytest.approx([12e-4, 6e-4])
