import asyncio
import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.judge_server import JudgeServer, error, verdict

from eval_assets import judging
from eval_assets.errors import InputError, JudgingError

NIGHTS = ["2090-01-01T02-00-00Z", "2090-01-02T02-00-00Z"]
JUDGE = """
import sys
from support.live_project import judges_of, judging
from eval_assets.release import project_at
sys.exit(bool(judging.update(judges_of(project_at(sys.argv[1]).suite("demo")), "other-process")))
"""


def start(project):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return subprocess.Popen([sys.executable, "-c", JUDGE, project.root], env=environment)


def calls_made(project, server, **options):
    before = len(server.requests)
    project.judge(**options)
    return len(server.requests) - before


def test_only_what_changed_is_asked_again(project, server):
    assert [calls_made(project, server) for _ in range(2)] == [300, 0]
    first = project.pinned()
    project.config["rubric"]["criteria"]["polite"] = "The answer is courteous."
    assert calls_made(project, server) == 60
    project.outputs.append({"system": "v1", "item_id": "new", "output": "More."})
    assert calls_made(project, server) == 5
    assert {row["round"] for row in project.pinned()} == {first[0]["round"]}
    project.outputs.pop()
    project.config["rubric"]["criteria"]["polite"] = "The answer is polite."
    assert calls_made(project, server) == 0 and project.pinned() == first
    project.settings["model"] = "judge-2"
    assert calls_made(project, server) == 300
    with JudgeServer() as other:
        project.resource["base_url"] = other.base_url()
        assert calls_made(project, other) == 300


def test_limits_and_row_order_do_not_shape_a_call(small, server):
    small.judge()
    small.resource |= {"concurrency": 3, "deadline_seconds": 9}
    small.outputs.reverse()
    assert calls_made(small, server) == 0


def test_the_same_text_from_two_systems_is_paid_for_once(small, server):
    small.settings["price"] = {"input": 1, "output": 0}
    small.outputs += [row | {"system": "v2"} for row in small.outputs]
    assert calls_made(small, server) == 20
    assert len(small.pinned()) == 40
    assert sum(row["cost"] for row in small.pinned()) == pytest.approx(0.02)


def test_a_judge_can_be_kept_to_some_systems(small):
    small.outputs.append({"system": "v2", "item_id": "1", "output": "Other."})
    small.settings["systems"] = "v2"
    small.judge()
    assert {row["system"] for row in small.pinned()} == {"v2"}


def test_a_fresh_clone_needs_no_calls_and_no_key(small, server):
    small.judge()
    committed = small.rounds().pinned_file.read_bytes()
    shutil.rmtree(small.root / "store")
    small.resource["api_key_env"] = "UNSET_JUDGE_KEY"
    assert calls_made(small, server) == 0
    assert small.rounds().pinned_file.read_bytes() == committed
    assert small.journal() == small.pinned()
    shutil.rmtree(small.root / "store")
    del small.resource["api_key_env"]
    small.config["rubric"]["criteria"]["polite"] = "The answer is courteous."
    assert calls_made(small, server) == 4


def test_each_night_is_fresh_and_its_retry_asks_only_for_the_rest(small, server):
    small.judge()
    pinned = small.pinned()
    server.answer = lambda request: verdict("fail") if request.number <= 52 else error(401)
    assert calls_made(small, server, rejudge=NIGHTS[0]) == 20
    with pytest.raises(JudgingError):
        small.judge(rejudge=NIGHTS[1])
    assert NIGHTS[1] not in small.rounds().finished()
    with pytest.raises(InputError, match="no finished round"):
        judging.pin(small.judges(), NIGHTS[1])
    server.answer = lambda request: verdict("fail")
    assert [calls_made(small, server, rejudge=NIGHTS[1]) for _ in range(2)] == [8, 0]
    assert [summary.mean for summary in small.rounds().finished().values()] == [1, 0, 0]
    assert small.pinned() == pinned


def test_rejudging_is_fresh_each_time_unless_the_last_was_cut_short(small, server):
    assert [calls_made(small, server, rejudge=True) for _ in range(2)] == [20, 20]
    server.answer = lambda request: verdict("pass") if request.number <= 55 else error(401)
    with pytest.raises(JudgingError):
        small.judge(rejudge=True)
    server.answer = lambda request: verdict("pass")
    assert [calls_made(small, server, rejudge=True) for _ in range(2)] == [5, 20]
    assert len(small.rounds().finished()) == 4


def test_only_pin_moves_the_pin_even_if_its_file_is_deleted(small, server):
    small.judge()
    first = small.pinned()
    server.answer = lambda request: verdict("fail")
    small.judge(rejudge=NIGHTS[0])
    small.rounds().pinned_file.unlink()
    assert calls_made(small, server) == 0 and small.pinned() == first
    assert judging.pin(small.judges()) == {"judge": (NIGHTS[0], 0)}
    assert calls_made(small, server) == 0 and {row["score"] for row in small.pinned()} == {0}
    judging.pin(small.judges(), first[0]["round"])
    assert small.pinned() == first


def test_a_damaged_pinned_file_is_named_and_left_alone(project, server):
    project.outputs = project.outputs[:1]
    project.judge()
    path = project.rounds().pinned_file
    path.write_bytes(damaged := path.read_bytes() + b"<<<<<<< HEAD\n")
    with pytest.raises(InputError, match=r"verdicts/judge.jsonl, line 6"):
        project.judge()
    assert path.read_bytes() == damaged


def test_a_pinned_file_merged_from_two_rounds_is_refused(project):
    project.outputs = project.outputs[:1]
    project.judge()
    project.judge(rejudge=NIGHTS[0])
    rounds = project.rounds()
    rounds.pinned_file.write_bytes(rounds.pinned_file.read_bytes() + rounds.file(NIGHTS[0]).read_bytes())
    with pytest.raises(InputError, match="line 6: this is not a verdict of the pinned round"):
        project.judge()


def test_a_round_is_named_by_a_time_and_never_by_a_path(project):
    with pytest.raises(InputError, match="cannot name a round"):
        project.judge(rejudge="../elsewhere")


def test_a_killed_run_resumes_even_in_a_moved_folder(project, server):
    async def answer(request):
        await asyncio.sleep(0 if request.number <= 170 else 60)
        return verdict("pass")

    server.answer = answer
    project.write()
    with start(project) as process:
        while len(server.requests) < 170 + 8 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    (journal,) = project.rounds().dir.glob("*.jsonl")
    journal.write_bytes(journal.read_bytes() + b'{"item_id": "torn')
    project.root = project.root.rename(project.root.with_name("moved"))
    server.answer = lambda request: verdict("pass")
    assert calls_made(project, server) == 130
    assert len(project.journal()) == len({row["key"] for row in project.journal()}) == 300


def test_ctrl_c_keeps_the_replies_that_were_in_flight(project, server):
    server.latency = 0.2
    project.write()
    with start(project) as process:
        while len(server.requests) < 8 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
    assert 8 <= len(project.journal()) == len(server.requests) < 300


def test_two_runs_at_once_do_not_both_pay(project, server):
    server.latency = 0.02
    project.write()
    with start(project) as first, start(project) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert len(server.requests) == len(project.journal()) == 300


def test_a_full_disk_stops_the_spending_and_loses_nothing_written(project, server, monkeypatch):
    write, room = os.pwrite, 40_000

    def write_until_full(file, data, offset):
        if offset >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(file, data[: room - offset], offset)

    with monkeypatch.context() as patch, pytest.raises(JudgingError, match="No space left"):
        patch.setattr(os, "pwrite", write_until_full)
        project.judge()
    project.judge()
    assert len(project.journal()) == 300
    assert len(server.requests) <= 300 + 8


def test_an_address_from_the_environment_neither_replaces_the_pinned_round_nor_mixes_into_it(
    small, server, monkeypatch
):
    protocol = small.resource["protocol"]
    monkeypatch.setenv(variable := f"{protocol.upper()}_BASE_URL", small.resource.pop("base_url"))
    monkeypatch.setenv(f"{protocol.upper()}_API_KEY", "key")
    small.judge()
    committed = small.pinned()
    shutil.rmtree(small.root / "store")
    with JudgeServer() as other:
        monkeypatch.setenv(variable, other.base_url(protocol))
        assert calls_made(small, other) == 0 and small.pinned() == committed
        assert "came from another server" in small.said[-1]
        small.outputs.append({"system": "v1", "item_id": "new", "output": "More."})
        with pytest.raises(InputError, match=f"Set {variable} as it was"):
            small.judge()
        added = small.outputs.pop()
        assert not other.requests and calls_made(small, other, rejudge=True) == 20
        judging.pin(small.judges())
        small.outputs.append(added)
        assert calls_made(small, other) == 5


@pytest.mark.parametrize("address", ["127.0.0.1:1", "http://127.0.0.1:PORT/v1"])
def test_a_mistyped_address_in_the_environment_is_named(project, monkeypatch, address):
    del project.resource["base_url"]
    project.outputs = project.outputs[:1]
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    with pytest.raises(InputError, match="OPENAI_BASE_URL is not an http"):
        project.judge()
