"""Making one round's calls, and deciding when to stop."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from threading import Event

from eval_assets.causes import Cause
from eval_assets.judging.calls import Call, SentCall
from eval_assets.judging.endpoint import Endpoint
from eval_assets.judging.journal import JournalRow
from eval_assets.judging.pacing import Limits
from eval_assets.judging.purse import Purse
from eval_assets.judging.replies import CallFailedError, Reply
from eval_assets.judging.rounds import give_up_rejudging
from eval_assets.judging.spending_progress import SpendingProgress
from eval_assets.judging.trial import Trial
from eval_assets.judging.work import Work

# Workers that start together stay in step, and then queue for the CPU on every call.
STAGGER_SECONDS = 0.002
FAILURES_IN_A_ROW = 16
# If more is rejected than this, the fault is in the settings and not in a few outputs.
REJECTED_SHARE = 0.05


class _StoppedError(Exception):
    pass


class RoundRefusedError(Exception):
    """Asking again as things are would not help. The message is whole sentences, and says what would."""


@dataclass
class Shared:
    """What all the runners of a suite have in common. Once one cannot go on, the run cannot finish."""

    progress: SpendingProgress
    purse: Purse
    stopped: Event = field(default_factory=Event)


class Runner:
    def __init__(self, work: Work, endpoint: Endpoint, limits: Limits, shared: Shared) -> None:
        self.work, self.endpoint, self.limits = work, endpoint, limits
        self.progress, self.purse, self._stopped = shared.progress, shared.purse, shared.stopped
        usable, self._models = work.so_far()
        self.trial: Trial | None = None if work.has_passed_trial else Trial(work, usable)
        self.in_flight = 0
        self.failed: set[str] = set()
        """The keys of calls that brought no answer, and are left for the next run."""
        self.missing: Counter[str] = Counter()
        self.reason: Exception | None = None
        self._failure: CallFailedError | None = None
        self._failures_in_a_row = self._longest_reply = 0
        self._rejected: list[tuple[SentCall, CallFailedError]] = []

    @property
    def is_stopped(self) -> bool:
        return self.reason is not None or self._stopped.is_set()

    def untried(self) -> Iterator[Call]:
        return (call for call in self.work.pending() if call.slot.key not in self.failed)

    async def ask_all(self) -> None:
        if self.trial:
            calls = self.trial.choose(self.untried())
            # One call tells whether the round's model still answers, and whether the server keeps to `max_tokens`.
            alone = 1 if self._models or self.purse.cap is not None else 0
            await self._ask_each(iter(calls[:alone]))
            await self._ask_each(iter(calls[alone:]))
            self.end_trial()
        await self._ask_each(self.untried())

    async def _ask_each(self, calls: Iterator[Call]) -> None:
        async def work_from(call: Call | None) -> None:
            while call and not self.is_stopped:
                await self._ask(call)
                call = next(calls, None)

        async def worker(first: Call, delay: float) -> None:
            await asyncio.sleep(delay)
            await self.guarded(work_from(first))

        firsts = islice(calls, self.work.judge.resource.concurrency)
        await asyncio.gather(*(worker(call, n * STAGGER_SECONDS) for n, call in enumerate(firsts)))

    async def guarded(self, step: Awaitable[None]) -> None:
        """Keep whatever ends `step`, such as a full disk, for `conclude`."""
        try:
            await step
        except _StoppedError:
            pass
        except Exception as error:
            self._stop(error)

    @contextmanager
    def awaited(self) -> Iterator[None]:
        """Wraps a request whose answer is paid for, so that a stop waits for it."""
        self.in_flight += 1
        try:
            yield
        finally:
            self.in_flight -= 1

    @contextmanager
    def paying(self) -> Iterator[None]:
        """Wraps a request that costs money. None starts after a stop."""
        if self.is_stopped:
            raise _StoppedError
        with self.awaited():
            yield

    def most_cost(self, input_tokens: int) -> float:
        """What to hold in the purse for a call. A server that overran `max_tokens` once may do so again."""
        return 0.0 if self.purse.cap is None else self.work.most_cost(input_tokens, self._longest_reply)

    async def _ask(self, call: Call) -> None:
        asked, started = call.asked, 0.0

        async def send() -> None:
            nonlocal started
            await self.purse.wait_for(most := self.most_cost(asked.input_tokens))
            started = time.monotonic()
            with self.paying(), self.purse.holding(most):
                try:
                    reply = await self.endpoint.ask(call)
                except CallFailedError as error:
                    billed = self.work.judge.prices.of(error.usage, batch=False) or 0
                    # The server may still finish a call that is late, and bill it.
                    self.purse.spent += most if error.kind == "late" else billed
                    raise
                self.settle(asked, reply, seconds=round(time.monotonic() - started, 3))

        try:
            await self.limits.call(send, sum(self.work.expected_usage(asked.input_tokens)))
        except CallFailedError as error:
            self.failed.add(call.slot.key)
            self.settle(asked, error, seconds=round(time.monotonic() - started, 3))
        # Failures that outlasted their retries in every worker mean that the server is down.
        patience = min(FAILURES_IN_A_ROW, max(2, self.work.judge.resource.concurrency))
        if self._failure and self._failures_in_a_row >= patience:
            self._stop(self._failure)

    def settle(self, asked: SentCall, result: Reply | CallFailedError, *, seconds: float | None = None) -> None:
        """Take in what came of a call. A batch's replies have no `seconds`."""
        if isinstance(result, Reply):
            reply = result
        elif result.reply:
            reply = result.reply
        else:
            return self.fail(result, asked)
        self._failures_in_a_row = 0
        verdict = self.work.read(asked, reply, seconds)
        self._longest_reply = max(self._longest_reply, verdict["output_tokens"] or 0)
        if reply is result:
            self.purse.spent += self.most_cost(asked.input_tokens) if verdict["cost"] is None else verdict["cost"]
        if reply.model and self._models and reply.model not in self._models:
            self._refuse_model(verdict)
        else:
            if reply.model and verdict["score"] is not None:
                self._models.add(reply.model)
            if self.trial:
                said = reply.text if reply is result else reply.raw
                self.trial.add(verdict, said, self.work.expected_cost(asked.input_tokens))
            if not (self.trial and verdict["cause"]):
                self._keep(verdict)
        self.progress.add(reply.usage, verdict["cost"])

    def _keep(self, verdict: JournalRow) -> None:
        self.work.journal.append(verdict)
        if verdict["cause"]:
            self.missing[verdict["cause"]] += 1

    def _refuse_model(self, verdict: JournalRow) -> None:
        work = self.work
        work.set_aside(verdict)
        give_up_rejudging(work.judge.suite, work.round)
        self.reason = self.reason or RoundRefusedError(
            f"round {work.round} was judged by {' and '.join(sorted(self._models))}, but the server now answers as "
            f"{verdict['returned_model']}, and two models' verdicts do not compare. The reply is in the journal and "
            f"does not count. {work.how_to_replace(is_begun=work.is_replaced)}"
        )
        # Fresh rounds are of use whatever became of another round.
        if work.pins and not work.is_replaced:
            self._stopped.set()

    def end_trial(self) -> None:
        """Go on to the rest of the round, or stop. What a failed trial could not use is asked for again next time."""
        trial, self.trial = self.trial, None
        if not trial:
            return
        if not self.is_stopped:
            if objection := trial.objection():
                self._stop(RoundRefusedError(f"{objection} Nothing was pinned."))
            elif not trial.replies and (self._failure or len(self._rejected) > 1) and next(self.untried(), None):
                self._stop(self._failure or self._rejected[0][1])
            else:
                self.work.has_passed_trial = trial.is_conclusive
        store = self.work.set_aside if trial.bad_replies() else self._keep
        for verdict in trial.unusable:
            store(verdict)

    def fail(self, error: CallFailedError, asked: SentCall | None = None) -> None:
        if error.kind == "rejected" and asked:
            self._rejected.append((asked, error))
        else:
            self._failures_in_a_row += 1
            self._failure = error
        if error.kind == "fatal" or len(self._rejected) > REJECTED_SHARE * self.work.size:
            self._stop(error)

    def _stop(self, reason: Exception) -> None:
        self.reason = self.reason or reason
        self._stopped.set()

    def conclude(self) -> None:
        """Raise why the round is unfinished, if it is."""
        if self.reason:
            raise self.reason
        if not self._stopped.is_set():
            for asked, error in self._rejected:
                self._keep(self.work.read(asked, Reply(str(error), cause=Cause.ERROR), None))
                self.progress.add(None, None)
        if call := next(self.work.pending(), None):
            reason = self._failure or ("the run stopped" if self._stopped.is_set() else "a batch lacks results")
            raise CallFailedError(
                "transient", f"{reason}; the first call left is on item {call.slot.item_id!r} of {call.slot.system!r}"
            )
