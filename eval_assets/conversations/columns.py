"""Conversations in a DuckDB column. Only texts that start like one leave the database."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from eval_assets import sql
from eval_assets.conversations.forms import OPENING, read_steps, reply_in, tools_in

_BATCH = 20_000
_BETWEEN_TOOLS = "\x1f"


def with_replies(con: sql.Connection, rows: str, column: str = "output") -> str:
    """A table expression of `rows` with two more columns, `reply` and `tools`.

    They hold what `last_reply` and `tools_called` give for `column`. Each distinct conversation is read once, now.
    """

    def read(text: str) -> tuple[str, str] | None:
        steps = read_steps(text)
        return None if steps is None else (reply_in(steps), _BETWEEN_TOOLS.join(tools_in(steps)))

    found = _read_each(con, rows, column, ("last_reply", "tool_names"), read)
    tools = f"coalesce(string_split(nullif(tool_names, ''), chr({ord(_BETWEEN_TOOLS)})), [])"
    return f"""(SELECT * EXCLUDE (conversation, last_reply, tool_names),
                       coalesce(last_reply, {column}) AS reply, {tools} AS tools
                FROM {rows} LEFT JOIN {found} ON {column} = conversation)"""


def may_have_conversations(con: sql.Connection, rows: str, columns: Iterable[str]) -> bool:
    """One quick query, by which a suite of plain texts is spared the rest."""
    opens = " OR ".join(f"regexp_matches({column}, {sql.literal(OPENING)})" for column in columns)
    return bool(con.execute(f"SELECT 1 FROM {rows} WHERE {opens} LIMIT 1").fetchall())


def derived(con: sql.Connection, rows: str, column: str, derive: Callable[[str], str | None]) -> str | None:
    """SQL for the text that `derive` makes of the conversation in a column, or NULL. None if it makes none at all."""
    if not may_have_conversations(con, rows, [column]):
        return None
    found = _read_each(con, rows, column, ("made",), lambda text: None if (made := derive(text)) is None else (made,))
    has_any = sql.scalar(con, f"SELECT count(*) FROM {found}")
    return f"(SELECT made FROM {found} WHERE conversation = {column})" if has_any else None


def _read_each(
    con: sql.Connection,
    rows: str,
    column: str,
    names: tuple[str, ...],
    read: Callable[[str], tuple[str | None, ...] | None],
) -> str:
    """A table of each `conversation` in a column, with the texts that `read` makes of it under `names`."""
    texts = sql.keep(
        con,
        f"SELECT DISTINCT {column} AS conversation FROM {rows} WHERE regexp_matches({column}, {sql.literal(OPENING)})",
    )
    found = sql.keep(
        con, f"SELECT conversation{''.join(f', conversation AS {name}' for name in names)} FROM {texts} LIMIT 0"
    )
    for start in range(0, sql.scalar(con, f"SELECT count(*) FROM {texts}"), _BATCH):
        batch = f"SELECT rowid, conversation FROM {texts} WHERE rowid >= {start} AND rowid < {start + _BATCH}"
        made = {place: values for place, text in con.execute(batch).fetchall() if (values := read(text)) is not None}
        if made:
            _insert(con, found, texts, names, made)
    con.execute(f"DROP TABLE {texts}")
    return found


def _insert(
    con: sql.Connection, found: str, texts: str, names: tuple[str, ...], made: Mapping[int, tuple[str | None, ...]]
) -> None:
    cells, view = np.array(list(made.values()), dtype=object), sql.table_name()
    columns = {name: cells[:, place].copy() for place, name in enumerate(names)}
    con.register(view, {"place": np.fromiter(made, np.int64)} | columns)
    con.execute(
        f"INSERT INTO {found} SELECT conversation, {', '.join(names)} FROM {texts} t JOIN {view} ON t.rowid = place"
    )
    con.unregister(view)
