"""The ratings of one instrument, checked against the frozen outputs and the rubric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.readers import limits, rating_faults
from eval_assets.readers.formats import read_tables
from eval_assets.readers.headers import column_name
from eval_assets.readers.rating_layout import COLUMNS, Layout, find_layout
from eval_assets.readers.rating_rows import FAULTY, KEY, OTHER, REMOVED, STALE, Asked, Rules, classified
from eval_assets.readers.table import Table
from eval_assets.readers.text import person
from eval_assets.suite import Recorded, Suite
from eval_assets.suite.names import suggestion

UNNAMED_RATER = "unnamed"
_COLUMNS = "system, item_id, rater, criterion, score, cause, rationale, output_hash, prompt_version, returned_model"
_OUTDATED = f"coalesce(cause IN ('{STALE}', '{Cause.OTHER_QUESTION}'), false)"


@dataclass(frozen=True)
class ReadRatings:
    table: str
    """It has one row for each system, item, rater and criterion."""
    left_out: dict[str, int]
    """How many rows do not count, by reason."""
    duplicates: int
    added_to_sample: int = 0
    """How many outputs a recorded sample has taken in since its draw."""


def known_outputs(present: str, removed: str) -> str:
    """What ratings are checked against. A removed output has no hash: its ratings are left out, and are no error."""
    return f"""(SELECT system, item_id, output_hash, changed FROM {present}
                UNION ALL SELECT system, item_id, NULL, true FROM {removed})"""


def load_ratings(
    con: sql.Connection, suite: Suite, instrument: str, files: Sequence[Path], known: str, asked: Asked | None = None
) -> ReadRatings:
    """`known` is from `known_outputs`."""
    settings = settings_of(suite, instrument)
    rules = Rules(suite.config.grading(instrument), known, asked or Asked(), settings.off_scale == "missing")
    mapping = {column_name(ours): theirs for ours, theirs in settings.columns.items()}
    keys = {
        path: ["item_id" if path == suite.labels_file(instrument) else mapping.get("item_id", "item_id")]
        for path in files
    }
    # DuckDB takes a text file for a few rows, and would hold all the ratings in a hash table to look up the outputs.
    con.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
    try:
        return read_tables(con, keys, suite.project.show, lambda tables: _load(con, suite, instrument, tables, rules))
    finally:
        con.execute("RESET disabled_optimizers")


def settings_of(suite: Suite, name: str) -> Recorded:
    """A live judge's pinned verdicts are read with the defaults."""
    return suite.config.of_kind(Recorded).get(name) or Recorded.model_construct()


def _layouts(con: sql.Connection, suite: Suite, name: str, tables: list[Table], known: str) -> list[Layout]:
    instrument, criteria = settings_of(suite, name), list(suite.config.grading(name).criteria)
    defaults = {"rater": UNNAMED_RATER}
    if len(criteria) == 1:
        defaults["criterion"] = criteria[0]
    if instrument.columns or not all("system" in map(column_name, table.headers) for table in tables):
        first, last = con.execute(f"SELECT min(system), max(system) FROM {known}").fetchall()[0]
        if first and first == last:
            defaults["system"] = first
    usable = {column_name(ours) for ours in (*COLUMNS, *criteria, *instrument.where)}
    problems = [
        f"`columns:` of instrument {name!r} maps {ours!r}, which is no column or criterion. {suggestion(ours, usable)}"
        for ours in instrument.columns
        if column_name(ours) not in usable
    ]
    layouts = []
    for table in tables:
        try:
            if table.source.path == suite.labels_file(name):
                layouts.append(find_layout(table, criteria, defaults, {}, {}, guarded=True))
            else:
                layouts.append(find_layout(table, criteria, defaults, instrument.columns, instrument.where))
        except InputError as error:
            problems += error.problems
    limits.refuse(problems)
    return layouts


def _read_rows(con: sql.Connection, read: str, layouts: list[Layout], rules: Rules) -> list[Layout]:
    """One pass loads a sound file. Gives the layouts, with each rater's name spelt in one way."""
    con.execute(f"CREATE OR REPLACE TEMP TABLE {read} AS SELECT {_COLUMNS}, key FROM ({classified(layouts, rules)})")
    respelt = f"""SELECT rater, min(rater) OVER (PARTITION BY {person("rater")}) AS used
                  FROM (SELECT DISTINCT rater FROM {read}) QUALIFY rater <> used"""
    if spellings := dict(con.execute(respelt).fetchall()):
        return _read_rows(con, read, [replace(layout, spellings=spellings) for layout in layouts], rules)
    return layouts


def _load(con: sql.Connection, suite: Suite, instrument: str, tables: list[Table], rules: Rules) -> ReadRatings:
    read = sql.table_name()
    # Rows are numbered, in a second pass, only to name those at fault.
    layouts = _read_rows(con, read, _layouts(con, suite, instrument, tables, rules.known), rules)
    tally: dict[str, int] = dict(
        con.execute(f"SELECT cause, count(*) FROM {read} WHERE cause IS NOT NULL GROUP BY ALL").fetchall()
    )
    problems = [problem for table in tables for problem in table.problems]
    if not sql.scalar(con, f"SELECT count(*) FROM {read}") or not all(layout.where for layout in layouts):
        problems += rating_faults.unmatched_filter(con, layouts, instrument)
    problems += rating_faults.misspelt_criteria(con, read, layouts, rules.grading, others=OTHER in tally)
    if tally.keys() & {OTHER, REMOVED, FAULTY}:
        con.execute(f"DELETE FROM {read} WHERE cause IN ('{OTHER}', '{REMOVED}', '{FAULTY}')")
    if FAULTY in tally:
        problems += rating_faults.faulty_rows(con, layouts, rules)
    repeats = _may_repeat(con, read)
    if repeats:
        problems += rating_faults.conflicts(con, read, layouts, rules)
    limits.refuse(problems)
    duplicates = _collapse_repeats(con, read) if repeats else 0
    con.execute(f"ALTER TABLE {read} DROP COLUMN key")
    if STALE in tally:
        con.execute(f"UPDATE {read} SET cause = '{Cause.ABSENT}' WHERE cause = '{STALE}'")
    left_out = {
        "other_criteria": tally.get(OTHER, 0),
        "stale": tally.get(STALE, 0),
        "other_question": tally.get(Cause.OTHER_QUESTION, 0),
        "removed": tally.get(REMOVED, 0),
    }
    return ReadRatings(read, left_out, duplicates)


def _may_repeat(con: sql.Connection, read: str) -> bool:
    """Sorting the keys' hashes takes a fraction of the time and memory of grouping by the keys."""
    hashes = np.asarray(con.execute(f"SELECT key FROM {read}").fetchnumpy()["key"])
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())


def _collapse_repeats(con: sql.Connection, read: str) -> int:
    """Keep one row of each key: fresh before stale, an answer before a gap. Returns how many fresh ones went."""
    order = f"{_OUTDATED}, score, cause <> '{Cause.NOT_APPLICABLE}', cause = '{Cause.BLANK}', cause, rationale"
    gone = con.execute(f"""
        DELETE FROM {read} WHERE rowid IN (
            SELECT rowid FROM {read}
            WHERE key IN (SELECT key FROM {read} GROUP BY ALL HAVING count(*) > 1)
            QUALIFY row_number() OVER (PARTITION BY {KEY} ORDER BY {order}, prompt_version) > 1)
        RETURNING NOT {_OUTDATED} AS fresh""").fetchnumpy()
    return int(gone["fresh"].sum())
