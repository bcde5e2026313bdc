"""Runs stages against the store, verifying each one's lineage back to the source files first."""

from eval_assets.engine.engine import Engine
from eval_assets.engine.inputs import Inputs
from eval_assets.engine.node import CheckSpec, Need, Node, Product, Run, settings

__all__ = ["CheckSpec", "Engine", "Inputs", "Need", "Node", "Product", "Run", "settings"]
