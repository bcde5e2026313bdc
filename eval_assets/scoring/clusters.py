"""The one definition of a cluster: declared groups of items, merged wherever two share an item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eval_assets import sql
from eval_assets.stats.arrays import Codes


@dataclass(frozen=True)
class ClusterLinks:
    """Each (part, item, cluster) that occurs, as codes. A part is a system under an instrument."""

    part: Codes
    item: Codes
    cluster: Codes
    items: int

    @classmethod
    def load(cls, con: sql.Connection, rows: str, keys: NDArray[np.uint64]) -> "ClusterLinks":
        """All as one part. `keys` are the sorted values of `item` in `rows`."""
        query = f"SELECT DISTINCT item, {sql.text_number('cluster')} AS cluster FROM ({rows})"
        links = con.execute(query).fetchnumpy()
        item = np.searchsorted(keys, np.asarray(links["item"], dtype=np.uint64))
        return cls(np.zeros_like(item), item, np.unique(links["cluster"], return_inverse=True)[1], len(keys))

    def codes(self, parts: Sequence[int] = (0,)) -> Codes:
        """Each item's cluster according to these parts alone: a number from 0 to below the number of items."""
        chosen = np.isin(self.part, parts)
        item, cluster = self.item[chosen], self.cluster[chosen]
        codes = np.zeros(self.items, dtype=np.intp)
        codes[item] = cluster
        if (codes[item] != cluster).any():
            from scipy.sparse import coo_array, csgraph

            size = self.items + cluster.max() + 1
            graph = coo_array((np.ones(len(item)), (item, self.items + cluster)), shape=(size, size))
            codes = csgraph.connected_components(graph, directed=False)[1][: self.items]
        return np.unique(codes, return_inverse=True)[1]
