import numpy as np
import pytest
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from eval_assets.stats import judge_validity

BINARY = {"scale": (0, 1), "binary": True}


def crosstab(judge, people, size):
    return np.bincount((judge * size + people).ravel(), minlength=size**2).reshape(size, size)


def test_kappa_and_error_rates_match_statsmodels():
    judge, people = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [600, 120, 40, 240], axis=1)
    found, expected = judge_validity(judge, people, **BINARY), cohens_kappa(crosstab(judge, people, 2))
    kappa = found["kappa"]
    assert kappa.estimate == pytest.approx(expected.kappa)
    assert kappa.standard_error == pytest.approx(expected.std_kappa, rel=0.01)
    assert (kappa.low, kappa.high) == pytest.approx((expected.kappa_low, expected.kappa_upp), abs=0.005)
    for key, wrong, of in (("false_pass", 120, 360), ("false_fail", 40, 640)):
        assert found[key].estimate == pytest.approx(wrong / of)
        assert (found[key].low, found[key].high) == pytest.approx(proportion_confint(wrong, of, 0.05, "beta"), abs=2e-3)


@pytest.mark.parametrize("size", [2, 5])
def test_with_several_raters_kappa_is_that_against_a_random_one(size):
    rng = np.random.default_rng(0)
    judge = rng.integers(0, size, 80)
    people = np.clip(judge + rng.integers(-2, 2, (3, 80)), 0, size - 1)
    options = {"scale": (1, size), "binary": size == 2, "people_square": ((people + 1) ** 2).mean(axis=0)}
    found = judge_validity(judge + 1, people.mean(axis=0) + 1, **options)
    assert found["kappa"].estimate == pytest.approx(cohens_kappa(crosstab(judge, people, size), wt="quadratic").kappa)
    assert ("false_pass" in found) == (size == 2)


def test_when_all_pass_everything_kappa_is_undefined():
    found = judge_validity([1] * 60, [1] * 60, **BINARY)
    for key in ("kappa", "false_pass"):
        assert (found[key].status, found[key].estimate) == ("blocked", None)
        assert found[key].reason.startswith("undefined")
    assert found["false_fail"].estimate == 0


def test_a_judge_that_always_passes_is_worthless_however_often_it_is_right():
    found = judge_validity([1] * 60, [1] * 54 + [0] * 6, **BINARY)
    assert found["kappa"].estimate == pytest.approx(0)
    assert found["false_pass"].estimate == 1
    assert found["false_pass"].low == pytest.approx(proportion_confint(6, 6, method="beta")[0])


def test_kappa_has_width_even_when_the_judge_and_people_never_agree():
    kappa = judge_validity([1] * 20, [0] * 20, **BINARY)["kappa"]
    assert kappa.low < -0.02 and kappa.estimate == 0 and kappa.high > 0.02


def test_one_stray_rating_leaves_kappa_near_the_item_bootstrap():
    rng = np.random.default_rng(0)
    people = 3.0 + (rng.random((100, 18)) < 0.6)
    judge = np.where(rng.random(people.shape) < 0.12, 7 - people, people)
    judge[0, 0] = people[0, 0] = 1
    items = rng.integers(0, 100, (1000, 100))
    j, p = (scores[items].reshape(1000, -1) for scores in (judge, people))
    draws = 1 - ((j - p) ** 2).mean(axis=1) / (j.var(axis=1) + p.var(axis=1) + (j - p).mean(axis=1) ** 2)
    units = np.arange(100).repeat(18)
    kappa = judge_validity(judge.ravel(), people.ravel(), scale=(0, 4), binary=False, units=units)["kappa"]
    assert (kappa.low, kappa.high) == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.012)


def test_outputs_without_both_scores_are_counted_as_missing():
    kappa = judge_validity([None, 1] + [1, 0] * 10, [1, None] + [1, 0] * 10, **BINARY)["kappa"]
    assert (kappa.estimate, kappa.n, kappa.missing) == (1, 20, 2)
    assert judge_validity([None], [1], **BINARY)["kappa"].reason.startswith("undefined")
