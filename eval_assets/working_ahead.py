"""Computing a suite on the cores that loading and running Dagster leave idle.

Each step of the run then finds its result stored, or meets the same error and reports it. So this work may end at any
moment, and the run alone spends money, reports errors and publishes.
"""

import multiprocessing
import os
import signal
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread

from eval_assets.engine import Run
from eval_assets.engine.ahead import usable_cores, work_ahead
from eval_assets.engine.engine import plain_errors
from eval_assets.errors import EvalAssetsError
from eval_assets.release import TABLES
from eval_assets.report import REPORT
from eval_assets.runs import SuiteRun
from eval_assets.store import Record
from eval_assets.store.catalogue import ensure_catalogue
from eval_assets.suite import Project

Work = Callable[[Event], None]
"""It ends soon after the event is set."""


@contextmanager
def working_ahead(project: Project, names: Sequence[str]) -> Iterator[dict[str, str]]:
    """Work on the first of these suites for the length of the block. Gives the id that its run must have, by suite."""
    run_ids: dict[str, str] = {}
    with ExitStack() as stack:
        with suppress(EvalAssetsError), plain_errors():
            if names and usable_cores() > 1 and project.execution().executor == "in_process":
                run_ids[names[0]] = run_id = str(uuid.uuid4())
                run = stack.enter_context(SuiteRun(project, names[0], Run(run_id, may_spend=False)))
                run.begin()
                stack.enter_context(_beside(partial(_compute, run)))
                # Making the views opens every file that they cover, and there are fewest now.
                ensure_catalogue(run.store, TABLES.values())
        yield run_ids


def _compute(run: SuiteRun, stop: Event) -> None:
    nodes = {name: node for name, node in run.engine.nodes.items() if name != REPORT}
    current = run.current()

    def materialize(name: str) -> Record:
        return current.get(name) or run.materialize(name)

    with suppress(Exception):
        work_ahead(nodes, materialize, stop, lambda stages: run.engine.share_cores(stages))


def _beside(work: Work) -> AbstractContextManager[None]:
    """A process need not take turns with Dagster at Python's lock. But only a process of one thread can fork safely."""
    has_one_thread = len(list(Path("/proc/self/task").glob("*"))) == 1
    return _in_process(work) if has_one_thread and not multiprocessing.parent_process() else _in_thread(work)


@contextmanager
def _in_thread(work: Work) -> Iterator[None]:
    thread = Thread(target=work, args=[stop := Event()])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def _in_process(work: Work) -> Iterator[None]:
    process = multiprocessing.get_context("fork").Process(target=_as_child, args=[work])
    process.start()
    try:
        yield
    finally:
        process.terminate()
        process.join()


def _as_child(work: Work) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    stop = Event()
    for asked in (signal.SIGINT, signal.SIGTERM):
        signal.signal(asked, lambda *_: stop.set())
    Thread(target=end_with_parent, daemon=True).start()
    work(stop)
