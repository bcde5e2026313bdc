"""Which of a step's two judges agrees better with people. Advice names a judge on this ground alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from eval_assets import stats
from eval_assets.engine import Inputs
from eval_assets.scoring.measure import Finding, as_finding, blocked, is_established
from eval_assets.stages.agreement import AGREEMENT
from eval_assets.stages.ladder.labelled import Labelled, labelling_rung, load_labelled
from eval_assets.suite import Ladder, SuiteConfig


def compare_judges(config: SuiteConfig, ladder: Ladder, step: Finding, common: str, inputs: Inputs) -> Finding | None:
    """On the system and the control, or on the system alone if people scored no more. None if no rung is people."""
    judges = step["from"], step["to"]
    for systems in ([ladder.system, ladder.control] if ladder.control else [ladder.system], [ladder.system]):
        if people := labelling_rung(config, ladder.rungs, judges, systems, inputs):
            labelled = load_labelled(config, systems, judges, people, "item_hash", common, inputs)
            return {"people": people, "systems": systems, **_compare(config, step, labelled, inputs)}
    return None


def _compare(config: SuiteConfig, step: Finding, labelled: Labelled, inputs: Inputs) -> Finding:
    """The first judge's mean distance from people's score, minus the second's."""
    chosen = "The outputs were chosen for review and not at random." if step.get("targeted") else None
    if reason := chosen or labelled.shortfall:
        return {**blocked(reason), "distances": {}, "closer": None}
    first, second = step["from"], step["to"]
    distances = {judge: np.abs(labelled.scores[judge] - labelled.scores[labelled.people]) for judge in (first, second)}
    low, high = config.grading(first).scale.bounds
    interval = stats.contrast_interval(
        [stats.Term(1, distances[first]), stats.Term(-1, distances[second])],
        scale=(0, high - low),
        confidence=config.confidence,
        clusters=labelled.units if config.cluster or np.bincount(labelled.units).max() > 1 else None,
    )
    finding = as_finding(interval) | labelled.sizes
    closer = None
    for judge, rival, direction in ((first, second, -1), (second, first, 1)):
        if is_established(finding, direction) and not _trails(judge, rival, inputs.results[AGREEMENT][AGREEMENT]):
            closer = judge
    return {**finding, "distances": {judge: float(each.mean()) for judge, each in distances.items()}, "closer": closer}


def _trails(judge: str, rival: str, agreement: Mapping[str, Any]) -> bool:
    """Whether the judge has the lower kappa with any people. One that passes everything can be near them by luck."""
    own, others = (agreement[name]["against"] for name in (judge, rival))
    kappas = ([side[people]["kappa"]["estimate"] or 0 for side in (own, others)] for people in own.keys() & others)
    return any(mine < theirs for mine, theirs in kappas)
