import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit

from eval_assets.stats.preferences import Duel, leans, net_preference
from eval_assets.stats.ratings import ELO, Standing, ratings_from_votes

simulated = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "preferences.py"))


def by_optimiser(first, second, score, systems):
    def loss(strengths):
        odds = strengths[first] - strengths[second]
        return -(score * log_expit(odds) + (1 - score) * log_expit(-odds)).sum() + strengths.sum() ** 2

    return ELO * minimize(loss, np.zeros(systems)).x


def games(*results, items=30):
    """Each (winner, loser) on every item, in both orders."""
    rows = [(*p, s, item) for item in range(items) for pair in results for p, s in ((pair, 1), (pair[::-1], 0))]
    return ratings_from_votes(*zip(*rows, strict=True))


def test_ratings_and_their_width_are_those_of_an_optimiser_and_a_full_jackknife():
    first, second, score, item = simulated.tournament(np.random.default_rng(1), 30, 4, 1, 1.5, 40)
    found = ratings_from_votes(first, second, score, item)
    assert found.rating == pytest.approx(by_optimiser(first, second, score, 4), abs=0.01)
    without = [by_optimiser(first[item != i], second[item != i], score[item != i], 4) for i in range(30)]
    assert (found.high - found.low) / 2 == pytest.approx(2.045 * np.sqrt(29 * np.var(without, axis=0)), rel=0.03)


def test_systems_with_no_finite_rating_are_told_apart():
    found = games((0, 1), (1, 2), (2, 1), (2, 3), (4, 5), (5, 4), (1, 6), (6, 1))
    expected = ["NEVER_LOST", "RATED", "RATED", "NEVER_WON", "APART", "APART", "RATED"]
    assert [Standing(standing).name for standing in found.standing] == expected
    assert np.isnan(found.rating).tolist() == [True, False, False, True, True, True, False]
    assert (found.best_rank[4], found.worst_rank[4]) == (1, 7)
    assert games((0, 1)).worst_rank.tolist() == [1, 2]


def test_groups_that_one_item_connects_get_no_interval():
    rows = [(a, a + 1, score, item) for item in range(50) for a in (0, 2) for score in (0, 1)]
    rows += [(1, 2, vote % 5 > 0, 50) for vote in range(500)]
    rows += [(b, a, 1 - score, item) for a, b, score, item in rows]
    found = ratings_from_votes(*zip(*rows, strict=True))
    assert np.isnan(found.low).all()
    assert found.best_rank.tolist() == [1] * 4


def test_the_bounds_of_ratings_allow_for_missing_votes():
    first, second, score, item = simulated.tournament(np.random.default_rng(2), 3000, 3, 0, 0, 10)
    lost = (first == 0) & (score == 0) & (item % 4 == 0)
    whole, found = (ratings_from_votes(first, second, s, item) for s in (score, np.where(lost, np.nan, score)))
    assert found.rating[0] > whole.high[0]
    assert whole.low[0] - 5 < found.low[0] <= whole.low[0]


@pytest.mark.parametrize(("first", "items"), [(224, 400), (14, 18), (6, 6)])
def test_an_order_that_leans_within_chance_gives_a_first_picker_no_lead(first, items):
    a_first = np.arange(items) < first
    duel = Duel(np.where(a_first, 1.0, -1.0), a_first, np.arange(items), np.arange(items))
    found = net_preference(duel, items)
    assert not leans(duel.lean(items))
    assert found.low < 0 < found.estimate


def test_a_pair_that_nobody_voted_on_has_no_order():
    duel = Duel(np.array([1, -1, np.nan]), np.array([True, False, True]), np.arange(3), np.arange(3))
    assert duel.lean(3).tolist() == [1, -1, 0]


@pytest.mark.parametrize("group", ["net", "position", "ratings"])
def test_intervals_cover_the_truth_when_votes_depend_on_their_item(group):
    cells = [trial for _, (_, trial) in zip(range(5), simulated.GROUPS[group](np.random.default_rng(0)), strict=False)]
    covered, given = np.mean([simulated.coverage_of(cell, 30, seed) for seed, cell in enumerate(cells)], axis=0)
    assert covered >= 0.935
    assert given > 0.9
