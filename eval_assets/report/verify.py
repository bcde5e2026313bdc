"""Recomputes a released report from its bundle alone.

The outputs and ratings are taken as given, and held to their hashes. Every later stage runs again on the bundle's
tables, so each is checked against those before it. The page is then rendered again from what was checked.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import duckdb
from pydantic import TypeAdapter, ValidationError

from eval_assets import sql
from eval_assets.engine import Inputs, Need, Node, Run
from eval_assets.engine.engine import code_hash, content_hashes
from eval_assets.errors import EvalAssetsError
from eval_assets.report.bundle import LINEAGE, MANIFEST, RESULTS, SETTINGS, Archive, Manifest, data_files, open_bundle
from eval_assets.report.document import Document
from eval_assets.report.folder import PAGE, writable
from eval_assets.report.pages import render
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.gates import summarize
from eval_assets.stages.graph import stage_nodes
from eval_assets.stages.ratings import ratings_assets
from eval_assets.store import Record, Store
from eval_assets.store.hashing import file_hash
from eval_assets.store.tables import STAMP, TABLES
from eval_assets.suite import Project, Suite, SuiteConfig
from eval_assets.suite.references import find_problems

# The last bits of a float may differ between machines.
DECIMALS = 9
NAMED_PER_ASSET = 3
_AGAIN = "recomputed"
_ABSENT = "(absent)"
# What a stage raises on tables or results that no run wrote.
_MALFORMED = (EvalAssetsError, duckdb.Error, LookupError, TypeError, ValueError, AttributeError, ArithmeticError)


@dataclass(frozen=True)
class Verification:
    manifest: Manifest
    differences: list[str]
    same_code: bool
    """Whether the bundle was made by the very code that checked it."""
    fingerprint: str = ""
    stages: int = 0
    ratings: int = 0


def verify(path: Path) -> Verification:
    with open_bundle(path) as archive, TemporaryDirectory(prefix="eval-assets-") as scratch:
        manifest, config, records = _read(archive)
        suite = Suite(Project(Path(scratch).resolve()), manifest.suite, config)
        store, nodes = Store(suite.project), stage_nodes(suite)
        same_code = all(record.code_hash == code_hash() for record in records.values())
        differences = [*_against_manifest(archive, manifest), *_unpack(archive, store, records)]
        differences += [f"{n}: {SETTINGS} and {LINEAGE} do not both have it." for n in nodes.keys() ^ records.keys()]
        if nodes.keys() != records.keys() or not all(path.exists() for _, path, _ in data_files(store, records)):
            return Verification(manifest, differences, same_code)
        with sql.connect(store.dir / "spill") as con:
            con.execute(f"SET allowed_directories = [{sql.literal(str(suite.project.root))}]")
            con.execute("SET enable_external_access = false")
            differences += _recompute(con, store, config, nodes, records)
            inputs = Inputs(con, store, Run(_AGAIN), [Need(name) for name in records], records)
            try:
                summary = summarize(config, records)
                document = Document(manifest.suite, config, summary, inputs, manifest.made_at, manifest.made_by)
                differences += _published(archive, document, page=not differences)
            except _MALFORMED as error:
                differences.append(f"{PAGE} cannot be made from this bundle: {_brief(error)}")
        if differences:
            return Verification(manifest, differences, same_code)
        given = ratings_assets(config)
        ratings = sum(records[asset].tables["ratings"] for asset in given)
        return Verification(manifest, [], same_code, document.fingerprint, len(nodes) - len(given) - 1, ratings)


def _read(archive: Archive) -> tuple[Manifest, SuiteConfig, dict[str, Record]]:
    def parsed(name: str, shape: Any) -> Any:
        try:
            return TypeAdapter(shape).validate_json(archive.read(name))
        except ValidationError as error:
            first = error.errors()[0]
            raise BadZipFile(f"{name}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None

    manifest, config = parsed(MANIFEST, Manifest), parsed(SETTINGS, SuiteConfig)
    records: dict[str, Record] = parsed(LINEAGE, dict[str, Record])
    if problem := next(iter(find_problems(config)), None):
        raise BadZipFile(f"{SETTINGS}: {problem[1]}")
    # These become paths.
    if not re.fullmatch(r"(?!\.\.?$)[^/\0]+", manifest.suite):
        raise BadZipFile(f"{MANIFEST}: {manifest.suite!r} is not the name of a suite")
    for name, record in records.items():
        if not re.fullmatch("[0-9a-f]{1,64}", record.version) or not record.tables.keys() <= TABLES.keys():
            raise BadZipFile(f"{LINEAGE}: {name} has an invalid version or table")
    return manifest, config, records


def _against_manifest(archive: Archive, manifest: Manifest) -> Iterator[str]:
    for name, digest in manifest.files.items():
        if name not in archive.names:
            yield f"{name} is missing."
        elif archive.hash(name) != digest:
            yield f"{name} does not match its hash in {MANIFEST}."


def _unpack(archive: Archive, store: Store, records: Mapping[str, Record]) -> Iterator[str]:
    """Lay the files out as the project had them."""
    expected = {MANIFEST, PAGE, RESULTS, SETTINGS, LINEAGE}
    for name, path, digest in data_files(store, records):
        expected.add(name)
        if "\0" in name or not path.resolve().is_relative_to(store.project.root):
            raise BadZipFile(f"{name!r} points outside it")
        if path.exists():
            raise BadZipFile(f"{name!r} would take the place of another file")
        if name not in archive.names:
            yield f"{name} is named in {LINEAGE}, but is not in the bundle."
            continue
        archive.copy(name, path)
        if file_hash(path) != digest:
            yield f"{name} is not the file that the report was made from."
    yield from (f"{name} is not part of the release." for name in archive.names if name not in expected)


def _recompute(
    con: sql.Connection, store: Store, config: SuiteConfig, nodes: Mapping[str, Node], stored: Mapping[str, Record]
) -> Iterator[str]:
    given, records = {FROZEN, *ratings_assets(config)}, dict(stored)
    for name, node in nodes.items():
        record = stored[name]
        yield from _named(f"{name}: setting", record.config, node.config, f"in {SETTINGS}")
        try:
            with con.cursor() as cursor:
                if name not in given:
                    upstream = {need.asset: records[need.asset] for need in node.needs}
                    product = node.compute(Inputs(cursor, store, Run(_AGAIN, may_spend=False), node.needs, upstream))
                    result = json.loads(json.dumps(product.result))
                    # Stages put results into queries, so only recomputed ones go on.
                    records[name] = record.model_copy(update={"result": result})
                    yield from _named(f"{name}:", record.result, result, _AGAIN)
                    for table, rows in product.tables.items():
                        store.write_table(cursor, table, rows, dict.fromkeys(STAMP, _AGAIN))
                        yield from _other_rows(cursor, store, record, table)
                yield from _against_record(cursor, store, record)
        except _MALFORMED as error:
            yield f"{name} cannot be recomputed from this bundle: {_brief(error)}"
            return


def _against_record(con: sql.Connection, store: Store, record: Record) -> Iterator[str]:
    hashes = {table: store.hash_rows(con, table, record.version) for table in record.tables}
    content, systems = content_hashes(hashes, record.result, record.blocked)
    if content != record.content_hash:
        changed = [s for s in {**systems, **record.system_hashes} if systems.get(s) != record.system_hashes.get(s)]
        what = f"the rows of {', '.join(changed)}" if changed else "its rows or results"
        yield f"{record.asset}: {what} do not match their hash in {LINEAGE}."
    if "outputs" in record.tables:
        edited = f"""SELECT system, item_id FROM {store.scan("outputs", [record.version])}
                     WHERE {sql.text_hash("output")} IS DISTINCT FROM output_hash LIMIT {NAMED_PER_ASSET}"""
        for system, item in con.execute(edited).fetchall():
            yield f"{record.asset}: the output of item {item!r}, system {system!r}, does not match its hash."


def _other_rows(con: sql.Connection, store: Store, record: Record, table: str) -> Iterator[str]:
    columns = TABLES[table].columns
    forms = {"DOUBLE": f"round({{}}, {DECIMALS})", "DOUBLE[]": f"list_transform({{}}, lambda x: round(x, {DECIMALS}))"}
    selected = ", ".join(
        f"{forms.get(kind, '{}').format(sql.identifier(name))} AS {sql.identifier(name)}"
        for name, kind in columns.items()
    )
    stored, again = (f"(SELECT {selected} FROM {store.scan(table, [version])})" for version in (record.version, _AGAIN))
    if rows := sql.rows(con, f"(({stored} EXCEPT ALL {again}) UNION ALL ({again} EXCEPT ALL {stored})) LIMIT 1"):
        texts = [f"{name} {value[:40]!r}" for name, value in rows[0].items() if isinstance(value, str)]
        yield f"{record.asset}: the table {table} differs from the recomputed one, at {', '.join(texts[:3])}."


def _published(archive: Archive, document: Document, *, page: bool) -> Iterator[str]:
    """The page holds the fingerprint, so after any other difference it has nothing to add."""
    yield from (f"The release does not hold. {reason}" for reason in document.summary["withheld_because"])
    try:
        results = json.loads(archive.read(RESULTS))
    except (ValueError, RecursionError):
        raise BadZipFile(f"{RESULTS} is not JSON") from None
    yield from _named(f"{RESULTS}:", results, json.loads(json.dumps(document.summary)), _AGAIN)
    if page:
        lines = zip_longest(archive.read(PAGE).split(b"\n"), writable(render(document)).encode().split(b"\n"))
        if found := next(((number, pair) for number, pair in enumerate(lines, 1) if pair[0] != pair[1]), None):
            has, should = ((line or b"").decode(errors="replace") for line in found[1])
            same = next((i for i, pair in enumerate(zip_longest(has, should)) if pair[0] != pair[1]), 0)
            has, should = (line[max(same - 50, 0) : same + 50] for line in (has, should))
            yield f"{PAGE}, line {found[0]}, has {has!r}, where the rest of the bundle gives {should!r}."


def _named(subject: str, stored: Any, found: Any, how: str) -> Iterator[str]:
    for place, was, now in islice(_differences(stored, found, ()), NAMED_PER_ASSET):
        yield f"{subject} {'.'.join(place)} is {_brief(was)} as released, but {_brief(now)} {how}."


def _differences(stored: Any, found: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(stored, list) and isinstance(found, list):
        stored, found = dict(enumerate(stored)), dict(enumerate(found))
    if isinstance(stored, dict) and isinstance(found, dict):
        for key in {**stored, **found}:
            yield from _differences(stored.get(key, _ABSENT), found.get(key, _ABSENT), (*place, str(key)))
    elif isinstance(stored, float) and isinstance(found, float):
        if not math.isclose(stored, found, abs_tol=10.0**-DECIMALS):
            yield place, stored, found
    elif stored != found:
        yield place, stored, found


def _brief(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value).partition("\n")[0][:160]
