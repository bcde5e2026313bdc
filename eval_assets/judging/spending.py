"""Carrying out planned work: within the budget, every resource at once, and one run at a time on each."""

import asyncio
import signal
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any

from filelock import FileLock, Timeout

from eval_assets.errors import JudgingError
from eval_assets.judging.batch import Batches
from eval_assets.judging.cost import Tally
from eval_assets.judging.endpoint import Endpoint
from eval_assets.judging.judge import Judge
from eval_assets.judging.missing_scores import explain
from eval_assets.judging.pacing import Limits
from eval_assets.judging.replies import CallFailedError
from eval_assets.judging.runner import RoundRefusedError, Runner, Shared
from eval_assets.judging.spending_progress import SpendingProgress
from eval_assets.judging.work import Work
from eval_assets.suite import slug

# How long replies are still awaited after a second interruption. One stop can arrive as two signals.
INTERRUPTED_GRACE_SECONDS = 3.0
SAME_STOP_SECONDS = 1.0
LOOK_SECONDS = 0.02


def spend(works: Sequence[Work], shared: Shared) -> dict[str, JudgingError]:
    """Make the calls that one suite's `works` lack. Returns, by instrument, why any is unfinished."""
    progress, errors = shared.progress, {}
    progress.expect(sum((work.estimate for work in works), Tally()))
    runners = _run_until_stopped(works, shared)
    # Of a judge's two rounds, the one with a reason of its own has the last word.
    for runner in sorted(runners, key=lambda runner: runner.reason is not None):
        judge = runner.work.judge
        try:
            runner.conclude()
        except CallFailedError as error:
            errors[judge.name] = _unfinished(runner.work, error)
        except RoundRefusedError as error:
            errors[judge.name] = JudgingError(f"Judge {judge.name!r} of suite {judge.suite.name!r} stopped: {error}")
        if runner.missing:
            progress.say(
                f"{judge.name}: some {'votes' if judge.votes else 'scores'} are missing. {explain(runner.missing)}"
            )
    progress.say(progress.so_far())
    return errors


def _connect(judge: Judge) -> Endpoint:
    """Each SDK takes up to a second to import, so only the one in use is loaded."""
    if judge.resource.protocol == "openai":
        from eval_assets.judging.openai_chat import OpenAIChat

        return OpenAIChat(judge)
    from eval_assets.judging.anthropic_messages import AnthropicMessages

    return AnthropicMessages(judge)


def _unfinished(work: Work, error: CallFailedError) -> JudgingError:
    return JudgingError(
        f"Judge {work.judge.name!r} of suite {work.judge.suite.name!r} could not finish: {error}. "
        "Every reply so far is kept, and the next run asks only for the rest."
    )


@contextmanager
def _termination_raises() -> Iterator[None]:
    """By default SIGTERM would end the process at once, and lose the replies in flight."""
    is_ours = current_thread() is main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if is_ours:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run_until_stopped(works: Sequence[Work], shared: Shared) -> list[Runner]:
    """Uses a thread, since the caller may be running a loop already, and Ctrl-C must not land mid-verdict."""
    interruptions: list[float] = []
    with _termination_raises(), ThreadPoolExecutor(1) as pool:
        running = pool.submit(asyncio.run, _run(works, shared, interruptions))
        try:
            _wait_awake(running)
            return running.result()
        finally:
            while not running.done():
                with suppress(BaseException):  # Not even a second Ctrl-C may close the journal under its writer.
                    interruptions.append(time.monotonic())
                    shared.stopped.set()
                    _wait_awake(running)


def _wait_awake(running: Future[Any]) -> None:
    """A signal may arrive on another thread. Its handler then runs only when the main thread next wakes."""
    while not wait([running], LOOK_SECONDS).done:
        pass


async def _run(works: Sequence[Work], shared: Shared, interruptions: list[float]) -> list[Runner]:
    limits = {str(work.judge.settings.resource): Limits(work.judge.resource) for work in works}
    by_resource: dict[str, list[Runner]] = defaultdict(list)
    async with AsyncExitStack() as clients:
        for work in works:
            try:
                endpoint = _connect(work.judge)
            except CallFailedError as error:
                raise _unfinished(work, error) from None
            await clients.enter_async_context(endpoint.client)
            resource = str(work.judge.settings.resource)
            by_resource[resource].append(Runner(work, endpoint, limits[resource], shared))
        done: asyncio.Future[Any] = asyncio.gather(
            *(_use_resource(name, runners) for name, runners in by_resource.items())
        )
        everyone = [runner for runners in by_resource.values() for runner in runners]
        while not (done.done() or shared.stopped.is_set()):
            await asyncio.wait([done], timeout=LOOK_SECONDS)
        await _await_replies(everyone, shared.progress, interruptions)
        done.cancel()
        await asyncio.gather(done, return_exceptions=True)
    for runner in everyone:
        runner.end_trial()
    return everyone


async def _await_replies(runners: list[Runner], progress: SpendingProgress, interruptions: list[float]) -> None:
    """Calls in flight are paid for, so a stop waits for their replies, each up to its deadline."""
    if interruptions and (count := sum(runner.in_flight for runner in runners)):
        progress.say(f"stopping once the {count:,} replies that are paid for are in. Interrupt again to give them up")
    while any(runner.in_flight for runner in runners):
        again = [moment for moment in interruptions if moment > interruptions[0] + SAME_STOP_SECONDS]
        if again and time.monotonic() > again[0] + INTERRUPTED_GRACE_SECONDS:
            return
        await asyncio.sleep(LOOK_SECONDS)


async def _use_resource(name: str, runners: list[Runner]) -> None:
    async def by_batch(runner: Runner) -> None:
        batches = Batches(runner)
        await batches.collect_all()
        if runner.work.judge.settings.batch:
            await batches.ask_all()

    async def directly(direct: list[Runner]) -> None:
        # A batch left by an earlier run is paid for, even if `batch` has been turned off since.
        await asyncio.gather(*(runner.guarded(by_batch(runner)) for runner in direct))
        store = direct[0].work.judge.suite.project.store_dir
        async with _in_turn(store / "locks" / f"resource.{slug(name)}.lock", name, direct[0].progress):
            await asyncio.gather(*(runner.guarded(runner.ask_all()) for runner in direct))

    steps = [runner.guarded(by_batch(runner)) for runner in runners if runner.work.judge.settings.batch]
    if direct := [runner for runner in runners if not runner.work.judge.settings.batch]:
        steps.append(direct[0].guarded(directly(direct)))
    await asyncio.gather(*steps)


@asynccontextmanager
async def _in_turn(path: Path, resource: str, progress: SpendingProgress) -> AsyncIterator[None]:
    """Runs take turns on a resource, so its limits hold across suites, processes and hosts."""
    lock, is_first_try = FileLock(path), True
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if is_first_try:
                progress.say(f"waiting for another run to finish with resource {resource!r}")
            is_first_try = False
            await asyncio.sleep(0.1)
    try:
        yield
    finally:
        lock.release()
