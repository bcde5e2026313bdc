"""Runs today's stages on a bundle's outputs and ratings."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eval_assets import sql
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.items import Tabulating
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.engine import Engine, Inputs, Node, Product, Run, Stage
from eval_assets.engine.ahead import work_ahead
from eval_assets.errors import InputError
from eval_assets.release import TABLES
from eval_assets.release.decision import summarize
from eval_assets.release.graph import stage_nodes
from eval_assets.report.bundle import LINEAGE, is_given, own_columns, parquet
from eval_assets.report.verify.differences import MALFORMED, brief
from eval_assets.report.verify.release import Json, Release
from eval_assets.store import Record, Store, TableSpec
from eval_assets.store.store import Rows
from eval_assets.suite import Suite


class CannotRecomputeError(Exception):
    """Its message names the stage and the cause."""


@dataclass(frozen=True)
class Recomputed:
    released: Store
    store: Store
    records: dict[str, Record]
    summary: Json


def confine(con: sql.Connection, scratch: Path) -> None:
    """Queries are made from a stranger's settings, so they may touch nothing but the scratch folder."""
    con.execute(f"SET allowed_directories = [{sql.literal(str(scratch))}]; SET enable_external_access = false")


def recompute(release: Release, released: Store, store: Store, scratch: Path) -> Recomputed:
    """`released` has the bundle's tables. `store` is that of a scratch project with the bundle's sources."""
    suite = Suite(store.project, release.manifest.suite, release.config)
    with _naming("The suite"):
        nodes = {name: replace(node, prepare=None) for name, node in stage_nodes(suite).items()}
        for name in (FROZEN, *ratings_assets(release.config)):
            given = _AsGiven(nodes[name].stage, release, released, given_record(release.records, name))
            nodes[name] = Node(name, nodes[name].description, given)
        for name, node in nodes.items() if release.has_stand_ins else ():
            if isinstance(node.stage, Tabulating):
                nodes[name] = replace(node, stage=replace(node.stage, standing_in=True))
    records = {}
    # With a code hash that nobody can foresee, no file of the bundle can pass for a stored result.
    with Engine(suite, nodes, store, Run("verify", may_spend=False), code=uuid.uuid4().hex) as engine:
        confine(engine.database, scratch)
        work_ahead(nodes, engine.materialize, share_cores=engine.share_cores)
        for name in nodes:
            with _naming(name):
                records[name] = Record.model_validate_json(engine.materialize(name).model_dump_json())
    with _naming("The decision"):
        return Recomputed(released, store, records, summarize(suite, records).to_json())


@contextmanager
def _naming(what: str) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        raise CannotRecomputeError(f"{what} cannot be recomputed from this bundle: {brief(error)}") from None


def given_record(records: Mapping[str, Record], asset: str) -> Record:
    """It is known by its instrument, or by having none, since a stage may have had another name."""
    for name, record in records.items():
        if is_given(record) and name.partition("/")[2] == asset.partition("/")[2]:
            return record
    raise InputError(f"{LINEAGE} has no {asset}.")


@dataclass(frozen=True)
class _AsGiven(Stage[Any]):
    """Stands in for a stage that reads files, and gives the bundle's rows in today's tables."""

    stage: Stage[Any]
    release: Release
    released: Store
    record: Record

    def compute(self, inputs: Inputs) -> Product[Any]:
        """A column that the bundle's build lacked is NULL, and such a table is empty."""
        record, known = self.record, self.release.manifest.tables
        tables: dict[TableSpec, Rows] = {
            table: [] for name, table in TABLES.items() if table.by_system and name not in known
        }
        for table in (TABLES[name] for name in record.tables if name in TABLES):
            path = self.released.table_file(table.name, record.version)
            has = own_columns(inputs.con, path)
            columns = (("" if c in has else "NULL AS ") + sql.identifier(c) for c in table.columns)
            tables[table] = f"SELECT {', '.join(columns)} FROM {parquet(path)}"
        return Product(self.stage.result_of(record), tables, record.checks, record.blocked)

    def settings(self) -> Json:
        return self.stage.settings()
