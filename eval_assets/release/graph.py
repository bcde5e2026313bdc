"""A suite's stages, in order."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from eval_assets import sql
from eval_assets.analyses import ANALYSES
from eval_assets.dataset.frozen import frozen_node
from eval_assets.dataset.items import items_nodes
from eval_assets.engine import Node
from eval_assets.instruments import KINDS
from eval_assets.instruments.judges import judges_over, outputs_on_disk
from eval_assets.instruments.live import live_nodes
from eval_assets.instruments.scope import Scope, StoppingRule
from eval_assets.judging import Judge
from eval_assets.release.decision import GATES, gates_node
from eval_assets.release.looks import with_looks
from eval_assets.release.settling import stopping_rule
from eval_assets.suite import Suite


def stage_nodes(suite: Suite) -> dict[str, Node]:
    """Every asset up to the gates, each after those that it needs."""
    analysed = {analysis.key: list(analysis.nodes(suite)) for analysis in ANALYSES}
    estimates = with_looks(suite, [node for own in analysed.values() for node in own])
    if (roles := suite.config.roles) and roles.promoted and roles.promoted.override:
        estimates = (replace(node, excused=True) for node in estimates)
    nodes = [
        frozen_node(suite),
        *(node for kind in KINDS for node in kind.nodes(suite)),
        *items_nodes(suite),
        *estimates,
    ]
    named = {node.name: node for node in nodes}
    # Only now is there a graph in which a judge can ask whether its gates are settled.
    named |= {node.name: node for node in live_nodes(suite, stopping_rule(suite, dict(named)))}
    return _in_order(named) | {GATES: gates_node(suite, analysed)}


def judges_on_disk(suite: Suite, names: Iterable[str], con: sql.Connection) -> tuple[list[Judge], StoppingRule]:
    """The judges as the next run would have them, and the rule by which they stop. Nothing is frozen or stored."""
    suite, outputs = outputs_on_disk(con, suite)
    rule = stopping_rule(suite, stage_nodes(suite))
    return judges_over(suite, {name: Scope.of(suite.config, name, rule) for name in names}, con, outputs), rule


def _in_order(nodes: Mapping[str, Node]) -> dict[str, Node]:
    ordered: dict[str, Node] = {}

    def add(name: str) -> None:
        if name not in ordered:
            for need in nodes[name].needs:
                add(need.asset)
            ordered[name] = nodes[name]

    for name in nodes:
        add(name)
    return ordered
