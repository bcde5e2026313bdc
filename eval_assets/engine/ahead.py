"""Materializing independent assets side by side, ahead of the run that will ask for each in turn."""

import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from threading import Event

from eval_assets.engine.node import Node
from eval_assets.store import Record

# DuckDB spreads a large query over every core. A second stage fills the gaps, and more would only take memory.
AT_ONCE = 2


def usable_cores() -> int:
    """With only one, working ahead just makes the threads take turns, which costs time."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def work_ahead(
    nodes: Mapping[str, Node],
    materialize: Callable[[str], Record],
    stop: Event | None = None,
    share_cores: Callable[[int], object] = lambda _: None,
) -> None:
    """Materialize what the run is sure to reach among `nodes`. It then finds each result stored.

    An asset that fails, has a `prepare` or runs the user's code is left to the run, with all that rests on it. So the
    run alone spends money and reports errors, in its own order. `share_cores` is told how many stages are going.
    """
    order = TopologicalSorter({name: [need.asset for need in node.needs] for name, node in nodes.items()})
    order.prepare()
    depths: dict[str, int] = {}
    for name, node in nodes.items():
        depths[name] = 1 + max((depths[need.asset] for need in node.needs), default=0)
    going: dict[Future[Record], str] = {}
    waiting: list[str] = []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        while not (stop and stop.is_set()):
            waiting += (name for name in order.get_ready() if not (nodes[name].prepare or nodes[name].runs_users_code))
            # A stage with many inputs is mostly queries. Begun early, it runs beside small ones that are mostly Python.
            waiting.sort(key=lambda name: (depths[name], -len(nodes[name].needs)))
            share_cores(min(len(going) + len(waiting), AT_ONCE))
            while waiting and len(going) < AT_ONCE:
                name = waiting.pop(0)
                going[pool.submit(materialize, name)] = name
            if not going:
                return
            for ended in wait(going, return_when=FIRST_COMPLETED).done:
                name = going.pop(ended)
                if not ended.exception() and nodes[name].lets_run_go_on(ended.result()):
                    order.done(name)
