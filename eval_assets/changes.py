"""The one way in for commands that change a suite's files."""

from collections.abc import Iterator
from contextlib import contextmanager

from eval_assets.engine.engine import plain_errors
from eval_assets.runs import reverify
from eval_assets.store import Store, ledger
from eval_assets.suite import Project


@contextmanager
def changing(project: Project, suite: str) -> Iterator[None]:
    """Keep other commands out of the suite, and afterwards withdraw every result that the change outdated.

    Read suite.yaml inside the block, since another command may have changed it during the wait. Write each file with
    `files.replacing`. The suite need not exist yet.
    """
    store = Store(project)
    with plain_errors(), store.lock(suite, "changing"):
        if not project.suite_dir(suite).exists():
            ledger.forget_all(project, suite)
        try:
            yield
        finally:
            reverify(store, [suite])
