"""How often each 95% interval contains the truth, on simulated evaluations whose truth is known.

    python benchmarks/coverage.py [--trials N] [GROUP...]

A blocked interval makes no claim and is left out. Exits 1 if a cell is significantly below 93.5%, the
group `limits` aside.
"""

import argparse
import itertools
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from eval_assets import stats
from eval_assets.stats import Interval, Term

TARGET = 0.935
# Where the truth has no closed form it is the estimate on this many items, whose error is far below any width here.
POPULATION = 200_000
Rng = np.random.Generator


class Scores(NamedTuple):
    """Equally likely values, in order, which turn a standard normal quality into a score."""

    name: str
    values: np.ndarray
    scale: tuple[float, float]

    def __call__(self, quality: np.ndarray) -> np.ndarray:
        return self.values[(special.ndtr(quality) * (len(self.values) - 1e-9)).astype(int)]

    @property
    def mean(self) -> float:
        return float(self.values.mean())


class Cell(NamedTuple):
    name: str
    trial: Callable[[Rng], Interval | list[Interval]]
    truth: float | list[float]


def passing(percent: int) -> Scores:
    return Scores(f"pass {percent}%", np.repeat([0.0, 1.0], [100 - percent, percent]), (0, 1))


def points(name: str, *percents: int) -> Scores:
    return Scores(name, np.repeat(np.arange(len(percents)) + 1.0, percents), (1, len(percents)))


def beta(name: str, a: float, b: float, top: float = 1) -> Scores:
    return Scores(name, special.betaincinv(a, b, (np.arange(5000) + 0.5) / 5000) * top, (0, top))


MIDDLE, HIGH = points("1-5 middle", 10, 20, 40, 20, 10), points("1-5 high", 1, 3, 11, 30, 55)
DISASTER, NEAR_PERFECT = points("1-5 rare disaster", 3, 0, 0, 0, 97), points("1-5 near perfect", 0, 0, 0, 3, 97)
PERCENT, SKEWED = beta("0-100", 12, 3, 100), beta("0-1 skewed", 8, 1)
PAIRS = [(passing(75), passing(60)), (passing(95), passing(90)), (HIGH, MIDDLE), (SKEWED, beta("0-1", 5, 2))]


def related(rng: Rng, common: np.ndarray, correlation: float, copies: int = 1) -> np.ndarray:
    """Rows of standard normal qualities, any two of which have this correlation through `common`."""
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * rng.standard_normal((copies, len(common)))


def items(rng: Rng, n: int, correlation: float, copies: int) -> np.ndarray:
    return related(rng, rng.standard_normal(n), correlation, copies)


def single(rng: Rng, x: Scores, n: int, criteria: int = 1) -> Interval:
    return stats.score_interval(x(items(rng, n, 0.5, criteria)).mean(axis=0), scale=x.scale)


def scores() -> Iterator[Cell]:
    for n in (5, 10, 20, 60, 300):
        for x in (*map(passing, (50, 80, 94, 98)), MIDDLE, HIGH, DISASTER, PERCENT, SKEWED):
            yield Cell(f"{x.name}, n={n}", partial(single, x=x, n=n), x.mean)
        for x in (passing(90), HIGH):
            yield Cell(f"mean of 5 criteria, {x.name}, n={n}", partial(single, x=x, n=n, criteria=5), x.mean)


def comparisons() -> Iterator[Cell]:
    def paired(rng: Rng, a: Scores, b: Scores, n: int) -> Interval:
        u, v = items(rng, n, 0.7, 2)
        return stats.paired_interval(a(u), b(v), scale=a.scale)

    def independent(rng: Rng, a: Scores, b: Scores, n: int) -> Interval:
        return stats.independent_interval(a(rng.standard_normal(n)), b(rng.standard_normal(3 * n)), scale=a.scale)

    for design, (a, b), n in itertools.product(
        (paired, independent), [*PAIRS, (DISASTER, NEAR_PERFECT)], (5, 10, 20, 60, 300)
    ):
        yield Cell(f"{design.__name__}, {a.name}, n={n}", partial(design, a=a, b=b, n=n), a.mean - b.mean)


def overlapping() -> Iterator[Cell]:
    def trial(rng: Rng, a: Scores, b: Scores, shared: int, own_a: int, own_b: int) -> Interval:
        u, v = items(rng, own_a + shared + own_b, 0.8, 2)
        first, second = dict(enumerate(a(u)[: own_a + shared])), dict(enumerate(b(v)[own_a:], own_a))
        return stats.overlapping_interval(first, second, scale=a.scale)

    for (a, b), sizes in itertools.product(PAIRS, ((30, 30, 30), (55, 3, 2), (3, 20, 60), (10, 10, 10), (200, 12, 1))):
        name = f"{a.name}, shared and own {sizes}"
        yield Cell(name, lambda rng, a=a, b=b, sizes=sizes: trial(rng, a, b, *sizes), a.mean - b.mean)


def missing() -> Iterator[Cell]:
    def trial(rng: Rng, a: Scores, b: Scores, n: int) -> Interval:
        """System a loses the scores of its worst 5%."""
        u, v = items(rng, n, 0.7, 2)
        return stats.paired_interval(np.where(u < np.sort(u)[n // 20], np.nan, a(u)), b(v), scale=a.scale)

    for (a, b), n in itertools.product(PAIRS, (20, 60, 1000)):
        yield Cell(f"{a.name}, n={n}", partial(trial, a=a, b=b, n=n), a.mean - b.mean)


def limits() -> Iterator[Cell]:
    """Where the method is known not to hold: rare disasters among scores that otherwise vary."""
    tight = beta("", 90, 10, 100)
    for name, x in (("80 give or take 10", PERCENT), ("90 give or take 3", tight)):
        values = np.sort(np.append(x.values, np.full(len(x.values) * 3 // 100, x.scale[0])))
        for n in (20, 60, 300):
            spoiled = Scores(name, values, x.scale)
            yield Cell(f"{name} with 3% zeros, n={n}", partial(single, x=spoiled, n=n), spoiled.mean)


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


def estimated(name: str, trial: Callable[..., Interval], sizes: tuple[int, ...]) -> Iterator[Cell]:
    truth = trial(np.random.default_rng(0), n=POPULATION).estimate
    return (Cell(f"{name}, n={n}", partial(trial, n=n), truth) for n in sizes)


def agreement(measure: Callable[..., Interval], x: Scores, label: str = "") -> Iterator[Cell]:
    def trial(rng: Rng, n: int, raters: int, correlation: float, per_cluster: int) -> Interval:
        labels = np.arange(n) // per_cluster
        ratings = x(related(rng, related(rng, rng.standard_normal(n)[labels], 0.4)[0], correlation, raters))
        kept = rng.random(ratings.shape) < (1 if raters == 2 else 0.75)
        outputs = kept.nonzero()[1]
        return measure(outputs, ratings[kept], clusters=labels[outputs] if per_cluster > 1 else None)

    for raters, correlation in ((2, 0.4), (2, 0.9), (4, 0.7)):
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


def validity(key: str) -> Iterator[Cell]:
    def trial(rng: Rng, n: int, judge: Scores, people: Scores, raters: int, correlation: float) -> Interval:
        views = items(rng, n, correlation, 1 + raters)
        rated = people(views[1:])
        options = {"scale": judge.scale, "binary": judge.scale == (0, 1), "people_square": (rated**2).mean(axis=0)}
        return stats.judge_validity(judge(views[0]), rated.mean(axis=0), **options)[key]

    pairs = [*PAIRS[:2], (passing(94), passing(71)), *([(HIGH, MIDDLE), (HIGH, HIGH)] if key == "kappa" else [])]
    for (a, b), (raters, correlation) in itertools.product(pairs, ((1, 0.5), (1, 0.9), (3, 0.7))):
        name = f"{a.name} against {b.name}, {raters} raters, correlation {correlation}"
        run = partial(trial, judge=a, people=b, raters=raters, correlation=correlation)
        yield from estimated(name, run, (20, 60, 300))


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


def family_trial(rng: Rng, n: int, noise: float, bracket: bool, control_leniency: float = 0.6) -> Interval:
    """Systems at 55% and 90%. The first judge passes 60% of bad outputs; people and the second judge err at random."""
    good = rng.random((2, n)) < [[0.55], [0.9]]
    people, second = (good ^ (rng.random((2, 2, n)) < noise)) * 1.0
    swap = (good | (rng.random((2, n)) < [[0.6], [control_leniency]])) - second
    seconds = {"second_a": second[0], "second_b": second[1]} if bracket else {}
    units = np.arange(n)
    return stats.matched_effect(
        swap[0], people[0], swap[1], people[1], scale=(0, 1), units_a=units, units_b=units, **seconds
    )


def matched() -> Iterator[Cell]:
    def graded(rng: Rng, n: int, x: Scores, per_cluster: int) -> Interval:
        """The first judge halves the distance to the top of the scale, and system b is the stronger one."""
        units = np.arange(n) // per_cluster
        quality = related(rng, rng.standard_normal(n)[units], 0.5, 2) + np.array([[-0.4], [0.4]])
        people, first, second = x(0.95 * quality + 0.3 * rng.standard_normal((3, 2, n)))
        swap = (first + x.scale[1]) / 2 - second
        options = {"units_a": units, "units_b": units, "second_a": second[0], "second_b": second[1]}
        return stats.matched_effect(swap[0], people[0], swap[1], people[1], scale=x.scale, **options)

    for x, (n, size) in itertools.product((HIGH, SKEWED), ((60, 1), (100, 10), (2000, 1))):
        yield Cell(f"leniency, {x.name}, n={n} in clusters of {size}", partial(graded, n=n, x=x, per_cluster=size), 0)
    for noise, n in itertools.product((0, 0.05, 0.15), (30, 60, 300, 2000)):
        yield Cell(f"leniency, {noise:.0%} errors, n={n}", partial(family_trial, n=n, noise=noise, bracket=True), 0)


GROUPS: dict[str, Callable[[], Iterator[Cell]]] = {
    **{group.__name__: group for group in (scores, comparisons, overlapping, clusters, ladder, probe, pairwise, alpha)},
    **{key: partial(validity, key) for key in ("kappa", "false_pass", "false_fail")},
    **{group.__name__: group for group in (corrected, leaderboard, matched, missing, limits)},
}


def coverage(cell: Cell, trials: int) -> tuple[float, float, int, float]:
    """The share of claims that held, the share that missed on the worse side, their number and their mean width."""
    rng = np.random.default_rng(zlib.crc32(cell.name.encode()))
    families = [found if isinstance(found, list) else [found] for found in (cell.trial(rng) for _ in range(trials))]
    bounds = np.array([[(i.low, i.high) for i in family] for family in families if family[0].status == "ok"])
    low, high = bounds[..., 0], bounds[..., 1]
    over, under = (low - 1e-9 > cell.truth).any(axis=1), (high + 1e-9 < cell.truth).any(axis=1)
    return 1 - np.mean(over | under), max(over.mean(), under.mean()), len(over), np.mean(high - low)


def measure(group: str, trials: int) -> int:
    shares, short = [], 0
    for cell in GROUPS[group]():
        share, one_side, claims, width = coverage(cell, trials)
        holds = group == "limits" or share >= TARGET - 2.5 * np.sqrt(TARGET * (1 - TARGET) / claims)
        print(f"{group:12}{cell.name:72}{share:7.1%}  one side {one_side:5.1%}  width {width:.3f}", end="")
        print("" if holds else "  SHORT", flush=True)
        shares.append(share)
        short += not holds
    print(f"{group}: {len(shares)} cells, lowest {min(shares):.1%}, median {np.median(shares):.1%}, {short} short")
    return short


def family_claims(trials: int) -> None:
    """How often the matched effect is established: wrongly for plain leniency, rightly for real preference."""
    rng = np.random.default_rng(0)
    for noise, n in itertools.product((0, 0.05, 0.15), (60, 300, 2000)):
        rates = [
            np.mean([(family_trial(rng, n, noise, bracket, leniency).low or 0) > 0 for _ in range(trials)])
            for bracket, leniency in ((False, 0.6), (True, 0.6), (True, 0))
        ]
        print(
            f"established at {noise:.0%} errors, n={n}: leniency {rates[1]:.1%} "
            f"({rates[0]:.1%} matched on people alone), preference {rates[2]:.1%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--trials", type=int, default=2000)
    arguments = parser.parse_args()
    chosen = arguments.groups or list(GROUPS)
    cells_short = sum(measure(group, arguments.trials) for group in chosen)
    if "matched" in chosen:
        family_claims(arguments.trials)
    sys.exit(cells_short > 0)
