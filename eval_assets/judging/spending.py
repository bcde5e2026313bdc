"""Carrying out planned work: within the budget, every resource at once, and one run at a time on each."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from threading import Event
from typing import Any

from filelock import FileLock, Timeout

from eval_assets.errors import JudgingError
from eval_assets.judging.batch import Batches
from eval_assets.judging.cost import Tally
from eval_assets.judging.endpoint import connect
from eval_assets.judging.limits import Limits
from eval_assets.judging.progress import Progress, Say
from eval_assets.judging.replies import CallFailedError
from eval_assets.judging.runner import Runner
from eval_assets.judging.work import Work
from eval_assets.suite import slug

GRACE_SECONDS = 20.0
INTERRUPTED_GRACE_SECONDS = 3.0
LOOK_SECONDS = 0.02


def spend(works: Sequence[Work], say: Say) -> dict[str, JudgingError]:
    """Make the calls that one suite's `works` lack. Returns, by instrument, why any is unfinished."""
    planned = sum((work.estimate for work in works), Tally())
    progress = Progress(works[0].judge.suite.name, planned.calls, say)
    progress.say(f"{planned.calls:,} judge calls to make, estimate: {planned.show_cost()}")
    errors = {}
    for runner in _run_until_stopped(works, progress):
        try:
            runner.conclude()
        except CallFailedError as error:
            errors[runner.work.judge.name] = _unfinished(runner.work, error)
    progress.say(progress.so_far())
    return errors


def _unfinished(work: Work, error: CallFailedError) -> JudgingError:
    return JudgingError(
        f"Judge {work.judge.name!r} of suite {work.judge.suite.name!r} could not finish: {error}. "
        "Every reply so far is kept, and the next run asks only for the rest."
    )


def _run_until_stopped(works: Sequence[Work], progress: Progress) -> list[Runner]:
    """In a thread of its own: the caller may be running a loop already, and Ctrl-C must not land mid-verdict."""
    stopped, interrupted = Event(), Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(asyncio.run, _run(works, progress, stopped, interrupted))
        try:
            return running.result()
        finally:
            while not running.done():
                with suppress(BaseException):  # Not even a second Ctrl-C may close the journal under its writer.
                    interrupted.set()
                    stopped.set()
                    wait([running])


async def _run(works: Sequence[Work], progress: Progress, stopped: Event, interrupted: Event) -> list[Runner]:
    limits = {str(work.judge.settings.resource): Limits(work.judge.resource) for work in works}
    by_resource: dict[str, list[Runner]] = defaultdict(list)
    async with AsyncExitStack() as clients:
        for work in works:
            try:
                endpoint = connect(work.judge)
            except CallFailedError as error:
                raise _unfinished(work, error) from None
            await clients.enter_async_context(endpoint.client)
            resource = str(work.judge.settings.resource)
            by_resource[resource].append(Runner(work, endpoint, limits[resource], progress, stopped))
        done: asyncio.Future[Any] = asyncio.gather(
            *(_use_resource(name, runners) for name, runners in by_resource.items())
        )
        everyone = [runner for runners in by_resource.values() for runner in runners]
        while not (done.done() or stopped.is_set()):
            await asyncio.wait([done], timeout=LOOK_SECONDS)
        await _await_replies(everyone, interrupted)
        done.cancel()
        await asyncio.gather(done, return_exceptions=True)
    return everyone


async def _await_replies(runners: list[Runner], interrupted: Event) -> None:
    """Calls in flight are paid for, so a stop waits for their replies."""
    since = time.monotonic()
    while any(runner.in_flight for runner in runners):
        if time.monotonic() - since > (INTERRUPTED_GRACE_SECONDS if interrupted.is_set() else GRACE_SECONDS):
            return
        await asyncio.sleep(LOOK_SECONDS)


async def _use_resource(name: str, runners: list[Runner]) -> None:
    async def by_batch(runner: Runner) -> None:
        batches = Batches(runner)
        await batches.collect_all()
        if runner.work.judge.settings.batch:
            await batches.submit_all()
            await batches.collect_all()

    async def directly(direct: list[Runner]) -> None:
        # A batch left by an earlier run is paid for, even if `batch` has been turned off since.
        await asyncio.gather(*(runner.guarded(by_batch(runner)) for runner in direct))
        store = direct[0].work.judge.suite.project.store_dir
        async with _in_turn(store / "locks" / f"resource.{slug(name)}.lock", name, direct[0].progress):
            await asyncio.gather(*(runner.ask_all() for runner in direct))

    steps = [runner.guarded(by_batch(runner)) for runner in runners if runner.work.judge.settings.batch]
    if direct := [runner for runner in runners if not runner.work.judge.settings.batch]:
        steps.append(direct[0].guarded(directly(direct)))
    await asyncio.gather(*steps)


@asynccontextmanager
async def _in_turn(path: Path, resource: str, progress: Progress) -> AsyncIterator[None]:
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
