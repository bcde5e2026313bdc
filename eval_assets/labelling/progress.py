"""Who has labelled how much."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.labelling import records, sampling
from eval_assets.labelling.records import Output
from eval_assets.readers import known_outputs, load_ratings
from eval_assets.stages.frozen import frozen_outputs
from eval_assets.stages.ratings import recorded_files
from eval_assets.suite import Suite


@dataclass(frozen=True)
class Progress:
    due: int
    """The outputs that are meant to be labelled."""
    unlabelled: int
    """Those that nobody has finished."""
    raters: dict[str, tuple[int, int]]
    """How many outputs each has finished, and how many only begun."""


def same_person(rater: str) -> str:
    return unicodedata.normalize("NFC", " ".join(rater.split()).casefold())


def _answered(con: sql.Connection, suite: Suite, name: str) -> list[tuple[str, str, str, bool]]:
    """Each rater and output with an answer for its present text, and whether every criterion has one."""
    known = known_outputs("outputs", "(FROM locked WHERE removed)")
    load_ratings(con, suite, name, recorded_files(suite, name), known)
    return con.execute(f"""
        SELECT rater, system, item_id, count(*) = {len(suite.config.grading(name).criteria)} FROM read_ratings
        WHERE score IS NOT NULL OR cause = 'n/a' GROUP BY ALL ORDER BY ALL""").fetchall()


def finished_outputs(con: sql.Connection, suite: Suite, name: str) -> dict[str, set[Output]]:
    finished = defaultdict(set)
    for rater, system, item_id, whole in _answered(con, suite, name):
        if whole:
            finished[same_person(rater)].add((system, item_id))
    return finished


def progress(suite: Suite, name: str) -> Progress:
    records.human_instrument(suite, name)
    with sql.connect() as con:
        frozen_outputs(con, suite)
        answered = _answered(con, suite, name)
        outputs = set(con.execute("SELECT system, item_id FROM outputs").fetchall())
        sample = records.read_sample(con, suite, name)
    systems = sampling.wanted_systems(suite.config, name)
    systems |= {system for _, system, _, _ in answered} if systems else set()
    due = outputs & sample if sample else {output for output in outputs if not systems or output[0] in systems}
    raters: dict[str, tuple[int, int]] = {}
    for rater, system, item_id, whole in answered:
        if (system, item_id) in due:
            finished, begun = raters.get(rater, (0, 0))
            raters[rater] = finished + whole, begun + (not whole)
    return Progress(len(due), len(due - {(system, item) for _, system, item, whole in answered if whole}), raters)
