import random

import krippendorff
import numpy as np
import pytest
from statsmodels.stats.inter_rater import cohens_kappa
from support.projects import outputs, passes, ratings

INSTRUMENTS = {
    "judge": {"kind": "model", "ratings": "ratings.csv", "where": {"rater": "judge"}},
    "people": {"kind": "human", "ratings": "people.csv"},
}


def agreement(project, judge, people, **settings):
    project.write("people.csv", [row for rater, scores in people.items() for row in ratings("a", scores, rater=rater)])
    project.suite(outputs("a", range(len(judge))), ratings("a", judge), instruments=INSTRUMENTS, **settings)
    return project.evaluate()["agreement"]


def test_alpha_with_gaps_matches_the_krippendorff_package(project):
    rng = random.Random(5)
    truth = [rng.randint(1, 5) for _ in range(80)]
    people = {
        who: {
            i: min(5, max(1, t + rng.randint(-1, 1))) for i, t in enumerate(truth) if who == "p" or rng.random() < 0.7
        }
        for who in "pqr"
    }
    found = agreement(project, truth, people, rubric={"scale": [1, 5], "criteria": ["good"]})

    table = [[scores.get(i, np.nan) for i in range(80)] for scores in people.values()]
    expected = {
        level: krippendorff.alpha(table, level_of_measurement=level) for level in ("nominal", "ordinal", "interval")
    }
    assert {level: f["estimate"] for level, f in found["people"]["alpha_levels"].items()} == pytest.approx(expected)
    assert found["people"]["criteria"]["good"]["alpha"]["estimate"] == pytest.approx(expected["ordinal"])

    # Against a random rater: each output's ratings share one unit of weight.
    counts = np.zeros((5, 5))
    for item, verdict in enumerate(truth):
        given = [scores[item] for scores in people.values() if item in scores]
        np.add.at(counts[verdict - 1], np.array(given) - 1, 1 / len(given))
    assert found["judge"]["against"]["people"]["kappa"]["estimate"] == pytest.approx(
        cohens_kappa(counts, wt="quadratic").kappa
    )


def test_kappa_is_undefined_when_all_pass_everything(project):
    found = agreement(project, [1] * 30, {"p": [1] * 30, "q": [1] * 30})
    assert found["judge"]["against"]["people"]["kappa"]["estimate"] is None
    assert (found["people"]["alpha"]["estimate"], found["people"]["pairwise"]["estimate"]) == (None, 1)


def test_a_judge_that_always_passes(project):
    found = agreement(project, [1] * 100, {"p": passes(90, 100)})
    against = found["judge"]["against"]["people"]
    assert [against[metric]["estimate"] for metric in ("false_pass", "false_fail", "kappa")] == pytest.approx([1, 0, 0])
    assert found["people"]["alpha"]["status"] == "blocked"
