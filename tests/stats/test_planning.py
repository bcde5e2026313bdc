import numpy as np
import pytest
from statsmodels.stats.power import NormalIndPower

from eval_assets.stats import Interval, items_needed, paired_interval, score_interval

UNIT = (0, 1)


def test_the_count_is_that_of_a_power_analysis():
    interval = Interval(estimate=0.02, low=-0.0388, high=0.0788, n=100, standard_error=0.03)
    expected = NormalIndPower().solve_power(0.02 / 0.3, alpha=0.05, power=0.8, ratio=0)
    assert 100 + items_needed(interval, 0) == pytest.approx(expected, abs=2)


def test_that_many_more_items_usually_settle_the_question():
    def flips(differences):
        return paired_interval(differences >= 0, differences <= 0, scale=UNIT)

    pilot = np.repeat([1, -1, 0], [10, 5, 45])
    n, rng = 60 + items_needed(flips(pilot), 0), np.random.default_rng(0)
    assert 0.75 <= np.mean([flips(rng.choice(pilot, n)).low > 0 for _ in range(500)]) <= 0.9


def test_a_sample_without_variance_still_needs_many_more():
    more = items_needed(score_interval([1] * 60, scale=UNIT), 0.97)
    assert score_interval([1] * (57 + more) + [0] * 3, scale=UNIT).low > 0.97


def test_no_count_where_none_is_needed_or_none_would_do():
    interval = score_interval([1, 0] * 30, scale=UNIT)
    assert items_needed(interval, 0.1) == items_needed(interval, 0.9) == 0
    assert items_needed(interval, interval.low) > 0
    assert items_needed(interval, 0.5) is None
    assert items_needed(Interval.blocked("no rows", estimate=0.3), 0.5) is None
