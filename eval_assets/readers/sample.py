"""The record of which outputs were drawn for labelling."""

from eval_assets import sql
from eval_assets.readers import limits
from eval_assets.readers.formats import read_tables
from eval_assets.readers.table import Table
from eval_assets.readers.text import trimmed, without_formula_guard
from eval_assets.suite import Suite

COLUMNS = ("system", "item_id")


def load_sample(con: sql.Connection, suite: Suite, instrument: str) -> None:
    """Create `read_sample(system, item_id)`."""
    read_tables(con, {suite.sample_file(instrument): COLUMNS}, suite.project.show, lambda tables: _load(con, tables))


def _load(con: sql.Connection, tables: list[Table]) -> None:
    con.execute("CREATE OR REPLACE TEMP TABLE read_sample (system VARCHAR, item_id VARCHAR)")
    for table in tables:
        columns = table.find_all(COLUMNS, {})
        if table.problems or len(columns) < len(COLUMNS):
            limits.refuse([*table.problems, f"{table.shown} is not as `labels export` wrote it. Restore it."])
        names = ", ".join(trimmed(without_formula_guard(name)) for name in COLUMNS)
        con.execute(f"INSERT INTO read_sample SELECT DISTINCT {names} FROM ({table.select(columns)})")
