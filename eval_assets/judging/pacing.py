"""The concurrency, rates and back-off that all the judges on one resource share."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from eval_assets.judging.replies import CallFailedError
from eval_assets.suite import Resource

T = TypeVar("T")
ATTEMPTS = 6
FIRST_WAIT = 0.5
LONGEST_BACK_OFF = 20.0
LONGEST_RETRY_AFTER = 300.0
# Rate limits are counted per minute, so one that lets nothing through for longer is not about to lift.
THROTTLED_PATIENCE = 90.0


class Limits:
    def __init__(self, resource: Resource) -> None:
        self._resource = resource
        self._places = asyncio.Semaphore(resource.concurrency)
        self._next_start = self._paused_until = 0.0
        self._replies = 0

    async def call(self, send: Callable[[], Awaitable[T]], tokens: int = 0) -> T:
        """Send within the limits, and again after a failure that may pass."""
        failures = tries = 0
        replies, stalled_since = self._replies, time.monotonic()
        while True:
            try:
                async with self._places:
                    await self._wait_turn(tokens)
                    result = await send()
                self._replies += 1
                return result
            except CallFailedError as error:
                if error.kind not in ("throttled", "transient", "late"):
                    raise
                if replies != self._replies or not tries:
                    replies, stalled_since = self._replies, time.monotonic()
                failures += error.kind != "throttled"
                is_stuck = error.kind == "throttled" and time.monotonic() - stalled_since > THROTTLED_PATIENCE
                if (error.retry_after or 0) > LONGEST_RETRY_AFTER:
                    raise CallFailedError("fatal", f"{error}, and it asks to wait {error.retry_after:.0f} s") from None
                if failures >= ATTEMPTS or is_stuck:
                    raise
                wait = min(FIRST_WAIT * 2 ** min(tries, 10), LONGEST_BACK_OFF) * random.uniform(0.75, 1)
                tries += 1
                if error.kind == "throttled" or error.retry_after:
                    pause = max(error.retry_after, FIRST_WAIT / 10) if error.retry_after is not None else wait
                    self._paused_until = max(self._paused_until, time.monotonic() + pause)
                else:
                    await asyncio.sleep(wait)

    async def _wait_turn(self, tokens: int) -> None:
        """Calls are spaced evenly, since vendors enforce a limit per minute over much shorter spans."""
        requests_limit, tokens_limit = self._resource.requests_per_minute, self._resource.tokens_per_minute
        gap = 60 * max(1 / requests_limit if requests_limit else 0, tokens / tokens_limit if tokens_limit else 0)
        while True:
            now = time.monotonic()
            start = max(now, self._next_start, self._paused_until)
            self._next_start = start + gap
            if start > now:
                await asyncio.sleep(start - now)
            if self._paused_until <= start:
                return
