import pytest

from eval_assets.stats.stopping import planned_looks


def test_looks_grow_by_the_root_of_two_and_the_early_ones_share_a_fifth_of_the_risk():
    sizes, shares = zip(*planned_looks(1000), strict=True)
    assert sizes == (100, 141, 200, 283, 400, 566, 800, 1000)
    assert shares == pytest.approx([0.2 / 7] * 7 + [0.8])


def test_a_set_too_small_for_an_early_look_keeps_all_its_risk():
    assert planned_looks(100) == [(100, 1)] and planned_looks(5000, clusters=10) == [(10, 1)]


def test_a_look_has_as_many_clusters_as_hold_its_items_on_average_and_enough_for_an_interval():
    assert [look.units for look in planned_looks(1000, clusters=50)] == [10, 15, 20, 29, 40, 50]
