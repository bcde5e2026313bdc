"""Who has labelled how much."""

from collections import defaultdict
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.instruments.rating_lock import RatingLock
from eval_assets.instruments.recorded import recorded_files
from eval_assets.labelling import records, sampling
from eval_assets.labelling.records import Output
from eval_assets.readers.text import same_person
from eval_assets.suite import Suite


@dataclass(frozen=True)
class Progress:
    due: int
    """The outputs that are meant to be labelled."""
    unlabelled: int
    """Those that nobody has finished."""
    raters: dict[str, tuple[int, int]]
    """How many outputs each has finished, and how many only begun."""
    vanished: int
    """The ratings that were there before and are gone."""


def _answered(con: sql.Connection, suite: Suite, name: str, lock: RatingLock) -> list[tuple[str, str, str, bool]]:
    """Each rater and output with an answer for its present text and question, and whether every criterion has one."""
    ratings = lock.load(recorded_files(suite, name))
    lock.hold(ratings)
    return con.execute(f"""
        SELECT rater, system, item_id, count(*) = {len(suite.config.grading(name).criteria)} FROM {ratings.table}
        WHERE score IS NOT NULL OR cause = '{Cause.NOT_APPLICABLE}' GROUP BY ALL ORDER BY ALL""").fetchall()


def not_to_ask(con: sql.Connection, suite: Suite, name: str, lock: RatingLock) -> dict[str, set[Output]]:
    """By person, the outputs that they finished, and those whose ratings vanished: a second try could be kinder."""
    finished = [row[:3] for row in _answered(con, suite, name, lock) if row[3]]
    found = defaultdict(set)
    for rater, system, item_id in [*finished, *lock.vanished_outputs()]:
        found[same_person(rater)].add((system, item_id))
    return found


def progress(suite: Suite, name: str) -> Progress:
    with records.opened(suite, name) as (con, lock):
        answered = _answered(con, suite, name, lock)
        vanished = sum(loss.ratings for loss in lock.vanished())
        outputs = set(con.execute(f"SELECT system, item_id FROM {lock.outputs}").fetchall())
        sample = records.read_sample(con, lock.outputs, suite, name)
    systems = sampling.wanted_systems(suite.config, name)
    systems |= {system for _, system, _, _ in answered} if systems else set()
    due = outputs & sample if sample else {output for output in outputs if not systems or output[0] in systems}
    raters: dict[str, tuple[int, int]] = {}
    for rater, system, item_id, whole in answered:
        if (system, item_id) in due:
            finished, begun = raters.get(rater, (0, 0))
            raters[rater] = finished + whole, begun + (not whole)
    unlabelled = due - {(system, item) for _, system, item, whole in answered if whole}
    return Progress(len(due), len(unlabelled), raters, vanished)
