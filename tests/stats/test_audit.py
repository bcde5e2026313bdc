"""The audit's statistics against plain calculations, and a few seeded cells of benchmarks/audit.py."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import statsmodels.api as sm
from support.audits import plain_alt_test

from eval_assets.stats import audit

BENCHMARK = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "audit.py")
World, family_trial = BENCHMARK["World"], BENCHMARK["family_trial"]


def alt_test(judge, table, units=None, alignment="accuracy", epsilon=0.2):
    """`table` has a row for each output and a column for each rater."""
    outputs, raters = np.nonzero(~np.isnan(table))
    votes, units = (
        audit.Votes(outputs, raters, table[outputs, raters]),
        np.arange(len(table)) if units is None else units,
    )
    return audit.alt_test(np.asarray(judge, dtype=float), votes, units, alignment=alignment, epsilon=epsilon)


@pytest.mark.parametrize("alignment", ["accuracy", "neg_rmse"])
def test_the_alt_test_is_the_papers(alignment):
    rng, rates = np.random.default_rng(1), set()
    for epsilon in (0, 0.05, 0.1, 0.15, 0.2, 0.3):
        table = np.clip(rng.integers(1, 5, (120, 1)) + rng.normal(0, np.linspace(0.6, 1, 7), (120, 7)).round(), 1, 4)
        table[rng.random(table.shape) > [0.9, 0.6, 0.5, 0.5, 0.4, 0.27, 0.1]] = np.nan
        found, (rate, advantage) = (
            alt_test(table[:, 0], table[:, 1:], None, alignment, epsilon),
            plain_alt_test(table[:, 0], table[:, 1:], alignment, epsilon),
        )
        assert (found.winning_rate, found.advantage_probability) == pytest.approx((rate, advantage))
        assert found.passed == (rate >= 0.5)
        rates.add(rate)
    assert len(rates) > 2


@pytest.mark.parametrize(("verdict", "epsilon", "rate", "advantage"), [(1, 0.2, 1, 1), (1, 0, 0, 1), (0, 0.2, 0, 0)])
def test_the_alt_test_without_any_variance(verdict, epsilon, rate, advantage):
    found = alt_test([verdict] * 30, np.ones((30, 2)), epsilon=epsilon)
    assert (found.winning_rate, found.advantage_probability) == (rate, advantage)


def test_the_alt_test_needs_two_raters_who_share_thirty_outputs():
    assert "two raters" in alt_test([1] * 50, np.ones((50, 1))).reason
    assert alt_test([1] * 29, np.ones((29, 3))).passed is None


def test_copies_of_an_item_do_not_help_a_judge_to_pass():
    judge, table = np.array([0] * 5 + [1] * 35), np.ones((40, 3))
    found = alt_test(judge.repeat(10), table.repeat(10, axis=0), np.arange(400) // 10)
    assert (alt_test(judge, table).passed, found.passed, found.unclustered_winning_rate) == (False, False, 1)


def test_spearman_is_scipys_and_its_error_is_the_jackknifes():
    judges, labels = World("0 to 100", 150, 2, (0.2,), rater_error=0.1).draw(np.random.default_rng(2))
    found, judge = audit.spearman(judges["judge 0"], labels), judges["judge 0"]
    without = [scipy.stats.spearmanr(judge[k], labels.mean[k]).statistic for k in labels.items != np.c_[:150]]
    assert found.estimate == pytest.approx(scipy.stats.spearmanr(judge, labels.mean).statistic)
    assert found.standard_error == pytest.approx(np.std(without) * 149**0.5, rel=0.1)


def test_intervals_cover_from_the_fewest_items_and_are_withheld_below():
    world, rng = World("70% pass", audit.FEWEST_UNITS), np.random.default_rng(3)
    truth, found = replace(world, items=20_000).intervals(rng), [world.intervals(rng) for _ in range(80)]
    for metric, true in truth.items():
        wrong = sum(not one[metric].low <= true.estimate <= one[metric].high for one in found)
        assert scipy.stats.binomtest(wrong, len(found), 0.05, "greater").pvalue > 0.05, metric
    assert {i.status for i in replace(world, items=audit.FEWEST_UNITS - 1).intervals(rng).values()} == {"blocked"}


def test_equal_judges_are_not_told_apart_and_a_better_one_is():
    rng, equal, unequal = np.random.default_rng(4), World(items=40, errors=(0.7,) * 9), World(errors=(0.1, 0.8, 0.8))
    leads = [equal.leads(*equal.draw(rng)).values() for _ in range(20)]
    assert sum(any(lead.low > 0 or lead.high < 0 for lead in one) for one in leads) <= 1
    assert unequal.leads(*unequal.draw(rng))["judge 0"].low > 0


def test_judges_that_never_differ_still_have_a_width():
    world = World()
    judges, labels = world.draw(np.random.default_rng(5))
    lead = world.leads({"a": judges["judge 0"], "b": judges["judge 0"]}, labels)["a"]
    assert lead.low < -0.01 < lead.estimate == 0 < 0.01 < lead.high


def test_quirks_are_no_family_preference_and_a_real_one_is_found():
    rng, world = np.random.default_rng(6), ("9 by 9, 4 families", "independent", "1 to 5", 200)
    quirky = [family_trial(rng, *world) for _ in range(40)]
    assert sum(any(effect.low > 0 for effect in (*one.judges.values(), one.overall)) for one in quirky) <= 2
    assert sum(family_trial(rng, *world, preference=1).judges["judge 0"].low > 0 for _ in range(10)) >= 9


def test_the_family_effect_is_a_regressions_coefficient():
    judges, labels = World(errors=(0.5,) * 4).draw(np.random.default_rng(7), 0.5 * np.eye(4))
    families = {name: {family} for name, family in zip(judges, "abcx", strict=True)}
    found = audit.family_effects(judges, labels, np.arange(400) % 4, judge_families=families, system_families="abcd")
    judge, system = np.arange(1600) // 400, np.arange(1600) % 4
    design = np.c_[np.eye(4)[judge, :3] * (judge == system)[:, None], np.eye(4)[judge], np.eye(4)[system, 1:]]
    fit = sm.OLS(np.concatenate([scores - labels.mean for scores in judges.values()]), design).fit()
    assert [effect.estimate for effect in found.judges.values()] == pytest.approx(fit.params[:3])
    assert (found.overall.estimate, found.unrelated_pairs) == pytest.approx((fit.params[:3].mean(), 13))


def test_two_families_cannot_show_a_preference():
    judges, labels = World(errors=(0.5,) * 4).draw(np.random.default_rng(8), np.kron(np.eye(2), np.ones((2, 2))))
    families = {name: {family} for name, family in zip(judges, "aabb", strict=True)}
    found = audit.family_effects(judges, labels, np.arange(400) % 4, judge_families=families, system_families="aabb")
    assert {effect.status for effect in found.judges.values()} == {"blocked"}
