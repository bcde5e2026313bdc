"""The release bundle: one zip with the report and all that it rests on."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, Literal, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipExtFile, ZipFile

from pydantic import BaseModel

from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.report.document import Document
from eval_assets.report.folder import PAGE, writable
from eval_assets.store import Record, Store
from eval_assets.store.hashing import DIGITS, file_hash
from eval_assets.suite import slug

MANIFEST, SETTINGS, LINEAGE, RESULTS = "manifest.json", "suite.json", "lineage.json", "results.json"
ROUNDS = "rounds"
MOST_MEMBERS = 20_000
LARGEST_TEXT = 100_000_000
# Bundles are written uncompressed, but another tool may have zipped one again.
MOST_EXPANSION = 50


class Manifest(BaseModel, extra="forbid"):
    format: Literal[1]
    suite: str
    made_at: str
    made_by: str
    files: dict[str, str]
    """Name in the zip: hash of its bytes."""


def data_files(store: Store, records: Mapping[str, Record]) -> Iterator[tuple[str, Path, str | None]]:
    """Each table, and each judge round that drift reads: its name in the zip, its path, and its recorded hash."""
    for asset, record in records.items():
        for table in record.tables:
            path = store.table_file(table, record.version)
            name = f"tables/{table}/{'.'.join(map(slug, asset.split('/', 1)))}.parquet"
            yield name, path, record.files.get(store.project.show(path))
        if asset.startswith("drift/"):
            yield from ((f"{ROUNDS}/{p}", store.project.root / p, digest) for p, digest in record.sources.items())


def write_bundle(path: Path, document: Document, page: str | None = None) -> str:
    """Gives the page, to be written beside the bundle."""
    from eval_assets.report.pages import render

    page = page or writable(render(document))
    texts = {
        PAGE: page.encode(),
        RESULTS: _json(document.summary),
        SETTINGS: _json(document.settings),
        LINEAGE: _json({name: record.model_dump() for name, record in document.records.items()}),
    }
    hashes = {name: hashlib.sha256(content).hexdigest()[:DIGITS] for name, content in texts.items()}
    store = document.inputs.store
    with replacing(path, durable=False) as scratch, ZipFile(scratch, "w", strict_timestamps=False) as archive:
        for name, content in texts.items():
            archive.writestr(name, content)
        for name, source, digest in data_files(store, document.records):
            archive.write(source, name)
            if file_hash(source) != digest:
                raise InputError(f"{store.project.show(source)} changed while being read. Run again.")
            hashes[name] = str(digest)
        about = {"suite": document.suite, "made_at": document.made_at, "made_by": document.made_by}
        archive.writestr(MANIFEST, _json(Manifest(format=1, files=hashes, **about).model_dump()))
    return page


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"


class Archive:
    """A zip from anyone. Nothing is unpacked under a name of the zip's choosing."""

    def __init__(self, archive: ZipFile, size: int) -> None:
        self._zip = archive
        members = [member for member in archive.infolist() if not member.is_dir()]
        self.names = [member.filename for member in members]
        if len(members) > MOST_MEMBERS or sum(m.file_size for m in members) > MOST_EXPANSION * size + LARGEST_TEXT:
            raise BadZipFile("it would unpack to far more than a bundle of its size holds")
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or member.flag_bits & 1 for member in members):
            raise BadZipFile("it is encrypted, or compressed by a method other than deflate")
        if len(set(self.names)) < len(self.names):
            raise BadZipFile("it has two files of one name")
        if astray := [name for name in self.names if name.startswith("/") or ".." in PurePosixPath(name).parts]:
            raise BadZipFile(f"{astray[0]!r} points outside it")

    def read(self, name: str) -> bytes:
        if name not in self.names:
            raise BadZipFile(f"it has no {name}")
        with self._zip.open(name) as member:
            if len(content := member.read(LARGEST_TEXT + 1)) > LARGEST_TEXT:
                raise BadZipFile(f"{name} is larger than the limit of {LARGEST_TEXT // 10**6} MB")
        return content

    def hash(self, name: str) -> str:
        with self._zip.open(name) as member:
            return hashlib.file_digest(cast(ZipExtFile, member), "sha256").hexdigest()[:DIGITS]

    def copy(self, name: str, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._zip.open(name) as member, path.open("wb") as file:
            shutil.copyfileobj(member, file)


@contextmanager
def open_bundle(path: Path) -> Iterator[Archive]:
    """Also turns a `BadZipFile` that is raised while it is open into a plain error."""
    if not path.is_file() or path.suffix == ".html":
        what = "a page" if path.is_file() else "not a file"
        raise InputError(f"{path} is {what}. Give a bundle, such as reports/SUITE/bundle.zip.")
    try:
        with ZipFile(path) as archive:
            yield Archive(archive, path.stat().st_size)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        why = str(error).rstrip(".") or "it is cut short"
        raise InputError(f"{path} is damaged, or is not a release bundle: {why}. Get another copy.") from None
