import numpy as np
import pytest
import statsmodels.api as sm

from eval_assets.stats import matched_effect, paired_interval

UNIT = (0, 1)


def judged(seed, n, control_leniency, errors=0.0):
    """Systems at 55% and 90%, under a first judge that passes 60% of system a's bad outputs."""
    rng = np.random.default_rng(seed)
    good = rng.random((2, n)) < [[0.55], [0.9]]
    people, second = (good ^ (rng.random((2, 2, n)) < errors)) * 1.0
    return (good | (rng.random((2, n)) < [[0.6], [control_leniency]])) - second, people, second


def effect(swap, people, second=(None, None), scale=UNIT):
    units = np.arange(swap.shape[1])
    options = {"units_a": units, "units_b": units, "second_a": second[0], "second_b": second[1]}
    return matched_effect(swap[0], people[0], swap[1], people[1], scale=scale, **options)


def test_equal_leniency_to_a_weak_and_a_strong_system_is_not_family_preference():
    swap, _, _ = judged(0, 300, 0.6)
    assert paired_interval(*swap, scale=(-1, 1)).low > 0
    assert np.mean([effect(*judged(seed, 300, 0.6)[:2]).low > 0 for seed in range(200)]) <= 0.05


def test_real_preference_is_established_even_with_noisy_labels():
    assert np.mean([effect(*judged(seed, 300, 0, errors=0.05)).low > 0 for seed in range(50)]) >= 0.9


def test_the_second_judges_scores_keep_noisy_labels_from_faking_an_effect():
    swap, people, second = judged(0, 5000, 0.6, errors=0.1)
    bracketed = effect(swap, people, second)
    assert bracketed.low < 0 < effect(swap, people).low


def test_the_effect_is_a_regression_with_an_intercept_per_score():
    swap, people, _ = judged(1, 1000, 0.2, errors=0.1)
    design = np.column_stack([np.repeat([1, 0], 1000), people.ravel(), np.ones(2000)])
    fit = sm.OLS(swap.ravel(), design).fit(cov_type="cluster", cov_kwds={"groups": np.tile(np.arange(1000), 2)})
    interval = effect(swap, people)
    assert interval.estimate == pytest.approx(fit.params[0])
    assert interval.standard_error == pytest.approx(fit.bse[0], rel=0.01)


def test_continuous_scores_are_matched_in_bands():
    people = np.random.default_rng(2).beta([[2], [4]], 2, (2, 1000))
    swap = (1 - people) / 2
    assert swap[0].mean() - swap[1].mean() > 0.07
    assert effect(swap, people).estimate == pytest.approx(0, abs=0.002)


def test_systems_that_people_never_scored_alike_cannot_be_matched():
    interval = effect(np.zeros((2, 40)), np.repeat([[0], [1]], 40, axis=1))
    assert (interval.status, interval.estimate) == ("blocked", None)
    assert effect(np.zeros((2, 0)), np.zeros((2, 0))).status == "blocked"
