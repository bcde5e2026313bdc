"""The kinds of instrument. Each makes an asset of ratings; a panel has none, since it is the mean of its members."""

from eval_assets.instruments.live import live_nodes
from eval_assets.instruments.recorded import recorded_nodes

KINDS = (recorded_nodes, live_nodes)
"""Each gives the nodes of a suite's instruments of that kind."""
