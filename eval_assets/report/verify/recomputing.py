"""Runs today's stages on a bundle's outputs and ratings."""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from eval_assets import sql
from eval_assets.engine import Engine, Inputs, Node, Product, Run
from eval_assets.errors import InputError
from eval_assets.report.bundle import LINEAGE, is_given, own_columns, parquet
from eval_assets.report.verify.differences import MALFORMED, brief
from eval_assets.report.verify.release import Json, Release
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.gates import summarize
from eval_assets.stages.graph import stage_nodes
from eval_assets.stages.ratings import ratings_assets
from eval_assets.store import Record, Store
from eval_assets.store.store import Rows
from eval_assets.store.tables import TABLES
from eval_assets.suite import Suite


class CannotRecomputeError(Exception):
    """Its message names the stage and the cause."""


@dataclass(frozen=True)
class Recomputed:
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
            given = partial(_as_given, release, released, _given_record(release.records, name))
            nodes[name] = Node(name, nodes[name].description, given, nodes[name].config)
    records = {}
    # With a code hash that nobody can foresee, no file of the bundle can pass for a stored result.
    with Engine(suite, nodes, store, Run("verify", may_spend=False), code=uuid.uuid4().hex) as engine:
        confine(engine.database, scratch)
        for name in nodes:
            with _naming(name):
                records[name] = Record.model_validate_json(engine.materialize(name).model_dump_json())
    with _naming("The decision"):
        return Recomputed(store, records, json.loads(json.dumps(summarize(release.config, records))))


@contextmanager
def _naming(what: str) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        raise CannotRecomputeError(f"{what} cannot be recomputed from this bundle: {brief(error)}") from None


def _given_record(records: Mapping[str, Record], asset: str) -> Record:
    """It is known by its instrument, or by having none, since a stage may have had another name."""
    for name, record in records.items():
        if is_given(record) and name.partition("/")[2] == asset.partition("/")[2]:
            return record
    raise InputError(f"{LINEAGE} has no {asset}.")


def _as_given(release: Release, released: Store, record: Record, inputs: Inputs) -> Product:
    """The record's rows in today's tables. A column that its build lacked is NULL, and such a table is empty."""
    tables: dict[str, Rows] = {
        name: [] for name, table in TABLES.items() if table.by_system and name not in release.manifest.tables
    }
    for name in (name for name in record.tables if name in TABLES):
        path = released.table_file(name, record.version)
        has = own_columns(inputs.con, path)
        columns = (("" if c in has else "NULL AS ") + sql.identifier(c) for c in TABLES[name].columns)
        tables[name] = f"SELECT {', '.join(columns)} FROM {parquet(path)}"
    return Product(tables, record.result, record.checks, record.blocked)
