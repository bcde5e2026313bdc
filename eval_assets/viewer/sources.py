"""What the viewer shows: a project, verified afresh for each page, or a bundle, verified once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from eval_assets.dataset.candidates import promotions_of
from eval_assets.engine import Engine
from eval_assets.errors import InputError
from eval_assets.report import REPORT
from eval_assets.report.folder import HISTORY, PAGE
from eval_assets.report.history import Earlier, earlier_reports
from eval_assets.report.snapshot import READING, Snapshot
from eval_assets.runs import suite_nodes
from eval_assets.store import Record, Store
from eval_assets.suite import Project, Suite

if TYPE_CHECKING:
    from eval_assets.report.verify.opening import OpenBundle


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def bundle(self) -> "OpenBundle | None": ...

    def suite_names(self) -> list[str]: ...

    def snapshot(self, suite: str) -> Snapshot: ...

    def released_page(self, snapshot: Snapshot) -> str | None:
        """The report as it was published, where that is known to be sound and current."""

    def earlier_pages(self, suite: Suite) -> dict[str, Earlier]:
        """By name, the newest first."""


class _UntouchedStore(Store):
    def _check_format(self) -> None:
        """A project that has never run gets no store from being looked at."""
        if (self.dir / "format.json").exists():
            super()._check_format()


@dataclass(frozen=True)
class ProjectSource:
    project: Project
    bundle = None

    @property
    def name(self) -> str:
        return self.project.root.name

    def suite_names(self) -> list[str]:
        return self.project.suite_names()

    def snapshot(self, suite: str) -> Snapshot:
        project = self.project.for_reading()
        found, store = project.suite(suite), _UntouchedStore(project)
        # Without `reread` no stage runs, so nothing is written and none of a suite's own code is loaded.
        standings = Engine(found, suite_nodes(found), store, READING).verify_all(reread=False)
        return Snapshot.of_project(found, store, standings)

    def released_page(self, snapshot: Snapshot) -> str | None:
        is_current = isinstance(snapshot.standings[REPORT], Record)
        return (snapshot.suite.reports_dir / PAGE).read_text(encoding="utf-8") if is_current else None

    def earlier_pages(self, suite: Suite) -> dict[str, Earlier]:
        found, root = earlier_reports(suite, promotions_of(suite).read_or_empty().releases), suite.reports_dir
        # A link could lead to any file of this machine.
        return {
            name: report
            for name, report in found.items()
            if (report.bundle or report.page).resolve().is_relative_to(root.resolve() / HISTORY)
        }


@dataclass(frozen=True)
class BundleSource:
    name: str
    bundle: "OpenBundle"

    def suite_names(self) -> list[str]:
        return [self.bundle.snapshot.suite.name]

    def snapshot(self, suite: str) -> Snapshot:
        if suite not in self.suite_names():
            raise InputError(f"{self.name} has no suite {suite!r}.")
        return self.bundle.snapshot

    def released_page(self, snapshot: Snapshot) -> str | None:
        return self.bundle.page

    def earlier_pages(self, suite: Suite) -> dict[str, Earlier]:
        return {}
