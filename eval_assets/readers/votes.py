"""The votes of one instrument, checked against the frozen outputs."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from eval_assets import sql
from eval_assets.causes import STATED_IN_FILES, Cause
from eval_assets.errors import InputError
from eval_assets.readers import limits, rating_faults, winners
from eval_assets.readers.formats import read_tables
from eval_assets.readers.headers import column_name
from eval_assets.readers.limits import quoted
from eval_assets.readers.rating_layout import Layout, find_filters
from eval_assets.readers.ratings import UNNAMED_RATER, settings_of
from eval_assets.readers.score_cells import is_one_of
from eval_assets.readers.table import Table
from eval_assets.readers.text import person
from eval_assets.suite import Suite
from eval_assets.suite.names import suggestion

REQUIRED = ("item_id", "a", "b", "winner")
_LINEAGE = ("a_hash", "b_hash", "question_hash", "prompt_version", "returned_model")
COLUMNS = (*REQUIRED, "b_item_id", "rater", "rationale", "cause", *_LINEAGE)
_REMOVED = "removed"
_HASH = "'[0-9a-fA-F]{16}([0-9a-fA-F]{48})?'"
_PLACES = {"a": "the one shown first", "b": "the one shown second", "tie": "a tie", "blank": "no vote"}


@dataclass(frozen=True)
class ReadVotes:
    table: str
    """It has COLUMNS, with the outputs' present hashes. `has_hashes` and `has_both_ids` say what the row gave."""
    left_out: dict[str, int]
    """How many rows do not count, by reason."""


class Stated(NamedTuple):
    """A vote as its row gives it, whether or not it counts today."""

    item_id: str
    b_item_id: str
    a: str
    b: str
    rater: str
    a_hash: str
    b_hash: str
    """These two are of the present outputs, and empty for one that was removed."""
    earlier_texts: str | None
    """For a vote on other texts than those, the hashes that it gave."""
    question_hash: str | None
    winner: str | None


def stated_in(con: sql.Connection, votes: str) -> list[Stated]:
    """`votes` is the table that `load_votes` gives."""
    query = f"SELECT {', '.join(Stated._fields[:-1])}, nullif(meant, 'blank') FROM {votes}"
    return [Stated(*row) for row in con.execute(query).fetchall()]


def left_out_of(con: sql.Connection, votes: str, removed: int) -> dict[str, int]:
    counts = dict(con.execute(f"SELECT cause, count(*) FROM {votes} WHERE cause IS NOT NULL GROUP BY 1").fetchall())
    outdated = {"stale": Cause.EARLIER_TEXT, "other_question": Cause.OTHER_QUESTION}
    return {why: counts.get(cause, 0) for why, cause in outdated.items()} | {"removed": removed}


class VoteLayout(Layout):
    def query(self, *, numbered: bool) -> str:
        wanted = self.columns | {f"c{column}": column for column in self.where}
        cells = ", ".join(f"{self._cell(name)} AS {name}" for name in COLUMNS)
        rows = self.table.select(wanted, numbered=numbered)
        return f"SELECT {cells}, record FROM ({rows}) WHERE {self.condition or 'true'}"


def load_votes(con: sql.Connection, suite: Suite, instrument: str, files: Sequence[Path], known: str) -> ReadVotes:
    """`known` is from `known_outputs`. A vote on an earlier text of either output is there as missing."""
    mapping = {column_name(ours): theirs for ours, theirs in settings_of(suite, instrument).columns.items()}
    keys = {
        path: ["item_id" if path == suite.labels_file(instrument) else mapping.get("item_id", "item_id")]
        for path in files
    }
    return read_tables(
        con, keys, suite.project.show, lambda tables: _load(con, instrument, _layouts(suite, instrument, tables), known)
    )


def _layouts(suite: Suite, name: str, tables: Sequence[Table]) -> list[VoteLayout]:
    settings, layouts = settings_of(suite, name), []
    usable = {column_name(ours) for ours in (*COLUMNS, *settings.where)}
    problems = [
        f"`columns:` of instrument {name!r} maps {ours!r}, which is no column of votes. {suggestion(ours, usable)}"
        for ours in settings.columns
        if column_name(ours) not in usable
    ]
    for table in tables:
        imported = table.source.path == suite.labels_file(name)
        try:
            layouts.append(_layout(table, *(({}, {}) if imported else (settings.columns, settings.where)), imported))
        except InputError as error:
            problems += error.problems
    limits.refuse(problems)
    return layouts


def _layout(table: Table, mapping: Mapping[str, str], where: Mapping[str, list[str]], guarded: bool) -> VoteLayout:
    columns = table.find_all(COLUMNS, mapping)
    why = {"a": " for the system that was shown first", "b": " for the system that was shown second"}
    limits.refuse([table.lacks(name, why.get(name, "")) for name in REQUIRED if name not in columns])
    return VoteLayout(table, columns, {}, {"rater": UNNAMED_RATER}, find_filters(table, where, mapping), guarded)


def _rows(layouts: Sequence[Layout], *, numbered: bool) -> str:
    nothing = f"SELECT {', '.join(f'NULL::VARCHAR AS {name}' for name in COLUMNS)}, 0 AS record, 0 AS part WHERE false"
    parts = [f"SELECT *, {i} AS part FROM ({layout.query(numbered=numbered)})" for i, layout in enumerate(layouts)]
    return " UNION ALL ".join(parts) or nothing


def _load(con: sql.Connection, instrument: str, layouts: Sequence[Layout], known: str) -> ReadVotes:
    rows = sql.keep(con, _rows(layouts, numbered=False))
    meanings = _meanings(con, rows, known)
    spellings = f"""SELECT rater, min(rater) OVER (PARTITION BY {person("rater")}) AS used
                    FROM (SELECT DISTINCT rater FROM {rows})"""
    read = sql.keep(
        con,
        f"""SELECT item_id, b_id AS b_item_id, a, b, used AS rater, if(cause IS NULL, meant, NULL) AS winner, cause,
                   if(is_stale, NULL, rationale) AS rationale, a_now AS a_hash, b_now AS b_hash,
                   lower(question_hash) AS question_hash, prompt_version, returned_model,
                   a_hash IS NOT NULL AND b_hash IS NOT NULL AS has_hashes, b_item_id IS NOT NULL AS has_both_ids,
                   meant, earlier_texts, fault
            FROM ({_classified(rows, meanings, known)}) LEFT JOIN ({spellings}) USING (rater)""",
    )
    problems = [problem for layout in layouts for problem in layout.table.problems]
    problems += rating_faults.unmatched_filter(con, layouts, instrument)
    if sql.scalar(con, f"SELECT count(*) FROM {read} WHERE fault <> '{_REMOVED}'"):
        # Rows are numbered, in a second pass, only to name those at fault.
        numbered = _classified(f"({_rows(layouts, numbered=True)})", meanings, known)
        problems += _faults(con, numbered, known, lambda part, record: layouts[part].table.place(record))
    limits.refuse(problems)
    removed = sql.scalar(con, f"DELETE FROM {read} WHERE fault = '{_REMOVED}'")
    con.execute(f"ALTER TABLE {read} DROP COLUMN fault; DROP TABLE {rows}")
    return ReadVotes(read, left_out_of(con, read, removed))


def checked_votes(
    con: sql.Connection, votes: Sequence[Mapping[str, str | None]], places: Sequence[str], known: str
) -> list[Stated]:
    """One file's rows, which are in memory. Raises if `load_votes` would."""
    rows, defaults = sql.table_name(), {"rater": UNNAMED_RATER}
    cells = ", ".join(f"json_extract_string(vote, '{name}') AS {name}" for name in COLUMNS)
    con.execute(
        f"""CREATE TEMP TABLE {rows} AS SELECT {cells}, record, 0 AS part
            FROM unnest($1::JSON::JSON[]) WITH ORDINALITY given(vote, record)""",
        [json.dumps([defaults | {name: vote[name] for name in COLUMNS if name in vote} for vote in votes])],
    )
    classified = f"FROM {sql.keep(con, _classified(rows, _meanings(con, rows, known), known))}"
    limits.refuse(list(_faults(con, classified, known, lambda _, record: places[record - 1])))
    hashes = "coalesce(a_now, '') AS a_hash, coalesce(b_now, '') AS b_hash, lower(question_hash) AS question_hash"
    return stated_in(con, f"(SELECT * REPLACE (b_id AS b_item_id, {hashes}) {classified} ORDER BY record)")


def _meanings(con: sql.Connection, rows: str, known: str) -> str:
    """A table of what each file's distinct cells mean: as a word, as a number, and as the name of a system."""
    systems = [system for (system,) in con.execute(f"SELECT DISTINCT system FROM {known}").fetchall()]
    spelt: dict[str, list[str]] = {}
    for system in systems:
        spelt.setdefault(column_name(system), []).append(system)
    found = []
    distinct = f"SELECT part, list(DISTINCT winner) FROM {rows} WHERE winner IS NOT NULL GROUP BY 1"
    for part, cells in con.execute(distinct).fetchall():
        numbers = [cell for cell in cells if winners.number(cell) is not None][: limits.PROBLEMS]
        for cell in cells:
            alike = spelt.get(column_name(cell), [])
            system = cell if cell in alike else alike[0] if len(alike) == 1 else None
            word, number = winners.as_word(cell), winners.as_number(cell, numbers)
            # Where a system is called `output_1`, that is its name. A bare 1 may as well be a place.
            is_name = system is not None and winners.number(cell) is None
            found.append((part, cell, word or (None if is_name else number), system))
    table = sql.table_name()
    con.execute(
        f"""CREATE TEMP TABLE {table} AS SELECT unnest($1::INT[]) AS part, unnest($2::VARCHAR[]) AS winner,
                                                unnest($3::VARCHAR[]) AS as_word, unnest($4::VARCHAR[]) AS named""",
        [[row[column] for row in found] for column in range(4)],
    )
    return table


def _classified(rows: str, meanings: str, known: str) -> str:
    """Each row with the winner that is `meant`, its `cause` if it has none, and its `fault`."""
    stated = f"CASE WHEN {is_one_of('lower(r.cause)', STATED_IN_FILES)} THEN lower(r.cause) END"
    return f"""
        SELECT * EXCLUDE (cause), if(is_stale, lower(concat(a_hash[:16], b_hash[:16])), NULL) AS earlier_texts,
               CASE WHEN is_stale THEN '{Cause.EARLIER_TEXT}'
                    WHEN meant = 'blank' THEN coalesce(stated, '{Cause.BLANK}') END AS cause,
               CASE WHEN NOT has_a THEN 'a' WHEN NOT has_b THEN 'b' WHEN a = b THEN 'itself'
                    WHEN a_now IS NULL OR b_now IS NULL THEN '{_REMOVED}'
                    WHEN rater IS NULL THEN 'rater'
                    WHEN NOT (regexp_full_match(a_hash, {_HASH}) AND regexp_full_match(b_hash, {_HASH})) THEN 'hash'
                    WHEN as_word <> as_name THEN 'ambiguous' WHEN meant IS NULL THEN 'winner'
                    WHEN stated IS NOT NULL AND meant <> 'blank' THEN 'cause' END AS fault
        FROM (
            SELECT r.*, as_word, {stated} AS stated, x.output_hash AS a_now, y.output_hash AS b_now,
                   x.system IS NOT NULL AS has_a, y.system IS NOT NULL AS has_b,
                   coalesce(r.b_item_id, r.item_id) AS b_id,
                   CASE named WHEN a THEN 'a' WHEN b THEN 'b' END AS as_name,
                   if(r.winner IS NULL, 'blank', coalesce(as_name, as_word)) AS meant,
                   coalesce(lower(a_hash[:16]) <> a_now, x.changed) OR coalesce(lower(b_hash[:16]) <> b_now, y.changed)
                       AS is_stale
            FROM {rows} r LEFT JOIN {meanings} m ON (m.part = r.part AND m.winner = r.winner)
            LEFT JOIN {known} x ON (x.system = a AND x.item_id = r.item_id)
            LEFT JOIN {known} y ON (y.system = b AND y.item_id = coalesce(r.b_item_id, r.item_id)))"""


def _faults(con: sql.Connection, classified: str, known: str, place: Callable[[int, int], str]) -> Iterator[str]:
    """One message for each distinct fault, so that one wrong name in many rows does not hide the others."""
    item = f"if(culprit IN (SELECT system FROM {known}), culprit_id, NULL)"
    query = f"""
        SELECT *, count(*) OVER same AS repeats FROM (
            SELECT *, CASE fault WHEN 'a' THEN a WHEN 'b' THEN b END AS culprit,
                   if(fault = 'b', b_id, item_id) AS culprit_id,
                   CASE WHEN fault IN ('a', 'b') THEN [culprit, {item}]
                        WHEN fault IN ('winner', 'ambiguous') THEN [fault, winner] ELSE [fault] END AS kind
            FROM ({classified}) WHERE fault <> '{_REMOVED}')
        WINDOW same AS (PARTITION BY part, kind)
        QUALIFY record = min(record) OVER same ORDER BY part, record LIMIT {limits.PROBLEMS + 1}"""
    for row in sql.rows(con, query):
        more = f" The same goes for {row['repeats'] - 1:,} more." if row["repeats"] > 1 else ""
        yield f"{place(row['part'], row['record'])}: {_fault(con, row, known)}{more}"


def _fault(con: sql.Connection, row: dict[str, Any], known: str) -> str:
    match row["fault"]:
        case "a" | "b" if row["culprit"] is not None:
            return rating_faults.unknown_output(con, known, row["culprit"], row["culprit_id"])
        case "itself":
            return f"a and b are both {quoted(row['a'])}. A vote is between two systems: remove the row."
        case "hash":
            return "a_hash or b_hash is not 16 or 64 hex digits. Restore it, as text."
        case "cause":
            return f"it has both a winner and the cause {row['stated']!r}, which means it has none. Clear one of them."
        case "ambiguous":
            return (
                f"the winner {quoted(row['winner'])} may mean {_PLACES[row['as_word']]}, or the system of that name, "
                f"which is {_PLACES[row['as_name']]}. Write words that name no system, such as first, second and draw."
            )
        case "winner" if winners.number(row["winner"]) is not None:
            return f"tools differ on which side the winner {quoted(row['winner'])} stands for. Write a, b or tie."
        case "winner":
            return (
                f"the winner {quoted(row['winner'])} is neither {quoted(row['a'])} nor {quoted(row['b'])}. Write a, b, "
                "tie or the winning system's name, or nothing for a vote that is missing."
            )
    return f"{row['fault']} is blank. Fill it in, or remove the row."
