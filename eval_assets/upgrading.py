"""Results that another release of eval-assets made. They stand until the first run, unless a file has changed.

Their versions cannot be worked out again, since stages and their settings differ between releases. So they stand or
fall together, by the files and the settings that their records name.
"""

from collections.abc import Mapping
from typing import Any

from eval_assets.engine import Node
from eval_assets.store import Record, State, Store
from eval_assets.store.hashing import file_hash
from eval_assets.suite import OPERATING_KEYS, Live, Recorded, Suite


def still_stands(store: Store, suite: Suite, nodes: Mapping[str, Node], state: State) -> bool:
    records = [record for version in state.versions.values() if (record := store.record(version))]
    if len(records) < len(state.versions) or any(map(store.damage, records)):
        return False
    then = {path: digest for record in records for path, digest in record.sources.items()}
    if any(file_hash(suite.project.root / path) != digest for path, digest in then.items()):
        return False
    # A later release may keep more locks and more state, but a user's new file is a change.
    read_now = {path for name in state.versions if name in nodes for path in nodes[name].sources() if path.exists()}
    added = (path for path in read_now - set(suite.lock_files()) if suite.project.show(path) not in then)
    return all(store.dir in path.parents for path in added) and _has_settings(suite, state, records)


def _has_settings(suite: Suite, state: State, records: list[Record]) -> bool:
    if state.settings:
        return state.settings == file_hash(suite.dir / "suite.yaml")
    # Release 0.1.0 kept the settings with the gates, and with every default spelt out.
    configs = {record.asset: record.config for record in records}
    if "suite" not in configs.get("gates", {}):
        return False
    # Only a report records the description and the outputs' patterns, and the files that those match were checked.
    stored = configs["gates"]["suite"] | configs.get("report", {})
    ignored = set(OPERATING_KEYS) | ({"description", "outputs"} if "report" not in configs else set())
    whole = suite.config.model_dump(mode="json", exclude=ignored)
    # It also gave every instrument the keys of both these kinds.
    defaults = Recorded.model_construct().model_dump(mode="json") | Live.model_construct().model_dump(mode="json")
    whole["instruments"] = {name: defaults | own for name, own in whole["instruments"].items()}
    given = suite.config.model_dump(mode="json", exclude_defaults=True, exclude=ignored)
    return _is_within(given, stored) and _is_within(stored, whole)


def _is_within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_is_within(value, whole.get(key)) for key, value in part.items())
    return bool(part == whole)
