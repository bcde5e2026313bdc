"""A Dagster asset for each stage, and for each source file."""

import logging
from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg

from eval_assets.analyses.measures import Estimating
from eval_assets.defs.failures import TROUBLE, failure, trouble_event, troubles
from eval_assets.defs.graph import DEFINITIONS, SuiteGraph
from eval_assets.defs.judges import judge_key
from eval_assets.defs.keys import SUITE_FILE
from eval_assets.defs.loading import require_loadable
from eval_assets.defs.markdown import as_text
from eval_assets.defs.metadata import describe
from eval_assets.defs.mirror import VERSION_TAG, definitions_outcome, outcome_of
from eval_assets.defs.resource import RESOURCE_KEY, selected
from eval_assets.defs.sources import version_of
from eval_assets.engine import CheckSpec, Node
from eval_assets.engine.engine import Standing, code_hash
from eval_assets.errors import EvalAssetsError, interruptible
from eval_assets.runs import SuiteRun
from eval_assets.store.hashing import value_hash
from eval_assets.viewer.addresses import address, viewer_url

progress = logging.getLogger("eval_assets.steps")


def _suite_run(graph: SuiteGraph, context: dg.AssetExecutionContext) -> SuiteRun:
    run: SuiteRun = getattr(context.resources, RESOURCE_KEY).suite_run(graph, context)
    if graph.problem:
        require_loadable(run.suite, graph.group)
    return run


def _check_spec(key: dg.AssetKey, check: CheckSpec) -> dg.AssetCheckSpec:
    description = as_text(check.description)
    return dg.AssetCheckSpec(check.name, asset=key, description=description, blocking=check.severity == "block")


def _viewer_link(graph: SuiteGraph, node: Node) -> dict[str, Any]:
    """It is on the definition, since a run may be older than the viewer and its port."""
    page = address(graph.name, "number", name=node.name) if isinstance(node.stage, Estimating) else address(graph.name)
    return {"viewer": dg.MetadataValue.url(viewer_url() + page)}


def stage_asset(graph: SuiteGraph, node: Node, badge: str | None, endpoints: Collection[str]) -> dg.AssetsDefinition:
    key = graph.keys.of(node.name)
    place = graph.places[key]
    spec = dg.AssetSpec(
        key,
        deps=place.parents,
        description=as_text(node.description),
        group_name=graph.group,
        kinds={*([node.kind] if "/" in node.name else []), *([badge] if badge else [])},
        code_version=value_hash([code_hash(), node.config])[:12],
        skippable=node.never_ok,
        metadata=_viewer_link(graph, node),
    )

    def checks(standing: Standing) -> Iterator[dg.AssetCheckResult]:
        for check in place.checks:
            yield dg.AssetCheckResult(asset_key=key, check_name=check.name, **outcome_of(check, standing))

    def events(context: dg.AssetExecutionContext) -> Iterator[Any]:
        run = None
        try:
            run = _suite_run(graph, context)
            record = run.materialize(node.name)
        except EvalAssetsError as error:
            failed = failure(error, graph.reload_notice(run) if run else None)
            yield from (trouble_event(key, trouble) for trouble in (run.take_troubles() if run else ()))
            yield from checks(str(failed.description))
            raise failed from None
        met = run.take_troubles()
        yield from (trouble_event(key, trouble) for trouble in met)
        if not record.blocked:
            yield dg.MaterializeResult(
                asset_key=key,
                metadata=({TROUBLE: " ".join(map(str, met))} if met else {}) | describe(run, record),
                data_version=dg.DataVersion(record.content_hash),
                tags={VERSION_TAG: record.version},
            )
        yield from checks(record)
        if record.blocked and not node.never_ok:
            raise dg.Failure(f"{node.name} is blocked. {record.blocked}", allow_retries=False)
        _fail_last_if_troubled(graph, node.name, context)

    @dg.multi_asset(
        name=graph.keys.step(node.name),
        specs=[spec],
        check_specs=[_check_spec(key, check) for check in place.checks],
        required_resource_keys={RESOURCE_KEY, *({judge_key(node.resource or "")} & set(endpoints))},
    )
    def stage(context: dg.AssetExecutionContext) -> Iterator[Any]:
        progress.info("%s: %s", graph.name, node.name)
        with interruptible():
            yield from events(context)

    return stage


def _fail_last_if_troubled(graph: SuiteGraph, name: str, context: dg.AssetExecutionContext) -> None:
    """A troubled run must not look like a success. Failing any earlier step would skip those after it."""
    if any(node.prepare for node in graph.nodes.values()) and not graph.downstream([name]) & selected(graph, context):
        logs = context.instance.all_logs(context.run.run_id, of_type=dg.DagsterEventType.ASSET_OBSERVATION)
        found = troubles(log.dagster_event for log in logs if log.dagster_event)
        if own := dict.fromkeys(trouble.message for trouble in found if trouble.step in graph.keys.asset_of_step):
            raise dg.Failure(f"{name} is current, but not all of the run worked. {' '.join(own)}", allow_retries=False)


def files_asset(graph: SuiteGraph) -> dg.AssetsDefinition:
    patterns = {graph.keys.of_file(pattern): pattern for pattern in graph.patterns}
    specs = [
        dg.AssetSpec(
            key,
            deps=sorted(graph.writers[pattern]),
            description=as_text(f"The source {pattern}."),
            group_name=graph.group,
            kinds={"file"},
            skippable=True,
        )
        for key, pattern in patterns.items()
    ]
    check = _check_spec(graph.keys.of_file(SUITE_FILE), DEFINITIONS)

    @dg.multi_asset(
        name=f"{graph.group}__files",
        specs=specs,
        check_specs=[check],
        can_subset=True,
        required_resource_keys={RESOURCE_KEY},
    )
    def files(context: dg.AssetExecutionContext) -> Iterator[Any]:
        try:
            problem = graph.reload_notice(_suite_run(graph, context))
        except EvalAssetsError as error:
            problem = str(error)
        for key in (key for key in patterns if key in context.selected_asset_keys):
            version, metadata = version_of(graph, patterns[key])
            yield dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=dg.DataVersion(version))
        if check.key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(asset_key=check.asset_key, check_name=check.name, **definitions_outcome(problem))

    return files
