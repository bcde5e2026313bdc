"""Runs stages against the store, verifying each one's lineage back to the source files first."""

from eval_assets.engine.engine import Engine, Standing
from eval_assets.engine.inputs import Inputs, Need
from eval_assets.engine.node import CheckSpec, Facts, Node, Picture, Product, Stage
from eval_assets.engine.run import Run

__all__ = ["CheckSpec", "Engine", "Facts", "Inputs", "Need", "Node", "Picture", "Product", "Run", "Stage", "Standing"]
