"""Which settings each suite's graph is built from."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from dagster._core.definitions.definitions_load_context import DefinitionsLoadContext, DefinitionsLoadType
from pydantic import ValidationError

from eval_assets.defs.graph import SuiteGraph, last_valid_file, outline_settings
from eval_assets.defs.keys import Keys
from eval_assets.defs.nightly import nightly_schedules
from eval_assets.defs.upstream import check_upstream
from eval_assets.errors import InputError
from eval_assets.store.hashing import value_hash
from eval_assets.suite import Project, Suite
from eval_assets.suite.names import readable


def load_graphs(project: Project, only: str | None = None) -> list[SuiteGraph]:
    groups = readable(_as_first_loaded(project, "", project.suite_names))
    return [_load(project, name, group) for name, group in groups.items() if only in (None, name)]


def require_loadable(suite: Suite, group: str) -> None:
    """Raises for the mistakes in suite.yaml that only Dagster can tell."""
    nightly_schedules(suite, Keys(group, []))
    check_upstream(suite, group)


def _as_first_loaded(project: Project, part: str, read: Callable[[], Any]) -> Any:
    """A run's process loads the definitions again, and must get the very graph that the run was launched from."""
    context, key = DefinitionsLoadContext.get(), f"eval_assets/{value_hash(str(project.root))}/{part}"
    is_again = context.load_type == DefinitionsLoadType.RECONSTRUCTION and key in context.reconstruction_metadata
    text = context.reconstruction_metadata[key] if is_again else json.dumps(read())
    context.add_to_pending_reconstruction_metadata(key, text)
    return json.loads(text)


def _load(project: Project, name: str, group: str) -> SuiteGraph:
    settings, problem = _as_first_loaded(project, name, partial(_read, project, name, group))
    if settings is None:
        return SuiteGraph.stand_in(project, name, group, problem)
    return SuiteGraph.of(Suite(project, name, project.schema.model_validate_json(settings)), group, problem)


def _read(project: Project, name: str, group: str) -> tuple[str | None, str | None]:
    """The settings, and what is wrong with suite.yaml. A typo leaves the last valid graph, sensor and schedule."""
    try:
        suite = project.suite(name)
        require_loadable(suite, group)
        return outline_settings(suite), None
    except InputError as error:
        with suppress(OSError, ValidationError):
            config = project.schema.model_validate_json(last_valid_file(project, name).read_bytes())
            return outline_settings(Suite(project, name, config)), str(error)
        return None, str(error)
