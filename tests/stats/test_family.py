import importlib.util
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

from eval_assets.stats import Graded, judge_departures

_spec = importlib.util.spec_from_file_location("family", Path(__file__).parents[2] / "benchmarks" / "family.py")
worlds = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(worlds)
World = worlds.World


def departures(scores, scale=(0, 1)):
    """`scores` are by grader (own, other, people), system and item."""
    units = np.arange(scores.shape[2])
    return judge_departures(Graded(*scores[:, 0], units), Graded(*scores[:, 1], units), scale=scale)


def drawn(world, n, seed=0):
    return world.draw(np.random.default_rng(seed), n)[0]


# Each world gets the name far too often once the guard that it is named for is switched off.
WITHOUT_PREFERENCE = {
    "matching on the judge": (worlds.UNEQUAL, 500),
    "matching on people": (worlds.LENIENT, 500),
    "matching on the judge, with hard items": (replace(worlds.UNEQUAL_POINTS, hard=0.2), 500),
    "room for shared errors": (replace(worlds.NOISY_OWN, shared=0.8), 2000),
    "splicing where the lead changes hands": (worlds.STEADIER, 2000),
    "room for borderline outputs": (worlds.BORDERLINE, 1000),
    "leaving out a witness that takes sides": (worlds.INFLATED, 500),
    "departing from the other judge too": (worlds.STYLISH, 1000),
    "keeping clusters whole": (World("points", (3, 3), (0.8, 0.3, 0.3), inflation=1.5, cluster=40), 800),
}


@pytest.mark.parametrize("guard", WITHOUT_PREFERENCE)
def test_a_preference_that_is_not_there_is_seldom_named(guard):
    assert worlds.naming_rate(*WITHOUT_PREFERENCE[guard], trials=60) <= 0.05


@pytest.mark.parametrize(
    ("world", "n"),
    [
        (World("flips", (0.55, 0.9), (0.05, 0.05, 0.05), preference=0.6), 300),
        (World("flips", (0.55, 0.9), (0.05, 0.05, 0.1), preference=0.6, hard=0.1, paired=False), 1000),
        (World("flips", (0.9, 0.55), (0, 0, 0), preference=0.6), 500),
        (World("continuous", (3.3, 3.3), (0.5, 0.5, 0.5), preference=0.5, raters=3, cluster=5), 300),
    ],
    ids=repr,
)
def test_a_real_preference_is_named(world, n):
    assert worlds.naming_rate(world, n, trials=30) >= 0.85


def test_but_for_their_room_the_bounds_span_the_direct_the_reverse_and_the_plain_regression(monkeypatch):
    monkeypatch.setattr("eval_assets.stats.departure.SHARED_ERROR_SLOPE", 0)
    monkeypatch.setattr("eval_assets.stats.departure.BORDERLINE_MARGIN", 0)
    own, _, people = scores = drawn(World("flips", (0.7, 0.7), (0.1, 0.1, 0.1), preference=0.7), 4000)
    scores[1] = 1
    system = np.repeat([1, 0], 4000)

    def regression(outcome, *keys):
        fit = sm.OLS(outcome.ravel(), np.column_stack([system, *map(np.ravel, keys), np.ones(8000)]))
        fit = fit.fit(cov_type="cluster", cov_kwds={"groups": np.tile(np.arange(4000), 2)})
        return fit.params[0], *fit.conf_int()[0]

    estimates, lows, highs = np.transpose([regression(own, people), regression(-people, own), regression(own - people)])
    found = departures(scores).own
    assert found.estimate == pytest.approx(min(estimates))
    assert found.low == pytest.approx(min(lows), abs=0.002)
    assert found.high == pytest.approx(max(highs), abs=0.002)


def test_turning_the_scale_over_or_swapping_the_systems_only_changes_the_sign():
    scores = drawn(World("points", (3, 3.4), (0.5, 0.5, 0.5), preference=0.6), 300)
    found = departures(scores, (1, 5))
    assert found.own_stands_alone(1) and not found.own_stands_alone(-1)
    for mirrored in (departures(6 - scores, (1, 5)), departures(scores[:, ::-1], (1, 5))):
        assert mirrored.own_stands_alone(-1)
        assert (mirrored.own.low, mirrored.own.high) == pytest.approx((-found.own.high, -found.own.low), abs=0.01)


def test_the_size_of_the_scale_does_not_matter():
    scores = drawn(World("continuous", (3, 3.4), (0.5, 0.5, 0.5), preference=0.6), 300)
    plain = departures(scores, (1, 5)).own
    for factor in (1e-4, 1e4):
        scaled = departures(scores * factor, (factor, 5 * factor)).own
        assert (scaled.low / factor, scaled.high / factor) == pytest.approx((plain.low, plain.high))


def test_graders_who_never_differ_still_leave_room_for_a_few_outputs():
    found = departures(drawn(World("flips", (0.5, 0.5), (0, 0, 0)), 100)).own
    assert (found.estimate, found.low, found.high) == pytest.approx((0, -3 / 100, 3 / 100), abs=0.001)


def test_outputs_without_all_three_scores_are_counted_and_left_out():
    scores = drawn(World("flips", (0.7, 0.6), (0.1, 0.1, 0.1)), 100)
    scores[1, :, :4] = np.nan
    assert departures(scores).own == replace(departures(scores[:, :, 4:]).own, missing=4)


@pytest.mark.parametrize("n", [0, 40])
def test_systems_that_were_never_scored_alike_get_no_interval(n):
    found = departures(np.tile(np.repeat([[0.0], [1.0]], n, axis=1), (3, 1, 1)))
    assert (found.own.status, found.own.estimate, found.own_stands_alone()) == ("blocked", None, False)
