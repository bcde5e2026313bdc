"""Items or whole clusters that break, while the others show the ordinary noise that could hide this."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from eval_assets import stats
from eval_assets.stats import Interval

from .cells import Cell, Rng
from .populations import HIGH, PERCENT, Scores, passing, points

UPPER_THIRD = Scores("70 to 100", np.linspace(70, 100, 3001), (0, 100))
FOURS_AND_FIVES = points("4s and 5s", 0, 0, 0, 50, 50)
# The share that breaks is about the worst for each size: a sample misses it one time in five.
SIZES = ((10, 0.15), (20, 0.07), (30, 0.05), (60, 0.03), (100, 0.02))


def breaking(design: str, x: Scores, count: int, share: float, size: int = 1, repeats: int = 1) -> Cell:
    """`count` clusters of `size` items. Each system draws its own scores, and the new one breaks `share` of them."""
    labels = np.arange(count).repeat(size)
    options = {"scale": x.scale, "clusters": labels if size > 1 else None}

    def trial(rng: Rng) -> Interval:
        old, new = x(rng.standard_normal((2, repeats, len(labels)))).mean(axis=1)
        new[rng.random(count)[labels] < share] = x.scale[0]
        if design == "score":
            return stats.score_interval(new, **options)
        if design == "paired":
            return stats.paired_interval(new, old, **options)
        return stats.independent_interval(new, old, scale=x.scale, clusters=(labels, labels) if size > 1 else None)

    scores = x.name + (f", {repeats} repeats" if repeats > 1 else "")
    sample = f"{count} clusters of {size}, {share:.0%} break" if size > 1 else f"{share:.0%} break, n={count}"
    return Cell(f"{design}, {scores}, {sample}", trial, share * (x.scale[0] - x.mean) + (design == "score") * x.mean)


def broken_clusters() -> Iterator[Cell]:
    layouts = ((12, 5, 0.1), (15, 10, 0.1), (30, 10, 0.05), (60, 2, 0.03))
    for design, x, (count, size, share) in itertools.product(
        ("score", "paired", "spanning"), (passing(90), passing(95), HIGH), layouts
    ):
        yield breaking(design, x, count, share, size)


def noisy() -> Iterator[Cell]:
    for n, share in SIZES:
        cell = partial(breaking, count=n, share=share)
        yield from (cell("score", x) for x in (UPPER_THIRD, PERCENT))
        yield from (cell(design, passing(96), repeats=5) for design in ("score", "paired"))


def limits() -> Iterator[Cell]:
    """Where the risk is known to exceed 3%: the values vary just too much to get room for a collapse."""
    for n, share in SIZES:
        cell = partial(breaking, count=n, share=share)
        scores = [FOURS_AND_FIVES, Scores("45 to 100", np.linspace(45, 100, 3001), (0, 100))]
        cells = [cell("score", x) for x in scores]
        cells += [
            cell(design, x) for design in ("paired", "independent") for x in (FOURS_AND_FIVES, PERCENT, UPPER_THIRD)
        ]
        cells += [cell("paired", passing(92), repeats=5)]
        yield from (found._replace(limit=0.1) for found in cells)
