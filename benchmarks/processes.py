"""Timing whole processes, as a user waits for them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import IO, NamedTuple


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def python(*arguments: object, output: IO[bytes] | int = subprocess.DEVNULL, exit_code: int = 0) -> Cost:
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, stderr=errors)
        with ThreadPoolExecutor(1) as pool:
            together = pool.submit(_peak_with_children, process.pid, ended := Event())
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            ended.set()
        if os.waitstatus_to_exitcode(status) != exit_code:
            errors.seek(0)
            raise SystemExit(f"{arguments} failed:\n{errors.read().decode()[-2000:]}")
    memory = max(usage.ru_maxrss * 1024, together.result())
    return Cost(seconds, memory / 1e9, usage.ru_utime + usage.ru_stime)


def _peak_with_children(process: int, ended: Event) -> int:
    """In bytes, on Linux. The system keeps the peak only of each process by itself."""
    peak = 0
    while not ended.wait(0.05):
        with suppress(OSError):
            family = [process, *Path(f"/proc/{process}/task/{process}/children").read_text().split()]
            pages = sum(int(Path(f"/proc/{member}/statm").read_text().split()[1]) for member in family)
            peak = max(peak, pages * os.sysconf("SC_PAGE_SIZE"))
    return peak


def self_timed(*arguments: object) -> Cost:
    """For a script that prints the seconds of the part that counts. The memory is the whole process's."""
    with tempfile.TemporaryFile() as output:
        cost = python(*arguments, output=output)
        output.seek(0)
        return cost._replace(seconds=float(output.read()))


def command(*arguments: object, exit_code: int = 0) -> Cost:
    return python("-m", "eval_assets", *arguments, exit_code=exit_code)


def best_of(repeats: int, *trials: Callable[[], Cost]) -> list[Cost]:
    """Taken in turns, so that a busy moment weighs on all alike."""
    rounds = [[trial() for trial in trials] for _ in range(repeats)]
    return [min(costs) for costs in zip(*rounds, strict=True)]
