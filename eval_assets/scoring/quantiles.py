"""The single outputs behind a quantile of a measure."""

import numpy as np

from eval_assets.scoring.grid import Column
from eval_assets.stats import Outputs
from eval_assets.stats.arrays import Codes, Mask


def outputs_of(column: Column, meant: Mask, items: Codes, clusters: Codes | None) -> Outputs:
    """Those of the `meant` items, under the labels given. An item that the system lacks is one missing output."""
    if column.each is None:
        raise ValueError("only a measure has quantiles")
    position, values = column.each
    kept, lacking = meant[position], (meant & ~column.due).nonzero()[0]
    position = np.concatenate((position[kept], lacking))
    values = np.concatenate((values[kept], np.full(len(lacking), np.nan)))
    return Outputs(values, items[position], None if clusters is None else clusters[position])
