"""Latency, tokens and cost: the columns that tools' records of them become, and the measures declared on those."""

import re
from collections.abc import Sequence
from typing import Any

from eval_assets import sql
from eval_assets.importers.addition import Addition
from eval_assets.importers.placing import free_name
from eval_assets.importers.system_runs import Answer
from eval_assets.importers.values import finite, plain_name
from eval_assets.readers.score_cells import PASS

LATENCY, TOKENS, DOLLARS, COST = "latency_ms", "total_tokens", "cost_usd", "cost"
_UNITS = {"ms": "ms", "millis": "ms", "milliseconds": "ms", "s": "s", "sec": "s", "secs": "s", "seconds": "s"}
_UNITS |= {"usd": "USD", "dollars": "USD", "eur": "EUR"}
_TIME = r"latency|duration|elapsed(?:_time)?|(?:response|completion|execution)_time"
_TOKENS = r"(?:(?:total|input|output|prompt|completion|n|num)_)?tokens|token_count"
_HEADER = re.compile(
    rf"(?P<name>(?P<time>{_TIME})|(?P<tokens>{_TOKENS})|(?:total_)?cost)(?:_(?P<unit>{'|'.join(_UNITS)}))?"
)
_CACHED = ("cached", "is_cached", "from_cache", "cache_hit")


def record(answer: Answer, values: dict[str, Any]) -> None:
    """By column. A further column of the user's own with that name stays as it is."""
    for column, value in values.items():
        if (number := finite(value)) is not None:
            answer.extra.setdefault(column, round(number, 12))


def about_cached(remedy: str) -> str:
    return f"Outputs that came from a cache have no latency, tokens or cost. To measure them, {remedy}."


def as_measure(header: str) -> re.Match[str] | None:
    return _HEADER.fullmatch(plain_name(header).replace("__", "_"))


def declare_measures(addition: Addition, notes: list[str]) -> Sequence[str]:
    """For the columns that this import brings, so that a measure which the user removed stays away. Gives the names."""
    con, editor, config, now = addition.con, addition.editor, addition.suite.config, addition.now.table
    used = {column for instrument in config.instruments.values() for column in instrument.columns_read()}
    names: list[str] = []
    for column in sorted(_numeric(con, now) - _numeric(con, addition.earlier.table) - used):
        if not (header := as_measure(column)):
            continue
        if header["time"] and _has_cached_time(con, now, column):
            notes.append(f"{column} is not made a measure, since some of its times are those of cached responses.")
            continue
        taken, plain = [*config.instruments, *names], header["name"].removeprefix("total_")
        names.append(name := free_name(header[0] if plain in taken else plain, taken))
        unit = "tokens" if header["tokens"] else _UNITS.get(header["unit"])
        settings = {"kind": "measure", "column": column, "better": "lower", "unit": unit}
        editor.set(["instruments", name], {key: value for key, value in settings.items() if value})
    return names


def _numeric(con: sql.Connection, outputs: str) -> set[str]:
    """The further columns in which most values are numbers."""
    cells = f"SELECT unnest(map_keys(extra)) AS name, unnest(map_values(extra)) AS cell FROM {outputs}"
    query = f"SELECT name FROM ({cells}) GROUP BY 1 HAVING 2 * count(TRY_CAST(cell AS DOUBLE)) > count(*)"
    return {name for (name,) in con.execute(query).fetchall()}


def _has_cached_time(con: sql.Connection, outputs: str, column: str) -> bool:
    flags = ", ".join(f"lower(trim(extra['{name}']))" for name in _CACHED)
    cached = f"list_has_any([{flags}], {sql.literals([*PASS, '1', '1.0'])})"
    return bool(sql.scalar(con, f"SELECT count(extra[{sql.literal(column)}]) FROM {outputs} WHERE {cached}"))
