"""Tables of votes, and of the outputs that they are about, under the headers that other tools give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.importers.system_runs import Answer
from eval_assets.importers.tabular.roles import names_of
from eval_assets.readers import column_name, limits
from eval_assets.readers.formats import FORMATS, read_tables
from eval_assets.readers.table import Table
from eval_assets.readers.text import prose, trimmed
from eval_assets.readers.votes import COLUMNS
from eval_assets.suite.names import suggestion

Row = dict[str, str | None]
_TEXTS = ("input", "context", "output", "a_output", "b_output", "rationale")


def _side(letter: str, place: str, number: int, *nouns: str) -> list[str]:
    marks = (letter, place, str(number))
    return [name for noun in nouns for mark in marks for name in (f"{noun}_{mark}", f"{mark}_{noun}")]


_ID = [*names_of("item_id"), "prompt_id"]
_OF_OUTPUTS = {"item_id": _ID} | {name: names_of(name) for name in ("system", "input", "context", "output")}
_OF_VOTES = {name: [name] for name in COLUMNS} | {
    # A plain `id` is as often the vote's own, so the question's comes first.
    "item_id": sorted(_ID, key=lambda name: name == "id"),
    "a": ["a", *_side("a", "left", 1, "model", "system"), "left", "first"],
    "b": ["b", *_side("b", "right", 2, "model", "system"), "right", "second"],
    "winner": ["winner", "preference", "preferred", "choice", "vote"],
    "rater": [*names_of("rater"), "worker", "worker_id", "voter", "user", "user_id"],
    "rationale": names_of("rationale"),
    "input": names_of("input"),
    "a_output": _side("a", "left", 1, "output", "response", "answer", "text"),
    "b_output": _side("b", "right", 2, "output", "response", "answer", "text"),
}


@dataclass(frozen=True)
class VoteFile:
    stem: str
    shown: str
    rows: list[Row]
    """Each has the columns that the file has, under our names."""
    places: list[str]
    has_texts: bool


@dataclass
class Read:
    votes: list[VoteFile] = field(default_factory=list)
    outputs: list[tuple[str, Answer, str]] = field(default_factory=list)
    """Each with its system, and its place in its file."""


def read_files(con: sql.Connection, paths: Sequence[Path], columns: Mapping[str, str]) -> Read:
    """A table with a winner holds votes, and any other holds outputs. `columns` gives our name for a header."""
    if unknown := [name for name in columns if name not in _OF_VOTES | _OF_OUTPUTS]:
        raise InputError(f"--column: there is no {unknown[0]!r}. {suggestion(unknown[0], _OF_VOTES | _OF_OUTPUTS)}")
    files = [file for path in paths for file in (_tables_in(path) if path.is_dir() else [path])]
    keys = [*_OF_VOTES["winner"], *_OF_OUTPUTS["output"], *columns.values()]
    distinct = dict.fromkeys({file.resolve(): file for file in files}.values(), keys)
    read = read_tables(con, distinct, str, lambda tables: _read(tables, columns), any_key=True)
    if not any(file.rows for file in read.votes):
        raise InputError(f"There are no votes in {', '.join(map(str, paths))}. They need a column such as `winner`.")
    return read


def _tables_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.~]*") if path.suffix.lower() in FORMATS.keys() - {".txt"})


def _read(tables: Sequence[Table], given: Mapping[str, str]) -> Read:
    read = Read()
    for ours, header in given.items():
        if all(table.find(header) is None for table in tables):
            hint = suggestion(header, {header for table in tables for header in table.headers})
            raise InputError(f"--column {ours}={header}: no file has that column. {hint}")
    for table in tables:
        if "winner" in (columns := _find(table, _OF_VOTES, given)):
            _require(table, columns, "a", "b", "input" if "input" in columns else "item_id")
            places, rows = _rows(table, columns)
            has_texts = "a_output" in columns and "b_output" in columns
            if "item_id" not in given and len(tables) == 1:
                _refuse_own_ids(table, columns, rows)
            read.votes.append(VoteFile(table.sheet or table.source.path.stem, table.shown, rows, places, has_texts))
            continue
        columns = _find(table, _OF_OUTPUTS, given)
        _require(table, columns, *(("item_id", "system") if "output" in columns else ("winner",)))
        further = {column_name(header): i for i, header in enumerate(table.headers) if i not in columns.values()}
        for place, row in zip(*_rows(table, {name: i for name, i in further.items() if name} | columns), strict=True):
            system, item, output = row.pop("system"), row.pop("item_id"), row.pop("output") or ""
            if not (system and item):
                raise InputError(f"{place}: the system or the item is blank. Fill it in, or remove the row.")
            answer = Answer(item, row.pop("input", None), output, row.pop("context", None), row)
            read.outputs.append((system, answer, place))
    limits.refuse([problem for table in tables for problem in table.problems])
    return read


def _refuse_own_ids(table: Table, columns: Mapping[str, int], rows: Sequence[Row]) -> None:
    """Ids of votes that were taken for ids of items would make many votes on a few prompts count as many items."""
    if "input" in columns or column_name(table.headers[columns["item_id"]]) != "id":
        return
    if len({row["item_id"] for row in rows}) < len(rows):
        return
    unread = {str(at): at for at, header in enumerate(table.headers) if header.strip() and at not in columns.values()}
    cells = _rows(table, unread)[1] if unread else []
    for key, at in unread.items():
        if 1 < len({row[key] for row in cells}) <= len(rows) / 2:
            raise InputError(
                f"{table.shown}: each vote has an id of its own, while {limits.quoted(table.headers[at])} repeats. Say "
                "which column tells the items apart, with --column item_id=HEADER. If it is the id, pass that."
            )


def _find(table: Table, usual: Mapping[str, Sequence[str]], given: Mapping[str, str]) -> dict[str, int]:
    """The user's headers come first, and no column has two uses."""
    found = {ours: at for ours, header in given.items() if ours in usual and (at := table.find(header)) is not None}
    for ours in (ours for ours in usual if ours not in found):
        free = (at for name in usual[ours] if (at := table.find(name)) is not None and at not in found.values())
        if (at := next(free, None)) is not None:
            found[ours] = at
    return found


def _require(table: Table, columns: Mapping[str, int], *names: str) -> None:
    present = ", ".join(limits.quoted(header) for header in table.headers[:20] if header.strip())
    limits.refuse(
        [
            f"{table.shown} has no column {name!r}; it has {present}. Name yours with --column {name}=HEADER."
            for name in names
            if name not in columns
        ]
    )


def _rows(table: Table, columns: Mapping[str, int]) -> tuple[list[str], list[Row]]:
    table.refuse_errors([at for name, at in columns.items() if name in {*_OF_OUTPUTS, "a_output", "b_output"}])
    aliases = {f"cell{position}": column for position, column in enumerate(columns.values())}
    cells = ", ".join(
        (prose if name in _TEXTS else trimmed)(alias) for name, alias in zip(columns, aliases, strict=True)
    )
    query = f"SELECT record, {cells} FROM ({table.select(aliases, numbered=True)}) ORDER BY record"
    found = table.source.con.execute(query).fetchall()
    return [table.place(row[0]) for row in found], [dict(zip(columns, row[1:], strict=True)) for row in found]
