"""Spacing is no part of a question, so changing it buys nothing and gives no second try at a gate."""

import shutil

import pytest
from support.judge_server import verdict
from support.live_project import LiveProject, judge_settings
from support.old_release import judge_as_released

from eval_assets import judging

FIRST = "The answer:\n  - is kind\n  - names the caf\u00e9"
REWRAPPED = "The answer: - is\tkind -\nnames the cafe\u0301\n"
PROMPT = "Grade this.\n\n{{ output }}\n{{ criterion }}"


@pytest.fixture
def live(tmp_path, server):
    project = LiveProject(tmp_path / "project", server.base_url(), items=4)
    ask(project, FIRST)
    server.answer = lambda request: verdict("fail", f"Reply {request.number}.")
    return project


def ask(live, text):
    live.config["rubric"]["criteria"] = {"good": text}


@pytest.mark.parametrize("is_released", [False, True])
def test_a_rewrapped_criterion_keeps_its_verdicts_in_a_clone_and_under_a_new_name(live, server, is_released):
    if is_released:
        judge_as_released(live, server)
    live.judge()
    before, server.requests = live.pinned(), []
    shutil.rmtree(live.root / "store")
    ask(live, REWRAPPED)
    assert judging.estimate(live.judges())["judge"].calls == 0
    live.judge()
    live.config["instruments"] = {"strict": live.settings}
    live.judge()
    assert live.pinned("strict") == before and not server.requests


def test_later_calls_and_rounds_keep_the_first_spacing_until_a_word_changes(live, server):
    live.judge()
    ask(live, REWRAPPED)
    live.outputs.append({"system": "v1", "item_id": "new", "output": "More."})
    live.judge(rejudge=True)
    judging.pin(live.judges())
    live.judge()
    assert [FIRST in request.prompt for request in server.requests] == [True] * (4 + 1 + 5)
    ask(live, "The answer is kind.")
    live.judge()
    ask(live, REWRAPPED)
    live.judge()
    assert len(server.requests) == 10 + 5


def test_a_prompt_file_keeps_its_verdicts_and_a_second_judge_can_try_another_layout(live, server):
    live.write()
    live.settings["prompt"] = "prompt.txt"
    (live.dir / "prompt.txt").write_text(PROMPT)
    live.judge()
    (live.dir / "prompt.txt").write_text(PROMPT.replace(" this", "\nthis") + "\n")
    live.judge()
    assert len(server.requests) == 4
    live.config["instruments"]["other"] = judge_settings(prompt="prompt.txt")
    live.judge()
    assert [request.prompt.startswith("Grade\nthis") for request in server.requests[4:]] == [True] * 4
