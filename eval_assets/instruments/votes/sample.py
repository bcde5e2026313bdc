"""The pairs that were drawn for people. They are recorded as outputs are, with both systems in place of one."""

import json
from collections.abc import Iterable

from pydantic import TypeAdapter, ValidationError

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.instruments.pairing import matched
from eval_assets.readers import load_sample
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.suite import Suite

_TWO_NAMES = TypeAdapter(tuple[str, str])
_IDS = "if(a < b, [item_id, b_item_id], [b_item_id, item_id])"
PAIR = f"(least(a, b), greatest(a, b), {_IDS})"
"""SQL for the two outputs of a vote, the same in either order."""
PAIR_ID = f"if(item_id = b_item_id AND item_id[1] <> '[', item_id, to_json({_IDS})::VARCHAR)"
"""SQL for what stands for the two in a sample: the id that they share, or else a JSON list of both."""


def pair_name(a: str, b: str) -> str:
    """The same in either order."""
    return json.dumps(sorted((a, b)), ensure_ascii=False)


def systems_of(pair: str) -> tuple[str, str]:
    return _TWO_NAMES.validate_json(pair)


def _named(pairs: Iterable[str]) -> str:
    names = list(pairs)
    a, b = (sql.literals(systems_of(name)[side] for name in names) for side in (0, 1))
    return f"(SELECT unnest({sql.literals(names)}) AS system, unnest({a}) AS a, unnest({b}) AS b)"


def paired_outputs(con: sql.Connection, outputs: str, pairs: Iterable[str]) -> str:
    """A row for each two outputs that meet. Its `system` is the pair's name, and its `item_id` is their `PAIR_ID`."""
    met = ["SELECT NULL::VARCHAR AS pair, '' AS a, '' AS b, '' AS item_id, '' AS b_item_id WHERE false"]
    for pair in pairs:
        a, b = systems_of(pair)
        met.append(f"SELECT {', '.join(map(sql.literal, (pair, a, b)))}, * FROM {matched(con, outputs, a, b)}")
    named = f"SELECT *, {PAIR_ID} AS id FROM ({' UNION ALL '.join(met)})"
    return f"""(SELECT pair AS system, id AS item_id, x.item_hash, NULL::VARCHAR AS written_hash, a, b,
                       x.item_id AS a_id, y.item_id AS b_id, x.output_hash AS a_hash, y.output_hash AS b_hash
                FROM ({named}) p JOIN {outputs} x ON x.system = a AND x.item_id = p.item_id
                JOIN {outputs} y ON y.system = b AND y.item_id = b_item_id)"""


def drawn_pairs(con: sql.Connection, suite: Suite, instrument: str, outputs: str) -> str | None:
    """A table of the sample's `system`, `a`, `b`, `item_id` and `b_item_id`, with the later items that it takes in."""
    path = suite.sample_file(instrument)
    if suite.config.recorded(instrument).sampling != "random" or not path.exists():
        return None
    as_recorded, _ = load_sample(con, suite, instrument, paired_outputs(con, outputs, ()))
    pairs = [pair for (pair,) in con.execute(f"SELECT DISTINCT system FROM {as_recorded}").fetchall()]
    try:
        named = _named(pairs)
    except ValidationError:
        raise InputError(f"{suite.project.show(path)} is not as `labels export` wrote it. Restore it.") from None
    drawn, _ = load_sample(con, suite, instrument, paired_outputs(con, outputs, pairs))
    ids = "if(item_id[1] = '[', try_cast(try_cast(item_id AS JSON) AS VARCHAR[]), [item_id, item_id])"
    listed = f"(SELECT system, {ids} AS ids FROM {drawn}) JOIN {named} USING (system)"
    return sql.keep(con, f"SELECT system, a, b, ids[1] AS item_id, ids[2] AS b_item_id FROM {listed}")


def require_whole_frame(con: sql.Connection, instrument: str, votes: str, outputs: str) -> None:
    """Votes that name two outputs by one id are no random sample of items that have another id in each system."""
    found = con.execute(
        f"""WITH ids AS (SELECT system, item_hash, list(item_id) AS ids FROM {outputs} WHERE item_hash IN (
                             SELECT item_hash FROM {outputs} GROUP BY 1 HAVING min(item_id) <> max(item_id))
                         GROUP BY ALL),
                 voted AS (SELECT least(a, b) AS one, greatest(a, b) AS other FROM {votes}
                           GROUP BY ALL HAVING NOT bool_or(has_both_ids))
            SELECT one, other, count(*) FROM voted JOIN ids x ON x.system = one
            JOIN ids y ON y.system = other AND y.item_hash = x.item_hash
            WHERE NOT list_has_any(x.ids, y.ids) GROUP BY ALL ORDER BY ALL LIMIT 1"""
    ).fetchall()
    for one, other, items in found:
        raise InputError(
            f"{instrument} has `sampling: random`, but {one} and {other} have different ids for {items:,} of the items "
            "that they share, and a vote with one id cannot be about those. Draw from all the items, and give the id "
            "of b's output in a column `b_item_id`. `labels export` does both, for a new instrument."
        )


def drop_outside(con: sql.Connection, votes: str, drawn: str) -> int:
    return int(sql.scalar(con, f"DELETE FROM {votes} WHERE {PAIR} NOT IN (SELECT {PAIR} FROM {drawn})"))


def add_unanswered(con: sql.Connection, votes: str, drawn: str) -> None:
    """A drawn pair with no vote is missing."""
    con.execute(
        f"""INSERT INTO {votes} BY NAME
            SELECT item_id, b_item_id, a, b, '{UNNAMED_RATER}' AS rater, '{Cause.ABSENT}' AS cause
            FROM {drawn} WHERE {PAIR} NOT IN (SELECT {PAIR} FROM {votes})"""
    )
