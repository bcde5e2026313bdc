"""What a stage may read: the verified results and tables of the assets that it needs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from eval_assets import sql
from eval_assets.engine.run import Run
from eval_assets.results import load
from eval_assets.store import Record, Store, TableSpec
from eval_assets.suite import SuiteFolder

R = TypeVar("R")


@dataclass(frozen=True)
class Need:
    asset: str
    systems: tuple[str, ...] | None = None
    """Read only these systems' rows, so that changes to others do not matter."""
    exact: bool = False
    """Depend on the very version, and not only on its rows."""


@dataclass(frozen=True)
class Inputs:
    con: sql.Connection
    """The stage's own cursor. Its temporary tables end with the stage."""
    store: Store
    folder: SuiteFolder
    run: Run
    needs: Sequence[Need]
    records: Mapping[str, Record]
    already_read: dict[Hashable, Any] = field(default_factory=dict)
    """What `read_once` has kept. The stages of a run share it."""

    def result(self, asset: str, shape: type[R]) -> R:
        return load(shape, self.records[asset].result)

    def results_with(self, table: TableSpec, shape: type[R]) -> Iterator[R]:
        """The result of each input that has this table."""
        return (self.result(asset, shape) for asset, record in self.records.items() if table.name in record.tables)

    def table(self, table: TableSpec, *assets: str) -> str:
        """A table expression over the rows of `table` in the named assets, or in all that have one."""
        versions: dict[tuple[str, ...] | None, list[str]] = defaultdict(list)
        for need in self.needs:
            record = self.records[need.asset]
            if table.name in record.tables and (not assets or need.asset in assets):
                versions[need.systems].append(record.version)
        if not versions:
            raise KeyError(f"no input has a table {table.name!r}")
        parts = []
        for systems, files in versions.items():
            only = f" WHERE system IN ({', '.join(map(sql.literal, systems))})" if systems else ""
            parts.append(f"SELECT * FROM {self.store.scan(table.name, files)}{only}")
        return f"({' UNION ALL '.join(parts)})"

    def of_system(self, table: TableSpec, system: str) -> str:
        """A table expression over one system's rows, which is the same text in every stage that may read them."""
        needs = (need for need in self.needs if need.systems is None or system in need.systems)
        return replace(self, needs=[Need(need.asset, (system,)) for need in needs]).table(table)

    def read_once(self, read: Callable[..., R], table: str, *options: Hashable) -> R:
        """`read(con, table, *options)`, kept for the other stages of the run, which must not change it.

        `table` must be an expression from this class. It names the versions that it reads, so what is kept for it
        cannot go out of date.
        """
        if (key := (read, table, options)) not in self.already_read:
            self.already_read[key] = read(self.con, table, *options)
        found: R = self.already_read[key]
        return found

    def rows(self, query: str) -> list[dict[str, Any]]:
        return sql.rows(self.con, query)
