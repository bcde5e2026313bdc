"""What the Dagster UI shows of each materialization."""

from typing import Any

from eval_assets.runs import SuiteRun
from eval_assets.store import Record


def describe(run: SuiteRun, record: Record) -> dict[str, Any]:
    return {"version": record.version}
