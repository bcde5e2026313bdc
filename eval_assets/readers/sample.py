"""The record of which outputs were drawn for labelling."""

from eval_assets import sql
from eval_assets.readers import limits
from eval_assets.readers.formats import read_tables
from eval_assets.readers.table import Table
from eval_assets.readers.text import trimmed, without_formula_guard
from eval_assets.suite import Suite

COLUMNS = ("system", "item_id")
REACH = "drawn_up_to"
"""The column that says how far along the drawing order a system's sample goes."""
PLACE = "left(sha256('sample ' || item_hash), 16)"
"""SQL for an item's place in the drawing order."""
WRITTEN_PLACE = "left(sha256('sample ' || coalesce(written_hash, item_hash)), 16)"
"""Its place in the order of earlier releases, which went by a conversation's text and not by its turns."""
BY_TURNS = " by turns"
"""This ends a reach along `PLACE`, where the two orders differ."""


def load_sample(con: sql.Connection, suite: Suite, instrument: str, outputs: str) -> tuple[str, int]:
    """Gives a table of the sample's `system` and `item_id`, and the number of its outputs added after the draw.

    Those of `outputs` that the draw would have taken belong to it, so that it stays a random sample of them all.
    """
    drawn = read_tables(
        con, {suite.sample_file(instrument): COLUMNS}, suite.project.show, lambda tables: _load(con, tables)
    )
    added = f"""
        INSERT INTO {drawn} (system, item_id) SELECT system, item_id FROM {outputs}
        JOIN (SELECT system, max(reach) AS reach FROM {drawn} GROUP BY system) USING (system)
        ANTI JOIN {drawn} USING (system, item_id)
        WHERE if(ends_with(reach, '{BY_TURNS}'), {PLACE}, {WRITTEN_PLACE}) <= reach"""
    return drawn, int(sql.scalar(con, added))


def _load(con: sql.Connection, tables: list[Table]) -> str:
    drawn = sql.table_name()
    con.execute(f"CREATE TEMP TABLE {drawn} (system VARCHAR, item_id VARCHAR, reach VARCHAR)")
    for table in tables:
        columns = table.find_all((*COLUMNS, REACH), {})
        if table.problems or not columns.keys() >= set(COLUMNS):
            limits.refuse([*table.problems, f"{table.shown} is not as `labels export` wrote it. Restore it."])
        names = ", ".join(trimmed(without_formula_guard(name)) for name in COLUMNS)
        reach = f"max({trimmed(REACH)})" if REACH in columns else "NULL"
        con.execute(f"INSERT INTO {drawn} SELECT {names}, {reach} FROM ({table.select(columns)}) GROUP BY 1, 2")
    return drawn
