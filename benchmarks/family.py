"""How often a family preference is named, on simulated evaluations that have none and that have one.

    python benchmarks/family.py [--trials N] [GROUP...]

The worlds of `tuned`, `drawn` and `marks` have no preference, and the script exits 1 if one gets the name significantly
more often than 5 times in 100. The method was chosen on `tuned`, and on other draws like those of `marks`. `drawn` and
`marks` make their worlds at random.
"""

import argparse
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import special

from eval_assets import stats
from eval_assets.stats.departure import Outputs, departure

TARGET = 0.05
SIZES = (60, 300, 2000)
Rng = np.random.Generator
OWN, OTHER, PEOPLE = range(3)


@dataclass(frozen=True, repr=False)
class World:
    """A system and a control, graded by the own-family judge, another judge and people. Tuples keep that order.

    On `flips`, an output passes or fails, and a grader flips that at its rate of `errors`. On the other scales it has
    a normal quality, to which a grader adds noise of that size. `threshold` passes what is seen above 0, `points`
    rounds it to the scale from 1 to 5, and `continuous` only keeps it within that scale.
    """

    scale: str
    quality: tuple[float, float]
    """The pass rates, or the means."""
    errors: tuple[float, float, float]
    spread: tuple[float, float] = (0.8, 0.8)
    slopes: tuple[float, float, float] = (1, 1, 1)
    """How much of a difference in quality each grader shows."""
    leniency: float = 0
    """What the own judge adds to both systems: on `flips` a share of failures passed, and otherwise points."""
    preference: float = 0
    """The same, to its own family's system alone."""
    other_leniency: float = 0
    """What the other judge adds to both systems."""
    inflation: float = 0
    """What the other judge adds to the control alone."""
    style: float = 0
    """What both judges add to the system alone."""
    hard: float = 0
    """The share of items on which every grader errs three times as much."""
    system_harder: float = 0
    """A further share of such outputs, in the system alone."""
    slips: float = 0
    """The share of each grader's scores that go to the wrong item, however clear the output is."""
    shared: float = 0
    """The correlation between the normal variables behind the graders' errors."""
    raters: int = 1
    cluster: int = 1
    """The items in a cluster, which have half of the variance of their quality and of each error in common."""
    paired: bool = True

    def __repr__(self) -> str:
        told = (field.name for field in fields(self)[1:] if getattr(self, field.name) != field.default)
        return " ".join([self.scale, *(f"{name}={getattr(self, name)}".replace(" ", "") for name in told)])

    @property
    def bounds(self) -> tuple[int, int]:
        return (0, 1) if self.scale in ("flips", "threshold") else (1, 5)

    def draw(self, rng: Rng, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Scores by grader, system and item, with each of the people's raters last; and units by system and item."""
        clusters = np.arange(n) // self.cluster

        def normal(*shape: int) -> np.ndarray:
            return (rng.standard_normal((*shape, n)) + rng.standard_normal((*shape, n))[..., clusters]) / np.sqrt(2)

        def of_items() -> np.ndarray:
            return normal(1 if self.paired else 2)

        roles = [OWN, OTHER, *[PEOPLE] * self.raters]
        truth = (of_items() + normal(2)) / np.sqrt(2)
        noise = np.sqrt(self.shared) * normal(2) + np.sqrt(1 - self.shared) * normal(len(roles), 2)
        hard = special.ndtr(of_items()) < np.array([[self.hard + self.system_harder], [self.hard]])
        errors = np.array(self.errors)[roles, None, None] * np.where(hard, 3, 1)
        added = np.zeros((len(roles), 2, 1))
        added[OWN, :, 0] = self.leniency + self.preference + self.style, self.leniency
        added[OTHER, :, 0] = self.other_leniency + self.style, self.other_leniency + self.inflation
        quality, spread = np.array(self.quality)[:, None], np.array(self.spread)[:, None]
        if self.scale == "flips":
            seen = (special.ndtr(truth) < quality) ^ (special.ndtr(noise) < np.minimum(errors, 0.5))
            scores = seen | (rng.random(seen.shape) < added)
        else:
            middle = 0 if self.scale == "threshold" else 3
            seen = (quality + spread * truth - middle) * np.array(self.slopes)[roles, None, None]
            seen += middle + errors * noise + added
            scores = {"threshold": seen > 0, "points": seen.round().clip(1, 5), "continuous": seen.clip(1, 5)}[
                self.scale
            ]
        if self.slips:
            scores = np.where(rng.random(scores.shape) < self.slips, rng.permuted(scores, axis=2), scores)
        return scores.astype(float), np.array([clusters, clusters + n * (not self.paired)])


def is_named(world: World, rng: Rng, n: int) -> bool:
    """As the ladder decides it: the family effect is above zero, and the own judge departs from people by itself."""
    scores, units = world.draw(rng, n)
    own, other, people = scores[OWN], scores[OTHER], scores[PEOPLE:].mean(axis=0)
    outputs = Outputs(np.arange(2 * n) < n, units.ravel())
    # Most trials end at this first condition, which saves two thirds of the time.
    if (departure(own.ravel(), people.ravel(), other.ravel(), outputs, world.bounds, 0.95).low or 0) <= 0:
        return False
    sides = (stats.Graded(own[side], other[side], people[side], units[side]) for side in range(2))
    if not stats.judge_departures(*sides, scale=world.bounds).own_stands_alone():
        return False
    terms = []
    for side, sign in enumerate((1, -1)):
        member = None if world.paired else np.repeat([side == 0, side == 1], n)
        for weight, judge in ((sign, own), (-sign, other)):
            terms.append(stats.Term(weight, judge[side] if world.paired else judge.ravel(), member=member))
    clusters = None if world.cluster == 1 else units[0] if world.paired else units.ravel()
    return (stats.contrast_interval(terms, scale=world.bounds, clusters=clusters).low or 0) > 0


def is_named_by_latent_model(world: World, rng: Rng, n: int) -> bool:
    """The rival method, which takes graders' errors to be independent (Hui and Walter 1980), fitted by moments.

    The third grader is an instrument for the slope of the own judge on each of the others, and so for its shift.
    """
    scores = world.draw(rng, n)[0]
    graders = np.array([scores[OWN], scores[OTHER], scores[PEOPLE:].mean(axis=0)])
    means = graders.mean(axis=2)
    gaps, centred = means[:, 0] - means[:, 1], graders - means[..., None]
    for reference, third in ((PEOPLE, OTHER), (OTHER, PEOPLE)):
        if (strength := (centred[reference] * centred[third]).sum()) <= 0:
            return False
        slope = (centred[OWN] * centred[third]).sum() / strength
        leverage = np.array([[1], [-1]]) / n - gaps[reference] * centred[third] / strength
        pulls = ((centred[OWN] - slope * centred[reference]) * leverage).sum(axis=0)
        if gaps[OWN] - slope * gaps[reference] <= 1.96 * np.linalg.norm(pulls):
            return False
    return True


def naming_rate(world: World, n: int, trials: int, rule: Callable[[World, Rng, int], bool] = is_named) -> float:
    rng = np.random.default_rng(zlib.crc32(f"{world} {n}".encode()))
    return float(np.mean([rule(world, rng, n) for _ in range(trials)]))


STRONGER, WEAKER = (0.9, 0.55), (0.55, 0.9)
UNEQUAL = World("flips", STRONGER, (0.05, 0.3, 0.15))
UNEQUAL_POINTS = World("points", (4, 3), (0.3, 1, 0.6), slopes=(1, 0.5, 0.7))
NOISY_OWN = World("flips", WEAKER, (0.3, 0.05, 0.05))
NOISY_OWN_POINTS = World("points", (3, 4), (1, 0.3, 0.3))
LENIENT = World("flips", WEAKER, (0.05, 0.05, 0.05), leniency=0.6)
LENIENT_POINTS = World("points", (3, 4), (0.5, 0.5, 0.5), leniency=1)
STEADIER = World("points", (3.5, 3.5), (0.4, 0.6, 0.6), spread=(0.5, 1), leniency=1)
BORDERLINE = World("threshold", (0, 0), (0.3, 0.3, 0.3), spread=(0.5, 1), leniency=0.8)
FAR_MARK = World("threshold", (0.8, 0.7), (0.5, 0.3, 0.45), spread=(1, 0.45), leniency=-0.85, other_leniency=0.25)
HARDER = World("flips", (0.85, 0.85), (0.02, 0.15, 0.15), system_harder=0.3)
INFLATED = World("points", (3, 3.5), (0.5, 0.3, 0.6), inflation=0.5)
STYLISH = World("flips", (0.7, 0.5), (0.05, 0.3, 0.05), style=0.5)


def tuned() -> Iterator[World]:
    for world in (UNEQUAL, UNEQUAL_POINTS, NOISY_OWN, NOISY_OWN_POINTS, LENIENT, LENIENT_POINTS):
        yield world
        for change in ({"hard": 0.2}, {"shared": 0.5}, {"shared": 0.8}):
            yield replace(world, **change)
        yield replace(world, raters=3, shared=0.5, paired=False)
        yield replace(world, cluster=5, hard=0.2)
    yield World("points", (3, 4), (0.6, 0.6, 0.6), slopes=(0.5, 1, 1), shared=0.7)
    yield from (replace(UNEQUAL, shared=1), replace(NOISY_OWN, shared=1), replace(UNEQUAL, errors=(0, 0.3, 0.15)))
    yield from (replace(LENIENT, errors=(0, 0, 0), leniency=share) for share in (0.3, 0.6, 0.9))
    yield World("threshold", (0.1, 1), (0.2, 1, 0.5), leniency=0.8)
    yield World("threshold", (1, 0.1), (0.2, 1, 0.5), leniency=-0.6)
    yield from (STEADIER, replace(STEADIER, scale="continuous"), INFLATED, STYLISH)
    yield World("flips", (0.55, 0.7), (0.15, 0.05, 0.15), inflation=0.6)
    yield World("flips", (0.7, 0.7), (0.05, 0.05, 0.05), inflation=0.6, cluster=5)
    yield from (BORDERLINE, FAR_MARK, HARDER, replace(BORDERLINE, spread=(1, 0.5), leniency=-0.8))
    yield from (replace(BORDERLINE, spread=(0.7, 1), leniency=0.5), replace(BORDERLINE, spread=(0.8, 1)))
    for change in ({"errors": (0, 0, 0)}, {"slips": 0.2}, {"shared": 0.7}, {"raters": 3}, {"cluster": 5}):
        yield replace(BORDERLINE, **change)


def drawn(count: int = 120) -> Iterator[World]:
    rng = np.random.default_rng(2027)

    def between(low: float, high: float, size: int) -> tuple:
        return tuple(rng.uniform(low, high, size).round(2).tolist())

    def sometimes(high: float) -> float:
        return between(0, high, 1)[0] * int(rng.integers(2))

    for index in range(count):
        scale = ("flips", "threshold", "points", "continuous")[index % 4]
        if scale == "flips":
            world = World(scale, between(0.3, 0.95, 2), between(0, 0.3, 3))
        else:
            means = between(-0.5, 1.3, 2) if scale == "threshold" else between(2.5, 4.3, 2)
            world = World(scale, means, between(0.2, 1, 3), between(0.6, 1, 2), between(0.6, 1.2, 3))
        yield replace(
            world,
            leniency=sometimes(0.8),
            inflation=sometimes(0.5) * int(rng.integers(2)),
            hard=sometimes(0.3),
            shared=sometimes(0.7),
            raters=int(rng.choice([1, 1, 2, 3, 5])),
            cluster=int(rng.choice([1, 1, 5])),
            paired=bool(rng.integers(2)),
        )


def marks(count: int = 60) -> Iterator[World]:
    """Like pass rates, unlike spreads, and the own judge's pass mark on the side that flatters the system."""
    rng = np.random.default_rng(2028)
    for index in range(count):
        steady, level, mark, other_mark = rng.uniform((0.3, -1, 0, -0.5), (0.9, 1.4, 1.2, 0.5)).round(2).tolist()
        spread, leniency = ((steady, 1), mark) if index % 2 else ((1, steady), -mark)
        yield World(
            "threshold",
            tuple(rng.normal(level * np.array(spread), 0.15).round(2).tolist()),
            tuple(rng.uniform(0.1, 0.6, 3).round(2).tolist()),
            spread,
            leniency=leniency,
            other_leniency=other_mark * int(rng.integers(2)),
            slips=float(rng.choice([0, 0, 0.1])),
            shared=float(rng.choice([0, 0, 0.5])),
            raters=int(rng.choice([1, 1, 3])),
        )


def power() -> Iterator[World]:
    yield World("flips", WEAKER, (0, 0.05, 0.05), preference=0.6)
    for errors in ((0, 0, 0), (0.05, 0.05, 0.05), (0.05, 0.3, 0.15)):
        for quality in (WEAKER, (0.7, 0.7), (0.8, 0.6), STRONGER):
            yield World("flips", quality, errors, preference=0.6)
    for quality in ((3, 3.6), (3.3, 3.3), (3.6, 3), (4, 3)):
        yield World("points", quality, (0.5, 0.5, 0.5), preference=0.5)
    yield World("points", (3.6, 3), (0.5, 0.5, 0.5), preference=1)
    yield World("continuous", (3.6, 3), (0.3, 0.5, 0.5), preference=0.5)
    for change in ({"hard": 0.2}, {"shared": 0.5}, {"raters": 3}, {"cluster": 5}, {"paired": False}):
        yield World("flips", WEAKER, (0.05, 0.05, 0.05), preference=0.6, **change)
    yield World("flips", (0.7, 0.7), (0.05, 0.05, 0.05), leniency=0.2, preference=0.5)
    yield from (replace(BORDERLINE, spread=(1, 1), leniency=mark, preference=0.5) for mark in (0, 0.4))


def limits() -> Iterator[World]:
    """Worlds that break an assumption."""
    yield replace(NOISY_OWN_POINTS, shared=0.95)


def rival() -> Iterator[World]:
    """These are put to the rival method. The last two have a preference."""
    yield from (UNEQUAL, replace(UNEQUAL, hard=0.2), replace(UNEQUAL, shared=0.5), replace(UNEQUAL_POINTS, shared=0.5))
    yield from (World("flips", quality, (0.05, 0.05, 0.05), preference=0.6) for quality in (WEAKER, STRONGER))


GROUPS: dict[str, Callable[[], Iterator[World]]] = {
    group.__name__: group for group in (tuned, drawn, marks, power, limits, rival)
}


def measure(trials: int, groups: tuple[str, ...] = tuple(GROUPS)) -> int:
    """Print each world's rate at each size, and return how many cells are over the target."""
    allowed, over = TARGET + 2.5 * np.sqrt(TARGET * (1 - TARGET) / trials), 0
    for group in groups:
        table, rule = [], is_named_by_latent_model if group == "rival" else is_named
        for world in GROUPS[group]():
            rates = np.array([naming_rate(world, n, trials, rule) for n in SIZES])
            excess = int((rates > allowed).sum()) if group in ("tuned", "drawn", "marks") else 0
            print(f"{group:7}", *(f"{rate:6.1%}" for rate in rates), "OVER" if excess else "    ", world, flush=True)
            table.append(rates)
            over += excess
        for n, rates in zip(SIZES, np.transpose(table), strict=True):
            print(f"{group}, n={n}: {len(rates)} worlds, mean {rates.mean():.1%}, highest {rates.max():.1%}")
    return over


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--trials", type=int, default=400)
    arguments = parser.parse_args()
    sys.exit(measure(arguments.trials, tuple(arguments.groups or GROUPS)) > 0)
