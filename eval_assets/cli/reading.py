"""What the commands that list current results share."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from eval_assets.analyses.analysis import Findings
from eval_assets.conversations import readable
from eval_assets.display.texts import excerpt
from eval_assets.engine import Inputs, Need
from eval_assets.release import project_at
from eval_assets.release.decision import findings_of
from eval_assets.runs import SuiteRun, reverify
from eval_assets.store import Record, Store

LONGEST_TEXT = 400


@contextmanager
def current_results(project: Path, suite: str) -> Iterator[tuple[Findings, Inputs]]:
    """A suite's results, and the tables of the assets that are current."""
    store = Store(project_at(project))
    reverify(store, [suite])
    with SuiteRun.checking(store.project, suite) as run:
        standings = run.engine.verify_all()
        current = {asset: record for asset, record in standings.items() if isinstance(record, Record)}
        with run.engine.inputs(list(map(Need, current)), current) as inputs:
            yield findings_of(run.suite, standings), inputs


def labelled_texts(texts: Sequence[tuple[str, str]], whole: bool) -> Iterator[str]:
    width = max((len(label) for label, _ in texts), default=0)
    for label, text in texts:
        # Every line is indented, so that none of a user's text can pass for a line of the listing.
        shown = textwrap.indent(readable(text) if whole else excerpt(text, LONGEST_TEXT), " " * (width + 6))
        yield f"    {label:{width}}  {shown.lstrip()}"
