import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats as sp
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from eval_assets.stats import Interval, independent_interval, overlapping_interval, paired_interval, score_interval

PASS_FAIL, LIKERT = (0, 1), (1, 5)
KINDS = {
    "binary": lambda rng, n: (rng.random(n) < 0.8) * 1.0,
    "rubric mean": lambda rng, n: rng.integers(0, 5, (n, 3)).mean(axis=1) / 4,
    "continuous": lambda rng, n: rng.beta(5, 1, n),
    "rare outliers": lambda rng, n: np.where(np.arange(n) < 2, 0, rng.uniform(0.9, 1, n)),
}


def passes(count, n):
    return np.arange(n) < count


def limits(interval):
    return interval.low, interval.high


def scipy_percentile(samples, statistic):
    rng = np.random.default_rng(0)
    return tuple(sp.bootstrap(samples, statistic, method="percentile", n_resamples=30_000, rng=rng).confidence_interval)


def test_sixty_passes_of_sixty_give_the_exact_binomial_interval():
    interval = score_interval([True] * 60, scale=PASS_FAIL)
    assert limits(interval) == pytest.approx(proportion_confint(60, 60, method="beta"))
    assert interval.percentile == (1, 1)


def test_two_systems_that_pass_everything_may_still_differ():
    tango = 1.96**2 / (60 + 1.96**2)
    assert limits(paired_interval([1] * 60, [1] * 60, scale=PASS_FAIL)) == pytest.approx((-tango, tango), abs=0.004)


def test_four_flips_in_sixty_are_noise_to_the_interval_and_to_mcnemar():
    assert mcnemar([[50, 4], [0, 6]]).pvalue > 0.05
    assert paired_interval(passes(54, 60), passes(50, 60), scale=PASS_FAIL).low < 0


def test_eight_flips_in_sixty_are_real_to_the_interval_and_to_mcnemar():
    assert mcnemar([[46, 8], [0, 6]]).pvalue < 0.05
    assert paired_interval(passes(54, 60), passes(46, 60), scale=PASS_FAIL).low > 0


@pytest.mark.parametrize("design", [paired_interval, independent_interval])
def test_rare_disasters_are_seldom_called_non_inferior(design):
    wrongly_passed = sum(
        sp.binom.pmf(k, 30, 0.03)
        for k in range(31)
        if design(np.where(passes(k, 30), 1, 5), [5] * 30, scale=LIKERT).low > -0.1
    )
    assert wrongly_passed <= 0.05


@pytest.mark.parametrize("confidence", [0.95, 0.9995])
@pytest.mark.parametrize("n", [5, 20, 60, 300])
def test_a_gate_on_a_pass_rate_keeps_its_risk_whatever_the_rate(n, confidence):
    low = np.array([score_interval(passes(k, n), scale=PASS_FAIL, confidence=confidence).low for k in range(n + 1)])
    # The risk is highest for a rate just under a bound.
    risks = sp.binom.sf(np.arange(n), n, low[1:])
    assert risks.max() <= 1.25 * (1 - confidence) / 2


@pytest.mark.parametrize("n", [30, 60, 100, 130, 200])
@pytest.mark.parametrize("lost", [0.02, 0.03, 0.05, 0.1])
def test_a_system_that_only_loses_items_is_seldom_called_non_inferior(n, lost):
    old = passes(n // 2, n)
    lows = np.array([paired_interval(passes(n // 2 - k, n), old, scale=PASS_FAIL).low for k in range(n // 2)])
    assert sp.binom.pmf(np.arange(n // 2), n, lost) @ (lows > -lost) <= 0.031


@pytest.mark.parametrize(("count", "n"), [(3, 10), (59, 60), (700, 1000)])
def test_a_pass_rate_gets_the_quantiles_of_the_bayesian_bootstrap(count, n):
    low = score_interval(passes(count, n), scale=PASS_FAIL, confidence=0.999).low
    assert low == pytest.approx(sp.beta.ppf(0.0005, count, n - count + 0.9), abs=0.001)


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.9997])
@pytest.mark.parametrize("count", [30, 160, 194])
def test_a_pass_rate_is_close_to_the_exact_interval_at_any_level(count, confidence):
    interval = score_interval(passes(count, 200), scale=PASS_FAIL, confidence=confidence)
    assert limits(interval) == pytest.approx(proportion_confint(count, 200, 1 - confidence, "beta"), abs=0.008)


def test_two_pass_rates_are_close_to_newcombes_interval():
    interval = independent_interval(passes(150, 200), passes(180, 300), scale=PASS_FAIL)
    assert limits(interval) == pytest.approx(confint_proportions_2indep(150, 200, 180, 300, "newcomb"), abs=0.005)
    assert (interval.n, interval.n_a, interval.n_b) == (500, 200, 300)


@pytest.mark.parametrize(("confidence", "slack"), [(0.95, 0.03), (0.9997, 0.05)])
def test_normal_scores_give_students_and_welchs_intervals(confidence, slack):
    a, b = np.random.default_rng(1).normal([[52], [50]], [[5], [10]], (2, 1000))
    options = {"scale": (0, 100), "confidence": confidence}
    for ours, theirs in (
        (score_interval(a, **options), sp.ttest_1samp(a, 0)),
        (paired_interval(a, b, **options), sp.ttest_rel(a, b)),
        (independent_interval(a, b[:400], **options), sp.ttest_ind(a, b[:400], equal_var=False)),
    ):
        expected = tuple(theirs.confidence_interval(confidence))
        assert limits(ours) == pytest.approx(expected, abs=slack * (expected[1] - expected[0]))
    assert score_interval(a, **options).standard_error == pytest.approx(sp.sem(a))


@pytest.mark.parametrize("kind", KINDS)
def test_percentile_is_scipys_bootstrap(kind):
    rng = np.random.default_rng(2)
    a, b, c = (KINDS[kind](rng, n) for n in (80, 80, 53))
    for ours, theirs in (
        (score_interval(a, scale=PASS_FAIL), scipy_percentile((a,), np.mean)),
        (paired_interval(a, b, scale=PASS_FAIL), scipy_percentile((a - b,), np.mean)),
        (
            independent_interval(a, c, scale=PASS_FAIL),
            scipy_percentile((a, c), lambda x, y, axis: x.mean(axis) - y.mean(axis)),
        ),
    ):
        # SciPy's random draws can land a pass rate's quantile one item away from the exact one.
        slack = 1.001 / 80 if kind == "binary" else 0.02 * (theirs[1] - theirs[0])
        assert ours.percentile == pytest.approx(theirs, abs=slack)


@pytest.mark.parametrize(("count", "n"), [(59, 60), (56, 60), (700, 1000), (199_990, 200_000), (100_000, 200_000)])
def test_percentile_of_a_pass_rate_is_the_binomial_quantile(count, n):
    interval = score_interval(passes(count, n), scale=PASS_FAIL)
    assert interval.percentile == pytest.approx(sp.binom.ppf([0.025, 0.975], n, count / n) / n, abs=1e-9)


def test_overlapping_resamples_shared_and_own_items_separately():
    rng = np.random.default_rng(3)
    shared_a, own_a, own_b = rng.uniform(0.2, 1, 40), rng.uniform(0, 0.3, 20), rng.uniform(0.5, 1, 30)
    shared_b = shared_a - rng.uniform(0, 0.2, 40)
    a, b = dict(enumerate([*own_a, *shared_a])), dict(enumerate([*shared_b, *own_b], 20))
    interval = overlapping_interval(a, b, scale=PASS_FAIL)
    expected = scipy_percentile(
        (shared_a / 60 - shared_b / 70, own_a / 60, -own_b / 70), lambda *parts, axis: sum(p.sum(axis) for p in parts)
    )
    assert interval.estimate == pytest.approx(np.mean([*a.values()]) - np.mean([*b.values()]))
    assert interval.percentile == pytest.approx(expected, abs=0.002)
    assert (interval.n, interval.n_a, interval.n_b) == (90, 60, 70)


def test_overlapping_is_paired_when_all_is_shared_and_independent_when_nothing_is():
    a, b = np.random.default_rng(4).random((2, 30))
    for offset, design in ((0, paired_interval), (30, independent_interval)):
        interval = overlapping_interval(dict(enumerate(a)), dict(enumerate(b, offset)), scale=PASS_FAIL)
        assert interval == design(a, b, scale=PASS_FAIL)


def test_a_stratum_of_one_item_still_adds_uncertainty():
    scores = np.random.default_rng(5).random(42)
    interval = overlapping_interval(dict(enumerate(scores[:41])), dict(enumerate(scores[1:], 1)), scale=PASS_FAIL)
    assert interval.standard_error == pytest.approx(np.hypot(*(scores[[0, -1]] - scores.mean())) / 41, rel=0.1)


def test_too_few_items_are_refused_with_the_number_needed():
    interval = score_interval([1, 0, 1, 1], scale=PASS_FAIL)
    assert (interval.status, interval.estimate, interval.low) == ("blocked", 0.75, None)
    assert "at least 5" in interval.reason
    assert independent_interval([1] * 50, [], scale=PASS_FAIL).estimate is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: score_interval([1, 8], scale=LIKERT), "holds 8, outside the scale"),
        (lambda: score_interval([np.nan, -np.inf], scale=LIKERT), "outside the scale"),
        (lambda: score_interval([[1, 2]], scale=LIKERT), "one-dimensional"),
        (lambda: score_interval([1], scale=(5, 1)), "scale must be"),
        (lambda: score_interval([1], scale=LIKERT, confidence=95), "between 0 and 1"),
        (lambda: paired_interval([1, 2], [1], scale=LIKERT), "length"),
        (lambda: independent_interval([1], [1, 2], scale=LIKERT, clusters=([1, 2], [3])), "length"),
    ],
)
def test_invalid_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_interval_survives_json():
    for interval in (
        independent_interval(passes(8, 20), passes(9, 30), scale=PASS_FAIL),
        Interval.blocked("no rows", estimate=np.float32(0.5), n=np.int64(3)),
    ):
        stored = json.loads(json.dumps(interval.as_dict(), allow_nan=False))
        assert Interval.from_dict({**stored, "design": "independent"}) == interval
        assert ("n_a" in stored) == (interval.status == "ok")
    assert Interval.blocked("no rows", estimate=np.nan).as_dict()["estimate"] is None


def test_importing_stats_loads_nothing_heavy():
    code = "import sys, eval_assets.stats; print(*{'dagster', 'duckdb', 'pandas', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
