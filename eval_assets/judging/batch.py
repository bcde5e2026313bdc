"""The vendors' Batch APIs. A batch is noted on disk before it is submitted, so a restart finds it again."""

import asyncio
import json
import math
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from eval_assets.files import write_text
from eval_assets.judging.calls import Call, SentCall
from eval_assets.judging.replies import CallFailedError
from eval_assets.judging.runner import Runner
from eval_assets.judging.subjects import Slot
from eval_assets.judging.trial import TRIAL_CALLS
from eval_assets.suite import Scale

T = TypeVar("T")
# A batch of this size is well inside both vendors' limits, and fits in memory.
LARGEST_BATCH = 10_000
LARGEST_BATCH_TOKENS = 10_000_000
FIRST_POLL_SECONDS = 1.0
LONGEST_POLL_SECONDS = 60.0
CLOCK_SKEW_SECONDS = 600
# Tokens are estimated, so a batch stays this far under the limit of a model's queue.
QUEUE_SHARE = 0.8


class Batches:
    """Calls go out in waves: first the trial, then as many at a time as the purse and the model's queue allow."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._work, self._endpoint = runner, runner.work, runner.endpoint
        self._room = math.inf
        """The tokens that may be queued at once."""
        self._queue_full: CallFailedError | None = None
        self._left_out = set(self._endpoint.left_out)

    async def ask_all(self) -> None:
        runner = self._runner
        while not runner.is_stopped:
            calls: Iterable[Call] = runner.untried()
            if runner.trial:
                # A second batch can take another day, which is not worth it for a handful of calls.
                is_small = self._work.estimate.calls <= 2 * TRIAL_CALLS
                calls = runner.trial.choose(iter(calls), 2 * TRIAL_CALLS if is_small else TRIAL_CALLS)
            self._queue_full, self._left_out = None, set(self._endpoint.left_out)
            with ExitStack() as held:
                sizes = await self._submit_wave(calls, held)
                await self.collect_all()
            if not sizes:
                return
            if self._queue_full:
                self._shrink(self._queue_full, list(sizes.values()))
            elif self._left_out == self._endpoint.left_out:
                runner.failed.update(call.slot.key for call in self._work.pending() if call.slot.key in sizes)
                runner.end_trial()

    def _shrink(self, error: CallFailedError, sizes: list[int]) -> None:
        if len(sizes) == 1:
            raise CallFailedError("fatal", f"{error}. Wait for other batches to end, or set `batch: false`")
        limit = re.search(r"[Ll]imit(?::| of) ([\d,]+)", error.body)
        stated = QUEUE_SHARE * int(limit[1].replace(",", "") or 0) if limit else math.inf
        self._room = stated if stated < sum(sizes) else sum(sizes) / 2
        self._runner.progress.say(f"{self._work.judge.name}: the model's queue is full, so batches will be smaller")

    async def _submit_wave(self, calls: Iterable[Call], held: ExitStack) -> dict[str, int]:
        """Gives the tokens of each call that went out."""
        runner, sizes = self._runner, dict[str, int]()
        chunk: list[Call] = []
        queued = chunk_tokens = 0
        dollars = 0.0

        async def flush() -> None:
            nonlocal chunk, chunk_tokens, dollars
            held.enter_context(runner.purse.holding(dollars))
            with runner.paying():
                await self._submit(chunk)
            chunk, chunk_tokens, dollars = [], 0, 0.0

        for call in calls:
            tokens = call.input_tokens
            most = runner.most_cost(tokens)
            if not sizes:
                await runner.purse.wait_for(most)
            elif dollars + most > runner.purse.free or queued + tokens > self._room or self._queue_full:
                break
            chunk.append(call)
            sizes[call.slot.key] = tokens
            queued, chunk_tokens, dollars = queued + tokens, chunk_tokens + tokens, dollars + most
            if len(chunk) >= LARGEST_BATCH or chunk_tokens >= LARGEST_BATCH_TOKENS:
                await flush()
        if chunk:
            await flush()
        return sizes

    async def _submit(self, calls: list[Call]) -> None:
        work = self._work
        token = uuid.uuid4().hex[:16]
        path = work.rounds.dir / "batches" / f"{work.round}.{token}.json"
        note: dict[str, Any] = {
            "token": token,
            "setup": work.judge.setup,
            "since": time.time() - CLOCK_SKEW_SECONDS,
            "ids": [],
            "slots": {call.slot.key: call.slot for call in calls},
            "tokens": {call.slot.key: call.asked[2:] for call in calls},
            "scales": {question.name: asdict(question.scale) for question in work.judge.prompt.questions},
        }
        write_text(path, json.dumps(note))
        bodies = {f"{token}-{call.slot.key}": self._endpoint.body(call) for call in calls}
        try:
            # Never retried here: a request that failed on its way back may still have started the batch.
            with self._endpoint.failures():
                note["ids"] = [await self._endpoint.submit(token, bodies)]
        except CallFailedError as error:
            if error.kind not in ("transient", "late"):
                path.unlink()
            if error.kind != "queue_full":
                raise
            self._queue_full = error
            return
        write_text(path, json.dumps(note))
        self._runner.progress.say(f"{work.judge.name}: submitted {len(calls):,} calls as batch {note['ids'][0]}")

    async def collect_all(self) -> None:
        for path, note in self._work.batches():
            await self._collect(path, note)

    async def _collect(self, path: Path, note: dict[str, Any]) -> None:
        find = partial(self._endpoint.find, note["token"], len(note["slots"]), note["since"])
        for batch_id in note["ids"] or await self._patiently(find):
            self._runner.progress.say(f"{self._work.judge.name}: waiting for batch {batch_id}; it is safe to stop")
            wait = FIRST_POLL_SECONDS
            try:
                while not await self._patiently(partial(self._endpoint.has_ended, batch_id)):
                    await asyncio.sleep(wait)
                    wait = min(wait * 1.5, LONGEST_POLL_SECONDS)
                await self._patiently(partial(self._download, batch_id, note))
            except CallFailedError as error:
                shown = self._work.judge.suite.project.show(path)
                raise CallFailedError(error.kind, f"{error}. To give up batch {batch_id}, delete {shown}") from None
        if self._runner.trial and self._runner.trial.replies:
            self._runner.end_trial()
        self._work.journal.sync()
        path.unlink()

    async def _download(self, batch_id: str, note: dict[str, Any]) -> None:
        # The rubric may have changed since, so replies are read on the scales that were asked for.
        today = self._work.judge.prompt.questions[0]
        questions = {name: replace(today, name=name, scale=Scale(**scale)) for name, scale in note["scales"].items()}
        with self._runner.awaited():
            # All are read before any is taken in, so that a download that breaks off counts nothing twice.
            results = [pair async for pair in self._endpoint.results(batch_id)]
        for custom_id, result in results:
            token, _, key = (custom_id or "").partition("-")
            if isinstance(result, CallFailedError) and self._may_go_again(result):
                continue
            if token == note["token"] and key in note["slots"]:
                slot = Slot(*note["slots"][key])
                if not self._work.journal.has(slot.key):
                    tokens = note.get("tokens", {}).get(key, ())
                    self._runner.settle(SentCall(slot, questions[slot.criterion], *tokens), result)
            elif custom_id is None and isinstance(result, CallFailedError):
                self._runner.fail(result)

    def _may_go_again(self, error: CallFailedError) -> bool:
        if error.kind == "queue_full":
            self._queue_full = error
        return error.kind == "queue_full" or self._endpoint.adapts(error, self._left_out)

    async def _patiently(self, send: Callable[[], Awaitable[T]]) -> T:
        async def attempt() -> T:
            with self._endpoint.failures():
                return await send()

        return await self._runner.limits.call(attempt)
