"""The Dagster instance that keeps a project's history, in store/dagster."""

import os
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from eval_assets.errors import InputError
from eval_assets.files import write_text
from eval_assets.store import Store

_DEFAULTS: dict[str, Any] = {
    # Capturing a step's output starts two processes for each run, and the stages print nothing.
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
}


def dagster_home(store: Store) -> Path:
    """Dagster reads only the dagster.yaml in its home, so the project's is copied there, with telemetry off."""
    home, source = store.dir / "dagster", store.project.root / "dagster.yaml"
    try:
        own = (yaml.safe_load(source.read_bytes()) if source.exists() else None) or {}
        settings = yaml.safe_dump(_DEFAULTS | own | {"telemetry": {"enabled": False}, "nux": {"enabled": False}})
    except (yaml.YAMLError, TypeError) as error:
        raise InputError(f"dagster.yaml is not a valid YAML mapping: {error}") from None
    copy = home / "dagster.yaml"
    if not copy.exists() or copy.read_text(encoding="utf-8") != settings:
        write_text(copy, settings)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    return home


def open_instance(store: Store) -> dg.DagsterInstance:
    # Two first runs at once would both create the databases.
    with store.lock("instance"):
        try:
            return dg.DagsterInstance.from_config(str(dagster_home(store)))
        except dg.DagsterInvalidConfigError as error:
            raise InputError(f"dagster.yaml is invalid. {error}") from None
