import numpy as np
import pytest
from scipy.stats import binomtest

from eval_assets.stats.drift import drift, quiet_repeats

CALLS = 300


def noisy_judge(seed, noise):
    """Passes 240 of 300 calls and errs on each with chance `noise`. `points` lowers its pass rate."""
    rng = np.random.default_rng(seed)

    def night(points=0):
        truth = np.arange(CALLS) >= 60 + round(3 * points / (1 - 2 * noise))
        return (truth ^ (rng.random(CALLS) < noise)).astype(float)

    return night


def alarm_rate(night, points, nights, repeats):
    alarms = 0
    for _ in range(nights // 10):
        baseline = night()
        quiet = quiet_repeats(baseline, [night() for _ in range(repeats)])
        alarms += sum(bool(drift(baseline, night(points), quiet).alarms) for _ in range(10))
    return alarms / nights


@pytest.mark.parametrize("repeats", [0, 4])
def test_a_noisy_but_stable_judge_raises_at_most_one_alarm_in_a_hundred_nights(repeats):
    assert alarm_rate(noisy_judge(1, 0.1), 0, 1500, repeats) <= 0.01


@pytest.mark.parametrize(("noise", "repeats"), [(0.05, 0), (0.1, 4)])
def test_a_ten_point_shift_is_caught_nine_times_in_ten(noise, repeats):
    assert alarm_rate(noisy_judge(2, noise), 10, 300, repeats) >= 0.9


@pytest.mark.parametrize(("down", "up", "tolerance"), [(12, 3, 1e-9), (1300, 1200, 0.05)])
def test_two_rounds_of_pass_fail_give_mcnemars_test(down, up, tolerance):
    baseline = np.repeat([1.0, 0, 1], [down, up, 50])
    found = drift(baseline, np.repeat([0.0, 1, 1], [down, up, 50]))
    assert (found.down, found.up) == (down, up)
    assert found.p_values["shift"] == pytest.approx(binomtest(up, up + down).pvalue, rel=tolerance)


def test_flips_that_cancel_are_drift_once_the_repeat_noise_is_known():
    night = noisy_judge(3, 0.02)
    baseline, scrambled = night(), night()
    scrambled[30:90] = 1 - scrambled[30:90]
    assert drift(baseline, scrambled, [night(), night()]).alarms == ["flips"]


def test_a_judge_that_starts_refusing_has_drifted():
    current = np.where(np.arange(CALLS) < 30, np.nan, 1)
    assert drift(np.ones(CALLS), current).alarms == ["missing"]


def test_a_round_that_drifted_is_not_taken_for_noise():
    night = noisy_judge(4, 0.02)
    assert len(quiet_repeats(night(), [night(20), night(), night(20)])) == 1
