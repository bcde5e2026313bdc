"""The Dagster instance that keeps a project's history, in store/dagster."""

import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from filelock import Timeout
from sqlalchemy.exc import SQLAlchemyError

from eval_assets.errors import InputError, StoreError
from eval_assets.files import write_text
from eval_assets.store import Store

_OWNER_TAG = ".eval_assets/owner"
_UNFINISHED = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
_DEFAULTS: dict[str, Any] = {
    # Capturing a step's output starts two processes for each run, and the stages print nothing.
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
}


def dagster_home(store: Store) -> Path:
    """Dagster reads only the dagster.yaml in its home, so the project's is copied there, with telemetry off."""
    home, source = store.dir / "dagster", store.project.root / "dagster.yaml"
    try:
        own = (yaml.safe_load(source.read_bytes()) if source.exists() else None) or {}
        log: dict[str, Any] = {"module": "eval_assets.defs.event_log", "class": "QuickEventLog"}
        log["config"] = {"base_dir": str(home / "history" / "runs")}
        defaults = _DEFAULTS if "storage" in own else _DEFAULTS | {"event_log_storage": log}
        settings = yaml.safe_dump(defaults | own | {"telemetry": {"enabled": False}, "nux": {"enabled": False}})
    except (yaml.YAMLError, TypeError) as error:
        raise InputError(f"dagster.yaml is not a valid YAML mapping: {error}") from None
    copy = home / "dagster.yaml"
    if not copy.exists() or copy.read_text(encoding="utf-8") != settings:
        write_text(copy, settings)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    return home


@contextmanager
def history(store: Store) -> Iterator[dg.DagsterInstance]:
    with plain_history_errors():
        # Two first runs at once would both create the databases.
        with store.lock("instance"):
            instance = dg.DagsterInstance.from_config(str(dagster_home(store)))
        # Even when it has no handlers to set up, Dagster would close every log file that the calling program has open.
        if not instance.get_python_log_dagster_handler_config():
            instance.get_yaml_python_handlers = list  # type: ignore[method-assign]
        with instance:
            yield instance


@contextmanager
def plain_history_errors() -> Iterator[None]:
    try:
        yield
    except dg.DagsterInvalidConfigError as error:
        raise InputError(f"dagster.yaml is invalid. {error}") from None
    except (dg.DagsterError, SQLAlchemyError, sqlite3.Error, ImportError) as error:
        raise StoreError(
            f"Dagster cannot keep its history: {str(error).partition(chr(10))[0]}. Check dagster.yaml and the free "
            "disk space. If store/dagster is damaged, delete it: it holds no results."
        ) from error


@contextmanager
def while_alive(store: Store, instance: dg.DagsterInstance) -> Iterator[dict[str, str]]:
    """Tags for runs that this process drives. Those whose process has died are marked as failed first.

    Left as started, they would fill Dagster's limit on concurrent runs, and no nightly run would start again.
    """
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
        if owner := run.tags.get(_OWNER_TAG):
            with suppress(Timeout), store.lock(owner).acquire(blocking=False):
                instance.report_run_failed(run, "The command that ran this was killed.")
    lock = store.lock(owner := f"command_{uuid.uuid4().hex}")
    try:
        with lock:
            yield {_OWNER_TAG: owner}
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
