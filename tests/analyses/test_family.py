import itertools
import random
import re
from typing import get_args

import numpy as np
import pytest
from support.ladders import JUDGES, instrument, ladder_of
from support.projects import outputs, passes
from support.reports import page_text

from eval_assets.analyses.ladder.advice import advice
from eval_assets.analyses.ladder.model import Conclusion, Decomposed
from eval_assets.release import project_at
from eval_assets.results import load

pytestmark = pytest.mark.journeys


def judged(leniency):
    """People and the other judge see the truth; the own judge also passes a share of each system's failures."""
    rng, scores = random.Random(3), {}
    for system, rate in {"a": 0.55, "c": 0.9}.items():
        truth = [int(rng.random() < rate) for _ in range(600)]
        scores |= {(system, "p"): truth, (system, "other"): truth}
        scores[system, "own"] = [int(t or rng.random() < leniency[system]) for t in truth]
    return scores


def test_an_equally_lenient_judge_is_not_called_family_preference(project):
    family = ladder_of(project, judged({"a": 0.5, "c": 0.5}), 600, control="c")["family_effect"]
    assert family["low"] > 0
    assert not family["family_preference"] and "lenient" in family["verdict"]


def test_leniency_toward_its_own_family_alone_is(project):
    scores = judged({"a": 0.6, "c": 0.05})
    family = ladder_of(project, scores, 600, control="c")["family_effect"]

    swap = {s: (sum(scores[s, "own"]) - sum(scores[s, "other"])) / 600 for s in "ac"}
    assert family["estimate"] == pytest.approx(swap["a"] - swap["c"])
    assert family["family_preference"]


def test_the_name_is_withheld_when_people_did_not_score_the_control(project):
    scores = judged({"a": 0.6, "c": 0.05})
    del scores["c", "p"]
    family = ladder_of(project, scores, 600, control="c")["family_effect"]
    assert (family["low"] > 0, family["family_preference"], family["matched"]) == (True, False, None)


def test_the_name_is_withheld_when_labels_of_the_control_are_missing(project):
    scores = judged({"a": 0.6, "c": 0.05})
    scores["c", "p"] = scores["c", "p"][:400]
    family = ladder_of(project, scores, 600, control="c")["family_effect"]
    assert (family["family_preference"], family["matched"]["status"]) == (False, "blocked")


def test_the_name_is_withheld_on_a_triage_queue(project):
    instruments = JUDGES | {"people": instrument("p", "human", sampling="targeted")}
    family = ladder_of(project, judged({"a": 0.6, "c": 0.05}), 600, instruments, control="c")["family_effect"]
    assert (family["family_preference"], family["targeted"]) == (False, True)


def test_peoples_gaps_on_the_controls_repeats_do_not_block_the_effect_of_the_judges(project):
    rows = [row for s in "ac" for row in outputs(s, range(80), input=lambda i: f"Q{i // 2}")]
    scores = {(s, who): passes(60, 80) for s in "ac" for who in ("own", "other", "p")} | {("c", "p"): passes(60, 70)}
    family = ladder_of(project, scores, 80, rows=rows, control="c")["family_effect"]
    assert (family["status"], family["n"], family["matched"]["status"]) == ("ok", 40, "blocked")


def test_the_controls_items_outside_a_random_sample_are_not_missing(project):
    instruments = JUDGES | {"people": instrument("p", "human", sampling="random", sample_size=60)}
    scores = {(s, who): passes(30, n) for s, n in {"a": 200, "c": 206}.items() for who in ("own", "other")}
    rows = outputs("a", range(200)) + outputs("c", range(206))
    family = ladder_of(project, scores | {("a", "p"): passes(30, 60)}, 0, instruments, rows, control="c")[
        "family_effect"
    ]
    assert (family["status"], family["n"], family["missing"]) == ("ok", 60, 0)


def flipped(size, rates, errors, lifts=None, seed=0):
    """Each rater flips the truth at its rate of `errors`, then passes a further share of a system, by `lifts`."""
    rng, scores = np.random.default_rng(seed), {}
    for system, rate in zip("ac", rates, strict=True):
        truth = rng.random(size) < rate
        for rater, error in errors.items():
            lifted = rng.random(size) < (lifts or {}).get((system, rater), 0)
            scores[system, rater] = ((truth ^ (rng.random(size) < error)) | lifted).astype(int).tolist()
    return scores


def faces(project):
    return page_text(project), (project.reports / "summary.md").read_text(encoding="utf-8")


def test_a_judge_that_errs_less_is_not_accused_and_is_the_one_to_keep(project):
    scores = flipped(1000, (0.9, 0.55), {"own": 0.05, "other": 0.3, "p": 0.15})
    family = ladder_of(project, scores, 1000, control="c")["family_effect"]

    assert family["low"] > 0
    assert not family["established"] and not family["family_preference"]
    assert family["conclusion"] == "cannot_tell" and all("The data cannot tell" in text for text in faces(project))
    assert family["matched"]["low"] < 0 < family["matched"]["high"]
    assert project.query("SELECT established FROM ladder WHERE kind = 'family_effect'") == [(False,)]
    assert all("keep “own”" in text and "favours its own family" not in text for text in faces(project))


def test_a_judge_that_inflates_the_control_is_named_though_no_step_moves(project):
    scores = flipped(600, (0.55, 0.8), {"own": 0, "other": 0, "p": 0}, {("c", "other"): 0.7})
    found = ladder_of(project, scores, 600, control="c")

    assert not any(step["established"] for step in found["steps"])
    assert found["family_effect"]["conclusion"] == "other_judge_departs"
    assert "It is “other” that departs from people: it favours c over a" in found["family_effect"]["verdict"]
    assert found["family_effect"]["scores"]["other"]["c"] == pytest.approx(np.mean(scores["c", "other"]))
    assert all("It is “other” that departs" in text and "keep “own”" in text for text in faces(project))


@pytest.mark.parametrize(("other_errs", "kept"), [(0.02, ["other"]), (0.3, [])])
def test_a_preference_sends_the_reader_to_the_other_judge_only_if_that_is_the_better(project, other_errs, kept):
    scores = flipped(600, (0.6, 0.6), {"own": 0.02, "other": other_errs, "p": 0.02}, {("a", "own"): 0.6})
    family = ladder_of(project, scores, 600, control="c")["family_effect"]

    assert (family["conclusion"], family["established"]) == ("preference", True)
    assert ("“other” agrees less with people" in family["verdict"]) == (not kept)
    assert all(re.findall("keep “(.+?)”", text) == kept for text in faces(project))


def test_two_judges_that_lean_the_same_way_are_not_a_family_preference(project):
    lifts = {("a", "own"): 0.7, ("a", "other"): 0.7}
    family = ladder_of(project, flipped(600, (0.6, 0.6), {"own": 0, "other": 0, "p": 0}, lifts), 600, control="c")[
        "family_effect"
    ]
    assert family["conclusion"] == "cannot_tell" and "“other” may do the same" in family["verdict"]


@pytest.mark.parametrize(("better", "conclusion"), [("lower", "preference"), ("higher", "not_shown")])
def test_the_direction_follows_the_rubric_whichever_judge_comes_first(project, better, conclusion):
    scores = {cell: [5 - 4 * score for score in values] for cell, values in judged({"a": 0.6, "c": 0.05}).items()}
    rubric = {"rubric": {"scale": [1, 5], "criteria": ["good"], "better": better}}
    instruments = {name: JUDGES[name] for name in ("other", "own", "people")}
    family = ladder_of(project, scores, 600, instruments, settings=rubric, control="c")["family_effect"]
    assert (family["own_judge"], family["conclusion"]) == ("own", conclusion)


def test_raters_that_only_one_system_had_do_not_enter_the_test(project):
    scores = flipped(300, (0.7, 0.8), {"own": 0.2, "other": 0.3, "p": 0.2, "q": 0.2, "r": 0.2})
    instruments = JUDGES | {"people": instrument(["p", "q", "r"], "human")}

    def matched(*absent):
        kept = {cell: values for cell, values in scores.items() if cell not in absent}
        found = ladder_of(type(project)(project.root / str(len(absent))), kept, 300, instruments, control="c")
        return found["family_effect"]["matched"]

    uneven = matched(("c", "p"), ("c", "q"))
    assert uneven == matched(*((system, rater) for system in "ac" for rater in "pq"))
    assert uneven != matched()


def test_copies_of_an_item_in_one_cluster_add_no_certainty(project):
    scores = flipped(80, (0.6, 0.6), {"own": 0.1, "other": 0.1, "p": 0.1})
    once = ladder_of(type(project)(project.root / "once"), scores, 80, control="c")["family_effect"]["matched"]
    rows = [row for system in "ac" for row in outputs(system, range(320), topic=lambda i: f"t{i % 80}")]
    copied = {cell: values * 4 for cell, values in scores.items()}
    found = ladder_of(project, copied, 320, rows=rows, settings={"cluster": "topic"}, control="c")["family_effect"]
    assert (found["matched"]["n"], found["matched"]["clusters"]) == (320, 80)
    assert (found["matched"]["low"], found["matched"]["high"]) == pytest.approx((once["low"], once["high"]), abs=0.005)


def test_a_judge_that_passes_everything_is_not_the_one_to_keep(project):
    scores = flipped(600, (0.95, 0.95), {"own": 0, "other": 0.15, "p": 0}, {("a", "own"): 1, ("c", "own"): 1})
    found = ladder_of(project, scores, 600, control="c")["steps"][0]["against_people"]
    assert found["high"] < 0 and found["closer"] is None
    assert not any("keep “" in text for text in faces(project))


@pytest.mark.parametrize("seed", range(4))
def test_no_advice_points_to_the_judge_that_agrees_less_with_people(project, seed):
    rng = np.random.default_rng(seed)
    errors = dict(zip(("own", "other", "p"), [*rng.permutation([0.02, rng.uniform(0.05, 0.35)]), 0.05], strict=True))
    lifts = {(system, judge): rng.choice([0, 0, 0.7]) for system in "ac" for judge in ("own", "other")}
    scores = flipped(300, rng.uniform(0.4, 0.9, 2), errors, lifts, seed)
    instruments = {name: JUDGES[name] for name in [*rng.permutation(["own", "other"]).tolist(), "people"]}
    step = ladder_of(project, scores, 300, instruments, control="c")["steps"][0]

    wrong = {
        judge: np.mean([np.not_equal(scores[s, judge], scores[s, "p"]) for s in "ac"]) for judge in ("own", "other")
    }
    worse = max(wrong, key=wrong.get)
    assert step["against_people"]["distances"] == pytest.approx(wrong)
    assert step["against_people"]["closer"] != worse
    for text in faces(project):
        assert f"keep “{worse}”" not in text and f"“{worse}” agrees better" not in text
        assert worse == "own" or "Judge with another model family" not in text


def test_whatever_is_concluded_the_advice_keeps_no_judge_but_the_closer_one(project):
    found = ladder_of(project, judged({"a": 0.6, "c": 0.05}), 600, control="c")
    config = project_at(project.root).suite(project.name).config
    step, family = found["steps"][0], found["family_effect"]
    for conclusion, closer, established in itertools.product(
        get_args(Conclusion), ("own", "other", None), (True, False)
    ):
        family["conclusion"], step["against_people"]["closer"], step["established"] = conclusion, closer, established
        for fix in advice(config, load(Decomposed, found)):
            assert set(re.findall("keep “(.+?)”", fix.text)) <= {closer}
            assert closer == "other" or fix.title != "Judge with another model family"
