"""The release bundle: one zip with the report and all that it rests on."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from zipfile import ZipFile

from pydantic import BaseModel
from pydantic_core import to_json

from eval_assets import sql
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.ratings import rated_table
from eval_assets.engine.engine import content_hashes
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.readers import column_name
from eval_assets.release import TABLES
from eval_assets.report.document import Document
from eval_assets.report.folder import PAGE, writable
from eval_assets.store import Record, Store
from eval_assets.store.hashing import DIGITS, file_hash, hash_rows, value_hash
from eval_assets.store.store import PARQUET
from eval_assets.store.tables import STAMP
from eval_assets.suite import slug

FORMAT = 2
MANIFEST, SETTINGS, LINEAGE, RESULTS = "manifest.json", "suite.json", "lineage.json", "results.json"


class Hashing(BaseModel, frozen=True):
    """How the rows of a table were hashed, so that a release with other tables can do it again."""

    by_system: bool = False
    unhashed: tuple[str, ...] = ()


_FORMAT_1_TABLES = {
    "outputs": Hashing(by_system=True, unhashed=("input", "context", "output")),
    **dict.fromkeys(("removed_outputs", "ratings", "samples"), Hashing(by_system=True)),
}


class Manifest(BaseModel, extra="forbid"):
    format: int
    suite: str
    made_at: str
    made_by: str
    files: dict[str, str]
    """Name in the zip: hash of its bytes."""
    tables: dict[str, Hashing] = _FORMAT_1_TABLES
    fingerprint: str = ""
    """Format 1 has it on the page alone."""

    def fingerprint_with(self, page: str) -> str:
        """A hash of the whole bundle. The page shows it, and so is hashed in the pieces around it."""
        others = {name: digest for name, digest in self.files.items() if name != PAGE}
        about = self.model_dump(mode="json", exclude={"files", "fingerprint"})
        return value_hash([about, others, page.split(self.fingerprint or None)])

    def vouches_for(self, page: bytes) -> bool:
        """Whether this is the page that it was sealed with. The fingerprint of format 1 does not cover the page."""
        is_sealed = self.format == 1 or self.fingerprint_with(page.decode()) == self.fingerprint
        return is_sealed and _hash(page) == self.files[PAGE]

    def sealed(self, page: str) -> tuple[Self, str]:
        """The manifest and the page, with the true fingerprint in place of the one that they have."""
        fingerprint = self.fingerprint_with(page)
        page = page.replace(self.fingerprint, fingerprint)
        files = self.files | {PAGE: _hash(page.encode())}
        return self.model_copy(update={"fingerprint": fingerprint, "files": files}), page


@dataclass(frozen=True)
class Member:
    name: str
    """In the zip."""
    path: Path
    digest: str | None


def is_given(record: Record) -> bool:
    """Whether it holds outputs or ratings, from which every other asset can be computed again."""
    return "outputs" in record.tables or rated_table(record) is not None


def table_members(store: Store, records: Mapping[str, Record]) -> Iterator[Member]:
    for asset, record in records.items():
        for table in record.tables:
            path = store.table_file(table, record.version)
            name = f"tables/{table}/{'.'.join(map(slug, asset.split('/', 1)))}.parquet"
            yield Member(name, path, record.files.get(store.project.show(path)))


def source_members(root: Path, records: Mapping[str, Record], bundle_format: int = FORMAT) -> list[Member]:
    """The files read by the assets that are computed again, such as a judge's rounds and the locks."""
    folder = "rounds" if bundle_format == 1 else "sources"
    read = (source for record in records.values() if not is_given(record) for source in record.sources.items())
    return [Member(f"{folder}/{path}", root / path, digest) for path, digest in dict.fromkeys(read)]


def parquet(path: Path) -> str:
    return f"read_parquet({sql.path_literal(path)}, hive_partitioning = false)"


def own_columns(con: sql.Connection, path: Path) -> list[str]:
    """Those that a table's file has, which an earlier release may have written."""
    return [row[0] for row in con.execute(f"DESCRIBE FROM {parquet(path)}").fetchall() if row[0] not in STAMP]


def row_hashes(
    con: sql.Connection, record: Record, files: Mapping[str, Path], tables: Mapping[str, Hashing]
) -> tuple[str, dict[str, str]]:
    """The record's `content_hash` and `system_hashes`, from the columns that the file of each table has."""
    hashes = {}
    for table, path in files.items():
        hashing = tables.get(table, Hashing())
        columns = (name for name in own_columns(con, path) if name not in hashing.unhashed)
        hashes[table] = hash_rows(con, parquet(path), columns, by_system=hashing.by_system)
    return content_hashes(hashes, record.result, record.blocked)


def write_bundle(path: Path, document: Document) -> str:
    """Gives the page, to be written beside the bundle."""
    store = document.inputs.store
    tables = {name: Hashing(by_system=table.by_system, unhashed=table.unhashed) for name, table in TABLES.items()}
    with TemporaryDirectory(prefix="eval-assets-") as scratch:
        # Copying the outputs and drawing the page each keep one core busy.
        with document.inputs.con.cursor() as con, ThreadPoolExecutor(1) as pool:
            copying = pool.submit(_without_unused_columns, con, document, Path(scratch), tables)
            from eval_assets.report.pages import render

            sections = document.sections()
        frozen, copies = copying.result()
        records = {**document.inputs.records, FROZEN: frozen}
        members = [*table_members(store, records), *source_members(store.project.root, records)]
        texts = {
            RESULTS: _json(document.summary.to_json()),
            SETTINGS: _json(document.settings),
            LINEAGE: _json({name: record.model_dump() for name, record in records.items()}),
        }
        draft = Manifest(
            format=FORMAT,
            suite=document.inputs.folder.name,
            made_at=document.made_at,
            made_by=document.made_by,
            files={name: _hash(text) for name, text in texts.items()} | {m.name: str(m.digest) for m in members},
            tables=tables,
            fingerprint=uuid.uuid4().hex,
        )
        bundled = replace(document, inputs=replace(document.inputs, records=records), fingerprint=draft.fingerprint)
        manifest, page = draft.sealed(writable(render(bundled, sections)))
        with replacing(path, durable=False) as target, ZipFile(target, "w", strict_timestamps=False) as archive:
            for name, text in {PAGE: page.encode(), **texts, MANIFEST: _json(manifest.model_dump())}.items():
                archive.writestr(name, text)
            for member in members:
                source = copies.get(member.path, member.path)
                archive.write(source, member.name)
                if file_hash(source) != member.digest:
                    raise InputError(f"{store.project.show(member.path)} changed while being read. Run again.")
    return page


def _without_unused_columns(
    con: sql.Connection, document: Document, scratch: Path, tables: Mapping[str, Hashing]
) -> tuple[Record, dict[Path, Path]]:
    """The frozen set's record with the hashes of what is bundled, and the copy that stands in for the store's file."""
    store, record = document.inputs.store, document.inputs.records[FROZEN]
    files = {table: store.table_file(table, record.version) for table in record.tables}
    stored, copy = files["outputs"], scratch / "outputs.parquet"
    used = sql.literals(map(column_name, document.findings.config.used_columns()))
    if not sql.rows(con, f"SELECT 1 FROM {parquet(stored)} WHERE NOT list_has_all({used}, map_keys(extra)) LIMIT 1"):
        return record, {}
    kept = f"map_from_entries(list_filter(map_entries(extra), lambda entry: list_contains({used}, entry.key)))"
    rows = f"SELECT * REPLACE ({kept} AS extra) FROM {parquet(stored)}"
    con.execute(f"COPY ({rows}) TO {sql.literal(str(copy))} ({PARQUET})")
    content, systems = row_hashes(con, record, files | {"outputs": copy}, tables)
    digests = record.files | {store.project.show(stored): str(file_hash(copy))}
    bundled = record.model_copy(update={"content_hash": content, "system_hashes": systems, "files": digests})
    return bundled, {stored: copy}


def _json(value: Any) -> bytes:
    return to_json(value, indent=1, ensure_ascii=True) + b"\n"


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]
