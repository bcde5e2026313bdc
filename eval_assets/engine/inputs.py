"""What a stage may read: the verified records and tables of the assets that it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eval_assets import sql
from eval_assets.engine.node import Need, Run
from eval_assets.store import Record, Store


@dataclass(frozen=True)
class Inputs:
    con: sql.Connection
    """The stage's own cursor. Its temporary tables end with the stage."""
    store: Store
    run: Run
    needs: Sequence[Need]
    records: Mapping[str, Record]

    @property
    def results(self) -> dict[str, dict[str, Any]]:
        return {name: record.result for name, record in self.records.items()}

    def table(self, table: str, *assets: str) -> str:
        """A table expression over the rows of `table` in the named assets, or in all that have one."""
        parts = []
        for need in self.needs:
            record = self.records[need.asset]
            if table in record.tables and (not assets or need.asset in assets):
                only = f" WHERE system IN ({', '.join(map(sql.literal, need.systems))})" if need.systems else ""
                parts.append(f"SELECT * FROM {self.store.scan(table, [record.version])}{only}")
        if not parts:
            raise KeyError(f"no input has a table {table!r}")
        return f"({' UNION ALL '.join(parts)})"

    def rows(self, query: str) -> list[dict[str, Any]]:
        return sql.rows(self.con, query)
