"""Where a sample that grows may stop, and how the risk of a false claim is shared among those looks."""

import math
from itertools import count, takewhile
from typing import NamedTuple

from eval_assets.stats.interval import MIN_CLUSTERS

FIRST_ITEMS = 100
EARLY_SHARE = 0.2


class PlannedLook(NamedTuple):
    units: int
    """How many items, or clusters, the sample has by then."""
    risk_share: float


def planned_looks(items: int, clusters: int | None = None) -> list[PlannedLook]:
    """Plan the looks at a set that is scored in random order.

    Parameters
    ----------
    items : int
        The size of the whole set.
    clusters : int, optional
        How many clusters it has, if those are drawn whole.

    Returns
    -------
    list of PlannedLook
        The last has the whole set. The shares add up to 1.

    Notes
    -----
    The first look has 100 items, and each further one has grown by the square root of 2. With clusters, a look has as
    many as hold that number of items on average. The early looks share a fifth of the risk equally, and the last keeps
    the rest. By Bonferroni's inequality all their intervals then hold together, whatever rule chooses among them.

    Examples
    --------
    >>> dict(planned_looks(200))
    {100: 0.1, 141: 0.1, 200: 0.8}
    """
    units = items if clusters is None else clusters
    sizes = takewhile(lambda size: size < items, (round(FIRST_ITEMS * 2 ** (step / 2)) for step in count()))
    early = sorted({size for size in (math.ceil(s * units / items) for s in sizes) if MIN_CLUSTERS <= size < units})
    last = PlannedLook(units, 1 - EARLY_SHARE if early else 1.0)
    return [*(PlannedLook(size, EARLY_SHARE / len(early)) for size in early), last]


def confidence_with(confidence: float, risk_share: float) -> float:
    """The level of an interval that may take only this share of the risk that `confidence` allows."""
    return confidence if risk_share == 1 else 1 - (1 - confidence) * risk_share
