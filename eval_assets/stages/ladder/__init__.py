"""The decomposition of the gap between a judge and people, along a ladder of instruments."""

from eval_assets.stages.ladder.decomposition import LADDER, ladder_node, weakest_part

__all__ = ["LADDER", "ladder_node", "weakest_part"]
