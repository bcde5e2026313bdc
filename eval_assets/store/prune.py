"""Deletes old derived tables. Ratings, the outputs they are of, and all that a release rests on are kept."""

import shutil
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from eval_assets.store.catalogue import PLACEHOLDER
from eval_assets.store.record import now
from eval_assets.store.store import Store

# What cannot be computed again once the source files have moved on.
PRIMARY_TABLES = {"outputs", "removed_outputs", "ratings", "samples"}
DAY = 86_400


def prunable(store: Store, older_than_days: float) -> list[Path]:
    """Records come first, so that an interrupted prune leaves no record without its tables."""
    states = store.states()
    keep = {version for state in states for version in state.versions.values()}
    settled = {state.suite: state.as_of for state in states}
    recorded = {path.stem: path for path in store.dir.glob("records/*.json")}
    for version in recorded:
        record = store.record(version)
        # A damaged record may be of anything, and one newer than its suite's state is of a run that is still going.
        if not record or PRIMARY_TABLES & set(record.tables) or record.created_at > settled.get(record.suite, now()):
            keep.add(version)
        elif record.asset == "report":
            keep |= {record.version, *record.inputs.values()}
    derived = [path for path in store.dir.glob("tables/*/*.parquet") if path.parent.name not in PRIMARY_TABLES]
    unused = (path for path in [*recorded.values(), *derived] if path.stem in recorded and path.stem not in keep)
    orphans = (path for path in derived if path.stem not in recorded and not path.stem.startswith(PLACEHOLDER))
    return [*_older(unused, older_than_days), *_older(chain(orphans, _left_by_crashes(store)), 1)]


def delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _left_by_crashes(store: Store) -> Iterator[Path]:
    for pattern in ("tables/*/.*.tmp", "records/.*.tmp", "current/.*.tmp", "spill/*"):
        yield from store.dir.glob(pattern)


def _older(paths: Iterator[Path], days: float) -> Iterator[Path]:
    return (path for path in paths if time.time() - path.stat().st_mtime >= days * DAY)
