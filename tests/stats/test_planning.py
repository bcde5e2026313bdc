import json
import math
from dataclasses import replace

import numpy as np
import pytest

from eval_assets.stats import (
    Interval,
    independent_interval,
    items_needed,
    judge_validity,
    look_confidence,
    more_items,
    paired_interval,
    score_interval,
)

UNIT, LIKERT = (0, 1), (1, 5)


def stored(interval):
    return Interval.from_dict(json.loads(json.dumps(interval.as_dict())))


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


@pytest.mark.parametrize("confidence", [0.95, 0.975, 0.9995])
def test_after_sixty_passes_of_sixty_the_fewest_is_the_run_of_passes_that_would_do(confidence):
    more = more_items(stored(score_interval([1] * 60, scale=UNIT)), 0.97, confidence)
    assert 60 + more.fewest == math.ceil(math.log((1 - confidence) / 2, 0.97))
    assert more.fewest < more.likely


@pytest.mark.parametrize(
    ("measure", "threshold"),
    [
        (lambda a, b: score_interval(a, scale=LIKERT), 4.2),
        (lambda a, b: score_interval(a, scale=LIKERT), 4.38),
        (lambda a, b: paired_interval(a, b, scale=LIKERT), 0.2),
        (lambda a, b: independent_interval(a, np.tile(b, 2), scale=LIKERT), -0.15),
        (lambda a, b: score_interval(a, scale=LIKERT, clusters=np.arange(len(a)) // 2), 4.2),
        (lambda a, b: judge_validity(a, b, scale=LIKERT, binary=False)["kappa"], 0.68),
    ],
)
def test_the_fewest_is_what_copies_of_the_items_seen_would_take(measure, threshold):
    pilot = np.repeat([[5, 5, 4, 4, 3, 1], [5, 4, 4, 3, 4, 1]], [8, 3, 4, 2, 2, 1], axis=1)
    first = measure(*pilot)
    copies = 1 + more_items(stored(first), threshold).fewest / first.n

    def settled(times):
        interval = measure(*np.tile(pilot, times))
        return not interval.low <= threshold <= interval.high

    assert settled(math.ceil(copies))
    assert not settled(int(copies * 0.6))


def test_the_most_is_enough_for_nine_in_ten_of_the_rates_that_the_items_seen_allow():
    more, rng = more_items(score_interval(np.arange(200) < 170, scale=UNIT), 0.8), np.random.default_rng(0)
    passes = 170 + rng.binomial(more.most, rng.beta(171, 31, 400))
    lows = np.array([score_interval(np.arange(200 + more.most) < k, scale=UNIT).low for k in passes])
    assert 0.86 <= np.mean(lows > 0.8) <= 0.95
    assert more.fewest < more.likely < more.most


def test_an_estimate_that_may_well_be_on_the_wrong_side_may_never_settle():
    assert more_items(score_interval(np.arange(200) < 163, scale=UNIT), 0.8).most is None


def test_bounds_that_a_caller_widened_need_more_items():
    interval = score_interval(np.arange(200) < 170, scale=UNIT)
    widened = replace(interval, low=interval.low - 0.03)
    assert more_items(stored(widened), 0.8).fewest > more_items(interval, 0.8).fewest + 100


def test_an_interval_stored_without_its_shape_narrows_with_the_root_of_the_items():
    assert more_items(Interval(estimate=0.5, low=0.4, high=0.6, n=100), 0.45).fewest == pytest.approx(300, abs=1)


def test_no_count_where_none_is_needed_or_none_would_do():
    interval = score_interval([1, 0] * 30, scale=UNIT)
    assert items_needed(interval, 0.1) == items_needed(interval, 0.9) == 0
    assert items_needed(interval, interval.low) > 0
    assert items_needed(interval, 0.5) is None
    assert items_needed(Interval.blocked("no rows", estimate=0.3), 0.5) is None
