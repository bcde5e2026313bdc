"""A suite's stages, in order."""

from eval_assets.engine import Node
from eval_assets.stages.agreement import agreement_node
from eval_assets.stages.corrected import corrected_nodes
from eval_assets.stages.design import design_nodes
from eval_assets.stages.drift import drift_nodes
from eval_assets.stages.frozen import frozen_node
from eval_assets.stages.gates import GATES, gates_node
from eval_assets.stages.interval import interval_nodes
from eval_assets.stages.items import items_nodes
from eval_assets.stages.ladder import ladder_node
from eval_assets.stages.leaderboard import leaderboard_node
from eval_assets.stages.probe import probe_node
from eval_assets.stages.ratings import recorded_node
from eval_assets.stages.scores import scores_node
from eval_assets.stages.slices import slices_node
from eval_assets.stages.verdicts import live_nodes
from eval_assets.suite import Suite


def stage_nodes(suite: Suite) -> dict[str, Node]:
    """Every asset up to the gates, each after those that it needs."""
    config = suite.config
    nodes = [
        frozen_node(suite),
        *(recorded_node(suite, name) for name, i in config.instruments.items() if not (i.panel or i.is_live)),
        *live_nodes(suite),
        *items_nodes(suite),
        *design_nodes(suite),
        *interval_nodes(suite),
        scores_node(suite),
        agreement_node(suite),
        *([ladder_node(suite, config.ladder)] if config.ladder else []),
        *([probe_node(suite, config.probe)] if config.probe else []),
        *corrected_nodes(suite),
        *drift_nodes(suite),
        leaderboard_node(suite),
        *([slices_node(suite, config.slices)] if config.slices else []),
    ]
    by_name = {node.name: node for node in nodes}
    return by_name | {GATES: gates_node(suite, by_name)}
