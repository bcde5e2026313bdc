"""The pairs that were drawn for people. They are recorded as outputs are, with both systems in place of one."""

import json
from collections.abc import Iterable

from pydantic import TypeAdapter, ValidationError

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.readers import load_sample
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.suite import Suite

_TWO_NAMES = TypeAdapter(tuple[str, str])
_PAIR = "(item_id, least(a, b), greatest(a, b))"


def pair_name(a: str, b: str) -> str:
    """The same in either order."""
    return json.dumps(sorted((a, b)), ensure_ascii=False)


def systems_of(pair: str) -> tuple[str, str]:
    return _TWO_NAMES.validate_json(pair)


def _named(pairs: Iterable[str]) -> str:
    names = list(pairs)
    a, b = (sql.literals(systems_of(name)[side] for name in names) for side in (0, 1))
    return f"(SELECT unnest({sql.literals(names)}) AS system, unnest({a}) AS a, unnest({b}) AS b)"


def paired_outputs(outputs: str, pairs: Iterable[str]) -> str:
    """A row for each item that both systems of a pair have under one id. Its `system` is the pair's name."""
    return f"""(SELECT p.system, x.item_id, x.item_hash, NULL::VARCHAR AS written_hash, a, b,
                       x.output_hash AS a_hash, y.output_hash AS b_hash
                FROM {_named(pairs)} p JOIN {outputs} x ON x.system = a
                JOIN {outputs} y ON y.system = b AND y.item_id = x.item_id AND y.item_hash = x.item_hash)"""


def drawn_pairs(con: sql.Connection, suite: Suite, instrument: str, outputs: str) -> str | None:
    """A table of the sample's `system`, `item_id`, `a` and `b`, with the items added since that it takes in."""
    path = suite.sample_file(instrument)
    if suite.config.recorded(instrument).sampling != "random" or not path.exists():
        return None
    as_recorded, _ = load_sample(con, suite, instrument, paired_outputs(outputs, ()))
    pairs = [pair for (pair,) in con.execute(f"SELECT DISTINCT system FROM {as_recorded}").fetchall()]
    try:
        named = _named(pairs)
    except ValidationError:
        raise InputError(f"{suite.project.show(path)} is not as `labels export` wrote it. Restore it.") from None
    drawn, _ = load_sample(con, suite, instrument, paired_outputs(outputs, pairs))
    return sql.keep(con, f"SELECT system, item_id, a, b FROM {drawn} JOIN {named} USING (system)")


def drop_outside(con: sql.Connection, votes: str, drawn: str) -> int:
    return int(sql.scalar(con, f"DELETE FROM {votes} WHERE {_PAIR} NOT IN (SELECT {_PAIR} FROM {drawn})"))


def add_unanswered(con: sql.Connection, votes: str, drawn: str) -> None:
    """A drawn pair with no vote is missing."""
    con.execute(
        f"""INSERT INTO {votes} BY NAME SELECT item_id, a, b, '{UNNAMED_RATER}' AS rater, '{Cause.ABSENT}' AS cause
            FROM {drawn} WHERE {_PAIR} NOT IN (SELECT {_PAIR} FROM {votes})"""
    )
