"""Pinned verdicts that vanish, are edited, or stop applying."""

import json
import shutil

import pytest
from support.judge_server import verdict
from support.live_project import LiveProject, read_lines
from support.projects import Project

from eval_assets import judging
from eval_assets.errors import InputError


@pytest.fixture
def live(tmp_path, server):
    """Ten items, of which the pinned round failed four. Asked again, the judge would pass them all."""
    project = LiveProject(tmp_path / "project", server.base_url(), items=10)
    project.config["rubric"]["criteria"] = {"good": "The answer is good."}
    server.answer = lambda r: verdict("fail" if any(f"Answer {i}." in r.prompt for i in range(4)) else "pass")
    project.judge()
    server.answer = lambda request: verdict("pass")
    server.requests.clear()
    project.said.clear()
    return project


def clone(live):
    shutil.rmtree(live.root / "store")


def rewrite_pinned(live, rows):
    live.rounds().pinned_file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def delete_failures(live):
    rewrite_pinned(live, [row for row in live.pinned() if row["score"]])


def delete_file(live):
    live.rounds().pinned_file.unlink()


def scores(live):
    return [row["score"] for row in live.pinned()]


FIRST = [0] * 4 + [1] * 6


@pytest.mark.parametrize("lose", [delete_failures, delete_file])
def test_lost_verdicts_come_back_from_the_journal(live, server, lose):
    lose(live)
    assert not judging.accept_lost_verdicts(live.suite())
    live.judge()
    assert scores(live) == FIRST and not server.requests


@pytest.mark.parametrize(("lose", "count"), [(delete_failures, 4), (delete_file, 10)])
def test_without_the_journal_they_are_never_asked_again(live, server, lose, count):
    committed = live.rounds().pinned_file.read_bytes()
    lose(live)
    clone(live)
    assert judging.estimate(live.judges())["judge"].calls == 0
    live.judge()
    assert f"lost {count} of its pinned verdicts" in live.said.pop()
    (sentence,) = judging.accept_lost_verdicts(live.suite())
    assert f"lost {count} " in sentence and not judging.accept_lost_verdicts(live.suite())
    removed = live.outputs.pop(0)
    live.judge()
    clone(live)
    live.outputs.append(removed)
    live.judge()
    assert not server.requests and not live.said
    with pytest.raises(InputError, match="has lost verdicts"):
        judging.pin(live.judges())

    live.rounds().pinned_file.write_bytes(committed)
    live.judge()
    assert scores(live) == FIRST and judging.coverage(live.judges()[0])[1:4] == (True, 0, 0) and not server.requests


def test_new_outputs_are_still_judged_and_a_whole_new_round_is_the_cure(live, server):
    first = live.rounds().pinned()
    delete_failures(live)
    clone(live)
    live.outputs.append({"system": "v1", "item_id": "new", "output": "More."})
    live.judge()
    assert len(server.requests) == 1 and len(live.pinned()) == 7
    live.judge(rejudge=True)
    judging.pin(live.judges())
    assert scores(live) == [1] * 11
    with pytest.raises(InputError, match="has lost verdicts"):
        judging.pin(live.judges(), first)


def test_a_round_that_was_cut_short_cannot_be_pinned_or_filled_in(live, server):
    live.judge(rejudge=(night := "2090-01-01T02-00-00Z"))
    path = live.rounds().file(night)
    path.write_bytes(b"".join(path.read_bytes().splitlines(True)[2:]))
    live.judge(rejudge=night)
    assert len(server.requests) == 10
    with pytest.raises(InputError, match="has lost verdicts"):
        judging.pin(live.judges())


@pytest.mark.parametrize("edit", [{"score": 1}, {"score": None, "cause": "n/a"}, {"returned_model": "other"}])
def test_an_edited_verdict_is_named_and_left_alone(live, edit):
    rows = live.pinned()
    rows[2] |= edit
    rewrite_pinned(live, rows)
    clone(live)
    with pytest.raises(InputError, match=r"judge.jsonl, line 3: this verdict is not the one that the judge gave"):
        live.judge()
    assert live.pinned() == rows


def test_a_file_that_another_tool_saved_again_is_no_edit(live, server):
    rows = [json.dumps(row | {"score": float(row["score"])}, sort_keys=True) for row in reversed(live.pinned())]
    live.rounds().pinned_file.write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    clone(live)
    live.judge()
    assert scores(live) == FIRST and not server.requests


def test_a_journal_that_disagrees_with_the_lock_restores_nothing(live, server):
    path = live.rounds().file(live.rounds().pinned())
    path.write_text(path.read_text().replace('"score": 0', '"score": 1'))
    delete_failures(live)
    live.judge()
    assert scores(live) == [1] * 6 and not server.requests


def test_verdicts_with_no_lock_take_on_the_count_that_they_are_first_seen_with(live, server):
    shutil.rmtree(live.dir / "locks")
    clone(live)
    live.judge()
    delete_failures(live)
    clone(live)
    live.judge()
    assert scores(live) == [1] * 6 and not server.requests


def test_going_back_finds_what_was_paid_for_in_any_clone(live, server):
    def judge_in_a_clone():
        clone(live)
        live.judge()
        return len(server.requests)

    first, criteria = live.pinned(), live.config["rubric"]["criteria"]
    live.outputs[0]["output"] = "Another answer."
    assert judge_in_a_clone() == 1
    criteria["good"] = "The answer is fine."
    assert judge_in_a_clone() == 11
    (live.dir / "prompt.txt").write_text("{{ output }} {{ criterion }}")
    live.settings["prompt"] = "prompt.txt"
    assert judge_in_a_clone() == 21
    live.outputs[0]["output"], criteria["good"] = "Answer 0.", "The answer is good."
    del live.settings["prompt"]
    assert judge_in_a_clone() == 21 and live.pinned() == first
    assert len(read_lines(live.dir / "verdicts" / "earlier" / "judge.jsonl")) == 21


@pytest.mark.parametrize(("lose", "count"), [(delete_failures, 4), (delete_file, 10)])
def test_lost_verdicts_block_the_gates_that_rested_on_them(live, server, lose, count):
    live.config["gates"] = {
        "good": {"system": "v1", "instrument": "judge", "at_least": 0.4},
        "calm": {"drift": "judge"},
    }
    lose(live)
    clone(live)
    result = Project(live.write()).cli("run", "--json", "--rejudge")
    found = json.loads(result.stdout)["suites"]["demo"]
    assert (result.exit_code, len(server.requests)) == (1, 10)
    assert found["scores"]["v1"]["judge"]["missing"] == count
    assert [gate["status"] for gate in found["gates"].values()] == ["blocked", "blocked"]
    assert "Restore frozen/demo/verdicts/judge.jsonl" in result.stderr
