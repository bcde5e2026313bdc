"""Replies in flight are paid for, so a run that is told to stop waits for them."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.judge_server import verdict

# With no grace, anything short of waiting for each reply loses it.
JUDGE = """
import sys
from support.live_project import judges_of, judging
from eval_assets.release import project_at
from eval_assets.judging import spending
spending.INTERRUPTED_GRACE_SECONDS = spending.SAME_STOP_SECONDS = 0
judging.update(judges_of(project_at(sys.argv[1]).suite("demo")), "other-process")
"""


@pytest.mark.parametrize(
    ("signals", "kept"), [([signal.SIGINT], 8), ([signal.SIGTERM], 8), ([signal.SIGINT, signal.SIGINT], 0)]
)
def test_a_stop_awaits_slow_replies_unless_it_is_repeated(project, server, signals, kept):
    released = []

    async def answer(request):
        while not released:
            await asyncio.sleep(0.01)
        return verdict("pass")

    server.answer = answer
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", JUDGE, project.write()]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while len(server.requests) < 8 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signals[0])
        assert any("8 replies that are paid for" in line for line in process.stderr)
        for again in signals[1:]:
            process.send_signal(again)
            process.communicate()
        time.sleep(0.2)
        released.append(True)
        process.stderr.closed or process.communicate()
    assert process.returncode and (len(server.requests), len(project.journal())) == (8, kept)


def test_a_stop_is_heeded_whichever_thread_receives_the_signal(project, server):
    async def answer(request):
        if request.number == 1:
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        await asyncio.sleep(0.05)
        return verdict("pass")

    server.answer = answer
    with pytest.raises(KeyboardInterrupt):
        project.judge()
    assert len(project.journal()) == len(server.requests) < 300
