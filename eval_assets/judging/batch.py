"""The vendors' Batch APIs. A batch is noted on disk before it is submitted, so a restart finds it again."""

import asyncio
import json
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from eval_assets.files import write_text
from eval_assets.judging.judge import Call, Slot
from eval_assets.judging.prompt import Question
from eval_assets.judging.replies import CallFailedError
from eval_assets.judging.runner import Runner
from eval_assets.suite import Scale

T = TypeVar("T")
# Well inside both vendors' limits, and small enough to hold in memory.
LARGEST_BATCH = 10_000
LARGEST_BATCH_TOKENS = 10_000_000
FIRST_POLL_SECONDS = 1.0
LONGEST_POLL_SECONDS = 60.0
CLOCK_SKEW_SECONDS = 600


def _chunks(calls: Iterator[Call]) -> Iterator[list[Call]]:
    chunk: list[Call] = []
    tokens = 0
    for call in calls:
        chunk.append(call)
        tokens += call.input_tokens
        if len(chunk) >= LARGEST_BATCH or tokens >= LARGEST_BATCH_TOKENS:
            yield chunk
            chunk, tokens = [], 0
    if chunk:
        yield chunk


class Batches:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._work, self._endpoint = runner, runner.work, runner.endpoint

    async def submit_all(self) -> None:
        for calls in _chunks(self._work.pending()):
            with self._runner.paying():
                await self._submit(calls)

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
            "scales": {question.name: asdict(question.scale) for question in work.judge.prompt.questions},
        }
        write_text(path, json.dumps(note))
        bodies = {f"{token}-{call.slot.key}": self._endpoint.body(call) for call in calls}
        try:
            # Never retried here: a request that failed on its way back may still have started the batch.
            with self._endpoint.failures():
                note["ids"] = [await self._endpoint.submit(token, bodies)]
        except CallFailedError as error:
            if error.kind != "transient":
                path.unlink()
            raise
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
        self._work.journal.sync()
        path.unlink()

    async def _download(self, batch_id: str, note: dict[str, Any]) -> None:
        # The rubric may have changed since, so replies are read on the scales that were asked for.
        questions = {name: Question(name, "", "", {}, Scale(**scale)) for name, scale in note["scales"].items()}
        async for custom_id, result in self._endpoint.results(batch_id):
            token, _, key = (custom_id or "").partition("-")
            if token == note["token"] and key in note["slots"]:
                if not self._work.journal.has(key):
                    slot = Slot(*note["slots"][key])
                    self._runner.settle(slot, questions[slot.criterion], result)
            elif custom_id is None and isinstance(result, CallFailedError):
                self._runner.fail(result)

    async def _patiently(self, send: Callable[[], Awaitable[T]]) -> T:
        async def attempt() -> T:
            with self._endpoint.failures():
                return await send()

        return await self._runner.limits.call(attempt)
