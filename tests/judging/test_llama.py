"""Both protocols against llama.cpp's server. The model is tiny, so this tests the protocol and not the judging."""

import json
import os
import time
import urllib.request
from contextlib import suppress

import pytest
from support.live_project import LiveProject

from eval_assets.errors import JudgingError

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
def test_a_reply_cut_off_by_the_cap_is_truncated(on_llama, protocol):
    project = on_llama(protocol)
    project.settings["max_tokens"] = 2
    project.judge()
    assert {(row["score"], row["cause"]) for row in project.pinned()} == {(None, "truncated")}


@both_protocols
def test_an_output_past_the_context_is_missing(on_llama, protocol):
    project = on_llama(protocol)
    project.outputs = [project.outputs[0] | {"output": "word " * 5000}]
    project.judge()
    assert {row["cause"] for row in project.pinned()} == {"error"}


@both_protocols
def test_a_wrong_key_stops_the_run(on_llama, protocol, monkeypatch):
    project = on_llama(protocol)
    monkeypatch.setenv("LLAMA_KEY", "another-key")
    with pytest.raises(JudgingError, match="key was refused"):
        project.judge()
