"""A judge's score corrected by a random subset of human labels, beside what the labels alone give."""

from functools import partial

import numpy as np

from eval_assets import stats
from eval_assets.engine import Inputs, Node, Product, settings
from eval_assets.scoring.grid import load_grid
from eval_assets.scoring.measure import Measurer, as_finding, blocked, measuring_settings
from eval_assets.stages.interval import has_interval, interval_check
from eval_assets.stages.items import items_needs
from eval_assets.suite import Correction, Suite, SuiteConfig


def corrected_nodes(suite: Suite) -> list[Node]:
    return [
        Node(
            f"corrected/{name}",
            f"What {asked.labels} would give {asked.system}, from their sample and {asked.judge}'s scores.",
            partial(_compute, suite.config, name, asked),
            settings(asked=asked, **measuring_settings(suite.config, [asked.judge, asked.labels])),
            items_needs(suite.config, [asked.system]),
            checks=[interval_check()],
        )
        for name, asked in suite.config.corrected.items()
    ]


def _compute(config: SuiteConfig, name: str, asked: Correction, inputs: Inputs) -> Product:
    cells = [(asked.system, asked.judge), (asked.system, asked.labels)]
    grid = load_grid(inputs.con, inputs.table("items"), config, cells)
    judge, labels = (grid.columns[cell] for cell in cells)
    finding = labels_only = Measurer(config, grid).paired({cells[1]: 1})
    fallback: str | None
    if config.sampling(asked.labels) == "targeted":
        fallback = f"{asked.labels} is a targeted sample, which cannot correct a judge. Label a random one."
        finding = blocked(fallback)
    elif labels_only["status"] != "ok" or labels.lost or labels.missing.any():
        fallback = "Some labels are missing, and a correction cannot allow for that."
    elif (labels.covered > labels.scored).any():
        fallback = "Some labels are n/a, and which of the unlabelled outputs would be is unknown."
    elif not (judge.due | ~labels.due).all() or config.sampling(asked.judge) or not judge.scored.any():
        fallback = f"{asked.judge} was not meant to score every output."
    else:
        # The correction holds for any guess that ignores the labels, so a neutral one stands in for a missing verdict.
        guesses = np.where(np.isnan(judge.score), np.nanmedian(judge.score), judge.score)
        corrected = stats.corrected_interval(
            guesses,
            labels.score,
            scale=grid.scale.bounds,
            confidence=config.confidence,
            clusters=grid.clusters(cells),
        )
        finding, fallback = as_finding(corrected.interval), None if corrected.used_judge else corrected.reason
    result = {
        **asked.model_dump(),
        **finding,
        "used_judge": fallback is None,
        "fallback": fallback,
        "labels_only": labels_only,
    }
    row = {**result, "kind": "corrected", "name": name, "instrument": asked.labels}
    return Product({"intervals": [row]}, result, [has_interval(finding)], finding["reason"])
