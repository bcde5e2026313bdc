from itertools import combinations

import krippendorff
import numpy as np
import pytest
from scipy import stats as sp

from eval_assets.stats import krippendorff_alpha, pairwise_agreement

LEVELS = ["nominal", "ordinal", "interval"]


def panel(n, raters=4, gaps=0.3):
    """One row per rater."""
    rng = np.random.default_rng(0)
    table = np.clip(np.round(rng.normal(3.5, 1, n) + rng.normal(0, 0.7, (raters, n))), 1, 5) ** 1.5
    return np.where(rng.random(table.shape) < gaps, np.nan, table)


def long(table):
    return np.tile(np.arange(table.shape[1]), len(table)), table.ravel()


@pytest.mark.parametrize("level", LEVELS)
def test_alpha_is_that_of_the_krippendorff_package(level):
    table = panel(50)
    interval = krippendorff_alpha(*long(table), level=level)
    assert interval.estimate == pytest.approx(krippendorff.alpha(table, level_of_measurement=level))
    assert interval.n == np.sum(np.isfinite(table).sum(axis=0) > 1)


@pytest.mark.parametrize("level", LEVELS)
def test_on_many_items_alpha_has_the_interval_of_a_plain_bootstrap(level):
    table = panel(400)
    counts = (table[..., None] == np.arange(1, 6) ** 1.5).sum(axis=0)
    options = {"value_domain": np.arange(1, 6) ** 1.5, "level_of_measurement": level}
    draws = np.random.default_rng(1).integers(0, 400, (1500, 400))
    expected = np.quantile([krippendorff.alpha(value_counts=counts[d], **options) for d in draws], [0.025, 0.975])
    interval = krippendorff_alpha(*long(table), level=level)
    assert (interval.low, interval.high) == pytest.approx(expected, abs=0.012)


def test_pairwise_agreement_weighs_outputs_equally_whatever_their_raters():
    table = panel(50)
    pairs = [[a == b for a, b in combinations(column[np.isfinite(column)], 2)] for column in table.T]
    expected = np.mean([np.mean(agree) for agree in pairs if agree])
    assert pairwise_agreement(*long(table)).estimate == pytest.approx(expected)


def test_raters_who_pass_everything_agree_but_have_no_alpha():
    outputs, values = long(np.ones((3, 60)))
    alpha, pairwise = krippendorff_alpha(outputs, values, level="nominal"), pairwise_agreement(outputs, values)
    assert (alpha.status, alpha.estimate) == ("blocked", None)
    assert alpha.reason.startswith("undefined")
    assert (pairwise.low, pairwise.high) == pytest.approx(tuple(sp.binomtest(60, 60).proportion_ci()))


def test_perfect_agreement_on_two_failures_proves_little():
    interval = krippendorff_alpha(*long(np.tile(np.arange(60) >= 2, (2, 1))), level="nominal")
    assert (interval.estimate, interval.high) == (1, 1)
    assert interval.low < 0.6


@pytest.mark.parametrize("outputs", [[], range(30)])
def test_agreement_needs_an_output_rated_twice(outputs):
    values = [k % 2 for k in outputs]
    assert pairwise_agreement(outputs, values).reason.startswith("undefined")
    assert krippendorff_alpha(outputs, values, level="interval").reason.startswith("undefined")


def test_copies_of_an_items_outputs_add_no_certainty():
    table = panel(40)
    outputs, values = long(np.tile(table, 5))
    for measure in (pairwise_agreement, lambda *a, **k: krippendorff_alpha(*a, level="ordinal", **k)):
        once, copied = measure(*long(table)), measure(outputs, values, units=outputs % 40)
        assert (copied.low, copied.high, copied.n) == pytest.approx((once.low, once.high, once.n), abs=0.01)


def test_too_few_clusters_leave_only_the_estimate():
    outputs, values = long(panel(50))
    interval = krippendorff_alpha(outputs, values, level="interval", clusters=outputs % 4)
    assert (interval.status, interval.clusters) == ("blocked", 4)
    assert interval.estimate == pytest.approx(krippendorff.alpha(panel(50)))


def test_an_unknown_level_is_refused():
    with pytest.raises(ValueError, match="nominal, ordinal or interval"):
        krippendorff_alpha([0, 0], [1, 2], level="ratio")
