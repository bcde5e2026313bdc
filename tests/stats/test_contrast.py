import numpy as np
import pytest
import statsmodels.api as sm

from eval_assets.stats import Term, contrast_interval, independent_interval, paired_interval, score_interval

UNIT = (0, 1)


def numbers(interval):
    return interval.estimate, interval.low, interval.high, *interval.percentile


def test_each_bound_gives_missing_scores_the_value_that_moves_it_furthest():
    a, b = [None, 1] + [1] * 48 + [0] * 10, [1, None] + [1] * 40 + [0] * 18
    interval = paired_interval(a, b, scale=UNIT)
    complete = paired_interval(a[2:], b[2:], scale=UNIT)
    assert (interval.n, interval.missing, interval.estimate) == (58, 2, pytest.approx(8 / 58))
    assert interval.percentile == complete.percentile
    assert interval.low == paired_interval([0, *a[1:]], [1, 1, *b[2:]], scale=UNIT).low < complete.low
    assert interval.high == paired_interval([1, *a[1:]], [1, 0, *b[2:]], scale=UNIT).high


def test_five_percent_missing_is_allowed_and_more_is_blocked():
    assert score_interval([None] * 3 + [1] * 57, scale=UNIT).status == "ok"
    interval = score_interval([None] * 4 + [1] * 56, scale=UNIT)
    assert (interval.status, interval.estimate, interval.n, interval.missing) == ("blocked", None, 56, 4)
    assert "4 of 60" in interval.reason


def test_gaps_of_paired_systems_add_up():
    assert paired_interval([None] * 2 + [1] * 58, [1] * 58 + [None] * 2, scale=UNIT).status == "blocked"


def test_a_small_sample_cannot_hide_its_gaps_behind_a_large_one():
    assert "2 of 20" in independent_interval([1] * 500, [None] * 2 + [1] * 18, scale=UNIT).reason


def test_a_system_is_not_better_for_its_errors():
    interval = paired_interval([1, 0], [1, None], scale=UNIT)
    assert (interval.status, interval.estimate) == ("blocked", None)


def test_dropping_uses_the_complete_items_and_counts_the_rest():
    interval = contrast_interval([Term(1, [None] * 30 + [1, 0] * 10)], scale=UNIT, drop_missing=True)
    assert numbers(interval) == numbers(score_interval([1, 0] * 10, scale=UNIT))
    assert interval.missing == 30


def test_an_item_with_some_unscored_outputs_counts_but_lowers_the_bound():
    interval = contrast_interval([Term(1, [1] * 40, unscored=[0.5] * 4 + [0] * 36)], scale=UNIT)
    assert (interval.estimate, interval.n, interval.missing) == (1, 40, 0)
    assert interval.low == score_interval([0.5] * 4 + [1] * 36, scale=UNIT).low
    assert contrast_interval([Term(1, [1] * 40, unscored=[0.5] * 5 + [0] * 35)], scale=UNIT).status == "blocked"


def test_a_gap_outside_a_term_is_not_missing():
    scores, member = [1, 0] * 10 + [None] * 20, [True] * 20 + [False] * 20
    assert contrast_interval([Term(1, scores, member=member)], scale=UNIT) == score_interval(scores[:20], scale=UNIT)


def test_a_masked_score_is_missing():
    assert score_interval(np.ma.array([1] * 30, mask=np.arange(30) == 0), scale=UNIT).missing == 1


def test_a_difference_of_differences_is_the_mean_of_the_items_contrasts():
    scores, weights = np.random.default_rng(0).random((4, 500)), (1, -1, -1, 1)
    interval = contrast_interval([Term(w, x) for w, x in zip(weights, scores, strict=True)], scale=UNIT)
    fit = sm.OLS(np.dot(weights, scores), np.ones(500)).fit()
    assert (interval.estimate, interval.standard_error) == pytest.approx((fit.params[0], fit.bse[0]))
    assert (interval.low, interval.high) == pytest.approx(fit.conf_int()[0], abs=0.004)
    assert interval.n_a is None


def test_twelve_documents_of_five_identical_items_have_the_width_of_twelve():
    a, b = np.array([[5, 4, 5, 3, 5, 2, 4, 5, 5, 1, 4, 4], [4, 4, 5, 1, 3, 2, 5, 5, 4, 1, 3, 4]])
    documents = np.repeat([f"doc {k}" for k in range(12)], 5)
    for design, sides in ((score_interval, [a]), (paired_interval, [a, b])):
        clustered = design(*(side.repeat(5) for side in sides), scale=(1, 5), clusters=documents)
        assert numbers(clustered) == pytest.approx(numbers(design(*sides, scale=(1, 5))))
        assert (clustered.n, clustered.clusters) == (60, 12)


def test_every_row_copied_five_times_gives_the_same_interval():
    a, b = np.arange(20) < 18, np.arange(30) < 19
    items = np.arange(20).repeat(5), np.arange(20, 50).repeat(5)
    copied = independent_interval(a.repeat(5), b.repeat(5), scale=UNIT, clusters=items)
    assert numbers(copied) == pytest.approx(numbers(independent_interval(a, b, scale=UNIT)))


def test_clusters_that_span_both_samples_have_the_cluster_robust_error():
    rng = np.random.default_rng(1)
    labels, in_a = rng.integers(0, 150, 1500), rng.random(1500) < 0.4
    scores = 0.7 * rng.random(150)[labels] + 0.3 * rng.random(1500)
    sides = labels[in_a], labels[~in_a]
    interval = independent_interval(scores[in_a], scores[~in_a], scale=UNIT, clusters=sides)
    fit = sm.OLS(scores, sm.add_constant(in_a * 1.0)).fit(cov_type="cluster", cov_kwds={"groups": labels})
    assert interval.estimate == pytest.approx(fit.params[1])
    assert interval.standard_error == pytest.approx(fit.bse[1], rel=0.02)


def test_unequal_clusters_keep_the_mean_of_items_and_one_giant_counts_for_little():
    labels = [0] * 200 + list(range(1, 12))
    interval = score_interval([1] * 200 + [0, 1] * 5 + [0], scale=UNIT, clusters=labels)
    assert interval.estimate == pytest.approx(205 / 211)
    assert interval.low < 0.5


def test_unequal_clusters_have_the_error_of_the_jackknife():
    rng = np.random.default_rng(0)
    sizes = np.array([30, *[3] * 20])
    labels = np.arange(21).repeat(sizes)
    scores = np.where(labels == 0, 1, rng.random(21)[labels])
    left_out = np.array([scores[labels != k].mean() for k in range(21)])
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    expected = np.sqrt((1 - 1 / effective) * ((left_out - scores.mean()) ** 2).sum())
    assert score_interval(scores, scale=UNIT, clusters=labels).standard_error == pytest.approx(expected)


@pytest.mark.parametrize("count", [1, 9])
def test_too_few_clusters_are_refused_with_the_number_needed(count):
    interval = score_interval([1, 0] * 45, scale=UNIT, clusters=np.arange(90) % count)
    assert interval.status == "blocked"
    assert "at least 10" in interval.reason


@pytest.mark.parametrize("blank", [None, "", " ", np.nan])
def test_a_blank_cluster_is_refused(blank):
    with pytest.raises(ValueError, match="blank"):
        score_interval([1] * 20, scale=UNIT, clusters=[blank, *"abcdefghijklmnopqrs"])
