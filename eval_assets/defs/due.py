"""Which assets a run from the command line makes steps of. A step costs far more than verifying that it has no work."""

from collections.abc import Mapping

import dagster as dg

from eval_assets.defs.graph import SuiteGraph
from eval_assets.defs.mirror import DATA_VERSION_TAG, INPUT_VERSION_TAG, VERSION_TAG
from eval_assets.defs.sources import version_of
from eval_assets.engine import Node, Standing


def due_assets(graph: SuiteGraph, standings: Mapping[str, Standing], instance: dg.DagsterInstance) -> list[str]:
    """Each asset that has work to do or that Dagster does not show as it is, and all that rests on those.

    This only saves time. Whichever steps it has, a run ends by verifying every asset and making Dagster agree.
    """
    files = {graph.keys.of_file(pattern): version_of(graph, pattern)[0] for pattern in graph.patterns}
    shown = {
        key: event.asset_materialization.tags or {}
        for key, event in instance.get_latest_materialization_events(list(graph.places)).items()
        if event and event.asset_materialization
    }
    versions = files | {key: tags.get(DATA_VERSION_TAG, "") for key, tags in shown.items()}
    due = set()
    for key, place in graph.places.items():
        inputs = {INPUT_VERSION_TAG + parent.to_user_string(): versions.get(parent) for parent in place.parents}
        if not _is_settled(graph.nodes[place.name], standings.get(place.name), shown.get(key, {}), inputs):
            due.add(place.name)
    due |= graph.downstream(due)
    return [name for name in graph.nodes if name in due]


def _is_settled(
    node: Node, standing: Standing | None, shown: Mapping[str, str], inputs: Mapping[str, str | None]
) -> bool:
    """Whether its step would succeed, and only repeat the materialization that has the tags `shown`."""
    # A live judge may have calls to make although its pinned ratings are current.
    if node.judge or standing is None or isinstance(standing, str) or not node.lets_run_go_on(standing):
        return False
    if node.stage.is_unfinished(standing):
        return False
    return bool(standing.blocked) or {VERSION_TAG: standing.version, **inputs}.items() <= shown.items()
