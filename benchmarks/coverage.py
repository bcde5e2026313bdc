"""How often a gate passes a system that sits exactly on its threshold, on simulated evaluations.

    python benchmarks/coverage.py [--trials N] [GROUP...]

That is the risk: how often a 95% interval lies wholly above the truth, or wholly below it if that is more often. Exits
1 if a cell's risk is significantly above its limit, which is 3%, or 5% for ten looks.
"""

import argparse
import itertools
import sys
from collections.abc import Callable, Iterator
from functools import partial

import family
import numpy as np
from risks import agreement, collapses, looks, means
from risks.cells import Cell, simulate

CELLS: dict[str, Callable[[], Iterator[Cell]]] = {
    "scores": means.scores,
    "collapses": means.collapses,
    "noisy": collapses.noisy,
    "regressions": means.regressions,
    "comparisons": means.comparisons,
    "overlapping": means.overlapping,
    "clusters": lambda: itertools.chain(means.clusters(), means.large_clusters(), means.bad_clusters()),
    "broken_clusters": collapses.broken_clusters,
    "missing": means.missing,
    "ladder": means.ladder,
    "probe": means.probe,
    "corrected": means.corrected,
    "leaderboard": means.leaderboard,
    "pairwise": agreement.pairwise,
    "alpha": agreement.alpha,
    "kappa": lambda: itertools.chain(agreement.validity("kappa"), agreement.lapses()),
    **{key: partial(agreement.validity, key) for key in ("false_pass", "false_fail")},
    "third_look": looks.third_look,
    "looks": looks.looks,
    "limits": collapses.limits,
}


def measure(group: str, trials: int) -> int:
    """Prints each cell, and returns how many fall short."""
    outcomes = []
    for cell in CELLS[group]():
        found = simulate(cell, trials)
        if not found.holds:
            # Among hundreds of cells a few look short by chance, and more trials tell which are.
            found = simulate(cell, 10 * trials)
        outcomes.append(found)
        figures = f"risk {found.risk:5.1%}  covers {found.coverage:6.1%}  width {found.width:.3f}"
        print(f"{group:16}{cell.name:76}{figures}{'' if found.holds else '  SHORT'}", flush=True)
    risks, short = [found.risk for found in outcomes], sum(not found.holds for found in outcomes)
    print(
        f"{group}: {len(outcomes)} cells, median risk {np.median(risks):.1%}, highest {max(risks):.1%}, "
        f"lowest coverage {min(found.coverage for found in outcomes):.1%}, {short} short"
    )
    return short


def more_items(trials: int) -> int:
    """`likely` promises 80% if the estimate is right, and `most` 90%."""
    short = 0
    for n in (30, 60, 300):
        settled = looks.advice(n, trials)
        holds = settled["likely, if the estimate is right"] >= 0.75 and settled["most"] >= 0.85
        figures = "; ".join(f"{name} {share:.0%}" for name, share in settled.items())
        print(f"more_items  n={n}, settled by {figures}{'' if holds else '  SHORT'}")
        short += not holds
    return short


GROUPS = {
    **{group: partial(measure, group) for group in CELLS},
    "more_items": more_items,
    # It has many more cells than any other group.
    "family": lambda trials: family.measure(trials * 2 // 5),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    sys.exit(sum(GROUPS[group](arguments.trials) for group in arguments.groups or GROUPS) > 0)
