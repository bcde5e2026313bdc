"""Takes out of settings, records and messages whatever is private to this machine."""

import glob
import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from eval_assets.store import Record
from eval_assets.store.hashing import value_hash
from eval_assets.suite import OPERATING_KEYS, Live, Suite, SuiteConfig

HIDDEN = "(hidden)"
_SECRET_KEY = re.compile("key|token|secret|auth|passw|credential|header|query", re.IGNORECASE)
# A choice such as `low` or `json_object`. Any other text might be a key, an address or an account.
_PLAIN_WORD = re.compile("[a-z_]{1,12}")


def written_settings(config: SuiteConfig) -> dict[str, Any]:
    """What suite.yaml says, less the keys on which no number rests."""
    return config.model_dump(mode="json", exclude_unset=True, exclude=set(OPERATING_KEYS))


def shareable(suite: str, config: SuiteConfig, records: Mapping[str, Record]) -> tuple[SuiteConfig, dict[str, Record]]:
    """The same, with paths outside the project cut to their file's name, and the texts in `params` hidden."""
    outside = {pattern: _elsewhere(pattern) for pattern in _outside_patterns(suite, config)}
    params = [instrument.params for instrument in config.of_kind(Live).values()]

    def clean(value: Any, key: str = "") -> Any:
        if key == "params" and value in params:
            return _without_secrets(value)
        if isinstance(value, dict):
            return {k: clean(v, k) for k, v in value.items()}
        if isinstance(value, list):
            return [clean(item) for item in value]
        return outside.get(value, value) if isinstance(value, str) else value

    def cleaned(record: Record) -> Record:
        sources = {_elsewhere(path) if _is_outside(path) else path: digest for path, digest in record.sources.items()}
        return record.model_copy(update={"config": clean(record.config), "sources": sources})

    return config.model_validate(clean(written_settings(config))), {n: cleaned(r) for n, r in records.items()}


def without_folders(messages: Any, root: Path, suite: Suite | None = None) -> Any:
    """Texts, or JSON that holds them, with no mention of where the project or the suite's outside files are."""
    folders = {f"{root}/": ""} | dict.fromkeys(_outside_folders(suite) if suite else (), "elsewhere/")
    mention = re.compile("|".join(map(re.escape, sorted(folders, key=len, reverse=True))))

    def clean(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean(item) for item in value]
        return mention.sub(lambda found: folders[found[0]], value) if isinstance(value, str) else value

    return clean(messages)


def _without_secrets(value: Any, key: str = "") -> Any:
    if _SECRET_KEY.search(key) and not isinstance(value, int | float | None):
        return HIDDEN
    if isinstance(value, dict):
        return {k: _without_secrets(v, str(k)) for k, v in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    return HIDDEN if isinstance(value, str) and not _PLAIN_WORD.fullmatch(value) else value


def _outside_patterns(suite: str, config: SuiteConfig) -> list[str]:
    patterns = [*config.outputs, *(path for instrument in config.instruments.values() for path in instrument.paths())]
    return [pattern for pattern in patterns if _is_outside(pattern, f"frozen/{suite}")]


def _outside_folders(suite: Suite) -> Iterator[str]:
    """Each as suite.yaml gives it, and as messages do."""
    for pattern in _outside_patterns(suite.name, suite.config):
        whole = PurePosixPath(pattern).parent
        fixed = PurePosixPath(*takewhile(lambda part: not glob.has_magic(part), whole.parts))
        for folder in (form for path in (whole, fixed) for form in (str(path), suite.project.show(suite.dir / path))):
            if folder.strip("./") and _is_outside(folder):
                yield f"{folder}/"


def _is_outside(path: str, start: str = "") -> bool:
    return bool(PureWindowsPath(path).anchor) or posixpath.normpath(posixpath.join(start, path)).startswith("../")


def _elsewhere(path: str) -> str:
    """The hash keeps two files of one name apart."""
    return f"elsewhere-{value_hash(path)[:6]}/{PureWindowsPath(path).name}"
