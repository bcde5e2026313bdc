"""A Dagster asset for each stage."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from eval_assets.defs.judges import judge_key
from eval_assets.defs.keys import SUITE_FILE, Keys
from eval_assets.defs.metadata import as_text, describe
from eval_assets.defs.nightly import nightly_schedules
from eval_assets.defs.resource import EXIT_CODE, RESOURCE_KEY
from eval_assets.engine import Node
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.report import REPORT
from eval_assets.stages.frozen import FROZEN
from eval_assets.store import Check
from eval_assets.store.hashing import value_hash

progress = logging.getLogger("eval_assets.steps")


def failure(error: EvalAssetsError) -> dg.Failure:
    return dg.Failure(str(error), {EXIT_CODE: error.exit_code}, allow_retries=False)


def _parents(node: Node, nodes: Mapping[str, Node]) -> set[str]:
    """An asset that is known to be blocked never materializes, so its children wait for its parents instead."""
    needed = [nodes[need.asset] for need in [*node.needs, *node.after]]
    return {name for parent in needed for name in (_parents(parent, nodes) if parent.never_ok else [parent.name])}


def drawn_edges(nodes: Mapping[str, Node]) -> dict[str, list[str]]:
    """Each asset's parents, less those that others imply, which would only tangle the graph."""
    ancestors: dict[str, set[str]] = {}
    edges = {}
    for name, node in nodes.items():
        parents = _parents(node, nodes)
        implied = {ancestor for parent in parents for ancestor in ancestors[parent]}
        ancestors[name] = parents | implied
        edges[name] = sorted(parents - implied)
    return edges


def stage_asset(
    suite: str, node: Node, parents: Sequence[str], keys: Keys, design: str | None, endpoints: Collection[str] = ()
) -> dg.AssetsDefinition:
    key = keys.of(node.name)
    files = [*node.patterns, *([SUITE_FILE] if node.name == FROZEN else [])]
    spec = dg.AssetSpec(
        key,
        deps=[*map(keys.of, parents), *map(keys.of_file, dict.fromkeys(files))],
        description=as_text(node.description),
        group_name=keys.group,
        kinds={*([node.stage] if "/" in node.name else []), *([design] if design else [])},
        code_version=value_hash(node.config)[:12],
        skippable=node.never_ok,
    )

    def results(checks: Sequence[Check]) -> Iterator[dg.AssetCheckResult]:
        severities = {spec.name: spec.severity for spec in node.checks}
        for check in (check for check in checks if check.name in severities):
            severity = dg.AssetCheckSeverity.WARN if severities[check.name] == "warn" else dg.AssetCheckSeverity.ERROR
            yield dg.AssetCheckResult(
                passed=check.passed,
                asset_key=key,
                check_name=check.name,
                description=as_text(check.message),
                severity=severity,
            )

    @dg.multi_asset(
        name=keys.step(node.name),
        specs=[spec],
        check_specs=[
            dg.AssetCheckSpec(
                check.name, asset=key, description=as_text(check.description), blocking=check.severity == "block"
            )
            for check in node.checks
        ],
        required_resource_keys={RESOURCE_KEY, *({judge_key(node.resource or "")} & set(endpoints))},
    )
    def stage(context: dg.AssetExecutionContext) -> Iterator[Any]:
        progress.info("%s: %s", suite, node.name)
        try:
            run = getattr(context.resources, RESOURCE_KEY).suite_run(suite, keys, context)
            record = run.materialize(node.name)
        except EvalAssetsError as error:
            yield from results([Check(name=check.name, passed=False, message=str(error)) for check in node.checks])
            raise failure(error) from None
        if not record.blocked:
            metadata = describe(run, record)
            yield dg.MaterializeResult(
                asset_key=key, metadata=metadata, data_version=dg.DataVersion(record.content_hash)
            )
        yield from results(record.checks)
        if record.blocked and not node.never_ok:
            raise dg.Failure(f"{node.name} is blocked. {record.blocked}", allow_retries=False)

    return stage


def unreadable_suite_asset(suite: str, keys: Keys, error: InputError) -> dg.AssetsDefinition:
    """Stands in for a suite whose suite.yaml is invalid, so that the other suites still load."""

    @dg.asset(
        key=keys.of(REPORT),
        group_name=keys.group,
        description=as_text(str(error)),
        required_resource_keys={RESOURCE_KEY},
    )
    def unreadable(context: dg.AssetExecutionContext) -> None:
        try:
            nightly_schedules(getattr(context.resources, RESOURCE_KEY).suite_run(suite, keys, context).suite, keys)
        except EvalAssetsError as still:
            raise failure(still) from None
        raise failure(InputError(f"{SUITE_FILE} is valid now. Reload the definitions."))

    return unreadable
