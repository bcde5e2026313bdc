"""Reads a zip file that may come from anyone."""

import hashlib
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipExtFile, ZipFile

from eval_assets.errors import InputError
from eval_assets.store.hashing import DIGITS

MOST_MEMBERS = 20_000
LARGEST_TEXT = 100_000_000
# Bundles are written uncompressed, but another tool may have zipped one again.
MOST_EXPANSION = 50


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
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a bundle, such as reports/SUITE/bundle.zip.")
    try:
        with ZipFile(path) as archive:
            yield Archive(archive, path.stat().st_size)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        why = str(error).rstrip(".") or "it is cut short"
        raise InputError(f"{path} is damaged, or is not a release bundle: {why}. Get another copy.") from None
