"""One run of one suite: its assets, and keeping the views and reports/ to what can be verified."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self

from eval_assets.engine import Engine, Need, Node, Run
from eval_assets.engine.engine import Verdict, plain_errors
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.report import REPORT, report_node, withdraw, withhold, withhold_unreadable
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.gates import summarize
from eval_assets.stages.graph import stage_nodes
from eval_assets.store import Record, State, Store
from eval_assets.store.catalogue import ensure_catalogue, set_aside_truncated
from eval_assets.store.record import now
from eval_assets.suite import Project, Suite

_PUBLISHING = "publishing"


@dataclass
class Outcome:
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)
    """Message: exit code."""

    @property
    def exit_code(self) -> int:
        """Invalid input comes first, since it needs a person; then unfinished judging; then a withheld release."""
        withheld = any(summary["release"] != "released" for summary in self.suites.values())
        return min(self.errors.values(), default=int(withheld))


def suite_nodes(suite: Suite) -> dict[str, Node]:
    stages = stage_nodes(suite)
    return stages | {REPORT: report_node(suite, stages)}


class SuiteRun:
    def __init__(self, project: Project, name: str, run: Run, code: str | None = None) -> None:
        self.store = Store(project)
        try:
            self.suite = project.suite(name)
        except InputError as error:
            if name in project.suite_names() or self.store.state(name):
                withdraw_suite(self.store, name, error.problems)
            raise
        self.engine = Engine(self.suite, suite_nodes(self.suite), self.store, run, code)
        self._begun = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.__exit__()

    def materialize(self, name: str) -> Record:
        if name not in self.engine.nodes:
            raise InputError(f"suite.yaml no longer declares {name}. Reload the definitions.")
        # What is outdated is withdrawn before any work, so that a killed run leaves none of it showing.
        if not self._begun:
            set_aside_truncated(self.store)
            self.withdraw_outdated()
            self._begun = True
        if name == REPORT:
            with self.store.lock(self.suite.name, _PUBLISHING):
                return self.engine.materialize(name)
        return self.engine.materialize(name, after_prepare=self.withdraw_outdated)

    def summary(self) -> dict[str, Any]:
        return self._summarize(self.engine.verify_all())

    def settle(self) -> dict[str, Any]:
        """Show exactly what is current, and say why the report is withheld if it is. Gives the summary."""
        with plain_errors(), self.store.lock(self.suite.name, _PUBLISHING):
            verdicts = self.engine.verify_all()
            current = self._show(verdicts)
            ensure_catalogue(self.store)
            summary = self._summarize(verdicts)
            if REPORT not in current:
                with self.engine.inputs([Need(name) for name in current], current) as inputs:
                    withhold(self.suite, summary, inputs)
            return summary

    def withdraw_outdated(self) -> None:
        with plain_errors(), self.store.lock(self.suite.name, _PUBLISHING):
            self._show(self.engine.verify_all(reread=False))

    def _show(self, verdicts: Mapping[str, Verdict]) -> dict[str, Record]:
        current = {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, Record)}
        versions = {name: record.version for name, record in current.items()}
        try:
            self.store.set_state(
                State(suite=self.suite.name, as_of=now(), code_hash=self.engine.code, versions=versions)
            )
        finally:
            if REPORT not in current:
                withdraw(self.suite.reports_dir)
        return current

    def _summarize(self, verdicts: Mapping[str, Verdict]) -> dict[str, Any]:
        report = verdicts[REPORT]
        return summarize(self.suite.config, verdicts, report if isinstance(report, str) else None)


@contextmanager
def reading_ahead(project: Project, names: Sequence[str]) -> Iterator[dict[str, str]]:
    """Freeze the first suite's outputs on the core that loading Dagster leaves idle. Gives its run's id, by suite.

    That run's step then finds the result stored, or meets the same error and reports it.
    """
    run_ids: dict[str, str] = {}
    with suppress(InputError):
        run_ids = {name: str(uuid.uuid4()) for name in names[:1] if project.execution().executor == "in_process"}

    def read(name: str) -> None:
        with SuiteRun(project, name, Run(run_ids[name], may_spend=False)) as run:
            run.materialize(FROZEN)
            ensure_catalogue(run.store)

    with ThreadPoolExecutor(1) as pool:
        for name in run_ids:
            pool.submit(read, name)
        yield run_ids


def withdraw_suite(store: Store, name: str, problems: Sequence[str]) -> None:
    """For a suite of which nothing can be verified."""
    store.withdraw(name)
    withdraw(store.project.reports_dir(name))
    with suppress(OSError):
        withhold_unreadable(store.project.reports_dir(name), problems)


def withdraw_deleted_suites(store: Store) -> None:
    for name in {state.suite for state in store.states()} - set(store.project.suite_names()):
        withdraw_suite(store, name, [f"frozen/{name}/suite.yaml no longer exists."])


def reverify(store: Store, suites: Sequence[str] = ()) -> list[str]:
    """Check the last results of `suites`, or of all, against the files. Gives a line for each that fell behind."""
    withdraw_deleted_suites(store)
    set_aside_truncated(store)
    ensure_catalogue(store)
    notices = []
    for state in (state for state in store.states() if not suites or state.suite in suites):
        try:
            # Results stay current under the code that made them, also after an upgrade.
            with SuiteRun(store.project, state.suite, Run("verify", may_spend=False), state.code_hash) as run:
                verdicts = run.engine.verify_all()
                versions = {name: v.version for name, v in verdicts.items() if isinstance(v, Record)}
                if versions != state.versions:
                    run.settle()
                if reason := next((v for name, v in verdicts.items() if isinstance(v, str) and name != REPORT), None):
                    notices.append(f"{state.suite}: some results are not current. {reason}")
        except EvalAssetsError as error:
            notices.append(f"{state.suite}: no result is current. {error}")
    return notices
