import numpy as np
import pytest

from eval_assets.stats import Interval, items_needed, look_confidence, more_items, paired_interval, score_interval

UNIT = (0, 1)


def test_any_number_of_looks_risks_twice_what_the_first_does():
    risks = [(1 - look_confidence(0.95, look)) / 2 for look in range(1, 1000)]
    assert risks[:3] == pytest.approx([0.025, 0.025 / 2, 0.025 / 6])
    assert 0.0499 < sum(risks) < 0.05


def test_that_many_more_items_usually_settle_the_question():
    def flips(differences):
        return paired_interval(differences >= 0, differences <= 0, scale=UNIT)

    pilot = np.repeat([1, -1, 0], [10, 5, 45])
    n, rng = items_needed(flips(pilot), 0), np.random.default_rng(0)
    assert 0.75 <= np.mean([flips(np.append(pilot, rng.choice(pilot, n))).low > 0 for _ in range(500)]) <= 0.9


def test_sixty_passes_of_sixty_need_about_as_many_again():
    more = more_items(score_interval([1] * 60, scale=UNIT), 0.97)
    assert more.fewest == pytest.approx(np.log(0.025) / np.log(0.97) - 60, abs=2)


def test_no_count_where_none_is_needed_or_none_would_do():
    interval = score_interval([1, 0] * 30, scale=UNIT)
    assert items_needed(interval, 0.1) == items_needed(interval, 0.9) == 0
    assert items_needed(interval, interval.low) > 0
    assert items_needed(interval, 0.5) is None
    assert items_needed(Interval.blocked("no rows", estimate=0.3), 0.5) is None
