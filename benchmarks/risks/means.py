"""Scores, and every kind of sum of their means."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from eval_assets import stats
from eval_assets.stats import Interval, Term

from .cells import Cell, Rng
from .populations import (
    DISASTER,
    HIGH,
    MIDDLE,
    NEAR_PERFECT,
    PAIRS,
    PERCENT,
    RARE_WINS,
    SKEWED,
    TIGHT,
    Scores,
    beta,
    collapsing,
    items,
    passing,
    related,
    wins,
)


def single(rng: Rng, x: Scores, n: int, criteria: int = 1) -> Interval:
    return stats.score_interval(x(items(rng, n, 0.5, criteria)).mean(axis=0), scale=x.scale)


def scores() -> Iterator[Cell]:
    for n in (5, 10, 20, 60, 300):
        for x in (*map(passing, (50, 80, 94, 98)), MIDDLE, HIGH, DISASTER, PERCENT, SKEWED):
            yield Cell(f"{x.name}, n={n}", partial(single, x=x, n=n), x.mean)
        for x in (passing(90), HIGH):
            yield Cell(f"mean of 5 criteria, {x.name}, n={n}", partial(single, x=x, n=n, criteria=5), x.mean)


def collapses() -> Iterator[Cell]:
    tight = [collapsing(TIGHT, 3), collapsing(TIGHT, 10), collapsing(beta("90 give or take 5", 31, 3.5, 100), 5)]
    for x, n in itertools.product([*tight, RARE_WINS, wins("some wins", -6, 5.5)], (10, 20, 40, 60, 100, 300)):
        yield Cell(f"{x.name}, n={n}", partial(single, x=x, n=n), x.mean)


def regression(rng: Rng, old: Scores, n: int, share: float, step: float = 0, **options: Any) -> Interval:
    """The new system ties with the old, but `share` of its items collapse, and a tenth move by `step`."""
    before = old(rng.standard_normal(n))
    after = np.clip(before + rng.choice([-step, 0, step], n, p=[0.05, 0.9, 0.05]), *old.scale)
    return stats.paired_interval(
        np.where(rng.random(n) < share, old.scale[0], after), before, scale=old.scale, **options
    )


def regressions() -> Iterator[Cell]:
    kinds = ((passing(50), 0), (passing(90), 0), (HIGH, 0), (MIDDLE, 1), (TIGHT, 0.5), (RARE_WINS, 0))
    for (old, step), share, n in itertools.product(kinds, (0.03, 0.06, 0.2), (20, 60, 100, 300)):
        name = f"{old.name}, steps of {step}, {share:.0%} collapse, n={n}"
        yield Cell(name, partial(regression, old=old, n=n, share=share, step=step), share * (old.scale[0] - old.mean))


def comparisons() -> Iterator[Cell]:
    def paired(rng: Rng, a: Scores, b: Scores, n: int) -> Interval:
        u, v = items(rng, n, 0.7, 2)
        return stats.paired_interval(a(u), b(v), scale=a.scale)

    def independent(rng: Rng, a: Scores, b: Scores, n: int) -> Interval:
        return stats.independent_interval(a(rng.standard_normal(n)), b(rng.standard_normal(3 * n)), scale=a.scale)

    for design, (a, b), n in itertools.product(
        (paired, independent), [*PAIRS, (DISASTER, NEAR_PERFECT), (collapsing(TIGHT, 4), TIGHT)], (5, 10, 20, 60, 300)
    ):
        yield Cell(f"{design.__name__}, {a.name}, n={n}", partial(design, a=a, b=b, n=n), a.mean - b.mean)


def overlapping() -> Iterator[Cell]:
    def trial(rng: Rng, a: Scores, b: Scores, shared: int, own_a: int, own_b: int) -> Interval:
        u, v = items(rng, own_a + shared + own_b, 0.8, 2)
        first, second = dict(enumerate(a(u)[: own_a + shared])), dict(enumerate(b(v)[own_a:], own_a))
        return stats.overlapping_interval(first, second, scale=a.scale)

    for (a, b), sizes in itertools.product(
        [*PAIRS, (collapsing(TIGHT, 4), TIGHT)],
        ((30, 30, 30), (55, 3, 2), (3, 20, 60), (10, 10, 10), (200, 12, 1), (40, 1, 1)),
    ):
        name = f"{a.name}, shared and own {sizes}"
        yield Cell(name, lambda rng, a=a, b=b, sizes=sizes: trial(rng, a, b, *sizes), a.mean - b.mean)


def missing() -> Iterator[Cell]:
    def trial(rng: Rng, a: Scores, b: Scores, n: int) -> Interval:
        """System a loses the scores of its worst 5%."""
        u, v = items(rng, n, 0.7, 2)
        return stats.paired_interval(np.where(u < np.sort(u)[n // 20], np.nan, a(u)), b(v), scale=a.scale)

    for (a, b), n in itertools.product(PAIRS, (20, 60, 1000)):
        yield Cell(f"{a.name}, n={n}", partial(trial, a=a, b=b, n=n), a.mean - b.mean)


def clusters() -> Iterator[Cell]:
    def trial(rng: Rng, design: str, a: Scores, b: Scores, count: int, unequal: bool) -> Interval:
        sizes = np.ceil(rng.lognormal(1.5, 1, count)).astype(int) if unequal else np.full(count, 5)
        labels = np.repeat(np.arange(count), sizes)
        u, v = (related(rng, quality[labels], 0.5)[0] for quality in items(rng, count, 0.5, 2))
        if design == "score":
            return stats.score_interval(a(u), scale=a.scale, clusters=labels)
        if design == "paired":
            return stats.paired_interval(a(u), b(v), scale=a.scale, clusters=labels)
        return stats.independent_interval(a(u), b(v), scale=a.scale, clusters=(labels, labels))

    for design, (a, b), count, unequal in itertools.product(("score", "paired", "spanning"), PAIRS, (10, 30), (0, 1)):
        yield Cell(
            f"{design}, {a.name}, {count} {'unequal' if unequal else 'equal'} clusters",
            partial(trial, design=design, a=a, b=b, count=count, unequal=unequal),
            a.mean - (0 if design == "score" else b.mean),
        )


def large_clusters() -> Iterator[Cell]:
    def trial(rng: Rng, x: Scores, size: int) -> Interval:
        """One cluster of `size` items among twenty of two. The items of a cluster are nearly alike."""
        labels = np.arange(21).repeat([size] + [2] * 20)
        quality = related(rng, rng.standard_normal(21)[labels], 0.9)[0]
        return stats.score_interval(x(quality), scale=x.scale, clusters=labels)

    for x, size in itertools.product((passing(50), MIDDLE, beta("0-100 middle", 4, 4, 100)), (15, 40)):
        yield Cell(f"score, {x.name}, one cluster of {size} among pairs", partial(trial, x=x, size=size), x.mean)


def bad_clusters() -> Iterator[Cell]:
    def trial(rng: Rng, x: Scores, count: int, paired: bool) -> Interval:
        """Clusters of twenty items, of which 5% collapse whole."""
        labels = np.arange(count).repeat(20)
        old = x(rng.standard_normal(len(labels)))
        new = np.where(rng.random(count)[labels] < 0.05, x.scale[0], old)
        if paired:
            return stats.paired_interval(new, old, scale=x.scale, clusters=labels)
        return stats.score_interval(new, scale=x.scale, clusters=labels)

    for x, count, paired in itertools.product((passing(95), HIGH), (10, 40, 100), (False, True)):
        name = f"{'paired' if paired else 'score'}, {x.name}, {count} clusters of which some collapse"
        truth = 0.05 * (x.scale[0] - x.mean) + (0 if paired else x.mean)
        yield Cell(name, partial(trial, x=x, count=count, paired=paired), truth)


def ladder() -> Iterator[Cell]:
    def trial(rng: Rng, judge: Scores, people: Scores, n: int, raters: int) -> Interval:
        views = items(rng, n, 0.7, 1 + raters)
        return stats.paired_interval(judge(views[0]), people(views[1:]).mean(axis=0), scale=judge.scale)

    pairs = [*PAIRS, (passing(94), passing(71)), (passing(99), passing(96))]
    for (a, b), n, raters in itertools.product(pairs, (20, 60, 300), (2, 5)):
        name = f"{a.name} to {raters} raters, n={n}"
        yield Cell(name, partial(trial, judge=a, people=b, n=n, raters=raters), a.mean - b.mean)


def probe() -> Iterator[Cell]:
    weights = (1, -1, -1, 1)

    def trial(rng: Rng, four: list[Scores], n: int, paired: bool) -> Interval:
        views = items(rng, n if paired else 2 * n, 0.8, 4)
        members = [None] * 4 if paired else [np.arange(2 * n) < n] * 2 + [np.arange(2 * n) >= n] * 2
        terms = [Term(w, x(view), member=m) for w, x, view, m in zip(weights, four, views, members, strict=True)]
        return stats.contrast_interval(terms, scale=four[0].scale)

    fours = [list(map(passing, rates)) for rates in ((85, 60, 70, 65), (98, 92, 96, 96), (90, 90, 90, 90))]
    for four, n, paired in itertools.product([*fours, [HIGH, MIDDLE, HIGH, HIGH]], (20, 60, 300), (True, False)):
        name = f"{four[0].name}, {'paired' if paired else 'two samples'}, n={n}"
        yield Cell(name, partial(trial, four=four, n=n, paired=paired), np.dot(weights, [x.mean for x in four]))


def corrected() -> Iterator[Cell]:
    def trial(rng: Rng, judge: Scores, people: Scores, labels: int, correlation: float) -> Interval:
        u, v = items(rng, 1000, correlation, 2)
        subset = np.where(np.arange(1000) < labels, people(v), np.nan)
        return stats.corrected_interval(judge(u), subset, scale=judge.scale).interval

    pairs = [*PAIRS, (passing(97), passing(95)), (passing(70), passing(70)), (passing(94), passing(71))]
    pairs += [(passing(85), passing(85)), (passing(92), passing(90))]
    for (a, b), labels, correlation in itertools.product(pairs, (50, 60, 200), (0.6, 0.9, 0.99)):
        name = f"{a.name} to {b.name}, {labels} labels, correlation {correlation}"
        yield Cell(name, partial(trial, judge=a, people=b, labels=labels, correlation=correlation), b.mean)


def leaderboard() -> Iterator[Cell]:
    def trial(rng: Rng, systems: list[Scores], n: int) -> list[Interval]:
        columns = [x(view) for x, view in zip(systems, items(rng, n, 0.6, len(systems)), strict=True)]
        pairs = list(itertools.combinations(columns, 2))
        level = stats.simultaneous_confidence(0.95, len(pairs))
        return [stats.paired_interval(a, b, scale=systems[0].scale, confidence=level) for a, b in pairs]

    boards = {
        "6 equal at 80%": [passing(80)] * 6,
        "10 from 60% to 98%": [passing(percent) for percent in (60, 70, 75, 80, 85, 90, 92, 94, 96, 98)],
        "5 on 1-5": [MIDDLE, HIGH, HIGH, DISASTER, NEAR_PERFECT],
        "6 continuous": [beta("", a, 1) for a in (2, 3, 4, 6, 8, 20)],
    }
    for (name, systems), n in itertools.product(boards.items(), (20, 60, 300)):
        truths = [a.mean - b.mean for a, b in itertools.combinations(systems, 2)]
        yield Cell(f"{name}, n={n}", partial(trial, systems=systems, n=n), truths)
