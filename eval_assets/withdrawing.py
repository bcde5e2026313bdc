"""Withdrawing a suite of which nothing can be verified. None of this needs a store that opens."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress

from eval_assets.errors import StoreError
from eval_assets.report import withhold_unreadable
from eval_assets.report.folder import PAGE, is_published
from eval_assets.store import Store
from eval_assets.suite import Project

PUBLISHING = "publishing"
"""The lock on what a suite shows: its list of current versions, and its reports."""


def withdraw_suite(project: Project, name: str, problems: Sequence[str]) -> None:
    """A name that is no suite's, and never was, is left alone."""
    if name in project.suite_names() or name in deleted_suites(project):
        _withdraw(project, name, problems)


def withdraw_deleted_suites(project: Project) -> dict[str, str]:
    """Gives the reason for each."""
    reasons = {name: f"frozen/{name}/suite.yaml no longer exists." for name in deleted_suites(project)}
    for name, reason in reasons.items():
        _withdraw(project, name, [reason])
    return reasons


def withdraw_unrecorded(store: Store, suites: Sequence[str] = ()) -> None:
    """The reports of `suites`, or of all, that outlived the store's record of them and so cannot be checked."""
    project = store.project
    for name in suites or project.suite_names():
        if (project.reports_dir(name) / PAGE).exists() and not store.state(name):
            withdraw_suite(project, name, ["store/ has no record of this suite's last run."])


def deleted_suites(project: Project) -> list[str]:
    """The suites that left results in the store or in reports/, and have no folder in frozen/ any more."""
    present = set(project.suite_names())
    folders = (folder for folder in project.root.glob("reports/*") if folder.name not in present)
    names = {folder.name for folder in folders if is_published(folder)}
    if (project.store_dir / "current").is_dir():  # Opening a store would create one.
        with suppress(StoreError, OSError):
            names |= {state.suite for state in Store(project).states()}
    return sorted(names - present)


def _withdraw(project: Project, name: str, problems: Sequence[str]) -> None:
    with ExitStack() as held:
        with suppress(StoreError, OSError):
            store = Store(project)
            with suppress(OSError):  # A full disk may have no room for a lock.
                held.enter_context(store.lock(name, PUBLISHING))
            store.withdraw(name)
        withhold_unreadable(project.reports_dir(name), problems)
