"""Who has labelled how much."""

from collections import defaultdict
from dataclasses import dataclass

from eval_assets.errors import InputError
from eval_assets.labelling import disputes
from eval_assets.labelling.desk import AnyDesk
from eval_assets.labelling.opening import opened
from eval_assets.labelling.records import Unit
from eval_assets.labelling.singles import Singles
from eval_assets.readers.text import same_person
from eval_assets.suite import Suite


@dataclass(frozen=True)
class Progress:
    subject: str
    """What is counted: an output, or a pair."""
    due: int
    """How many are meant to be labelled."""
    unlabelled: int
    """Those that nobody has finished."""
    raters: dict[str, tuple[int, int]]
    """How many each has finished, and how many only begun."""
    vanished: int
    """The ratings that were there before and are gone."""
    disputed: int
    """The outputs on which raters differ, and no lead has ruled."""
    rulings: dict[str, int]
    """By lead."""


def not_to_ask(desk: AnyDesk) -> dict[str, set[Unit]]:
    """By person, what they finished, and what their ratings vanished from: a second try could be kinder."""
    finished = [(answer.rater, answer.unit) for answer in desk.standing.answered if answer.whole]
    found = defaultdict(set)
    for rater, unit in [*finished, *desk.standing.vanished]:
        found[same_person(rater)].add(unit)
    return found


def _due(desk: AnyDesk) -> set[Unit]:
    sample = desk.sample()
    groups = {group for group, _ in sample} or _meant(desk)
    units = set(desk.con.execute(f"SELECT system, item_id FROM {desk.units(groups)}").fetchall())
    return units & sample if sample else units


def _meant(desk: AnyDesk) -> set[str]:
    """Labels can be taken back where an export would not know what to send, as with several new candidates."""
    try:
        return (wanted | desk.standing.labelled) if (wanted := desk.wanted()) else desk.groups()
    except InputError:
        return desk.standing.labelled


def progress(suite: Suite, name: str) -> Progress:
    with opened(suite, name) as desk:
        due, answered = _due(desk), desk.standing.answered
        vanished = sum(loss.ratings for loss in desk.lock.vanished())
        scored = desk if isinstance(desk, Singles) else None
        disputed, rulings = (disputes.open_disputes(scored), disputes.count_rulings(scored)) if scored else ({}, {})
    raters: dict[str, tuple[int, int]] = {}
    for rater, unit, whole in answered:
        if unit in due:
            finished, begun = raters.get(rater, (0, 0))
            raters[rater] = finished + whole, begun + (not whole)
    unlabelled = due - {unit for _, unit, whole in answered if whole}
    return Progress(desk.form.subject, len(due), len(unlabelled), raters, vanished, len(disputed), rulings)
