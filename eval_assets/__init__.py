"""Honest intervals and release gates for LLM evaluations, as a Dagster asset graph."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dagster import Definitions

__all__ = ["build_definitions"]


def build_definitions(project: str | os.PathLike[str]) -> "Definitions":
    """The assets, checks, jobs, schedules and sensors of the project in a folder, to merge into your own."""
    # Imported here, so that `eval_assets.stats` loads without Dagster.
    from eval_assets.defs import project_definitions
    from eval_assets.suite import Project

    return project_definitions(Project.at(project))
