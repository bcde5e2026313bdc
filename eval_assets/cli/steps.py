"""Progress on standard error, once a run has taken long enough to need it."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from eval_assets.cli.common import printable

QUIET_SECONDS = 2.0


class _StepLines(logging.Handler):
    """On a terminal, one line that each step rewrites; in a log, a line now and then."""

    def __init__(self) -> None:
        super().__init__()
        self.started = self.last = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        line = f"[{now - self.started:4.0f} s] {printable(record.getMessage())}"
        if sys.stderr.isatty():
            print(f"\x1b[2K{line[:79]}", end="\r", file=sys.stderr, flush=True)
        elif now - self.last >= QUIET_SECONDS:
            self.last = now
            print(line, file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    logger, handler = logging.getLogger("eval_assets.steps"), _StepLines()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        if sys.stderr.isatty():
            print("\x1b[2K", end="", file=sys.stderr, flush=True)
