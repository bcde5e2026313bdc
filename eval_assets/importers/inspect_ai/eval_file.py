"""Inspect's .eval archives, as the header and the samples that its JSON logs hold."""

import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from eval_assets.errors import InputError
from eval_assets.importers.values import Json
from eval_assets.readers import limits
from eval_assets.readers.documents import parse_json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_SAMPLE = re.compile(r"samples/.*_epoch_\d+(\.json|/sample\.json)", re.DOTALL)


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[Json, Iterator[Json]]]:
    """The samples are read one at a time, inside the block."""
    limits.check_file(path, str(path), limits.TABLE_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            members = dict.fromkeys(archive.namelist())  # A sample that ran again is there twice. The last counts.
            chunks: dict[str, dict[int, str]] = defaultdict(dict)
            for name in members:
                if (start := PurePosixPath(name).stem).isdecimal():
                    chunks[name.rpartition("/")[0]][int(start)] = name

            def load(name: str) -> Any:
                limits.check_size(archive.getinfo(name).file_size, f"{path}, {name}", limits.LOADED_WHOLE_BYTES)
                return parse_json(archive.read(name), f"{path}, {name}")

            def sequence(folder: str) -> list[Any]:
                return [entry for _, name in sorted(chunks[folder].items()) for entry in load(name)]

            def sample(name: str) -> Json:
                whole: Json = load(name)
                if (folder := name.removesuffix("sample.json")) != name:  # A large sample is stored in pieces.
                    pool, ranges = sequence(f"{folder}messages"), whole.get("message_refs") or ()
                    whole["messages"] = [message for start, end in ranges for message in pool[start:end]]
                    whole["events"] = sequence(f"{folder}events")
                    whole["attachments"] = {str(i): text for i, text in enumerate(sequence(f"{folder}attachments"))}
                    whole["metadata"] = load(f"{folder}metadata.json") if f"{folder}metadata.json" in members else {}
                return whole

            header = load("header.json" if "header.json" in members else "_journal/start.json")
            yield header, (sample(name) for name in members if _SAMPLE.fullmatch(name))
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, NotImplementedError):
        raise InputError(f"{path} is not a whole .eval archive. Copy it again.") from None
