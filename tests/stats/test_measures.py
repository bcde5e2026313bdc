"""Quantiles and means of values that have no upper end."""

import numpy as np
import pytest
from scipy import stats

from eval_assets.stats import (
    Outputs,
    Term,
    look_confidence,
    more_items,
    quantile_interval,
    rank_ranges,
    unbounded_interval,
)


def numbers(interval):
    return interval.estimate, interval.low, interval.high


def latencies(n, sigma=0.5, seed=0):
    return np.random.default_rng(seed).lognormal(6.5, sigma, n)


@pytest.mark.parametrize(("n", "q"), [(6, 0.5), (41, 0.5), (72, 0.95), (300, 0.95), (100, 0.1), (1000, 0.99)])
@pytest.mark.parametrize("rounded", [False, True])
def test_a_quantile_has_the_bounds_that_scipy_gives(n, q, rounded):
    values = latencies(n) // 500 if rounded else latencies(n)
    expected = np.quantile(values, q, method="inverted_cdf"), *stats.quantile_test(values, p=q).confidence_interval()
    assert numbers(quantile_interval(Outputs(values), quantile=q)) == expected


@pytest.mark.parametrize(("q", "confidence", "needed"), [(0.95, 0.95, 72), (0.05, 0.95, 72), (0.99, 0.9, 299)])
def test_too_few_items_are_refused_with_the_number_needed(q, confidence, needed):
    few, enough = (
        quantile_interval(Outputs(latencies(n)), quantile=q, confidence=confidence) for n in (needed - 1, needed)
    )
    assert (few.status, enough.status) == ("blocked", "ok")
    assert few.reason.endswith(f"needs at least {needed}")


def test_copies_of_an_item_or_a_cluster_add_no_certainty():
    values, repeats = latencies(100), np.arange(100) % 4 + 1
    once = numbers(quantile_interval(Outputs(values), quantile=0.9))
    repeated = Outputs(np.repeat(values, repeats), np.repeat(np.arange(100), repeats))
    clustered = Outputs(np.repeat(values, 3), clusters=np.repeat(np.arange(100), 3))
    assert numbers(quantile_interval(repeated, quantile=0.9)) == once
    assert numbers(quantile_interval(clustered, quantile=0.9)) == once
    assert "too few clusters: 100" in quantile_interval(clustered, quantile=0.99).reason


def test_a_missing_value_may_be_the_highest():
    values = np.sort(latencies(400))
    gapped = Outputs(np.r_[values[:-4], [np.nan] * 4])
    assert quantile_interval(gapped, quantile=0.95).high == stats.quantile_test(values, p=0.95).confidence_interval()[1]
    assert "no upper bound" in quantile_interval(gapped, quantile=0.99).reason
    assert "any size" in unbounded_interval([Term(1, gapped.values)]).reason
    assert unbounded_interval([Term(1, gapped.values)], drop_missing=True).estimate == pytest.approx(values[:-4].mean())


def test_quantiles_and_their_differences_cover_the_truth():
    rng, truth = np.random.default_rng(1), stats.lognorm.ppf(0.95, 1)
    alone, paired = [], []
    for shared, own, other in rng.normal(size=(250, 3, 150)):
        a, b = (np.exp(0.8 * shared + 0.6 * noise) for noise in (own, other))
        alone.append(quantile_interval(Outputs(a), quantile=0.95))
        paired.append(quantile_interval(Outputs(2 * a), Outputs(b), quantile=0.95))
    for found in (alone, paired):
        assert np.mean([interval.low <= truth <= interval.high for interval in found]) >= 0.935


def test_pairing_narrows_a_difference_of_quantiles():
    old = latencies(500)
    paired, apart = (
        quantile_interval(Outputs(old + 50), Outputs(old, np.arange(500) + shift), quantile=0.5) for shift in (0, 500)
    )
    assert apart.low < 0 < paired.low < 50 < paired.high


@pytest.mark.parametrize("population", [stats.lognorm(1), stats.lognorm(2), stats.pareto(1.5)])
def test_the_mean_of_a_heavy_tail_seldom_passes_on_its_threshold(population):
    samples = population.rvs((300, 100), random_state=2)
    found = [unbounded_interval([Term(1, values)]) for values in samples]
    assert np.mean([not i.heavy_tail and i.high < population.mean() for i in found]) <= 0.05


def test_the_mean_of_a_light_tail_is_nearly_students_in_a_large_sample():
    values = latencies(5000)
    found, (low, high) = unbounded_interval([Term(1, values)]), stats.ttest_1samp(values, 0).confidence_interval()
    assert not found.heavy_tail
    assert (found.low, found.high) == pytest.approx((low, high), rel=0.005)


def test_a_mean_that_cannot_be_trusted_says_why_and_ranks_nothing():
    heavy = unbounded_interval([Term(1, 1e6 + latencies(200, 4)), Term(-1, 1e6 * latencies(200, 3, seed=1))])
    assert "quantile" in heavy.heavy_tail
    few = unbounded_interval([Term(1, latencies(20) / 100), Term(-1, latencies(20, 0.1))])
    assert few.high < 0
    assert "at least 30" in few.heavy_tail
    assert rank_ranges("ab", {("a", "b"): few}, higher_is_better=False) == {"a": (1, 2), "b": (1, 2)}
    assert "Every value is 0" in unbounded_interval([Term(1, [0] * 100)]).heavy_tail


def test_advice_reaches_the_size_that_the_next_look_needs():
    found = quantile_interval(Outputs(np.arange(72)), quantile=0.95)
    # 0.95 ** 86 is the first power below the 1.25% of a second look.
    assert 72 + more_items(found, 70.99, look_confidence(0.95, 2)).fewest >= 86


def test_the_order_of_the_rows_changes_no_digit():
    a, b, clusters = latencies(600), latencies(600, seed=1), np.arange(600) % 97

    def both(order):
        x, y, c = a[order], b[order], clusters[order]
        return (
            quantile_interval(Outputs(x, clusters=c), Outputs(y, clusters=c), quantile=0.9),
            unbounded_interval([Term(1, x), Term(-1, y)], clusters=c),
        )

    assert both(np.arange(600)) == both(np.random.default_rng(0).permutation(600))
