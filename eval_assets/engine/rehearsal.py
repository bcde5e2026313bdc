"""Computing stages on inputs that are not final, to see what they would give. Nothing is stored, and no lock moves."""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from eval_assets.engine.inputs import Inputs
from eval_assets.engine.node import Node, Product
from eval_assets.results import dump
from eval_assets.store import Record, Store
from eval_assets.suite import Project, SuiteFolder

_REHEARSED = "rehearsed-"


class _Overlay(Store):
    """The project's tables, with the rehearsed ones in a scratch folder."""

    def __init__(self, project: Project, scratch: Path) -> None:
        super().__init__(project)
        self._scratch = scratch

    def table_file(self, table: str, version: str) -> Path:
        if version.startswith(_REHEARSED):
            return self._scratch / f"{table}.{version}.parquet"
        return super().table_file(table, version)


class Rehearsal:
    def __init__(self, inputs: Inputs, nodes: Mapping[str, Node], left_out: Container[str]) -> None:
        self.records = dict(inputs.records)
        self._inputs, self._nodes, self._left_out = inputs, nodes, left_out

    def give(self, asset: str, product: Product[Any]) -> None:
        """Let `product` stand for the asset."""
        inputs = self._inputs
        stamp = {"suite": inputs.folder.name, "version": f"{_REHEARSED}{len(self.records)}", "run_id": inputs.run.id}
        for table, rows in product.tables.items():
            inputs.store.write_table(inputs.con, table, rows, stamp)
        tables = {table.name: 0 for table in product.tables}
        result = dump(product.result) | (dump(product.annex) if product.annex else {})
        self.records[asset] = Record.model_construct(version=stamp["version"], tables=tables, result=result)

    def inputs_of(self, asset: str) -> Inputs:
        needs = [need for need in self._nodes[asset].needs if need.asset not in self._left_out]
        for need in needs:
            self.compute(need.asset)
        return replace(self._inputs, needs=needs, records={need.asset: self.records[need.asset] for need in needs})

    def compute(self, asset: str) -> None:
        if asset not in self.records:
            self.give(asset, self._nodes[asset].stage.compute(self.inputs_of(asset)))


@contextmanager
def rehearsing(inputs: Inputs, nodes: Mapping[str, Node], left_out: Container[str] = ()) -> Iterator[Rehearsal]:
    """It starts from the assets that `inputs` has. No stage is given those that are `left_out`."""
    folder = SuiteFolder(inputs.folder.project.for_reading(), inputs.folder.name)
    with TemporaryDirectory(prefix="eval-assets-") as scratch, inputs.con.cursor() as con:
        store = _Overlay(folder.project, Path(scratch))
        yield Rehearsal(replace(inputs, con=con, store=store, folder=folder, already_read={}), nodes, left_out)
