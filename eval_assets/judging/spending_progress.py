"""How far judging has got, and what it has cost."""

import sys
import time
from collections.abc import Callable
from datetime import timedelta

from eval_assets.judging.cost import Tally, Usage

Say = Callable[[str], None]
FIRST_REPORT_SECONDS = 2.0
REPORT_SECONDS = 10.0


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class SpendingProgress:
    """One suite's spending in one run."""

    def __init__(self, suite: str, say: Say) -> None:
        self.spent = Tally()
        self._suite, self._planned, self._say = suite, 0, say
        self._started = self._next_report = 0.0

    def say(self, message: str) -> None:
        self._say(f"{self._suite}: {message}")

    def expect(self, wave: Tally) -> None:
        self._planned += wave.calls
        self.say(f"{wave.calls:,} judge calls to make, estimate: {wave.show_cost()}")

    def add(self, usage: Usage | None, dollars: float | None) -> None:
        self.spent.add(usage, dollars)
        now = time.monotonic()
        if self.spent.calls == 1:
            # Timed from the first reply, so that importing an SDK or waiting for a lock does not skew the ETA.
            self._started, self._next_report = now, now + FIRST_REPORT_SECONDS
        elif now >= self._next_report:
            self._next_report = now + REPORT_SECONDS
            left = (now - self._started) * max(0, self._planned - self.spent.calls) / (self.spent.calls - 1)
            self.say(f"{self.so_far()}, ETA {timedelta(seconds=round(left))}")

    def so_far(self) -> str:
        return f"{self.spent.calls:,} of {self._planned:,} calls answered, {self.spent.show_cost()}"
