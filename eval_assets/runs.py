"""One run of one suite: its assets, and keeping the views and reports/ to what can be verified."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Self

from eval_assets.engine import Engine, Need, Node, Run
from eval_assets.engine.engine import RUN_AGAIN, Standing, code_hash, plain_errors
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.release import TABLES
from eval_assets.release.decision import Summary
from eval_assets.release.graph import stage_nodes
from eval_assets.report import REPORT, report_node, withdraw, withhold
from eval_assets.report.folder import PAGE
from eval_assets.report.publish import summary_of
from eval_assets.store import Record, State, Store
from eval_assets.store.catalogue import ensure_catalogue, set_aside_truncated
from eval_assets.store.hashing import file_hash
from eval_assets.store.record import now
from eval_assets.suite import Project, Suite, SuiteFolder
from eval_assets.upgrading import still_stands
from eval_assets.withdrawing import PUBLISHING, withdraw_deleted_suites, withdraw_suite, withdraw_unrecorded


@dataclass
class Outcome:
    suites: dict[str, Summary] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)
    """Message: exit code."""

    @property
    def exit_code(self) -> int:
        """Invalid input comes first, since it needs a person; then unfinished judging; then a withheld release."""
        withheld = any(not summary.released for summary in self.suites.values())
        return min(self.errors.values(), default=int(withheld))


def suite_nodes(suite: Suite) -> dict[str, Node]:
    stages = stage_nodes(suite)
    return stages | {REPORT: report_node(suite, stages)}


class SuiteRun:
    """A suite that cannot be opened or verified is withdrawn whole before the error is raised."""

    def __init__(self, project: Project, name: str, run: Run) -> None:
        self.project, self.name, self.run = project, name, run
        self.shown: dict[str, Standing] = {}
        """What the views and reports/ were last left showing, and why they lack the rest."""
        self._engines, self._begun = ExitStack(), False
        self._opening = Lock()
        with self._or_withdrawn():
            self.store = Store(project)
            self._open({})

    @classmethod
    def checking(cls, project: Project, name: str) -> Self:
        """For checking what the last run left."""
        return cls(project, name, Run("verify", may_spend=False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engines.close()

    @contextmanager
    def _or_withdrawn(self) -> Iterator[None]:
        try:
            with plain_errors():
                yield
        except EvalAssetsError as error:
            withdraw_suite(self.project, self.name, error.problems)
            raise

    def _open(self, failures: dict[str, str]) -> None:
        hashes = self._settings_hashes()
        self.suite, self._opened_as = self.project.suite(self.name), hashes
        engine = Engine(self.suite, suite_nodes(self.suite), self.store, self.run)
        self.engine = self._engines.enter_context(engine)
        engine.failures = failures

    def _settings_hashes(self) -> list[str | None]:
        """Of suite.yaml, and then of the records that say who fills its roles."""
        folder = SuiteFolder(self.project, self.name)
        return list(map(file_hash, [folder.dir / "suite.yaml", folder.arrivals_file, folder.promotions_file]))

    def present_engine(self) -> Engine:
        """The engine of the settings as they are now. A run's first step may itself find a new candidate."""
        with self._opening:
            if self._settings_hashes() != self._opened_as:
                self._open(self.engine.failures)
            return self.engine

    def begin(self) -> None:
        """Withdraw what is outdated before any work, so that a killed run leaves none of it showing."""
        if not self._begun:
            set_aside_truncated(self.store)
            self.withdraw_outdated()
            self._begun = True

    def materialize(self, name: str) -> Record:
        self.begin()
        with self._or_withdrawn():
            engine = self.present_engine()
        if name not in engine.nodes:
            raise InputError(f"suite.yaml no longer declares {name}.")
        if name == REPORT:
            with self.store.lock(self.name, PUBLISHING):
                record = engine.materialize(name)
                # Another run that begins would take a report that is not listed as current for a stale one.
                self.shown = engine.verify_all(reread=False)
                self._show()
                return record
        return engine.materialize(name, after_prepare=self.withdraw_outdated)

    def take_troubles(self) -> list[EvalAssetsError]:
        """Those met since the last call."""
        taken, self.run.troubles[:] = list(self.run.troubles), []
        return taken

    def summary(self) -> Summary:
        engine = self.present_engine()
        return summary_of(engine.suite, engine.verify_all())

    def settle(self, *, if_changed: bool = False, is_explained: bool = False) -> Summary:
        """Show exactly what is current, and say why the report is withheld, unless that `is_explained` already."""
        with self._or_withdrawn(), self.store.lock(self.name, PUBLISHING):
            self.shown = self.present_engine().verify_all()
            if is_explained and self._is_shown():
                self._list_current()
                ensure_catalogue(self.store, TABLES.values())
            elif not (if_changed and self._is_shown()):
                self._show()
                ensure_catalogue(self.store, TABLES.values())
                self._explain()
            return self.shown_summary()

    def withdraw_outdated(self, *, explain: bool = False) -> set[str]:
        """Stop showing what the files no longer lead to, and give its names. Nothing is computed or brought back."""
        with self._or_withdrawn(), self.store.lock(self.name, PUBLISHING):
            state = self.store.state(self.name)
            before = state.versions if state else {}
            engine = self.present_engine()
            self.shown = shown = engine.verify_all(reread=False)
            # A result is read together with those that it rests on, so it is shown only with them.
            for name, standing in shown.items():
                has_inputs = all(isinstance(shown[need.asset], Record) for need in engine.nodes[name].needs)
                if isinstance(standing, Record) and not (has_inputs and standing.version == before.get(name)):
                    shown[name] = f"{name} awaits a run. {RUN_AGAIN}"
            if not self._is_shown():
                self._show()
                if explain and state:
                    self._explain()
            return set(before) - set(self.current())

    def shown_summary(self) -> Summary:
        return summary_of(self.suite, self.shown)

    def current(self) -> dict[str, Record]:
        return {name: standing for name, standing in self.shown.items() if isinstance(standing, Record)}

    def _versions(self) -> dict[str, str]:
        return {name: record.version for name, record in self.current().items()}

    def _is_shown(self) -> bool:
        state, versions = self.store.state(self.name), self._versions()
        is_stored = state is not None and (state.code_hash, state.versions) == (code_hash(), versions)
        return is_stored and (REPORT in versions) == (self.suite.reports_dir / PAGE).exists()

    def _show(self) -> None:
        try:
            self._list_current()
        finally:
            if REPORT not in self.current():
                withdraw(self.suite.reports_dir)

    def _list_current(self) -> None:
        versions = self._versions()
        earlier = {name: self.engine.last_version(name) for name in self.shown if name not in versions}
        self.store.set_state(
            State(
                suite=self.name,
                as_of=now(),
                code_hash=code_hash(),
                settings=self._opened_as[0],
                versions=versions,
                earlier={name: version for name, version in earlier.items() if version},
            )
        )

    def _explain(self) -> None:
        if REPORT not in (current := self.current()):
            with self.engine.inputs([Need(name) for name in current], current) as inputs:
                withhold(self.suite, self.shown, inputs)


def reverify(store: Store, suites: Sequence[str] = ()) -> list[str]:
    """Check the last results of `suites`, or of all, against the files. Gives a line for each that fell behind."""
    withdraw_deleted_suites(store.project)
    set_aside_truncated(store)
    # Before the first run there is nothing to view.
    if (store.dir / "current").exists():
        ensure_catalogue(store, TABLES.values())
    withdraw_unrecorded(store, suites)
    notices = []
    for state in (state for state in store.states() if not suites or state.suite in suites):
        try:
            with SuiteRun.checking(store.project, state.suite) as run:
                if state.code_hash != code_hash() and still_stands(store, run.suite, run.engine.nodes, state):
                    continue
                run.settle(if_changed=True)
                reasons = (v for name, v in run.shown.items() if isinstance(v, str) and name != REPORT)
                if reason := next(reasons, None):
                    notices.append(f"{state.suite}: some results are not current. {reason}")
        except EvalAssetsError as error:
            notices.append(f"{state.suite}: no result is current. {error}")
    return notices
