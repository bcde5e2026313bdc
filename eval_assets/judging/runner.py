"""Making one round's calls, and deciding when to stop."""

import asyncio
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from threading import Event

from eval_assets.judging.cost import show_dollars
from eval_assets.judging.endpoint import Endpoint
from eval_assets.judging.judge import Call, Slot
from eval_assets.judging.limits import Limits
from eval_assets.judging.progress import Progress
from eval_assets.judging.prompt import Question
from eval_assets.judging.replies import CallFailedError, Reply
from eval_assets.judging.work import Work

# Workers that start together stay in step, and then queue for the CPU on every call.
STAGGER_SECONDS = 0.002
FAILURES_IN_A_ROW = 16
# If more is rejected than this, the fault is in the settings and not in a few outputs.
REJECTED_SHARE = 0.05


class _StoppedError(Exception):
    pass


class Runner:
    """`stopped` is shared by all the runners of a suite: once one cannot go on, the run cannot finish."""

    def __init__(self, work: Work, endpoint: Endpoint, limits: Limits, progress: Progress, stopped: Event) -> None:
        self.work, self.endpoint, self.limits, self.progress = work, endpoint, limits, progress
        self.in_flight = 0
        self._stopped = stopped
        self._reason: Exception | None = None
        self._failure: CallFailedError | None = None
        self._failures_in_a_row = 0
        self._rejected: list[tuple[Slot, Question, CallFailedError]] = []

    async def ask_all(self) -> None:
        calls = self.work.pending()
        workers = range(min(self.work.judge.resource.concurrency, self.work.size))
        await asyncio.gather(*(self.guarded(self._work(calls, n * STAGGER_SECONDS)) for n in workers))

    async def guarded(self, step: Awaitable[None]) -> None:
        """Keep whatever ends `step`, such as a full disk, for `conclude`."""
        try:
            await step
        except _StoppedError:
            pass
        except Exception as error:
            self._stop(error)

    @contextmanager
    def paying(self) -> Iterator[None]:
        """Around a request that costs money. None starts after a stop, and a stop waits for those under way."""
        if self._stopped.is_set():
            raise _StoppedError
        self.in_flight += 1
        try:
            yield
        finally:
            self.in_flight -= 1

    async def _work(self, calls: Iterator[Call], delay: float) -> None:
        await asyncio.sleep(delay)
        while not self._stopped.is_set() and (call := next(calls, None)):
            await self._ask(call)

    async def _ask(self, call: Call) -> None:
        started = 0.0

        async def send() -> Reply:
            nonlocal started
            if (cap := self.work.judge.suite.config.budget.dollars) and self.progress.spent.dollars >= cap:
                self._stop(
                    CallFailedError("fatal", f"the budget of {show_dollars(cap)} is spent. Raise budget.dollars")
                )
            started = time.monotonic()
            with self.paying():
                return await self.endpoint.ask(call)

        result: Reply | CallFailedError
        try:
            result = await self.limits.call(send, sum(self.work.expected_usage(call)))
        except CallFailedError as error:
            result = error
        self.settle(call.slot, call.question, result, seconds=round(time.monotonic() - started, 3))
        # Failures that outlasted their retries in every worker mean that the server is down.
        patience = min(FAILURES_IN_A_ROW, max(2, self.work.judge.resource.concurrency))
        if self._failure and self._failures_in_a_row >= patience:
            self._stop(self._failure)

    def settle(
        self, slot: Slot, question: Question, result: Reply | CallFailedError, *, seconds: float | None = None
    ) -> None:
        if isinstance(result, CallFailedError):
            if not (reply := result.reply):
                return self.fail(result, slot, question)
            result = reply
        self._failures_in_a_row = 0
        self.progress.add(result.usage, self.work.record(slot, question, result, seconds=seconds))

    def fail(self, error: CallFailedError, slot: Slot | None = None, question: Question | None = None) -> None:
        if error.kind == "rejected" and slot and question:
            self._rejected.append((slot, question, error))
        else:
            self._failures_in_a_row += 1
            self._failure = error
        if error.kind == "fatal" or len(self._rejected) > REJECTED_SHARE * self.work.size:
            self._stop(error)

    def _stop(self, reason: Exception) -> None:
        self._reason = self._reason or reason
        self._stopped.set()

    def conclude(self) -> None:
        """Raise why the round is unfinished, if it is."""
        if self._reason:
            raise self._reason
        if not self._stopped.is_set():
            for slot, question, error in self._rejected:
                self.settle(slot, question, Reply(str(error), cause="error"))
        if call := next(self.work.pending(), None):
            reason = self._failure or ("the run stopped" if self._stopped.is_set() else "a batch lacks results")
            raise CallFailedError(
                "transient", f"{reason}; the first call left is on item {call.slot.item_id!r} of {call.slot.system!r}"
            )
