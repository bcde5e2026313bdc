"""A suite's outputs and ratings, read as a run reads them: before an import, and with its files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.lock import OutputLock
from eval_assets.errors import InputError
from eval_assets.importers.data_files import OUTPUTS
from eval_assets.importers.held import Held
from eval_assets.importers.system_runs import Answer, SystemRun
from eval_assets.readers import column_name, known_outputs, load_outputs, load_ratings
from eval_assets.readers.headers import squashed
from eval_assets.suite import Live, Recorded, Suite

_TEXTS = ", ".join(f"NULL::VARCHAR AS {name}" for name in ("system", "item_id", "input", "context", "output", "file"))
NO_OUTPUTS = f"(SELECT {_TEXTS}, NULL::MAP(VARCHAR, VARCHAR) AS extra WHERE false)"


@dataclass(frozen=True)
class ReadBack:
    earlier: str
    now: str
    """Tables of the outputs, before the import and with its files."""
    scored_by: dict[str, list[str]]
    """The instruments that score each system that has outputs."""


def _has_outputs(suite: Suite) -> bool:
    """A suite of reported systems has none yet."""
    return suite.config.outputs != [OUTPUTS] or any(suite.dir.glob(OUTPUTS))


def read_outputs(con: sql.Connection, suite: Suite | None) -> str:
    """Gives a table of the outputs, which has no rows if the suite has none yet."""
    return load_outputs(con, suite) if suite and _has_outputs(suite) else NO_OUTPUTS


def _known(con: sql.Connection, suite: Suite, outputs: str) -> str:
    """Only the lock remembers removed outputs, whose ratings may remain."""
    hashed = f"SELECT system, item_id, {sql.text_hash('output')} AS output_hash, false AS changed FROM {outputs}"
    present = sql.keep(con, hashed)
    return known_outputs(present, f"(FROM {OutputLock(con, suite).table} ANTI JOIN {present} USING (system, item_id))")


def _read_ratings(con: sql.Connection, suite: Suite, instrument: str, known: str) -> str:
    files = suite.files(suite.config.recorded(instrument).ratings or ())
    return load_ratings(con, suite, instrument, files, known).table


def read_held(
    con: sql.Connection, suite: Suite | None, outputs: str, runs: Sequence[SystemRun], names: Mapping[str, str]
) -> Held:
    """`names` gives the suite's name for each scorer."""
    if not suite:
        return Held()
    held = Held(identity=suite.config.identity or ())
    theirs = f"list_contains({sql.literals({run.system for run in runs})}, system)"
    rows = con.execute(f"SELECT system, item_id, input, output, context, extra FROM {outputs} WHERE {theirs}")
    held.outputs = {(system, item): Answer(item, *texts) for system, item, *texts in rows.fetchall()}
    if any(answer.plain_input for run in runs for answer in run.answers):
        held.inputs = {text for (text,) in con.execute(f"SELECT DISTINCT input FROM {outputs}").fetchall()}
    known = _known(con, suite, outputs)
    for scorer, name in names.items():
        ratings = _read_ratings(con, suite, name, known)
        held.raters[scorer] = {rater for (rater,) in con.execute(f"SELECT DISTINCT rater FROM {ratings}").fetchall()}
        votes = held.ratings[scorer] = defaultdict(dict)
        query = f"SELECT system, item_id, criterion, rater, score, cause FROM {ratings} WHERE {theirs}"
        for system, item, criterion, rater, score, cause in con.execute(query).fetchall():
            votes[system, item, squashed(criterion)][rater] = Cause(cause) if cause else score
    return held


def check(con: sql.Connection, suite: Suite, earlier: str, notes: list[str]) -> ReadBack:
    """`earlier` is a table of the outputs before the import."""
    config, now = suite.config, read_outputs(con, suite)
    if sql.scalar(con, f"SELECT count(*) FROM {earlier} ANTI JOIN {now} USING (system, item_id)"):
        raise InputError("The suite's outputs have no `system` column to tell them from these. Add one first.")
    if config.cluster and column_name(config.cluster) not in ("input", "context", "item_id"):
        cluster = sql.literal(column_name(config.cluster))
        if sql.scalar(con, f"SELECT count(*) FROM {now} WHERE extra[{cluster}] IS NULL"):
            raise InputError(f"The suite resamples by {config.cluster!r}, which these results do not all have.")
    scored_by: dict[str, list[str]] = {s: [] for (s,) in con.execute(f"SELECT DISTINCT system FROM {now}").fetchall()}
    known = _known(con, suite, now)
    for name, instrument in config.instruments.items():
        rated = set(instrument.systems or scored_by) if isinstance(instrument, Live) else set()
        if isinstance(instrument, Recorded) and instrument.ratings:
            ratings = _read_ratings(con, suite, name, known)
            rows = con.execute(f"SELECT DISTINCT system, rater FROM {ratings} WHERE score IS NOT NULL").fetchall()
            rated, judges = {system for system, _ in rows}, sorted({rater for _, rater in rows})
            if instrument.kind != "human" and len(rows) < len(rated) * len(judges):
                notes.append(
                    f"Under {name}, the systems had different graders ({', '.join(judges)}), so a "
                    "difference between them may come from those. Score them again with one grader."
                )
        for system in rated & set(scored_by):
            scored_by[system].append(name)
    return ReadBack(earlier, now, scored_by)
