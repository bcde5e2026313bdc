"""A project's Definitions, built from its suite.yaml files without reading any outputs."""

from collections.abc import Collection, Mapping

import dagster as dg
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition

from eval_assets.defs.assets import drawn_edges, stage_asset, unreadable_suite_asset
from eval_assets.defs.executors import executor_of
from eval_assets.defs.judges import judge_resources
from eval_assets.defs.keys import Keys
from eval_assets.defs.nightly import nightly_schedules
from eval_assets.defs.resource import RESOURCE_KEY, ProjectResource
from eval_assets.defs.sources import file_patterns, files_asset, files_sensor
from eval_assets.engine import Node
from eval_assets.errors import InputError, StoreError
from eval_assets.report import REPORT
from eval_assets.runs import suite_nodes
from eval_assets.store import Store
from eval_assets.suite import Project, Suite
from eval_assets.suite.names import readable


def suite_keys(project: Project, name: str, nodes: Mapping[str, Node]) -> Keys:
    return Keys(readable(project.suite_names())[name], nodes or [REPORT], file_patterns(nodes))


def project_definitions(project: Project, suites: list[str] | None = None) -> dg.Definitions:
    """Sets no executor of its own, so that it merges with any other Definitions; its jobs each have one."""
    endpoints = judge_resources(project)
    own = dg.Definitions(resources={RESOURCE_KEY: ProjectResource(root=str(project.root)), **endpoints})
    return dg.Definitions.merge(
        own,
        *(_suite_definitions(project, name, endpoints) for name in suites or project.suite_names()),
    )


def standalone_definitions(project: Project) -> dg.Definitions:
    """With the executor that "Materialize all" uses."""
    return dg.Definitions.merge(project_definitions(project), dg.Definitions(executor=executor_of(project)))


def _suite_definitions(project: Project, name: str, endpoints: Collection[str]) -> dg.Definitions:
    try:
        suite = project.suite(name)
        schedules = nightly_schedules(suite, suite_keys(project, name, {}))
    except InputError as error:
        keys = suite_keys(project, name, {})
        assets = [unreadable_suite_asset(name, keys, error)]
        return dg.Definitions(assets, jobs=[_job(project, name, keys, assets)])
    nodes = suite_nodes(suite)
    keys, patterns, designs = suite_keys(project, name, nodes), file_patterns(nodes), _last_designs(suite, nodes)
    assets = [files_asset(suite, patterns, keys)]
    assets += [
        stage_asset(name, nodes[n], parents, keys, designs.get(n), endpoints)
        for n, parents in drawn_edges(nodes).items()
    ]
    return dg.Definitions(
        assets,
        jobs=[_job(project, name, keys, assets)],
        sensors=[files_sensor(suite, patterns, keys)],
        schedules=schedules,
    )


def _job(project: Project, suite: str, keys: Keys, assets: list[dg.AssetsDefinition]) -> UnresolvedAssetJobDefinition:
    return dg.define_asset_job(
        keys.job,
        dg.AssetSelection.assets(*assets),
        description=f"Everything from the frozen set of {suite} to its report.",
        executor_def=executor_of(project),
    )


def _last_designs(suite: Suite, nodes: Mapping[str, Node]) -> dict[str, str]:
    """The design that the last run found for each comparison, to show as a badge."""
    badges = {name: "blocked" for name, node in nodes.items() if node.never_ok}
    try:
        store = Store(suite.project) if suite.project.store_dir.exists() else None
    except StoreError:
        return badges  # A run says what is wrong.
    state = store.state(suite.name) if store else None
    for name in suite.config.comparisons:
        version = state.versions.get(f"design/{name}") if state else None
        if store and version and (record := store.record(version)):
            badges[f"design/{name}"] = badges[f"interval/{name}"] = record.result["design"] or "blocked"
    return badges
