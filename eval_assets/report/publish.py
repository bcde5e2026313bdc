"""Keeps reports/SUITE/ true to the store: report.html while released, withheld.html while not."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from eval_assets.engine import CheckSpec, Facts, Inputs, Need, Node, Product, Stage, Standing
from eval_assets.errors import RefusedError
from eval_assets.release.decision import Summary, summarize
from eval_assets.report import ci, folder
from eval_assets.report.bundle import write_bundle
from eval_assets.report.document import Document
from eval_assets.report.history import withdraw
from eval_assets.report.sharing import shareable, without_folders
from eval_assets.store.record import now
from eval_assets.suite import OPERATING_KEYS, Suite, SuiteConfig

REPORT = "report"
RELEASED = CheckSpec("released", "The report is current, and every gate passes.", "error")


@dataclass(frozen=True)
class Published:
    path: str
    bundle: str


@dataclass(frozen=True)
class Publishing(Stage[Published]):
    config: SuiteConfig

    def compute(self, inputs: Inputs) -> Product[Published]:
        suite = inputs.folder.under(self.config)
        document, out = shown_document(suite, inputs.records, inputs), suite.reports_dir
        if not document.summary.released:
            raise RefusedError("The report is withheld.", *document.summary.withheld_because)
        withdraw(out)
        page = write_bundle(out / folder.BUNDLE, document)
        # The page comes last, so that one which exists has all the rest beside it.
        files = [out / folder.BUNDLE, *_for_ci(out, document.summary, inputs), folder.write(out / folder.PAGE, page)]
        result = Published(suite.project.show(files[-1]), suite.project.show(files[0]))
        return Product(result, checks=[RELEASED.outcome(True, result.path)], files=files)

    def facts(self, result: Published) -> Facts:
        # This outlives a withdrawal, so it must claim nothing.
        return {"status": f"The check {RELEASED.name!r} says whether this release still stands, and where it is."}


def report_node(suite: Suite, stages: Mapping[str, Node]) -> Node:
    return Node(
        REPORT,
        "The release report. It exists only while every gate passes and every number in it is current.",
        Publishing(suite.config.without(*OPERATING_KEYS)),
        [Need(name, exact=True) for name in stages],
        checks=[RELEASED],
    )


def withhold(suite: Suite, standings: Mapping[str, Standing], inputs: Inputs) -> None:
    """Write withheld.html. `inputs` holds only the assets that are current."""
    from eval_assets.report.pages import render

    document = shown_document(suite, standings, inputs)
    _for_ci(suite.reports_dir, document.summary, inputs)
    folder.write(suite.reports_dir / folder.WITHHELD, render(document))


def withhold_unreadable(reports_dir: Path, problems: Sequence[str]) -> None:
    """Withdraw the reports of a suite that could not even be read, and write withheld.html if there is room."""
    from eval_assets.report.pages import render_unreadable

    problems = without_folders(problems, reports_dir.parents[1])
    withdraw(reports_dir)
    with suppress(OSError):
        _for_ci(reports_dir, Summary(obstacles=list(problems)))
        folder.write(reports_dir / folder.WITHHELD, render_unreadable(reports_dir.name, problems, now()))


def summary_of(suite: Suite, standings: Mapping[str, Standing]) -> Summary:
    """If nothing else withholds the release, the report's own absence does."""
    report = standings.get(REPORT)
    return summarize(suite, standings, report if isinstance(report, str) else None)


def shown_document(suite: Suite, standings: Mapping[str, Standing], inputs: Inputs) -> Document:
    """With none of this machine's paths or secrets."""
    config, records = shareable(suite.name, suite.config, inputs.records)
    summary = summary_of(suite.under(config), {**without_folders(standings, suite.project.root, suite), **records})
    summary = replace(summary, obstacles=without_folders(summary.obstacles, suite.project.root, suite))
    return Document(summary, replace(inputs, records=records), now(), version("eval-assets"))


def _for_ci(reports_dir: Path, summary: Summary, inputs: Inputs | None = None) -> list[Path]:
    return [
        folder.write(reports_dir / folder.SUMMARY, ci.markdown(reports_dir.name, summary, inputs)),
        folder.write(reports_dir / folder.JUNIT, ci.junit(reports_dir.name, summary)),
    ]
