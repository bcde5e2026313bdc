"""A few seeded cells of benchmarks/coverage.py. Each holds its risk, and would not without one of the guards."""

import importlib
from pathlib import Path

import pytest

from eval_assets.stats.means import Mean, SumOfMeans

# The guard: what switches it off, the group and name of a cell that needs it, and the trials that show this.
GUARDS = {
    "pseudo-observation": ({"bounds.PSEUDO_WEIGHT": 0}, "means.comparisons", "paired, pass 95%, n=20", 300),
    "caution in small samples": (
        {"bounds._caution": lambda n, tail: 1},
        "looks.third_look",
        "1-5 high minus 1-5 middle, n=5",
        600,
    ),
    "room for a collapse": (
        {"samples.tightness": lambda spread, fade: 0},
        "means.collapses",
        "90 give or take 3, 3% collapse, n=60",
        200,
    ),
    "room for a rare win": ({"samples.SCORE_FADE": (0, 1e-9)}, "means.collapses", "rare wins, n=20", 200),
    "room among scores that vary": (
        {"samples.SCORE_FADE": (0.06, 0.1)},
        "collapses.noisy",
        "score, 70 to 100, 5% break, n=30",
        200,
    ),
    "room among differences that vary": (
        {"samples.DIFFERENCE_FADE": (0.06, 0.09)},
        "collapses.noisy",
        "paired, pass 96%, 5 repeats, 5% break, n=30",
        300,
    ),
    "room for a cluster that breaks whole": (
        {"bounds.Shape.of_clusters": lambda shape, hidden: shape},
        "collapses.broken_clusters",
        "paired, pass 90%, 30 clusters of 10, 5% break",
        400,
    ),
    "room for a regression": (
        {"means.DIFFERENCE_ROOM": 0},
        "means.regressions",
        "pass 50%, steps of 0, 6% collapse, n=60",
        200,
    ),
    "effective number of clusters": (
        {"samples.effective_count": len},
        "means.large_clusters",
        "score, pass 50%, one cluster of 40 among pairs",
        150,
    ),
    "worst case for missing scores": (
        {"contrast._filled": lambda terms, scale, clusters, side: without_gaps(terms, scale, clusters)},
        "means.missing",
        "1-5 high, n=1000",
        60,
    ),
    "room for a disagreement": (
        {"chance._room_for_disagreement": lambda *_: 0},
        "agreement.lapses",
        "pass 70%, correlation 0.999 with lapses, 1 outputs an item, n=30",
        40,
    ),
    "reach of agreement's upper bound": (
        {"chance.UPPER_REACH": 1},
        "agreement.alpha",
        "ordinal, 1-5 middle, clusters of 10, n=100",
        150,
    ),
    "stricter later looks": (
        {"look_confidence": lambda confidence, look: confidence},
        "looks.looks",
        "1-5 high minus 1-5 middle, 20 items and 20 more each time",
        150,
    ),
}


def without_gaps(terms, scale, clusters):
    complete = ~(terms[0].absent | terms[1].absent)
    return SumOfMeans([Mean(term.weight, term.scores, complete) for term in terms], scale, clusters)


@pytest.mark.parametrize("guard", GUARDS)
def test_a_gate_keeps_its_risk_only_with_each_guard(guard, monkeypatch):
    switches, group, name, trials = GUARDS[guard]
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    module, function = group.split(".")
    cell = next(cell for cell in getattr(importlib.import_module(f"risks.{module}"), function)() if cell.name == name)
    simulate = importlib.import_module("risks.cells").simulate

    assert simulate(cell, trials).holds
    for target, value in switches.items():
        monkeypatch.setattr(f"eval_assets.stats.{target}", value)
    assert not simulate(cell, trials).holds
