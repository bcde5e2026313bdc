"""A suite's findings as one document, with whatever is not current shown as blocked."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from eval_assets.scoring.measure import blocked
from eval_assets.stages.agreement import AGREEMENT
from eval_assets.stages.ladder import LADDER
from eval_assets.stages.leaderboard import LEADERBOARD
from eval_assets.stages.looks import LOOKS
from eval_assets.stages.probe import PROBE
from eval_assets.stages.scores import SCORES
from eval_assets.stages.slices import SLICES
from eval_assets.store import Record
from eval_assets.suite import SuiteConfig

Verdicts = Mapping[str, Record | str]
"""Asset: its current record, or why it has none."""


def findings(config: SuiteConfig, verdicts: Verdicts) -> dict[str, Any]:
    """A suite's part of `run --json`, but for its gates and release."""

    def result(asset: str, **known: Any) -> dict[str, Any]:
        verdict = verdicts[asset]
        if isinstance(verdict, str):
            return {**known, **blocked(verdict)}
        return {key: value for key, value in verdict.result.items() if key != LOOKS}

    def section(asset: str) -> dict[str, Any]:
        verdict = verdicts.get(asset)
        return verdict.result[asset] if isinstance(verdict, Record) else {}

    ladder = None
    if config.ladder:
        ladder = result(LADDER)
        if "gap" not in ladder:
            steps = [
                {"from": a, "to": b, "changes": [], "down": None, "up": None, **ladder}
                for a, b in pairwise(config.ladder.rungs)
            ]
            ladder = {"system": config.ladder.system, "gap": ladder, "steps": steps, "family_effect": None}
    return {
        "scores": section(SCORES),
        "comparisons": {
            name: result(
                f"interval/{name}",
                **c.model_dump(include={"a", "b", "instrument", "criterion"}),
                design=None,
                basis=None,
            )
            for name, c in config.comparisons.items()
        },
        "ladder": ladder,
        "probe": result(PROBE) if config.probe else None,
        "agreement": section(AGREEMENT),
        "leaderboard": section(LEADERBOARD),
        "slices": section(SLICES),
        "corrected": {name: result(f"corrected/{name}", **c.model_dump()) for name, c in config.corrected.items()},
        "drift": {asset.removeprefix("drift/"): result(asset) for asset in verdicts if asset.startswith("drift/")},
    }
