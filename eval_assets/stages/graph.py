"""A suite's stages, in order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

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
from eval_assets.stages.looks import with_looks
from eval_assets.stages.probe import probe_node
from eval_assets.stages.ratings import recorded_instruments, recorded_node
from eval_assets.stages.scores import scores_node
from eval_assets.stages.slices import slices_node
from eval_assets.stages.verdicts import live_nodes
from eval_assets.suite import Suite


def stage_nodes(suite: Suite) -> dict[str, Node]:
    """Every asset up to the gates, each after those that it needs."""
    config = suite.config
    nodes = [
        frozen_node(suite),
        *(recorded_node(suite, name) for name in recorded_instruments(config)),
        *live_nodes(suite),
        *items_nodes(suite),
        *design_nodes(suite),
        *(with_looks(suite, node, partial(_at_confidence, suite, node.name)) for node in _estimates(suite)),
        *drift_nodes(suite),
        leaderboard_node(suite),
        *([slices_node(suite, config.slices)] if config.slices else []),
    ]
    by_name = {node.name: node for node in nodes}
    return by_name | {GATES: gates_node(suite, by_name)}


def _estimates(suite: Suite) -> Iterator[Node]:
    config = suite.config
    yield from interval_nodes(suite)
    yield scores_node(suite)
    yield agreement_node(suite)
    if config.ladder:
        yield ladder_node(suite, config.ladder)
    if config.probe:
        yield probe_node(suite, config.probe)
    yield from corrected_nodes(suite)


def _at_confidence(suite: Suite, name: str, confidence: float) -> Node:
    stricter = replace(suite, config=suite.config.model_copy(update={"confidence": confidence}))
    return next(node for node in _estimates(stricter) if node.name == name)
