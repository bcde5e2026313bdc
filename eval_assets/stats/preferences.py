"""The net preference between two systems, and shares of votes, where votes depend on each other within an item."""

import math
from dataclasses import dataclass, replace

import numpy as np

from eval_assets.stats.arrays import Codes, Floats, Mask, average, clip, count_distinct, dense, group_totals, total
from eval_assets.stats.contrast import MAX_MISSING_SHARE, Term, contrast_interval, too_many_missing
from eval_assets.stats.interval import MIN_CLUSTERS, MIN_ITEMS, Interval

NET = (-1.0, 1.0)
# Orders drawn by a fair coin lean further than this many standard errors about once in a hundred times.
BEYOND_CHANCE = 2.5
# A lean that could move the estimate by less than this share of the largest standard error does no harm.
HARMLESS_LEAN = 0.25


@dataclass(frozen=True)
class Duel:
    """The votes between a and b. Each array has an entry for each vote, cast or missing."""

    net: Floats
    """1 where a won, -1 where b did, 0 for a tie and NaN for a missing vote."""
    a_first: Mask
    pair: Codes
    """Which two outputs it is between, numbered from 0."""
    item: Codes
    """The item, numbered from 0. One with repeats has several pairs."""

    def cast(self) -> "Duel":
        kept = ~np.isnan(self.net)
        return Duel(self.net[kept], self.a_first[kept], self.pair[kept], self.item[kept])

    def weights(self) -> Floats:
        """Each vote's share of its item: votes weigh the same within an order, orders within a pair, and pairs."""
        order = 2 * self.pair + self.a_first
        votes = np.bincount(order)
        orders = np.bincount(votes.nonzero()[0] // 2)
        pairs = np.bincount(self.item[np.unique(self.pair, return_index=True)[1]])
        return np.asarray(1 / (votes[order] * orders[self.pair] * pairs[self.item]))

    def by_item(self, values: Floats, items: int) -> Floats:
        """The mean of one value per vote, on each item. NaN for an item with no votes."""
        means = group_totals(self.item, self.weights() * values, items)
        return np.where(np.bincount(self.item, minlength=items) > 0, np.clip(means, *NET), np.nan)

    def lean(self, items: int) -> Floats:
        """1 for an item on which a was only ever shown first, -1 if b was, and 0 if both orders weigh the same.

        An item with no cast vote has no order.
        """
        has_votes = np.bincount(self.cast().item, minlength=items) > 0
        return np.where(has_votes, self.by_item(2.0 * self.a_first - 1, items), 0).round(9)


def net_preference(
    duel: Duel, items: int, *, confidence: float = 0.95, clusters: Codes | None = None, drop_missing: bool = False
) -> Interval:
    """Give an interval for the share of votes that a wins, less the share that it loses.

    Parameters
    ----------
    duel : Duel
    items : int
        How many items should have votes. One that has none is missing.
    confidence : float
    clusters : array_like of int, optional
        A label for each item.
    drop_missing : bool
        Whether to use the cast votes alone. Otherwise each bound gives every missing vote to one side.

    Returns
    -------
    Interval
        Blocked, with its reason, as in `contrast_interval`.

    Notes
    -----
    Votes are averaged within each order, then over orders, and then over items. Where some items have one order only,
    the bounds also hold for the mean that weighs the two orders alike.

    Examples
    --------
    >>> items = np.arange(40) // 2
    >>> first_always_wins = Duel(np.tile([1.0, -1.0], 20), np.tile([True, False], 20), items, items)
    >>> net_preference(first_always_wins, 20).estimate
    0.0
    """
    cast = duel.cast()
    net, counted = cast.by_item(cast.net, items), cast if drop_missing else duel
    # Weighing the cast votes as if the missing ones were there lets each bound fill those in exactly.
    unscored = np.nan_to_num(counted.by_item(np.isnan(counted.net) * 1.0, items), nan=1)
    scores = np.clip(
        counted.by_item(np.nan_to_num(counted.net), items) / np.where(np.isnan(net), np.nan, 1 - unscored), *NET
    )

    def interval(*terms: tuple[float, Mask | None]) -> Interval:
        weighted = [Term(weight, scores, unscored, member) for weight, member in terms]
        return contrast_interval(
            weighted, scale=NET, confidence=confidence, clusters=clusters, drop_missing=drop_missing
        )

    found = interval((1, None))
    if not drop_missing and too_many_missing(total(unscored), items):
        return replace(found, reason=_too_many(f"{total(unscored) / items:.1%} of the"))
    if found.estimate is not None:
        found = replace(found, estimate=average(net[~np.isnan(net)]))
    lean, has_votes = counted.lean(items), ~np.isnan(net)
    if found.low is None or found.high is None or not total(lean):
        return found
    balanced = interval(*_balancing(np.sign(lean), has_votes, drop_missing))
    if balanced.low is not None and balanced.high is not None:
        return replace(found, low=min(found.low, balanced.low), high=max(found.high, balanced.high))
    # One order is too rare to measure what the place does. Unless `leans` flags it, allow for the worst.
    room = 0 if leans(lean, clusters) else abs(total(lean)) / np.count_nonzero(has_votes)
    return replace(found, low=clip(found.low - room, NET), high=clip(found.high + room, NET))


def _balancing(side: Floats, has_votes: Mask, drop_missing: bool) -> list[tuple[float, Mask]]:
    """The weights and items of a mean in which each order stands for half of the items that have only one."""
    both = (side == 0) & (has_votes | (not drop_missing))
    if np.count_nonzero(both & has_votes) < MIN_ITEMS:
        return [(0.5, side >= 0), (0.5, side <= 0)]
    share = np.count_nonzero(both) / (np.count_nonzero(both) + np.count_nonzero(side))
    return [(share, both), ((1 - share) / 2, side > 0), ((1 - share) / 2, side < 0)]


def leans(lean: Floats, clusters: Codes | None = None) -> bool:
    """Whether one side was shown first on more items than a fair coin would give it. `lean` is from `Duel.lean`."""
    units = lean if clusters is None else group_totals(clusters, lean)
    return abs(total(lean)) > max(BEYOND_CHANCE * math.sqrt(total(units**2)), HARMLESS_LEAN * math.sqrt(len(lean)))


def position_share(first_net: Floats, units: Codes, *, confidence: float = 0.95) -> float | None:
    """The share of votes that the place decided, if there is clearly any: one place's wins less the other's."""
    found = vote_share((first_net + 1) / 2, units, confidence=confidence)
    if found.estimate is None or found.low is None or found.high is None or found.low <= 0.5 <= found.high:
        return None
    return abs(2 * found.estimate - 1)


def vote_share(values: Floats, units: Codes, *, confidence: float = 0.95) -> Interval:
    """The mean of a value from 0 to 1 over votes, where those of one unit are resampled together.

    NaN is a missing vote. Too many of those, or too few units, leave the estimate without bounds.
    """
    known = ~np.isnan(values)
    if not known.any():
        return Interval.blocked("no vote bears on it", missing=len(values))
    estimate, size, missing = average(values[known]), count_distinct(units[known]), int(np.count_nonzero(~known))
    if reason := votes_shortfall(missing, len(values), size, MIN_CLUSTERS):
        return Interval.blocked(reason, estimate=estimate, n=size, missing=missing)
    clusters = dense(units) if count_distinct(units) < len(units) else None
    found = contrast_interval([Term(1, values)], scale=(0, 1), confidence=confidence, clusters=clusters)
    return replace(found, n=size, clusters=None)


def _too_many(amount: str) -> str:
    return f"{amount} votes are missing, more than the {MAX_MISSING_SHARE:.0%} that an interval can allow for"


def votes_shortfall(missing: int, votes: int, items: int, fewest_items: int) -> str | None:
    """Why these votes give no interval; None when they do."""
    if too_many_missing(missing, votes):
        return _too_many(f"{missing:,} of {votes:,}")
    if items < fewest_items:
        return f"too few items: {items}, and an interval needs at least {fewest_items}, however many votes each has"
    return None
