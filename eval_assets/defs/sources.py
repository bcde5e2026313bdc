"""The versions of a suite's source files, which the graph shows as assets."""

from collections.abc import Iterator

import dagster as dg

from eval_assets.defs.graph import SuiteGraph
from eval_assets.defs.keys import SUITE_FILE
from eval_assets.defs.mirror import DATA_VERSION_TAG
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.runs import SuiteRun
from eval_assets.store.hashing import file_hash, value_hash


def version_of(graph: SuiteGraph, pattern: str) -> tuple[str, dict[str, str]]:
    """The data version of the files that a path or glob stands for, and the metadata that lists them."""
    try:
        paths = graph.suite.files([pattern]) if graph.suite else [graph.project.suite_dir(graph.name) / pattern]
        hashes = {graph.project.show(path): file_hash(path) for path in paths}
    except (InputError, OSError):
        hashes = {}  # The stage that reads it says what is wrong.
    return value_hash(hashes), {"files": ", ".join(hashes) or "none found"}


def changed_files(graph: SuiteGraph, instance: dg.DagsterInstance) -> Iterator[dg.AssetMaterialization]:
    """New data versions for the files that changed, which mark the assets that read them as out of date."""
    patterns = {graph.keys.of_file(pattern): pattern for pattern in graph.patterns}
    for key, event in instance.get_latest_materialization_events(list(patterns)).items():
        if last := event and event.asset_materialization:
            version, metadata = version_of(graph, patterns[key])
            if (last.tags or {}).get(DATA_VERSION_TAG) != version:
                yield dg.AssetMaterialization(key, "The file changed.", metadata, tags={DATA_VERSION_TAG: version})


def files_hash(run: SuiteRun) -> str:
    """A hash of all the files that a suite reads, its locks among them."""
    hashes: dict[str, object] = {SUITE_FILE: file_hash(run.suite.dir / SUITE_FILE)}
    for name, node in run.engine.nodes.items():
        try:
            hashes[name] = [(run.project.show(path), file_hash(path)) for path in node.sources()]
        except (EvalAssetsError, OSError) as error:
            hashes[name] = str(error)
    return value_hash(hashes)
