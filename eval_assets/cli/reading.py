"""What the commands that list current results share."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from eval_assets import sql
from eval_assets.analyses.analysis import Findings
from eval_assets.cli.common import reading_bundle
from eval_assets.conversations import readable
from eval_assets.display.texts import excerpt
from eval_assets.engine import Inputs
from eval_assets.errors import InputError
from eval_assets.release import project_at
from eval_assets.report.snapshot import Snapshot
from eval_assets.report.verify.opening import bundle_meant
from eval_assets.report.verify.page import PAGE_SUFFIXES
from eval_assets.report.verify.recomputing import confine
from eval_assets.runs import SuiteRun, reverify
from eval_assets.store import Store

LONGEST_TEXT = 400


@contextmanager
def current_snapshot(project: Path, suite: str, bundle: Path | None) -> Iterator[tuple[Snapshot, Inputs]]:
    """A suite's results, and the tables of the assets that are current. `suite` may be the path of a bundle."""
    is_path = Path(suite).suffix.lower() in (".zip", *PAGE_SUFFIXES) and not (project / "frozen" / suite).is_dir()
    if bundle := Path(suite) if is_path else bundle or bundle_meant(project, suite):
        with reading_bundle(bundle) as opened, sql.connect(opened.scratch / "spill") as con:
            if not is_path and suite != (name := opened.snapshot.suite.name):
                raise InputError(f"{bundle} is a bundle of the suite {name!r}, and not of {suite!r}.")
            confine(con, opened.scratch)
            yield opened.snapshot, opened.snapshot.inputs(con)
        return
    store = Store(project_at(project).for_reading())
    reverify(store, [suite])
    with SuiteRun.checking(store.project, suite) as run:
        snapshot = Snapshot.of_project(run.suite, run.store, run.engine.verify_all())
        yield snapshot, snapshot.inputs(run.engine.database)


@contextmanager
def current_results(project: Path, suite: str, bundle: Path | None = None) -> Iterator[tuple[Findings, Inputs]]:
    with current_snapshot(project, suite, bundle) as (snapshot, inputs):
        yield snapshot.findings, inputs


def labelled_texts(texts: Sequence[tuple[str, str]], whole: bool) -> Iterator[str]:
    width = max((len(label) for label, _ in texts), default=0)
    for label, text in texts:
        # Every line is indented, so that none of a user's text can pass for a line of the listing.
        shown = textwrap.indent(readable(text) if whole else excerpt(text, LONGEST_TEXT), " " * (width + 6))
        yield f"    {label:{width}}  {shown.lstrip()}"
