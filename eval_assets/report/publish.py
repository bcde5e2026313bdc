"""Keeps reports/SUITE/ true to the store: report.html while released, withheld.html while not."""

import html
import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.errors import RefusedError
from eval_assets.files import write_text
from eval_assets.stages.gates import summarize
from eval_assets.store import Check
from eval_assets.store.record import now
from eval_assets.suite import Suite

REPORT = "report"
RELEASED = CheckSpec("released", "The report is current, and every gate passes.", "error")


def report_node(suite: Suite, stages: Mapping[str, Node]) -> Node:
    return Node(
        REPORT,
        "The release report. It exists only while every gate passes and every number in it is current.",
        partial(_release, suite),
        settings(description=suite.config.description),
        [Need(name, exact=True) for name in stages],
        checks=[RELEASED],
    )


def _release(suite: Suite, inputs: Inputs) -> Product:
    summary = summarize(suite.config, inputs.records)
    if summary["withheld_because"]:
        raise RefusedError("The report is withheld.", *summary["withheld_because"])
    withdraw(suite.reports_dir)
    page = suite.reports_dir / "report.html"
    write_text(page, _page(summary))
    shown = suite.project.show(page)
    return Product(result={"path": shown}, checks=[Check(name=RELEASED.name, passed=True, message=shown)], files=[page])


def withdraw(reports_dir: Path) -> None:
    """Leave nothing in the folder that looks current. A released report moves to history/."""
    if (page := reports_dir / "report.html").exists():
        (reports_dir / "history").mkdir(exist_ok=True)
        page.rename(reports_dir / "history" / f"{now().replace(':', '')}.html")
    (reports_dir / "withheld.html").unlink(missing_ok=True)


def withhold(suite: Suite, summary: Mapping[str, Any], inputs: Inputs) -> None:
    """Write withheld.html. `inputs` holds only the assets that are current."""
    write_text(suite.reports_dir / "withheld.html", _page(summary))


def withhold_unreadable(reports_dir: Path, problems: Sequence[str]) -> None:
    """Write withheld.html for a suite that could not even be read."""
    write_text(reports_dir / "withheld.html", _page({"withheld_because": problems}))


def _page(summary: Mapping[str, Any]) -> str:
    return f"<!doctype html><meta charset=utf-8><pre>{html.escape(json.dumps(summary, indent=1))}</pre>"
