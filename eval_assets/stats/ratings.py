"""Ratings and ranges of ranks, from votes between pairs of systems that depend on each other within an item."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from eval_assets.stats.arrays import Codes, Floats, Mask, check_confidence
from eval_assets.stats.bradley_terry import Fit, Wins
from eval_assets.stats.preferences import votes_shortfall
from eval_assets.stats.ranking import simultaneous_confidence

ELO = 400 / math.log(10)
MIN_RATED_ITEMS = 20
# Past this many items, the jackknife leaves them out in this many parts.
MOST_PARTS = 100
LEAN_RISK = 0.01


class Standing(IntEnum):
    """Where a system is beside the rated ones, in the order in which a ranking lists them."""

    NEVER_LOST = 0
    ABOVE = 1
    """Neither it nor any that beat it has lost to a rated system."""
    RATED = 2
    BELOW = 3
    NEVER_WON = 4
    APART = 5
    """No chain of wins and ties leads from it to them, or from them to it."""


@dataclass(frozen=True)
class Ratings:
    """Each array has an entry for each system. NaN stands for no rating, or no bound."""

    rating: Floats
    low: Floats
    high: Floats
    best_rank: Codes
    worst_rank: Codes
    standing: Codes
    items: int
    shortfall: str | None
    """Why there are no bounds at all."""
    leans: bool
    """Whether some system was shown first more often, or less, than chance allows."""
    confounded: bool
    """Whether that makes its strength and the advantage of its place impossible to tell apart."""


class _Votes:
    """The votes, sorted into independent parts."""

    def __init__(self, first: Codes, second: Codes, score: Floats, items: Codes, systems: int) -> None:
        self.systems, cells, absent = systems, first * systems + second, np.isnan(score)
        self.missing = self._table(cells[absent])
        if absent.any():
            cells, score, items = cells[~absent], score[~absent], items[~absent]
        in_use = np.bincount(items) > 0
        self.items = int(in_use.sum())
        part = ((np.cumsum(in_use) - 1) % MOST_PARTS).astype(np.uint8)[items]
        order, ends = np.argsort(part, kind="stable"), np.cumsum(np.bincount(part))[:-1]
        self._parts = list(zip(np.split(cells[order], ends), np.split(score[order], ends), strict=True))
        self.wins = Wins(self._table(cells), self._table(cells, score))

    def _table(self, cells: Codes, weights: Floats | None = None) -> Floats:
        return np.bincount(cells, weights, self.systems**2).reshape(self.systems, -1).astype(np.float64, copy=False)

    def parts(self) -> Iterator[Wins]:
        return (Wins(self._table(cells), self._table(cells, score)) for cells, score in self._parts)

    @property
    def beat(self) -> Floats:
        """How often each system beat each other in either order, a tie as half."""
        return self.wins.won + (self.wins.votes - self.wins.won).T

    @cached_property
    def leans(self) -> bool:
        tables = (self._table(cells) for cells, _ in self._parts)
        lean = np.array([votes.sum(1) - votes.sum(0) for votes in tables])
        limit = scipy.special.ndtri(LEAN_RISK / 2 / self.systems)
        return bool((lean.sum(0) ** 2 > limit**2 * (lean**2).sum(0)).any())


def ratings_from_votes(
    first: ArrayLike, second: ArrayLike, score: ArrayLike, items: ArrayLike, *, confidence: float = 0.95
) -> Ratings:
    """Give Bradley-Terry ratings in Elo points around a mean of 0, with intervals and ranges of ranks.

    Parameters
    ----------
    first, second : array_like of int
        For each vote, the systems shown first and second, numbered from 0.
    score : array_like
        1 if the first won, 0 if the second did, 0.5 for a tie and NaN for a missing vote.
    items : array_like of int
        Each vote's item or cluster, numbered from 0. Votes that share one may depend on each other.
    confidence : float
        The two-sided level of each interval, and of all the ranges of ranks together.

    Returns
    -------
    Ratings
        Only the largest group of systems with a chain of wins or ties from each to every other has finite ratings.
        There are no bounds with under 20 items, or with over 5% of the votes missing.

    Notes
    -----
    The ratings maximise the likelihood of Bradley and Terry (1952), with each vote counting once and a tie as half a
    win. The bounds come from a jackknife over items. docs/methods.md gives their measured coverage.

    Examples
    --------
    >>> found = ratings_from_votes([0, 1] * 55, [1, 0] * 55, [1, 0] * 50 + [0, 1] * 5, np.arange(110) // 2)
    >>> found.rating.round().tolist(), found.worst_rank.tolist()
    ([200.0, -200.0], [1, 2])
    """
    check_confidence(confidence)
    first, second, items = (np.asarray(codes, dtype=np.intp) for codes in (first, second, items))
    score = np.asarray(score, dtype=np.float64)
    if not (len(first) == len(second) == len(score) == len(items) > 0) or (first == second).any():
        raise ValueError("give one or more votes, each with two different systems, a score and an item")
    size = int(max(first.max(), second.max())) + 1
    votes = _Votes(first, second, score, items, size)
    standing = _standings(votes.beat)
    rated, pair_confidence = standing == Standing.RATED, simultaneous_confidence(confidence, math.comb(size, 2))
    rating, low, high = np.full((3, size), np.nan)
    clear, confounded = np.zeros((size, size), dtype=np.bool_), False
    shortfall = votes_shortfall(int(votes.missing.sum()), len(score), votes.items, MIN_RATED_ITEMS)
    if rated.any():
        wins = _among(votes.wins, rated)
        fit = Fit.to(wins)
        assert fit, "Systems with a chain of wins each way have a maximum."
        rating[rated] = ELO * fit.strengths
        if not shortfall:
            # Where the order leans, the bounds also hold for the model that gives the first place an advantage.
            fits = [fit, *([Fit.to(wins, by_position=True)] if votes.leans else [])]
            bounds = [_bounds(each, votes, rated, confidence, pair_confidence) for each in fits if each]
            lows, highs, separated = zip(*bounds, strict=True)
            low[rated], high[rated] = ELO * np.min(lows, axis=0), ELO * np.max(highs, axis=0)
            confounded = None in fits
            clear[np.ix_(rated, rated)] = np.all(separated, axis=0) & (not confounded)
    if not (shortfall or rated.all() or votes.leans):
        clear |= _swept(votes, pair_confidence) & ~np.outer(rated, rated)
    low, high = (np.where(np.isfinite(bound), bound, np.nan) for bound in (low, high))
    ranks = 1 + clear.sum(0), size - clear.sum(1)
    return Ratings(rating, low, high, *ranks, standing, votes.items, shortfall, votes.leans, confounded)


def _standings(beat: Floats) -> Codes:
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    group = connected_components(beat > 0, connection="strong")[1]
    members, played = np.bincount(group)[group], np.bincount(group, beat.sum(1) + beat.sum(0))[group]
    lead, standing = np.lexsort((-played, -members))[0], np.full(len(beat), Standing.APART)
    if members[lead] > 1:
        standing[breadth_first_order(beat > 0, lead, return_predecessors=False)] = Standing.BELOW
        standing[breadth_first_order(beat.T > 0, lead, return_predecessors=False)] = Standing.ABOVE
        standing[group == group[lead]] = Standing.RATED
    has_won, has_lost = beat.any(1), beat.any(0)
    standing[has_won & ~has_lost], standing[has_lost & ~has_won] = Standing.NEVER_LOST, Standing.NEVER_WON
    return standing


def _among(wins: Wins, chosen: Mask) -> Wins:
    return wins if chosen.all() else Wins(*(table[np.ix_(chosen, chosen)] for table in wins))


def _bounds(
    fit: Fit, votes: _Votes, rated: Mask, confidence: float, pair_confidence: float
) -> tuple[Floats, Floats, Mask]:
    """The lower and upper bounds of the strengths, and which system is clearly above which."""
    wins = _among(votes.wins, rated)
    margins = fit.margins(wins, (_among(part, rated) for part in votes.parts()), confidence, pair_confidence)
    down, up = _room_for_missing(fit, wins, votes.missing[np.ix_(rated, rated)])
    least, most = fit.strengths - down, fit.strengths + up
    return least - margins.each, most + margins.each, least[:, None] - most > margins.pairs


def _room_for_missing(fit: Fit, wins: Wins, missing: Floats) -> Floats:
    """How far down and up each strength would go if every missing vote went against it, or for it."""
    room, (first, second) = np.zeros((2, fit.systems)), missing.nonzero()
    chance, count = fit.chances[first, second], missing[first, second]
    for system, influence in enumerate(fit.influence(wins) if len(count) else ()):
        pull = (influence[first] - influence[second]) * count
        ends = np.array([pull * (1 - chance), -pull * chance])
        room[:, system] = -ends.min(0).sum(), ends.max(0).sum()
    return room


def _swept(votes: _Votes, confidence: float) -> Mask:
    """Which system won every vote against which, on too many items for chance. This is the sign test."""
    met = np.sum([part.votes + part.votes.T > 0 for part in votes.parts()], axis=0)
    unbeaten = (votes.beat.T == 0) & (votes.missing + votes.missing.T == 0)
    return np.asarray(unbeaten & (2 * 0.5**met < 1 - confidence))
