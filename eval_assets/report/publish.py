"""Keeps reports/SUITE/ true to the store: report.html while released, withheld.html while not."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.errors import RefusedError
from eval_assets.report import ci, folder
from eval_assets.report.bundle import write_bundle
from eval_assets.report.document import Document
from eval_assets.report.sharing import shareable, without_folders
from eval_assets.stages.gates import summarize, unreadable_summary
from eval_assets.store import Check, Record
from eval_assets.store.record import now
from eval_assets.suite import Suite, SuiteConfig

REPORT = "report"
RELEASED = CheckSpec("released", "The report is current, and every gate passes.", "error")


def report_node(suite: Suite, stages: Mapping[str, Node]) -> Node:
    return Node(
        REPORT,
        "The release report. It exists only while every gate passes and every number in it is current.",
        partial(_release, suite),
        # The rest of suite.yaml is in the version of the gates.
        settings(description=suite.config.description, outputs=suite.config.outputs),
        [Need(name, exact=True) for name in stages],
        checks=[RELEASED],
    )


def invalid_inputs(verdicts: Mapping[str, Record | str]) -> list[str]:
    """What is wrong with each file that a stage could not read, and stored as empty so that other numbers stay."""
    records = (verdict for verdict in verdicts.values() if isinstance(verdict, Record))
    return list(dict.fromkeys(record.result["invalid"] for record in records if record.result.get("invalid")))


def _release(suite: Suite, inputs: Inputs) -> Product:
    summary = summarize(suite.config, inputs.records)
    if reasons := [*invalid_inputs(inputs.records), *summary["withheld_because"]]:
        raise RefusedError("The report is withheld.", *reasons)
    document, out = _document(suite, summary, inputs), suite.reports_dir
    folder.withdraw(out)
    page = write_bundle(out / folder.BUNDLE, document)
    # The page comes last, so that one which exists has all the rest beside it.
    files = [out / folder.BUNDLE, *_for_ci(out, suite.config, summary), folder.write(out / folder.PAGE, page)]
    shown = suite.project.show(out / folder.PAGE)
    return Product(
        result={"path": shown, "bundle": suite.project.show(files[0])},
        checks=[Check(name=RELEASED.name, passed=True, message=shown)],
        files=files,
    )


def withhold(suite: Suite, summary: Mapping[str, Any], inputs: Inputs) -> None:
    """Write withheld.html. `inputs` holds only the assets that are current."""
    from eval_assets.report.pages import render

    summary = without_folders(summary, suite.project.root, suite)
    _for_ci(suite.reports_dir, suite.config, summary)
    folder.write(suite.reports_dir / folder.WITHHELD, render(_document(suite, summary, inputs)))


def withhold_unreadable(reports_dir: Path, problems: Sequence[str]) -> None:
    """Withdraw the reports of a suite that could not even be read, and write withheld.html if there is room."""
    from eval_assets.report.pages import render_unreadable

    problems = without_folders(problems, reports_dir.parents[1])
    folder.withdraw(reports_dir)
    with suppress(OSError):
        _for_ci(reports_dir, None, unreadable_summary(problems))
        folder.write(reports_dir / folder.WITHHELD, render_unreadable(reports_dir.name, problems, now()))


def _document(suite: Suite, summary: Mapping[str, Any], inputs: Inputs) -> Document:
    config, records = shareable(suite.name, suite.config, inputs.records)
    return Document(suite.name, config, summary, replace(inputs, records=records), now(), version("eval-assets"))


def _for_ci(reports_dir: Path, config: SuiteConfig | None, summary: Mapping[str, Any]) -> list[Path]:
    return [
        folder.write(reports_dir / folder.SUMMARY, ci.markdown(reports_dir.name, config, summary)),
        folder.write(reports_dir / folder.JUNIT, ci.junit(reports_dir.name, summary)),
    ]
