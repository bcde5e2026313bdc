"""Which of a step's two judges agrees better with people. Advice names a judge on this ground alone."""

import numpy as np

from eval_assets import stats
from eval_assets.analyses.agreement import AGREEMENT
from eval_assets.analyses.agreement.measuring import Agreed
from eval_assets.analyses.ladder.labelled import Labelled, labelling_rung, load_labelled
from eval_assets.analyses.ladder.model import AgainstPeople, Ladder, Span
from eval_assets.engine import Inputs
from eval_assets.scoring.finding import blocked
from eval_assets.suite import Scoring


def compare_judges(config: Scoring, ladder: Ladder, step: Span, common: str, inputs: Inputs) -> AgainstPeople | None:
    """On the system and the control, or on the system alone if people scored no more. None if no rung is people."""
    judges = step.ends
    for systems in (ladder.systems, ladder.systems[:1]):
        if people := labelling_rung(config, ladder.rungs, judges, systems, inputs):
            labelled = load_labelled(config, systems, judges, people, "item_hash", common, inputs)
            return _compare(config, step, labelled, inputs)
    return None


def _compare(config: Scoring, step: Span, labelled: Labelled, inputs: Inputs) -> AgainstPeople:
    people, systems = labelled.people, list(labelled.of_system)
    chosen = "The outputs were chosen for review and not at random." if step.targeted else None
    if reason := chosen or labelled.shortfall:
        return AgainstPeople(**blocked(reason).core(), people=people, systems=systems)
    first, second = step.ends
    distances = {judge: np.abs(labelled.scores[judge] - labelled.scores[labelled.people]) for judge in (first, second)}
    low, high = config.grading(first).scale.bounds
    interval = stats.contrast_interval(
        [stats.Term(1, distances[first]), stats.Term(-1, distances[second])],
        scale=(0, high - low),
        confidence=config.confidence,
        clusters=labelled.units if config.cluster or np.bincount(labelled.units).max() > 1 else None,
    )
    finding = labelled.sized(interval)
    closer = None
    for judge, rival, direction in ((first, second, -1), (second, first, 1)):
        if finding.side == direction and not _trails(judge, rival, inputs.result(AGREEMENT.key, Agreed)):
            closer = judge
    means = {judge: float(each.mean()) for judge, each in distances.items()}
    return AgainstPeople(**finding.core(), people=people, systems=systems, distances=means, closer=closer)


def _trails(judge: str, rival: str, agreed: Agreed) -> bool:
    """Whether the judge has the lower kappa with any people. One that passes everything can be near them by luck."""
    own, others = (agreed.agreement[name].against or {} for name in (judge, rival))
    kappas = ([side[people]["kappa"].estimate or 0 for side in (own, others)] for people in own.keys() & others)
    return any(mine < theirs for mine, theirs in kappas)
