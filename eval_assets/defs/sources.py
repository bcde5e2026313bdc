"""A suite's source files as assets, and the sensor that watches them."""

import json
from collections.abc import Iterator, Mapping, Sequence

import dagster as dg

from eval_assets.defs.keys import SUITE_FILE, Keys
from eval_assets.defs.resource import NO_SPEND_TAG
from eval_assets.engine import Engine, Node, Run
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.stages.graph import stage_nodes
from eval_assets.store import Store
from eval_assets.store.hashing import file_hash, value_hash
from eval_assets.suite import Suite

DATA_VERSION_TAG = "dagster/data_version"
SECONDS_BETWEEN_LOOKS = 15


def file_patterns(nodes: Mapping[str, Node]) -> list[str]:
    return list(dict.fromkeys([SUITE_FILE, *(pattern for node in nodes.values() for pattern in node.patterns)]))


def _hashes(suite: Suite, pattern: str) -> dict[str, str | None]:
    try:
        return {suite.project.show(path): file_hash(path) for path in suite.files([pattern])}
    except InputError:
        return {}  # The stage that reads it says what is wrong.


def files_asset(suite: Suite, patterns: Sequence[str], keys: Keys) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            keys.of_file(p), description=f"The source {p}.", group_name=keys.group, kinds={"file"}, skippable=True
        )
        for p in patterns
    ]

    @dg.multi_asset(name=f"{keys.group}__files", specs=specs, can_subset=True)
    def files(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
        for pattern in (p for p in patterns if keys.of_file(p) in context.selected_asset_keys):
            hashes = _hashes(suite, pattern)
            yield dg.MaterializeResult(
                asset_key=keys.of_file(pattern),
                metadata={"files": ", ".join(hashes) or "none found"},
                data_version=dg.DataVersion(value_hash(hashes)),
            )

    return files


def _changed_files(
    suite: Suite, patterns: Sequence[str], keys: Keys, instance: dg.DagsterInstance
) -> list[dg.AssetMaterialization]:
    """New data versions for the files that changed, which mark the assets that read them as out of date."""
    last = instance.get_latest_materialization_events([keys.of_file(pattern) for pattern in patterns])
    changes = []
    for pattern in patterns:
        event, version = last.get(keys.of_file(pattern)), value_hash(_hashes(suite, pattern))
        if (
            event
            and event.asset_materialization
            and (event.asset_materialization.tags or {}).get(DATA_VERSION_TAG) != version
        ):
            changes.append(
                dg.AssetMaterialization(keys.of_file(pattern), "The file changed.", tags={DATA_VERSION_TAG: version})
            )
    return changes


def _look(suite: Suite) -> tuple[str, bool, bool]:
    """A hash of the suite's files; whether results rest on other files than these; and whether a rerun may spend."""
    try:
        fresh = suite.project.suite(suite.name)
        with Engine(fresh, stage_nodes(fresh), Store(suite.project), Run("look", may_spend=False)) as engine:
            outdated = any(isinstance(verdict, str) for verdict in engine.verify_all(reread=False).values())
            paths = {path for node in engine.nodes.values() for path in node.sources()} - {fresh.lock_file}
    except EvalAssetsError as error:
        return value_hash(str(error)), True, False
    hashes = {suite.project.show(path): file_hash(path) for path in [*paths, suite.dir / SUITE_FILE]}
    return value_hash(hashes), outdated, fresh.config.budget.on_change


def files_sensor(suite: Suite, patterns: Sequence[str], keys: Keys) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"watch_{keys.group}",
        job_name=keys.job,
        minimum_interval_seconds=SECONDS_BETWEEN_LOOKS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Reruns {suite.name} when its files change. It calls judges only if budget.on_change is true.",
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        files, outdated, may_spend = _look(suite)
        last = json.loads(context.cursor) if context.cursor else {"seen": files, "handled": files}
        # Waiting until two looks agree keeps a run off a file that is still being written.
        due = outdated and files == last["seen"] != last["handled"]
        return dg.SensorResult(
            run_requests=[dg.RunRequest(tags={} if may_spend else {NO_SPEND_TAG: "true"})] if due else [],
            asset_events=list(_changed_files(suite, patterns, keys, context.instance)),
            cursor=json.dumps({"seen": files, "handled": files if due or not outdated else last["handled"]}),
        )

    return watch
