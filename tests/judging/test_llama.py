"""Both protocols against llama.cpp's server. The model is tiny, so this tests the protocol and not the judging."""

import json
import os
import time
import urllib.request
from contextlib import suppress

import pytest
from support.live_project import LiveProject

from eval_assets.errors import JudgingError
from eval_assets.judging.cutting import least_tokens

pytestmark = pytest.mark.llama
both_protocols = pytest.mark.parametrize("protocol", ["openai", "anthropic"])


@pytest.fixture
def on_llama(tmp_path, monkeypatch):
    def make(protocol, server="LLAMA_URL"):
        url = os.environ.get(server) or pytest.fail("Run these through scripts/test-llama.sh.")
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
                break
            time.sleep(0.2)
        monkeypatch.setenv("LLAMA_KEY", "llama-test-key")
        project = LiveProject(tmp_path, url + ("/v1" if protocol == "openai" else ""), protocol, items=2)
        project.resource |= {"concurrency": 2, "api_key_env": "LLAMA_KEY"}
        project.config["rubric"]["criteria"] = {"polite": "The answer is polite.", "brief": "The answer is brief."}
        project.settings.update(max_tokens=200, params={"temperature": 0})
        return project

    return make


@pytest.mark.parametrize(("protocol", "server"), [("openai", "LLAMA_URL"), ("anthropic", "LLAMA_GRAMMAR_URL")])
def test_verdicts_are_stored_with_their_tokens_and_not_asked_for_again(on_llama, protocol, server):
    project = on_llama(protocol, server)
    project.judge()
    rows = project.pinned()
    assert len(rows) == 4
    for row in rows:
        assert row["score"] == {"pass": 1, "fail": 0}[json.loads(row["reply"])["verdict"]]
        assert row["input_tokens"] > 50 and row["output_tokens"] > 5 and row["returned_model"]
    project.judge()
    assert len(project.journal()) == 4


def test_the_schema_keeps_a_numeric_verdict_on_its_scale(on_llama):
    project = on_llama("openai")
    project.config["rubric"]["scale"] = [11, 13]
    project.judge()
    assert {row["score"] for row in project.pinned()} <= {11, 12, 13}


@both_protocols
def test_replies_cut_off_by_the_cap_stop_the_round(on_llama, protocol):
    project = on_llama(protocol)
    project.settings["max_tokens"] = 2
    with pytest.raises(JudgingError, match=r"4 truncated.*`max_tokens`"):
        project.judge()
    assert not project.rounds().pinned_file.exists()


@pytest.mark.parametrize(("protocol", "server"), [("openai", "LLAMA_URL"), ("anthropic", "LLAMA_GRAMMAR_URL")])
def test_a_prompt_longer_than_the_context_never_gives_a_score(on_llama, protocol, server):
    project = on_llama(protocol, server)
    short, long = project.outputs[0], project.outputs[1] | {"output": "word " * 5000}
    project.outputs = [long]
    with pytest.raises(JudgingError, match=r"2 error.*context"):
        project.judge()
    assert not project.rounds().pinned_file.exists()
    project.outputs = [short, long]
    project.judge()
    assert [row["cause"] for row in project.pinned()] == [None, None, "error", "error"]


@pytest.mark.parametrize(
    "text",
    [
        "We don't refund an order after thirty days, unless it's damaged.",
        'def f(x):\n    return {"a": [x.b_c, 1234567]}  # ====================',
        "Мы не возвращаем деньги через тридцать дней.",
        "三十天后我们不予退款。",
    ],
)
def test_a_real_tokenizer_makes_no_fewer_tokens_than_a_whole_prompt_is_held_to(on_llama, text):
    url = on_llama("openai").resource["base_url"].removesuffix("/v1")
    body = json.dumps({"content": f"{text} " * 50}).encode()
    request = urllib.request.Request(f"{url}/tokenize", body, {"Authorization": "Bearer llama-test-key"})
    with urllib.request.urlopen(request) as response:
        assert least_tokens(f"{text} " * 50) <= len(json.load(response)["tokens"])


@both_protocols
def test_a_wrong_key_stops_the_run(on_llama, protocol, monkeypatch):
    project = on_llama(protocol)
    monkeypatch.setenv("LLAMA_KEY", "another-key")
    with pytest.raises(JudgingError, match="key was refused"):
        project.judge()
