"""Agreement among raters, and between a judge and people."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from eval_assets import stats
from eval_assets.stats import Interval

from .cells import Cell, Rng
from .populations import HIGH, MIDDLE, PAIRS, SKEWED, Scores, items, passing, related

# Where the truth has no closed form it is the estimate on this many items, whose error is far below any width here.
POPULATION = 200_000


def estimated(name: str, trial: Callable[..., Interval], sizes: tuple[int, ...]) -> Iterator[Cell]:
    truth = cache(lambda: trial(np.random.default_rng(0), n=POPULATION).estimate)
    return (Cell(f"{name}, n={n}", partial(trial, n=n), truth) for n in sizes)


def agreement(measure: Callable[..., Interval], x: Scores, label: str = "") -> Iterator[Cell]:
    def trial(rng: Rng, n: int, raters: int, correlation: float, per_cluster: int) -> Interval:
        labels = np.arange(n) // per_cluster
        ratings = x(related(rng, related(rng, rng.standard_normal(n)[labels], 0.4)[0], correlation, raters))
        kept = rng.random(ratings.shape) < (1 if raters == 2 else 0.75)
        outputs = kept.nonzero()[1]
        return measure(outputs, ratings[kept], clusters=labels[outputs] if per_cluster > 1 else None)

    for raters, correlation in ((2, 0.4), (2, 0.9), (2, 0.995), (4, 0.7)):
        name = f"{label}{x.name}, {raters} raters, correlation {correlation}"
        yield from estimated(name, partial(trial, raters=raters, correlation=correlation, per_cluster=1), (20, 60, 300))
    clustered = partial(trial, raters=2, correlation=0.7, per_cluster=10)
    yield from estimated(f"{label}{x.name}, clusters of 10", clustered, (100,))


def pairwise() -> Iterator[Cell]:
    for x in (passing(70), passing(95), HIGH):
        yield from agreement(stats.pairwise_agreement, x)


def alpha() -> Iterator[Cell]:
    levels = {"nominal": (passing(70), passing(95), MIDDLE), "ordinal": (MIDDLE, HIGH), "interval": (HIGH, SKEWED)}
    for level, populations in levels.items():
        for x in populations:
            yield from agreement(partial(stats.krippendorff_alpha, level=level), x, f"{level}, ")


def lapses() -> Iterator[Cell]:
    def trial(rng: Rng, n: int, x: Scores, correlation: float, per_item: int) -> Interval:
        """On one item in twenty, the judge's scores have nothing to do with the outputs."""
        units = np.arange(n * per_item) // per_item
        views = items(rng, len(units), correlation, 2)
        judge = x(np.where(rng.random(n)[units] < 0.05, rng.standard_normal(len(units)), views[0]))
        return stats.judge_validity(judge, x(views[1]), scale=x.scale, binary=False, units=units)["kappa"]

    for x, correlation, per_item in itertools.product((passing(70), MIDDLE, HIGH, SKEWED), (0.9, 0.999), (1, 5)):
        name = f"{x.name}, correlation {correlation} with lapses, {per_item} outputs an item"
        yield from estimated(name, partial(trial, x=x, correlation=correlation, per_item=per_item), (30, 100))


def validity(key: str) -> Iterator[Cell]:
    def trial(rng: Rng, n: int, judge: Scores, people: Scores, raters: int, correlation: float) -> Interval:
        views = items(rng, n, correlation, 1 + raters)
        rated = people(views[1:])
        options = {"scale": judge.scale, "binary": judge.scale == (0, 1), "people_square": (rated**2).mean(axis=0)}
        return stats.judge_validity(judge(views[0]), rated.mean(axis=0), **options)[key]

    pairs = [*PAIRS[:2], (passing(94), passing(71)), *([(HIGH, MIDDLE), (HIGH, HIGH)] if key == "kappa" else [])]
    for (a, b), (raters, correlation) in itertools.product(pairs, ((1, 0.5), (1, 0.9), (1, 0.995), (3, 0.7))):
        name = f"{a.name} against {b.name}, {raters} raters, correlation {correlation}"
        run = partial(trial, judge=a, people=b, raters=raters, correlation=correlation)
        yield from estimated(name, run, (20, 60, 300))
