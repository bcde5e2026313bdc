"""Adding items until a gate passes: the risk of ten looks, and whether the advised number of items is enough."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from eval_assets import stats
from eval_assets.stats import Interval

from .cells import Cell, Rng
from .populations import HIGH, MIDDLE, PAIRS, PERCENT, RARE_WINS, TIGHT, Scores, collapsing, items, passing

LOOKS = 10


def growing(rng: Rng, a: Scores, b: Scores | None, first: int, step: int) -> list[Interval]:
    """The score of `a`, or its paired difference from `b`, at each look."""
    u, v = items(rng, first + step * (LOOKS - 1), 0.9, 2)
    interval, columns = (stats.score_interval, [a(u)]) if b is None else (stats.paired_interval, [a(u), b(v)])
    return [
        interval(
            *(x[: first + step * k] for x in columns), scale=a.scale, confidence=stats.look_confidence(0.95, k + 1)
        )
        for k in range(LOOKS)
    ]


def looks() -> Iterator[Cell]:
    scores = [(x, None) for x in (passing(50), passing(97), PERCENT, collapsing(TIGHT, 3), RARE_WINS)]
    pairs = [(passing(82), passing(85)), (HIGH, MIDDLE)]
    for (a, b), (first, step) in itertools.product([*scores, *pairs], ((20, 20), (100, 100))):
        name = f"{a.name}{f' minus {b.name}' if b else ''}, {first} items and {step} more each time"
        trial = partial(growing, a=a, b=b, first=first, step=step)
        yield Cell(name, trial, a.mean - (b.mean if b else 0), limit=0.05)


def third_look() -> Iterator[Cell]:
    """One interval at a high confidence, whose stated risk is 0.42%."""

    def trial(rng: Rng, a: Scores, b: Scores | None, n: int) -> Interval:
        u, v = items(rng, n, 0.7, 2)
        options = {"scale": a.scale, "confidence": stats.look_confidence(0.95, 3)}
        return stats.paired_interval(a(u), b(v), **options) if b else stats.score_interval(a(u), **options)

    scores = [(x, None) for x in (passing(90), HIGH, PERCENT, collapsing(TIGHT, 3), RARE_WINS)]
    for (a, b), n in itertools.product([*scores, *PAIRS], (5, 20, 60, 300)):
        name = f"{a.name}{f' minus {b.name}' if b else ''}, n={n}"
        yield Cell(name, partial(trial, a=a, b=b, n=n), a.mean - (b.mean if b else 0), limit=0.005)


def advice(n: int, trials: int) -> dict[str, float]:
    """How often each count settles an inconclusive gate on a pass rate of 80%, at the second look.

    The true rates are spread evenly, so the estimates are as far off as they would be for systems not seen before.
    """
    rng, level = np.random.default_rng(n), stats.look_confidence(0.95, 2)

    def interval(passes: int, count: int, confidence: float) -> Interval:
        return stats.score_interval(np.arange(count) < passes, scale=(0, 1), confidence=confidence)

    settled: dict[str, list[bool]] = {"fewest": [], "likely": [], "likely, if the estimate is right": [], "most": []}
    while len(settled["likely"]) < trials:
        rate = rng.uniform(0.5, 1)
        seen = rng.binomial(n, rate)
        more = stats.more_items(interval(seen, n, 0.95), 0.8, level) if seen > 0.8 * n else None
        if not more or not 0 < more.likely < 20_000:
            continue
        plans = (more.fewest, rate), (more.likely, rate), (more.likely, seen / n), (more.most, rate)
        for results, (count, truth) in zip(settled.values(), plans, strict=True):
            if count and count < 200_000:
                results.append(interval(seen + rng.binomial(count, truth), n + count, level).low > 0.8)
    return {name: float(np.mean(results)) for name, results in settled.items()}
