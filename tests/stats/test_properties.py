from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_assets import stats
from eval_assets.stats import Term, contrast_interval

UNIT = (0, 1)
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@st.composite
def tables(draw):
    """Four columns of scores, from constant to continuous, and a generator for whatever else a test needs."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n, steps = draw(st.integers(40, 90)), draw(st.sampled_from([1, 3, 4, 10**9]))
    ordinary = rng.random((4, n)) < draw(st.sampled_from([0, 0.05, 0.5, 1]))
    return np.where(ordinary, rng.integers(0, steps + 1, (4, n)) / steps, draw(st.sampled_from([0, 1]))), rng


@st.composite
def comparisons(draw):
    """Two systems' scores and members, in any design, perhaps with a gap and with clusters."""
    scores, rng = draw(tables())
    n = scores.shape[1]
    position = np.arange(n)
    start, stop = draw(st.sampled_from([(0, n), (n // 2, n // 2), (12, n - 12), (1, n - 2)]))
    scores[0, 0] = np.nan if draw(st.booleans()) else scores[0, 0]
    clusters = draw(st.sampled_from([None, position % 13, position * 2 // 3]))
    return scores[:2], np.array([position < stop, position >= start]), clusters, rng


def compare(scores, members, clusters, scale=UNIT, **options):
    terms = [Term(1, scores[0], member=members[0]), Term(-1, scores[1], member=members[1])]
    return contrast_interval(terms, scale=scale, clusters=clusters, **options)


@quick
@given(comparisons())
def test_swapping_the_systems_mirrors_the_interval(case):
    scores, members, clusters, _ = case
    there, back = compare(scores, members, clusters), compare(scores[::-1], members[::-1], clusters)
    assert (back.estimate, back.low, back.high) == pytest.approx((-there.estimate, -there.high, -there.low), abs=1e-9)
    assert back.percentile == pytest.approx((-there.percentile[1], -there.percentile[0]), abs=0.002)


@quick
@given(comparisons())
def test_the_order_of_items_and_the_names_of_clusters_change_no_digit(case):
    scores, members, clusters, rng = case
    order = rng.permutation(scores.shape[1])
    renamed = None if clusters is None else [f"c{code}" for code in clusters[order]]
    assert compare(scores[:, order], members[:, order], renamed) == compare(scores, members, clusters)


@quick
@given(comparisons())
def test_an_interval_has_width_holds_its_estimate_and_grows_with_confidence(case):
    narrow, usual, wide = (compare(*case[:3], confidence=level) for level in (0.5, 0.95, 0.9999))
    assert -1 <= wide.low <= usual.low <= narrow.low <= usual.estimate <= narrow.high <= usual.high <= wide.high <= 1
    assert narrow.high - narrow.low > 1e-3


@quick
@given(comparisons())
def test_the_units_of_the_scale_do_not_matter(case):
    scores, members, clusters, _ = case
    unit, stretched = compare(scores, members, clusters), compare(100 * scores - 20, members, clusters, (-20, 80))
    assert (stretched.low, stretched.high) == pytest.approx((100 * unit.low, 100 * unit.high), abs=1e-6)


@quick
@given(st.integers(0, 2**16), st.integers(10, 400), st.floats(0, 1), st.sampled_from([0.8, 0.95, 0.9999]))
def test_systems_that_differ_a_little_get_no_narrower_an_interval_than_identical_ones(seed, n, upwards, confidence):
    rng = np.random.default_rng(seed)
    old = rng.choice([1, 2, 3, 4, 5], n, p=rng.dirichlet(np.ones(5)))
    steps = np.where((rng.random(n) < upwards) & (old < 5) | (old == 1), 1, -1)
    identical, *differing = (
        stats.paired_interval(old + steps * (np.arange(n) < moved), old, scale=(1, 5), confidence=confidence)
        for moved in (0, 1, n // 20, n // 10)
    )
    assert min(i.high - i.low for i in differing) >= identical.high - identical.low - 1e-9


@quick
@given(tables())
def test_steps_sum_to_the_gap(table):
    rungs, _ = table
    steps = [stats.paired_interval(a, b, scale=UNIT).estimate for a, b in pairwise(rungs)]
    assert sum(steps) == pytest.approx(stats.paired_interval(rungs[0], rungs[-1], scale=UNIT).estimate, abs=1e-12)


def other_statistics(scores, units):
    judge, people, first, second = scores
    outputs, ratings = np.tile(np.arange(len(units)), 4), scores.ravel()
    labels = np.where(second >= np.median(second), people, np.nan)
    return [
        stats.pairwise_agreement(outputs, ratings, units=units[outputs]),
        *(
            stats.krippendorff_alpha(outputs, ratings, level=level, units=units[outputs])
            for level in ("nominal", "ordinal", "interval")
        ),
        *stats.judge_validity(judge, people, scale=UNIT, binary=True, units=units).values(),
        *stats.judge_validity(judge, people, scale=UNIT, binary=False, units=units).values(),
        stats.judge_departures(
            stats.Graded(judge, first, people, units), stats.Graded(second, first, judge, units), scale=UNIT
        ).own,
        stats.corrected_interval(np.tile(people / 2 + judge / 2, 3), np.tile(labels, 3), scale=UNIT).interval,
    ]


@settings(quick, max_examples=30)
@given(tables())
def test_every_other_statistic_ignores_order_and_has_width(table):
    scores, rng = table
    n = scores.shape[1]
    units, order = np.arange(n) * 2 // 3, rng.permutation(n)
    found = other_statistics(scores, units)
    assert other_statistics(scores[:, order], rng.permutation(n)[units[order]]) == found
    for interval in found:
        if interval.status == "ok":
            assert interval.low <= interval.estimate <= interval.high
            assert interval.high - interval.low > 1e-3
