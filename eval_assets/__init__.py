"""Honest intervals and release gates for LLM evaluations.

`evaluate` works on tables in memory, `open_project` on a project's folder, and `build_definitions` gives that project
to Dagster, as `EvalAssetsComponent` does from a `defs.yaml`. Each raises `EvalAssetsError` on bad input.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from eval_assets.errors import EvalAssetsError

if TYPE_CHECKING:
    from dagster import Definitions

    from eval_assets.api.evaluating import evaluate
    from eval_assets.api.opening import OpenProject, open_project
    from eval_assets.api.result import Result
    from eval_assets.defs.component import EvalAssetsComponent

__all__ = [
    "EvalAssetsComponent",
    "EvalAssetsError",
    "OpenProject",
    "Result",
    "build_definitions",
    "evaluate",
    "open_project",
]
_HOMES = {
    "EvalAssetsComponent": "defs.component",
    "OpenProject": "api.opening",
    "Result": "api.result",
    "evaluate": "api.evaluating",
    "open_project": "api.opening",
}


def __getattr__(name: str) -> Any:
    # The API and Dagster load on first use, so that the command line and `eval_assets.stats` start without them.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    # `dg` finds the component by listing this module.
    return sorted({*globals(), *__all__})


def build_definitions(project: str | os.PathLike[str]) -> "Definitions":
    """Make the Dagster definitions of a project, to merge into your own.

    Parameters
    ----------
    project : path
        The folder that holds `frozen/`.

    Returns
    -------
    dagster.Definitions
        The assets, checks, jobs, schedules and sensors of every suite. No outputs are read to make them.

    Examples
    --------
    >>> defs = dagster.Definitions.merge(my_definitions, build_definitions("my-evals"))  # doctest: +SKIP
    """
    from eval_assets.defs import project_definitions
    from eval_assets.release import project_at

    return project_definitions(project_at(project))
