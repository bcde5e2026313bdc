import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from eval_assets.stats import corrected_interval, score_interval

UNIT = (0, 1)


def evaluation(labelled, rate=0.7, n=2000):
    """A lenient judge, and people's labels of the first items."""
    rng = np.random.default_rng(0)
    people = rng.random(n) < rate
    judge = np.where(people, rng.random(n) < 0.98, rng.random(n) < 0.25) * 1.0
    return judge, np.where(np.arange(n) < labelled, people, np.nan)


def test_the_correction_is_that_of_ppi_python():
    ppi = pytest.importorskip("ppi_py")
    judge, labels = evaluation(400)
    arrays = labels[:400], judge[:400], judge[400:]
    interval = corrected_interval(judge, labels, scale=UNIT).interval
    assert interval.estimate == pytest.approx(ppi.ppi_mean_pointestimate(*arrays).item())
    assert (interval.low, interval.high) == pytest.approx(np.ravel(ppi.ppi_mean_ci(*arrays, alpha=0.05)), abs=0.004)


def test_a_good_judge_narrows_the_interval_and_its_leniency_is_removed():
    judge, labels = evaluation(200)
    interval, alone, used_judge, reason = corrected_interval(judge, labels, scale=UNIT)
    assert (used_judge, reason, interval.n) == (True, None, 200)
    assert alone == score_interval(labels[:200], scale=UNIT)
    assert interval.high - interval.low < 0.8 * (alone.high - alone.low)
    assert interval.low < 0.7 < interval.high < judge.mean()


def test_sixty_labels_that_all_pass_say_no_more_than_they_do_alone():
    corrected = corrected_interval(*evaluation(60, rate=1), scale=UNIT)
    assert not corrected.used_judge
    assert (corrected.interval.low, corrected.interval.high) == pytest.approx((0.94, 1), abs=0.001)


@pytest.mark.parametrize(
    ("labelled", "spoil", "reason"),
    [
        (3, lambda judge: judge, "at least 5"),
        (20, lambda judge: judge, "at least 50"),
        (2000, lambda judge: judge, "every item has a label"),
        (1998, lambda judge: judge, "without a label"),
        (100, lambda judge: 1 - judge, "do not rise"),
        (100, np.ones_like, "do not rise"),
        (100, lambda judge: np.append(judge[:-1], np.nan), "no score for 1 of 2000"),
    ],
)
def test_the_labels_stand_alone_where_the_judge_cannot_help(labelled, spoil, reason):
    judge, labels = evaluation(labelled)
    corrected = corrected_interval(spoil(judge), labels, scale=UNIT)
    assert (corrected.used_judge, corrected.interval) == (False, corrected.labels_only)
    assert reason in corrected.reason


def test_labels_with_too_few_failures_to_correct_the_judge_get_half_the_risk():
    judge, labels = evaluation(200, rate=1)
    labels[:4] = 0
    corrected = corrected_interval(judge, labels, scale=UNIT)
    assert not corrected.used_judge
    assert corrected.interval.low == pytest.approx(proportion_confint(196, 200, 0.025, "beta")[0], abs=0.001)
    assert corrected.interval.low < corrected.labels_only.low
