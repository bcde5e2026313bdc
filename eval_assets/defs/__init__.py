"""Dagster's side: assets, checks, jobs, resources, schedules and sensors, all wired from the stages."""

from eval_assets.defs.definitions import project_definitions, standalone_definitions

__all__ = ["project_definitions", "standalone_definitions"]
