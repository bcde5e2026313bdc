"""A suite's outputs and ratings, read as a run reads them: before an addition, and with its files."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import Unfrozen, read_unfrozen
from eval_assets.errors import InputError
from eval_assets.importers.held import Held
from eval_assets.importers.placing import files_so_far
from eval_assets.importers.system_runs import Answer, SystemRun
from eval_assets.readers import column_name, known_outputs, load_ratings
from eval_assets.readers.headers import squashed
from eval_assets.suite import Live, Recorded, Suite

_TEXTS = ("system", "item_id", "input", "context", "output", "file", "item_hash", "output_hash", "asked_hash")
_NO_OUTPUTS = f"""(SELECT {", ".join(f"NULL::VARCHAR AS {name}" for name in _TEXTS)}, false AS changed,
                          NULL::MAP(VARCHAR, VARCHAR) AS extra WHERE false)"""


@dataclass(frozen=True)
class Outputs:
    table: str = _NO_OUTPUTS
    known: str = known_outputs(_NO_OUTPUTS, _NO_OUTPUTS)
    """What ratings are checked against."""
    systems: Sequence[str] = ()
    unfrozen: Unfrozen | None = None
    """None while the suite has no outputs, as when it is new or its systems are all reported."""


def read_outputs(con: sql.Connection, suite: Suite | None) -> Outputs:
    if not (suite and _has_outputs(suite)):
        return Outputs()
    read = read_unfrozen(con, suite)
    # Only the lock remembers removed outputs, whose ratings may remain.
    removed = sql.keep(con, f"FROM {read.lock.table} ANTI JOIN {read.hashes} USING (system, item_id)")
    systems = [system for (system,) in con.execute(f"SELECT DISTINCT system FROM {read.hashes} ORDER BY 1").fetchall()]
    return Outputs(read.outputs, known_outputs(read.hashes, removed), systems, read)


def _has_outputs(suite: Suite) -> bool:
    for pattern in suite.config.outputs:
        with suppress(InputError):
            return bool(suite.files([pattern]))
    return suite.lock_file.exists()


def read_ratings(con: sql.Connection, suite: Suite, instrument: str, outputs: Outputs) -> str:
    files = files_so_far(suite, suite.config.recorded(instrument).ratings)
    return load_ratings(con, suite, instrument, files, outputs.known).table


def read_held(
    con: sql.Connection,
    suite: Suite | None,
    outputs: Outputs,
    runs: Sequence[SystemRun],
    names: Mapping[str, str],
    replaced: Collection[str],
) -> Held:
    """`names` gives the suite's name for each scorer. The runs are not held to anything of a `replaced` system."""
    if not suite:
        return Held()
    held = Held(identity=suite.config.identity or (), used_columns=set(map(column_name, suite.config.used_columns())))
    theirs = f"list_contains({sql.literals({run.system for run in runs}.difference(replaced))}, system)"
    rows = con.execute(f"SELECT system, item_id, input, output, context, extra FROM {outputs.table} WHERE {theirs}")
    held.outputs = {(system, item): Answer(item, *texts) for system, item, *texts in rows.fetchall()}
    if any(answer.plain_input for run in runs for answer in run.answers):
        held.inputs = {text for (text,) in con.execute(f"SELECT DISTINCT input FROM {outputs.table}").fetchall()}
    for scorer, name in names.items():
        ratings = read_ratings(con, suite, name, outputs)
        held.raters[scorer] = {rater for (rater,) in con.execute(f"SELECT DISTINCT rater FROM {ratings}").fetchall()}
        votes = held.ratings[scorer] = defaultdict(dict)
        query = f"SELECT system, item_id, criterion, rater, score, cause FROM {ratings} WHERE {theirs}"
        for system, item, criterion, rater, score, cause in con.execute(query).fetchall():
            votes[system, item, squashed(criterion)][rater] = Cause(cause) if cause else score
    return held


def check_ratings(con: sql.Connection, suite: Suite, outputs: Outputs, notes: list[str]) -> dict[str, list[str]]:
    """Raises if a run could not read them. Gives the instruments that score each system that has outputs."""
    scored_by: dict[str, list[str]] = {system: [] for system in outputs.systems}
    for name, instrument in suite.config.instruments.items():
        rated = set(instrument.systems or scored_by) if isinstance(instrument, Live) else set()
        if isinstance(instrument, Recorded) and instrument.ratings and instrument.rates == "output":
            ratings = read_ratings(con, suite, name, outputs)
            rows = con.execute(f"SELECT DISTINCT system, rater FROM {ratings} WHERE score IS NOT NULL").fetchall()
            rated, judges = {system for system, _ in rows}, sorted({rater for _, rater in rows})
            if instrument.kind != "human" and len(rows) < len(rated) * len(judges):
                notes.append(
                    f"Under {name}, the systems had different graders ({', '.join(judges)}), so a "
                    "difference between them may come from those. Score them again with one grader."
                )
        for system in rated & set(scored_by):
            scored_by[system].append(name)
    return scored_by
