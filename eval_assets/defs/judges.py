"""A Dagster resource for each endpoint in resources/."""

from contextlib import suppress
from typing import Any

import dagster as dg

from eval_assets.errors import InputError
from eval_assets.suite import Project, Resource, slug

# What shapes a verdict comes from the file alone, since lineage is verified against it.
LIMITS = {"concurrency": int, "requests_per_minute": float, "tokens_per_minute": float, "deadline_seconds": float}


def judge_key(name: str) -> str:
    return f"judge_{slug(name)}"


def judge_resources(project: Project) -> dict[str, dg.ResourceDefinition]:
    """An invalid file has none; the judge that uses it says what is wrong."""
    resources = {}
    for name in project.resource_names():
        with suppress(InputError):
            resources[judge_key(name)] = _definition(name, project.resource(name))
    return resources


def _definition(name: str, resource: Resource) -> dg.ResourceDefinition:
    address = resource.base_url or "the vendor's own API"
    key = f", with the key in {resource.api_key_env}" if resource.api_key_env else ""
    return dg.ResourceDefinition(
        lambda context: resource.model_copy(update=context.resource_config),
        {
            limit: dg.Field(
                kind, is_required=False, description=f"For this run. The file has {getattr(resource, limit)}."
            )
            for limit, kind in LIMITS.items()
        },
        description=f"resources/{name}.yaml: the {resource.protocol} protocol at {address}{key}.",
    )


def limits_of(run: dg.DagsterRun, project: Project) -> dict[str, dict[str, Any]]:
    """By resource, the limits that the run's configuration sets."""
    configured: Any = run.run_config.get("resources", {})
    limits = {name: (configured.get(judge_key(name)) or {}).get("config") or {} for name in project.resource_names()}
    if any(value <= 0 for own in limits.values() for value in own.values()):
        raise InputError("A judge's limits in the run's configuration must be above 0.")
    return limits
