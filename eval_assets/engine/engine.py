"""Verifies and materializes the assets of one suite.

An asset's version is the hash of all that goes into it. It is current exactly when the store holds an intact record
of the version that today's source files lead to, so nothing needs to be marked stale for it to stop counting.
"""

import uuid
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import duckdb

from eval_assets import sql
from eval_assets.engine.inputs import Inputs, Need
from eval_assets.engine.node import Node, Product
from eval_assets.engine.run import Run
from eval_assets.errors import EvalAssetsError, InputError, RefusedError, StoreError
from eval_assets.results import dump
from eval_assets.store import Record, Store
from eval_assets.store.hashing import file_hash, folder_hash, value_hash
from eval_assets.store.record import now
from eval_assets.suite import Suite

Standing = Record | str
"""An asset's current record, or why it has none."""
RUN_AGAIN = "Materialize the whole suite, or run `eval-assets run`."
"""The end of each such reason that a run would mend. It starts with the name of the asset that fell behind."""


@cache
def code_hash() -> str:
    """A hash of the package that is running, so that an upgrade recomputes whatever it might change."""
    return installed_code_hash()


def installed_code_hash() -> str:
    return folder_hash(Path(__file__).parents[1], leaving_out="__pycache__")


@dataclass(frozen=True)
class _Identity:
    version: str
    sources: dict[str, str]
    inputs: dict[str, str]


def _hash_read(need: Need, record: Record) -> str:
    if need.exact:
        return record.version
    if need.systems is None:
        return record.content_hash
    return value_hash([record.system_hashes.get(system) for system in need.systems])


def content_hashes(
    hashes: Mapping[str, Mapping[str, object]], result: Mapping[str, object], blocked: str | None
) -> tuple[str, dict[str, str]]:
    """A record's `content_hash` and `system_hashes`, from `hash_rows` of each of its tables."""
    systems = sorted({system for parts in hashes.values() for system in parts if system})
    by_system = {s: value_hash({t: parts.get(s) for t, parts in hashes.items()}) for s in systems}
    return value_hash([hashes, result, blocked]), by_system


class Engine:
    def __init__(
        self, suite: Suite, nodes: Mapping[str, Node], store: Store, run: Run, code: str | None = None
    ) -> None:
        self.suite, self.nodes, self.store, self.run = suite, nodes, store, run
        self.code = code or code_hash()
        self.failures: dict[str, str] = {}
        """Assets that failed in this run, with the reason. They do not count as current."""
        self._last_state = store.state(suite.name)
        self._already_read: dict[Hashable, Any] = {}
        self._other_stages = 0
        self._config_hashes = {name: value_hash(node.config) for name, node in nodes.items()}

    @cached_property
    def database(self) -> sql.Connection:
        return sql.connect(self.store.dir / "spill" / uuid.uuid4().hex)

    @cached_property
    def _cores(self) -> int:
        return int(sql.scalar(self.database, "SELECT current_setting('threads')"))

    def share_cores(self, stages: int) -> None:
        """Each stage that is going brings a thread of its own. More threads than cores cost a query a third more."""
        if (others := max(stages - 1, 0)) != self._other_stages:
            self._other_stages = others
            with self.database.cursor() as con:
                con.execute(f"SET threads = {max(self._cores - others, 1)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._already_read.clear()
        if database := self.__dict__.pop("database", None):
            database.close()

    def verify_all(self, *, reread: bool = True) -> dict[str, Standing]:
        """Every asset's standing. Without `reread`, a source whose bytes changed counts as changed."""
        seen: dict[str, Standing] = {}
        return {name: self._verify(name, seen, reread) for name in self.nodes}

    def verify(self, name: str) -> Standing:
        return self._verify(name, {}, reread=False)

    def materialize(
        self, name: str, after_prepare: Callable[[], object] = lambda: None, trusted: Mapping[str, Record] | None = None
    ) -> Record:
        """The asset's record, computed unless it is stored already. Refused if an input is not current.

        `trusted` records are taken as current. They are for a scratch project, which nobody else can change.
        """
        node = self.nodes[name]
        self.failures.pop(name, None)
        with plain_errors():
            upstream = self._upstream(node, dict(trusted or {}), reread=True)
            if isinstance(upstream, str):
                raise RefusedError(f"{name} is refused. {upstream}")
            if node.prepare:
                with self.inputs(node.needs, upstream) as inputs:
                    node.prepare(inputs)
                after_prepare()
            return self._stored_or_computed(node, upstream)

    @contextmanager
    def inputs(self, needs: Sequence[Need], upstream: Mapping[str, Record]) -> Iterator[Inputs]:
        with self.database.cursor() as con:
            yield Inputs(con, self.store, self.suite, self.run, needs, upstream, self._already_read)

    def _upstream(self, node: Node, seen: dict[str, Standing], reread: bool) -> dict[str, Record] | str:
        records = {}
        for need in node.needs:
            standing = self._verify(need.asset, seen, reread)
            if isinstance(standing, str):
                return standing
            records[need.asset] = standing
        return records

    def _verify(self, name: str, seen: dict[str, Standing], reread: bool) -> Standing:
        if name not in seen:
            try:
                with plain_errors():
                    seen[name] = self.failures.get(name) or self._look_up(self.nodes[name], seen, reread)
            except EvalAssetsError as error:
                seen[name] = str(error)
        return seen[name]

    def _look_up(self, node: Node, seen: dict[str, Standing], reread: bool) -> Standing:
        upstream = self._upstream(node, seen, reread)
        if isinstance(upstream, str):
            return upstream
        identity = self._identify(node, upstream)
        record = self.store.record(identity.version) or self.store.record(self._as_computed(node, identity).version)
        if record and (damaged := self.store.damage(record)):
            return f"{damaged}, written by {node.name}, is missing or damaged. Materialize the suite to rebuild it."
        if not record and node.on_demand and reread:
            return self._stored_or_computed(node, upstream)
        return record or self._why_outdated(node, identity, upstream)

    def last_version(self, name: str) -> str | None:
        """The version that was last current before this engine began."""
        state = self._last_state
        return state.versions.get(name, state.earlier.get(name)) if state else None

    def _why_outdated(self, node: Node, identity: _Identity, upstream: Mapping[str, Record]) -> str:
        last = self.last_version(node.name)
        changed = []
        if before := last and self.store.record(last):
            if before.code_hash != self.code:
                return f"{node.name} was made by another release of eval-assets. {RUN_AGAIN}"
            changed = [
                path
                for path in {*before.sources, *identity.sources}
                if before.sources.get(path) != identity.sources.get(path)
            ]
            for asset, digest in identity.inputs.items():
                if before.inputs.get(asset) != digest:
                    changed.append(f"the rows of {asset}" + "".join(f" ({path})" for path in upstream[asset].sources))
        what = (
            f"is out of date: {', '.join(sorted(changed))} changed"
            if changed
            else "is not materialized from the present files"
        )
        return f"{node.name} {what}. {RUN_AGAIN}"

    def _identify(self, node: Node, upstream: Mapping[str, Record]) -> _Identity:
        show = self.suite.project.show
        sources = {show(path): digest for path in node.sources() if (digest := file_hash(path))}
        inputs = {need.asset: _hash_read(need, upstream[need.asset]) for need in node.needs}
        version = value_hash([self.code, self.suite.name, node.name, self._config_hashes[node.name], sources, inputs])
        return _Identity(version, sources, inputs)

    def _as_computed(self, node: Node, identity: _Identity) -> _Identity:
        """A result whose locks were not written gets a version of its own, so that the next run still writes them."""
        if self.suite.project.writes_locks or not node.rewrites:
            return identity
        return replace(identity, version=value_hash([identity.version, "provisional"]))

    def _stored_or_computed(self, node: Node, upstream: Mapping[str, Record]) -> Record:
        with self.store.lock(self.suite.name, node.name):
            before = self._as_computed(node, self._identify(node, upstream))
            record = found if (found := self.store.record(before.version)) and not self.store.damage(found) else None
            if record and (record.run_id == self.run.id or not node.stage.is_unfinished(record)):
                return record
            with self.inputs(node.needs, upstream) as inputs:
                product = node.stage.resume(inputs, record) if record else node.stage.compute(inputs)
                product = replace(product, blocked=None) if node.excused else product
                after = self._identify(node, upstream)
                own = set(map(self.suite.project.show, node.rewrites))
                if moved := {path for path, _ in before.sources.items() ^ after.sources.items()} - own:
                    raise InputError(f"{', '.join(sorted(moved))} changed while being read. Run again.")
                return self._write(inputs.con, node, self._as_computed(node, after), product)

    def _write(self, con: sql.Connection, node: Node, identity: _Identity, product: Product[Any]) -> Record:
        stamp = {"suite": self.suite.name, "version": identity.version, "run_id": self.run.id}
        counts = {table: self.store.write_table(con, table, rows, stamp) for table, rows in product.tables.items()}
        files = [self.store.table_file(table.name, identity.version) for table in counts]
        hashes = {t.name: self.store.hash_rows(con, t, identity.version) if n else {} for t, n in counts.items()}
        result = dump(product.result) | (dump(product.annex) if product.annex else {})
        content_hash, system_hashes = content_hashes(hashes, result, product.blocked)
        record = Record(
            **stamp,
            asset=node.name,
            content_hash=content_hash,
            system_hashes=system_hashes,
            code_hash=self.code,
            config=node.config,
            sources=identity.sources,
            inputs=identity.inputs,
            tables={table.name: count for table, count in counts.items()},
            files={self.suite.project.show(path): str(file_hash(path)) for path in [*files, *product.files]},
            result=result,
            checks=list(product.checks),
            blocked=product.blocked,
            created_at=now(),
        )
        self.store.publish(record)
        return record


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.OutOfMemoryException) as error:
        raise StoreError(f"{error}. Nothing stored was lost. Free some space or mend this, and run again.") from error
