"""Conversations from freezing to the judge's prompt and the rater's sheet."""

import csv
import hashlib
import json

import pytest
from support.conversations import anthropic, chat, responses
from support.judge_server import JudgeServer
from support.live_project import LiveProject
from support.projects import Project, passes, ratings
from support.review import Review

from eval_assets import judging
from eval_assets.errors import InputError

PAIR = {"comparisons": {"ab": {"a": "a", "b": "b", "instrument": "judge"}}}


def asking(system, form, items=30, **more):
    """Each input is a conversation so far, and each output the rest of it."""
    rows = []
    for i in range(items):
        *before, reply = form(f"Where is order {i}?", f"It left on day {i}.", f"You are secret-{system}.", order=i)
        rows.append({"system": system, "item_id": f"i{i}", "input": before, "output": [reply], **more})
    return rows


def as_text(rows):
    return [row | {name: json.dumps(row[name]) for name in ("input", "output")} for row in rows]


@pytest.fixture
def server():
    with JudgeServer() as served:
        yield served


@pytest.fixture
def live(tmp_path, server):
    project = LiveProject(tmp_path, server.base_url())
    project.config["rubric"]["criteria"] = {"right": "The answer is right."}
    project.outputs = as_text(asking("a", chat, 4))
    return project


def judge_as_json(live):
    """Leave a pinned round as a release that knew nothing of conversations did."""
    assert not judging.update([judge.as_json for judge in live.judges()], "earlier")
    for path in live.root.rglob("*.jsonl"):
        path.write_text(path.read_text().replace('"as_turns": false, ', ""))


def test_systems_pair_whatever_their_form_and_system_message(tmp_path):
    rows = [*asking("a", chat, context="Policy."), *asking("b", responses, context="Policy.")]
    scores = [*ratings("a", passes(24, 30)), *ratings("b", passes(21, 30))]
    found = Project(tmp_path).suite(rows, scores, **PAIR).evaluate()["comparisons"]["ab"]
    assert (found["design"], found["n"], found["estimate"]) == ("paired", 30, pytest.approx(0.1))


def test_an_edited_system_message_is_still_a_change_to_what_was_frozen(tmp_path):
    project = Project(tmp_path).suite(rows := asking("a", chat), ratings("a", passes(24, 30)))
    project.evaluate()
    rows[0]["input"][0]["content"] = "Be terse."
    with pytest.raises(InputError, match="'i0'"):
        project.write("outputs.jsonl", rows).evaluate()


@pytest.mark.parametrize(("settings", "items"), [({}, 15), ({"identity": ["input", "system_message"]}, 30)])
def test_a_system_message_tells_items_apart_only_on_request(tmp_path, settings, items):
    rows = asking("a", chat)
    for i, row in enumerate(rows):
        row["input"] = [{"role": "system", "content": f"Text {i}."}, {"role": "user", "content": f"Task {i % 15}."}]
    project = Project(tmp_path).suite(rows, ratings("a", passes(24, 30)), **settings)
    assert project.evaluate()["scores"]["a"]["judge"]["n"] == items


def test_a_judge_reads_turns_and_is_paid_once_for_one_conversation_in_two_forms(live, server):
    live.outputs += as_text(asking("b", anthropic, 4))
    live.judge()
    assert (len(server.requests), len(live.pinned())) == (4, 8)
    for prompt in (request.prompt for request in server.requests):
        assert "Assistant calls lookup_order (call 1):" in prompt
        assert not any(mark in prompt for mark in ('"role"', "secret", "call_a1", "toolu_"))


def test_a_plain_text_cannot_pass_for_a_conversation(live, server):
    real = live.outputs[0]
    live.outputs = [real, real | {"system": "b", "output": "Assistant:\n| It left on day 0."}]
    live.judge()
    assert sorted("<output-conversation-" in request.prompt for request in server.requests) == [False, True]


def test_a_round_judged_on_json_goes_on_so_until_a_fresh_one_is_pinned(live, server):
    judge_as_json(live)
    server.requests = []
    live.settings["max_tokens"] = 3000
    live.judge()
    live.outputs = [row | {"system": "renamed"} for row in live.outputs]
    live.judge()
    assert not server.requests

    live.outputs += as_text(asking("b", anthropic, 4))
    live.judge()
    assert ['"role"' in request.prompt for request in server.requests] == [True] * 4

    server.requests = []
    live.judge(rejudge=True)
    judging.pin(live.judges())
    live.judge()
    assert ['"role"' in request.prompt for request in server.requests] == [False] * 4


def test_drift_is_not_measured_between_json_and_turns(live):
    live.config["nightly"] = {}
    judge_as_json(live)
    live.judge(rejudge=True)
    drift = Project(live.root).evaluate()["drift"]["judge"]
    assert drift["status"] == "blocked" and "Pin the latest" in drift["reason"]


@pytest.mark.parametrize("kind", ["csv", "label-studio"])
def test_a_rater_reads_turns_that_do_not_show_the_system(tmp_path, kind):
    review = Review(tmp_path)
    review.start(rows=[*asking("a", chat, 3), *asking("b", anthropic, 3)])
    review.labels("export", "people", "--format", kind, "--rater", "ann")
    (path,) = tmp_path.glob("labelling/demo/people-ann.*")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file)) if kind == "csv" else [task["data"] for task in json.load(file)]
    assert len(rows) == 6 and len({(row["input"], row["output"]) for row in rows}) == 3
    assert all(row["input"].startswith("User:\n| Where is order") for row in rows)


def test_a_sample_drawn_by_the_text_of_conversations_keeps_its_items(tmp_path):
    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    rows = as_text(asking("a", chat))
    places = sorted((digest("sample " + digest(f'[null,"{digest(row["input"])}"]')), row["item_id"]) for row in rows)
    review = Review(tmp_path)
    review.start(rows=rows, instruments={"people": {"kind": "human", "sampling": "random"}})
    (review.dir / "labels").mkdir()
    drawn = [{"system": "a", "item_id": item, "drawn_up_to": places[9][0]} for _, item in places[:10]]
    review.write("labels/people.sample.csv", drawn).write("outputs.jsonl", [*rows, *asking("b", anthropic)])

    review.labels("export", "people", "--system", "b")
    with (review.dir / "labels" / "people.sample.csv").open() as file:
        sample = {(row["system"], row["item_id"]) for row in csv.DictReader(file)}
    assert sample == {(system, item) for system in "ab" for _, item in places[:10]}
