"""The Bradley-Terry model on a table of wins, and its jackknife. Strengths are in log odds, around a mean of 0."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from eval_assets.stats.arrays import Floats

MOST_STEPS = 100
SETTLED = 1e-9
# With fewer items than this in effect, the jackknife's variance is too unsure even for Student's quantile.
MIN_EFFECTIVE_ITEMS = 5
# It keeps the jackknife finite where one item alone connects two groups. The effective number then blocks it.
_RIDGE = 1e-9


class Wins(NamedTuple):
    """By the system shown first and the one shown second: the votes, and those that the first won, a tie as half."""

    votes: Floats
    won: Floats


class Margins(NamedTuple):
    """Half the width of each interval. It is infinite where too few items inform it."""

    each: Floats
    pairs: Floats


@dataclass(frozen=True)
class Fit:
    parameters: Floats
    """The strengths, and then the advantage of being shown first, if the model has one."""
    systems: int

    @classmethod
    def to(cls, wins: Wins, *, by_position: bool = False) -> "Fit | None":
        """By Newton's method. None if the votes do not determine the model."""
        fit = cls(np.zeros(len(wins.votes) + by_position), len(wins.votes))
        if by_position and np.linalg.matrix_rank(fit._anchored(wins), hermitian=True) <= fit.systems:
            return None
        for _ in range(MOST_STEPS):
            step = np.linalg.solve(fit._anchored(wins) + fit._ridge, fit._slope(wins, fit.chances))
            if np.abs(step).max() < SETTLED:
                return fit
            least = fit._likelihood(wins) * (1 + SETTLED)
            while (moved := cls(fit.parameters + step, fit.systems))._likelihood(wins) < least:
                step /= 2
            fit = moved
        return None

    @property
    def strengths(self) -> Floats:
        return self.parameters[: self.systems]

    @property
    def chances(self) -> Floats:
        """That the first wins, for each ordered pair."""
        return np.asarray(scipy.special.expit(self._odds))

    @property
    def _odds(self) -> Floats:
        return self.strengths[:, None] - self.strengths + float(self.parameters[self.systems :].sum())

    @property
    def _ridge(self) -> Floats:
        return _RIDGE * np.eye(len(self.parameters))

    def _likelihood(self, wins: Wins) -> float:
        odds = self._odds
        return float((wins.votes * scipy.special.log_expit(odds) - (wins.votes - wins.won) * odds).sum())

    def _slope(self, wins: Wins, chances: Floats) -> Floats:
        surprise = wins.won - wins.votes * chances
        return np.append(surprise.sum(1) - surprise.sum(0), surprise.sum())[: len(self.parameters)]

    def _information(self, weights: Floats) -> Floats:
        """`weights` is the variance of each ordered pair's wins."""
        first, second, size = weights.sum(1), weights.sum(0), self.systems
        information = np.empty((len(self.parameters),) * 2)
        information[:size, :size] = -weights - weights.T
        information[range(size), range(size)] = first + second
        if len(self.parameters) > size:
            information[size, :] = information[:, size] = np.append(first - second, first.sum())
        return information

    def _anchored(self, wins: Wins) -> Floats:
        """The information, made invertible by holding the mean strength still."""
        chances = self.chances
        information = self._information(wins.votes * chances * (1 - chances))
        information[: self.systems, : self.systems] += 1 / self.systems
        return information

    def influence(self, wins: Wins) -> Floats:
        """How far each strength moves for one more win by each system. Also their variance, for independent votes."""
        return np.asarray(np.linalg.inv(self._anchored(wins))[: self.systems, : self.systems] - 1 / self.systems)

    def margins(self, wins: Wins, parts: Iterable[Wins], confidence: float, pair_confidence: float) -> Margins:
        """Leave out each of the independent `parts` in turn, and take one Newton step.

        The degrees of freedom are Satterthwaite's, from each part's share of the variance. For that, a part's votes on
        one pair are taken to be as alike as they could be.
        """
        chances, size = self.chances, self.systems
        spread, whole = chances * (1 - chances), self._anchored(wins) + self._ridge
        centre = np.eye(size, len(whole)) - np.outer(np.ones(size), np.arange(len(whole)) < size) / size
        inverse, moves = centre @ np.linalg.inv(whole), []
        sums, squares = np.zeros((2, size + 1, size + 1))
        for part in parts:
            without = whole - self._information(part.votes * spread)
            moves.append(np.linalg.solve(without, self._slope(part, chances))[:size])
            alike = self._information(part.votes * (part.votes + part.votes.T) * spread)
            share = _of_differences(inverse @ alike @ inverse.T)
            sums, squares = sums + share, squares + share**2
        jackknife = np.cov(moves, rowvar=False, bias=True, dtype=np.float64) * (len(moves) - 1)
        # Votes that happen to agree, as when all are ties, get no less variance than independent ones.
        errors = np.sqrt(np.maximum(_of_differences(jackknife), _of_differences(self.influence(wins))).clip(0))
        effective = np.divide(sums**2, squares, out=np.zeros_like(sums), where=squares > 0)
        return Margins(
            _margin(errors[size, :size], effective[size, :size], confidence),
            _margin(errors[:size, :size], effective[:size, :size], pair_confidence),
        )


def _of_differences(covariance: Floats) -> Floats:
    """The variance of each difference between two strengths. A last row has that of each strength itself."""
    padded = np.zeros(np.add(covariance.shape, 1))
    padded[:-1, :-1] = covariance
    variances = np.diagonal(padded)
    return np.asarray(variances[:, None] + variances - 2 * padded)


def _margin(errors: Floats, effective: Floats, confidence: float) -> Floats:
    items = np.floor(effective + 0.01)
    freedoms, which = np.unique(np.maximum(items - 1, 1), return_inverse=True)
    quantiles = scipy.special.stdtrit(freedoms, (1 + confidence) / 2)[which].reshape(items.shape)
    return np.where(items >= MIN_EFFECTIVE_ITEMS, quantiles * errors, np.inf)
