"""A suite's outputs and ratings, read as a run reads them: before an import, and with its files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.lock import read_lock
from eval_assets.errors import InputError
from eval_assets.importers.data_files import OUTPUTS
from eval_assets.importers.held import Held
from eval_assets.importers.system_runs import Answer, SystemRun
from eval_assets.readers import column_name, known_outputs, load_outputs, load_ratings
from eval_assets.readers.headers import squashed
from eval_assets.suite import Suite


def _has_outputs(suite: Suite) -> bool:
    """A suite of reported systems has none yet."""
    return suite.config.outputs != [OUTPUTS] or any(suite.dir.glob(OUTPUTS))


def _read_outputs(con: sql.Connection, suite: Suite | None, table: str) -> None:
    rows = "SELECT ''::VARCHAR AS system, system AS item_id, system AS output_hash, system AS item WHERE false"
    if suite and _has_outputs(suite):
        load_outputs(con, suite)
        hashes = f"{sql.text_hash('output')} AS output_hash, {sql.text_hash('coalesce(input, context)')} AS item"
        rows = f"SELECT system, item_id, {hashes} FROM read_outputs"
    con.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS {rows}")


def _read_ratings(con: sql.Connection, suite: Suite, instrument: str, outputs: str) -> None:
    """`read_lock` comes first: it alone remembers removed outputs, whose ratings may remain."""
    removed = f"(FROM locked ANTI JOIN {outputs} USING (system, item_id))"
    known = known_outputs(f"(SELECT *, false AS changed FROM {outputs})", removed)
    load_ratings(con, suite, instrument, suite.files(suite.config.instruments[instrument].ratings or ()), known)


def read_held(con: sql.Connection, suite: Suite | None, runs: Sequence[SystemRun], names: Mapping[str, str]) -> Held:
    """Also leaves the outputs of every system as `earlier`. `names` gives the suite's name for each scorer."""
    _read_outputs(con, suite, "earlier")
    if not suite:
        return Held()
    held = Held(identity=suite.config.identity or ())
    theirs = f"list_contains({sql.literals({run.system for run in runs})}, system)"
    if _has_outputs(suite):
        rows = con.execute(f"SELECT system, item_id, input, output, context, extra FROM read_outputs WHERE {theirs}")
        held.outputs = {(system, item): Answer(item, *texts) for system, item, *texts in rows.fetchall()}
    read_lock(con, suite)
    for scorer, name in names.items():
        _read_ratings(con, suite, name, "earlier")
        held.raters[scorer] = {rater for (rater,) in con.execute("SELECT DISTINCT rater FROM read_ratings").fetchall()}
        votes = held.ratings[scorer] = defaultdict(dict)
        query = f"SELECT system, item_id, criterion, rater, score, cause FROM read_ratings WHERE {theirs}"
        for system, item, criterion, rater, score, cause in con.execute(query).fetchall():
            votes[system, item, squashed(criterion)][rater] = Cause(cause) if cause else score
    return held


def check(con: sql.Connection, suite: Suite, notes: list[str]) -> dict[str, list[str]]:
    """Leaves the outputs as `now`. Gives the instruments that score each system that has outputs."""
    config = suite.config
    _read_outputs(con, suite, "now")
    if sql.scalar(con, "SELECT count(*) FROM earlier ANTI JOIN now USING (system, item_id)"):
        raise InputError("The suite's outputs have no `system` column to tell them from these. Add one first.")
    if config.cluster and _has_outputs(suite) and column_name(config.cluster) not in ("input", "context", "item_id"):
        cluster = sql.literal(column_name(config.cluster))
        if sql.scalar(con, f"SELECT count(*) FROM read_outputs WHERE extra[{cluster}] IS NULL"):
            raise InputError(f"The suite resamples by {config.cluster!r}, which these results do not all have.")
    scored_by: dict[str, list[str]] = {s: [] for (s,) in con.execute("SELECT DISTINCT system FROM now").fetchall()}
    read_lock(con, suite)
    for name, instrument in config.instruments.items():
        rated = set(instrument.systems or scored_by) if instrument.is_live else set()
        if instrument.ratings:
            _read_ratings(con, suite, name, "now")
            rows = con.execute("SELECT DISTINCT system, rater FROM read_ratings WHERE score IS NOT NULL").fetchall()
            rated, judges = {system for system, _ in rows}, sorted({rater for _, rater in rows})
            if instrument.kind == "model" and len(rows) < len(rated) * len(judges):
                notes.append(
                    f"Under {name}, the systems had different graders ({', '.join(judges)}), so a "
                    "difference between them may come from those. Score them again with one grader."
                )
        for system in rated & set(scored_by):
            scored_by[system].append(name)
    return scored_by
