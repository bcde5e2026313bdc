import pytest
from statsmodels.stats.multitest import multipletests

from eval_assets.stats import Interval, rank_ranges, simultaneous_confidence

PAIRS = {
    ("a", "b"): Interval(low=-0.02, high=0.1),
    ("a", "c"): Interval(low=0.05, high=0.2),
    ("c", "b"): Interval(low=-0.2, high=-0.01),
    ("c", "d"): Interval.blocked("no rows", estimate=0.9),
    ("a", "d"): Interval(low=1e-17, high=0.3),
}


def test_the_level_of_a_family_is_bonferronis():
    assert 1 - simultaneous_confidence(0.95, 190) == pytest.approx(multipletests([0.5] * 190)[3])
    assert simultaneous_confidence(0.9, 1) == simultaneous_confidence(0.9, 0) == 0.9


def test_only_pairs_whose_interval_clears_zero_narrow_the_ranks():
    assert rank_ranges("abcd", PAIRS, higher_is_better=True) == {"a": (1, 3), "b": (1, 3), "c": (3, 4), "d": (1, 4)}


def test_ranks_reverse_when_lower_is_better():
    assert rank_ranges("abcd", PAIRS, higher_is_better=False) == {"a": (2, 4), "b": (2, 4), "c": (1, 2), "d": (1, 4)}
