"""A rewrite belongs to the text that it was made from."""

import json
import shutil

import pytest
from support.conversations import FORMS, chat
from support.judge_server import Says, verdict
from support.live_project import LiveProject, judge_settings, read_lines
from support.projects import Project

from eval_assets.conversations import read_turns
from eval_assets.engine import Run
from eval_assets.runs import SuiteRun

pytestmark = pytest.mark.journeys


def restyle_or_pass(request):
    if request.body["model"] != "writer":
        return verdict("pass")
    text = request.prompt.split(">\n")[1].split("\n<")[0]
    return Says(json.dumps({"rewrite": text.lower()}), stop="truncated" if "Endless" in text else "normal")


@pytest.fixture
def live(tmp_path, server):
    project = LiveProject(tmp_path / "project", server.base_url(), items=6)
    project.config["rubric"]["criteria"] = {"good": "The answer is good."}
    project.config["instruments"]["two"] = judge_settings(model="judge-2")
    project.config["outputs"] = ["outputs.jsonl", "rewrites/*.jsonl"]
    project.config["probe"] = {"original": "v1", "rewrite": "plain", "judge": "judge", "control": "two"}
    (project.dir / "rewrites").mkdir(parents=True)
    server.answer = restyle_or_pass
    return project


@pytest.fixture
def rewritten(live):
    live.config["outputs"], outputs = "outputs.jsonl", live.config["outputs"]
    assert rewrite(live).exit_code == 0
    live.config["outputs"] = outputs
    return live


def rewrite(live):
    return Project(live.write()).cli("rewrite", "demo", "--resource", "loopback", "--model", "writer")


def freeze(live):
    assert Project(live.write()).cli("freeze", "demo").exit_code == 0


def probe(live):
    assets = "frozen judge/judge judge/two items/v1 items/plain probe_design probe"
    with SuiteRun(live.suite().project, "demo", Run("test", say=live.said.append)) as run:
        return [run.materialize(asset) for asset in assets.split()][-1].result


def texts(live):
    return {row["item_id"]: row["output"] for row in read_lines(live.dir / "rewrites" / "plain.jsonl")}


def paid(server):
    return sum(request.body["model"] == "writer" for request in server.requests)


def test_only_the_rewrites_of_changed_originals_are_redone_and_going_back_is_free(rewritten, server):
    live, first = rewritten, texts(rewritten)
    before = [dict(row) for row in live.outputs]
    live.outputs[1]["output"] = "Other claims."
    live.outputs[2]["output"] = "ANSWER 2."
    live.outputs[3]["input"] = "Another question?"
    live.outputs.pop()
    freeze(live)
    assert "originals of 3 of the rewrites have changed or gone" in probe(live)["reason"]
    assert "Replaced 3 whose original changed, and removed 1" in rewrite(live).stdout
    assert texts(live) == {item: text for item, text in first.items() if item != "005"} | {"001": "other claims."}
    assert (probe(live)["n"], paid(server)) == (5, 6 + 2)

    shutil.rmtree(live.root / "store")
    live.outputs = before
    freeze(live)
    assert rewrite(live).exit_code == 0
    assert (texts(live), probe(live)["n"], paid(server)) == (first, 6, 6 + 2)


def test_a_rewrite_that_cannot_be_redone_keeps_the_probe_blocked(rewritten):
    rewritten.outputs[0]["output"] = "Endless."
    freeze(rewritten)
    assert rewrite(rewritten).exit_code == 3
    assert probe(rewritten)["status"] == "blocked"


def test_the_rest_of_a_file_that_was_saved_again_stays(rewritten):
    first, path = texts(rewritten), rewritten.dir / "rewrites" / "plain.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n\r\n"))
    for number in (0, 3):
        rewritten.outputs[number]["output"] = "New."
    freeze(rewritten)
    assert rewrite(rewritten).exit_code == 0
    assert texts(rewritten) == first | {"000": "new.", "003": "new."}


@pytest.mark.parametrize("prefix", ["", "own-"], ids=["same ids", "other ids"])
def test_rewrites_that_a_user_supplies_take_on_the_original_that_they_are_first_seen_with(live, prefix):
    def supply():
        rows = [
            row | {"system": "plain", "item_id": prefix + row["item_id"], "output": row["output"].lower()}
            for row in live.outputs
        ]
        (live.dir / "rewrites" / "mine.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    supply()
    assert probe(live)["status"] == "ok"
    live.outputs[4]["output"] = "Other claims."
    freeze(live)
    assert f"item '{prefix}004'" in probe(live)["reason"]
    if not prefix:
        assert "in your own files" in rewrite(live).stderr
    supply()
    freeze(live)
    assert probe(live)["status"] == "ok"


def test_only_the_reply_of_a_conversation_is_rewritten(live, server):
    def searching(reply):
        use = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "Q"}}
        result = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": "Found.", "is_error": True}
        said = [{"type": "text", "text": text} for text in ("Let Me See.", reply)]
        return {"role": "assistant", "content": [said[0], use, result, said[1]]}

    def conversations(reply):
        return [*(form("Where?", reply) for form in FORMS), searching(reply)]

    called_only = [{"role": "assistant", "tool_calls": chat("", "")[1]["tool_calls"]}]
    for row, output in zip(live.outputs, [*conversations("It LEFT."), called_only, "It LEFT."], strict=True):
        row["output"] = output
    live.config["outputs"] = "outputs.jsonl"
    assert rewrite(live).exit_code == 0
    (request,) = server.requests
    assert "It LEFT." in request.prompt and "lookup_order" not in request.prompt
    *turns, plain = (row["output"] for row in read_lines(live.dir / "rewrites" / "plain.jsonl"))
    expected = [*conversations("it left."), called_only]
    assert list(map(read_turns, turns)) == [read_turns(json.dumps(one)) for one in expected] and plain == "it left."
