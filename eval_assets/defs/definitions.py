"""A project's Definitions, built from its suite.yaml files without reading any outputs."""

from collections.abc import Collection, Mapping

import dagster as dg

from eval_assets.defs.assets import files_asset, stage_asset
from eval_assets.defs.executors import executor_of
from eval_assets.defs.graph import SuiteGraph
from eval_assets.defs.judges import judge_resources
from eval_assets.defs.loading import load_graphs
from eval_assets.defs.nightly import nightly_schedules
from eval_assets.defs.resource import RESOURCE_KEY, ProjectResource
from eval_assets.defs.sensor import files_sensor
from eval_assets.engine.engine import code_hash
from eval_assets.errors import StoreError
from eval_assets.store import Store
from eval_assets.suite import Project


def project_definitions(project: Project, only: Collection[str] = ()) -> dg.Definitions:
    """Sets no executor of its own, so that it merges with any other Definitions; its jobs each have one."""
    endpoints = judge_resources(project)
    graphs = (graph for graph in load_graphs(project) if not only or graph.name in only)
    suites = (_suite_definitions(graph, graph.nodes, endpoints) for graph in graphs)
    return dg.Definitions.merge(_resources(project, endpoints), *suites)


def job_of(graph: SuiteGraph, names: Collection[str]) -> dg.JobDefinition:
    """The suite's job, with steps for its files and for these assets alone."""
    endpoints = judge_resources(graph.project)
    both = dg.Definitions.merge(_resources(graph.project, endpoints), _suite_definitions(graph, names, endpoints))
    return both.resolve_job_def(graph.keys.job)


def standalone_definitions(project: Project) -> dg.Definitions:
    """With the executor that "Materialize all" uses."""
    return dg.Definitions.merge(project_definitions(project), dg.Definitions(executor=executor_of(project)))


def _resources(project: Project, endpoints: Mapping[str, dg.ResourceDefinition]) -> dg.Definitions:
    return dg.Definitions(resources={RESOURCE_KEY: ProjectResource(root=str(project.root)), **endpoints})


def _suite_definitions(graph: SuiteGraph, names: Collection[str], endpoints: Collection[str]) -> dg.Definitions:
    badges = _badges(graph)
    assets = [files_asset(graph)]
    assets += [stage_asset(graph, graph.nodes[name], badges.get(name), endpoints) for name in names]
    job = dg.define_asset_job(
        graph.keys.job,
        dg.AssetSelection.assets(*assets),
        description=f"Everything from the frozen set of {graph.name} to its report.",
        executor_def=executor_of(graph.project),
    )
    schedules = nightly_schedules(graph.suite, graph.keys) if graph.suite else []
    return dg.Definitions(assets, jobs=[job], sensors=[files_sensor(graph)], schedules=schedules)


def _badges(graph: SuiteGraph) -> dict[str, str]:
    """What the last run found that fits on an asset's card, such as a comparison's design."""
    badges = {name: "blocked" for name, node in graph.nodes.items() if node.never_ok}
    try:
        store = Store(graph.project) if graph.project.store_dir.exists() else None
    except (StoreError, OSError):
        return badges  # A run says what is wrong.
    state = store.state(graph.name) if store else None
    for name, version in state.versions.items() if store and state and state.code_hash == code_hash() else ():
        stage = graph.nodes[name].stage if name in graph.nodes else None
        if (
            stage
            and "/" in name
            and (record := store and store.record(version))
            and (badge := stage.badge(stage.result_of(record)))
        ):
            badges[name] = badge
    return badges
