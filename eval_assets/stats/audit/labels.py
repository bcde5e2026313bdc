"""People's scores of the outputs on which judges are audited."""

from dataclasses import dataclass, replace

import numpy as np

from eval_assets.stats.arrays import Codes, Floats, Mask, Scale
from eval_assets.stats.interval import Interval
from eval_assets.stats.units import Units

# From this many items, or declared clusters, every interval of the audit has kept its coverage in simulation.
FEWEST_UNITS = 20


@dataclass(frozen=True, eq=False)
class Labels:
    """Every array has one entry per output, and so has a judge's array of scores. NaN is no score."""

    mean: Floats
    square: Floats
    """The mean of the output's squared ratings."""
    items: Codes
    clusters: Codes | None
    scale: Scale
    confidence: float = 0.95

    def shared(self, *judges: Floats) -> Mask:
        """The outputs that people and all these judges scored."""
        return np.asarray(~np.isnan(self.mean + sum(judges)))

    def units(self, usable: Mask) -> Units:
        return Units.of(self.items, self.clusters, usable, lost=np.zeros_like(usable))


def if_enough(interval: Interval) -> Interval:
    """Only the estimate, where the items or clusters are too few for the bounds to hold."""
    count, noun = (interval.n, "items") if interval.clusters is None else (interval.clusters, "clusters")
    if count >= FEWEST_UNITS or interval.estimate is None:
        return interval
    reason = f"too few labelled {noun}: {count}, and the audit needs at least {FEWEST_UNITS}"
    bare = Interval.blocked(reason, estimate=interval.estimate, n=interval.n)
    return replace(bare, clusters=interval.clusters, confidence=interval.confidence)
