"""Holds a bundle's files, rows and texts to its own hashes. None of this depends on the build that made it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import BadZipFile

from eval_assets import sql
from eval_assets.readers.text import trimmed
from eval_assets.report.bundle import LINEAGE, MANIFEST, RESULTS, SETTINGS, Member, own_columns, parquet, row_hashes
from eval_assets.report.folder import PAGE
from eval_assets.report.verify.archive import Archive
from eval_assets.report.verify.differences import MALFORMED, NAMED_PER_ASSET, brief
from eval_assets.report.verify.release import Release
from eval_assets.store import Store
from eval_assets.store.hashing import file_hash


def unpack(archive: Archive, members: Sequence[Member], scratch: Path) -> Iterator[str]:
    for member in members:
        if "\0" in member.name or not member.path.resolve().is_relative_to(scratch):
            raise BadZipFile(f"{member.name!r} points outside it")
        if member.path.exists() or any(folder.is_file() for folder in member.path.parents):
            raise BadZipFile(f"{member.name!r} would take the place of another file")
        if member.name not in archive.names:
            yield f"{member.name} is named in {LINEAGE}, but is not in the bundle."
            continue
        archive.copy(member.name, member.path)
        if file_hash(member.path) != member.digest:
            yield f"{member.name} is not the file that the report was made from."


def against_manifest(archive: Archive, release: Release, members: Sequence[Member]) -> Iterator[str]:
    listed, present = release.manifest.files, set(archive.names) - {MANIFEST}
    for name, digest in listed.items():
        if name not in present:
            yield f"{name} is missing."
        elif archive.hash(name) != digest:
            yield f"{name} does not match its hash in {MANIFEST}."
    expected = {PAGE, RESULTS, SETTINGS, LINEAGE, *(member.name for member in members)}
    yield from (f"{name} is not part of the release." for name in sorted(present - (expected & listed.keys())))


def against_lineage(con: sql.Connection, store: Store, release: Release) -> Iterator[str]:
    if len({record.code_hash for record in release.records.values()}) > 1:
        yield f"{LINEAGE} names more than one build, and a release is made by one."
    for asset, record in release.records.items():
        files = {table: store.table_file(table, record.version) for table in record.tables}
        try:
            content, systems = row_hashes(con, record, files, release.manifest.tables)
            if content != record.content_hash:
                changed = sorted({system for system, _ in systems.items() ^ record.system_hashes.items()})
                what = f"the rows of {', '.join(changed)}" if changed else "its rows or results"
                yield f"{asset}: {what} do not match their hash in {LINEAGE}."
            if "outputs" in files:
                yield from (f"{asset}: {edited}" for edited in _edited_texts(con, files["outputs"]))
        except MALFORMED as error:
            yield f"{asset}: its tables cannot be read: {brief(error)}"


def _edited_texts(con: sql.Connection, outputs: Path) -> Iterator[str]:
    """A row's hash covers the hashes of its long texts, and not the texts themselves."""
    of_input, of_context = (sql.text_hash(f"nfc_normalize({trimmed(name)})") for name in ("input", "context"))
    of_output = sql.text_hash("output")
    # Once its item has changed, an output's hash covers the item too.
    with_item = sql.text_hash(f"{of_output} || content_hash")
    if "context_hash" in own_columns(con, outputs):
        other_context = f"{of_context} IS DISTINCT FROM context_hash"
    else:
        other_context = f"{sql.text_hash(f'json_array(input_hash, {of_context})')} IS DISTINCT FROM content_hash"
    edited = f"""
        SELECT system, item_id, CASE
            WHEN {of_input} IS DISTINCT FROM input_hash THEN 'input'
            WHEN {other_context} THEN 'context'
            WHEN {of_output} = output_hash THEN NULL
            WHEN {with_item} = output_hash THEN NULL
            ELSE 'output' END AS text
        FROM {parquet(outputs)}"""
    for system, item, text in con.execute(f"FROM ({edited}) WHERE text NOT NULL LIMIT {NAMED_PER_ASSET}").fetchall():
        yield f"the {text} of item {item!r}, system {system!r}, does not match its hash."


def against_fingerprint(release: Release) -> Iterator[str]:
    if release.fingerprint not in release.page:
        yield (
            f"The bundle's files give the fingerprint {release.fingerprint}, which {PAGE} does not show. "
            "The page, a setting, a result or a row was changed after the release."
        )
    if release.manifest.format == 1:
        yield from _outside_format_1_fingerprint(release)


def _outside_format_1_fingerprint(release: Release) -> Iterator[str]:
    """It covers the lineage, which has the suite's name and each part of results.json. The page has the date."""
    about = release.manifest
    is_of_suite = all(record.suite == about.suite for record in release.records.values())
    if not is_of_suite or f'{about.made_by} at <time datetime="{about.made_at}"' not in release.page:
        yield f"{MANIFEST} gives another suite, date or version than the rest of the bundle."
    known = [part for record in release.records.values() for part in (record.result, *record.result.values())]
    for section, found in release.results.items():
        if isinstance(found, dict) and found not in known:
            for name in [name for name, part in found.items() if part not in known][:NAMED_PER_ASSET]:
                yield f"{RESULTS}: {section}.{name} is not what {LINEAGE} records."
