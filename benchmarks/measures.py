"""How often the intervals of a measure miss the truth, on simulated and on resampled real latencies.

    python benchmarks/measures.py [--trials N] [--durations FILE] [GROUP...]

FILE is a JSON Lines file with a `duration` on each line, such as the outputs of the LLMFAO data set. The risk
is how often a gate whose threshold is the truth would pass, in the worse direction. Exits 1 if a quantile's interval
covers significantly less than 93.5%, or a mean's risk is significantly above 5%.
"""

import argparse
import itertools
import json
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from eval_assets.stats import Interval, Outputs, Term, look_confidence, more_items, quantile_interval
from eval_assets.stats import unbounded_interval as mean_interval

MOST_MISSED, MOST_RISK, SIGNIFICANCE = 0.065, 0.05, 0.006
Rng = np.random.Generator
Cell = tuple[str, Callable[[Rng], Interval], float]
EVERY_SHARE = (np.arange(1_000_000) + 0.5) / 1_000_000


class Population(NamedTuple):
    at: Callable[[np.ndarray], np.ndarray]  # the quantile function
    mean: float

    def draw(self, rng: Rng, n: int, correlation: float = 0, shared: np.ndarray | float = 0) -> np.ndarray:
        """Draws with the same `shared` normal values have this correlation on the normal scale."""
        return self.at(special.ndtr(correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=n)))


def log_normal(sigma: float) -> Population:
    return Population(lambda u: np.exp(sigma * special.ndtri(u)), np.exp(sigma**2 / 2))


def pareto(alpha: float) -> Population:
    return Population(lambda u: (1 - u) ** (-1 / alpha), alpha / (alpha - 1))


def listed(values: np.ndarray) -> Population:
    ordered = np.sort(values).astype(float)
    return Population(lambda u: ordered[np.ceil(u * len(ordered) - 1e-9).astype(int) - 1], ordered.mean())


def timeouts(share: float, multiple: float) -> Population:
    usual = log_normal(0.4)
    return listed(np.where(1 - share < EVERY_SHARE, multiple * usual.mean, usual.at(EVERY_SHARE)))


def populations(real: dict[str, Population]) -> dict[str, Population]:
    return {
        **{f"log-normal {sigma}": log_normal(sigma) for sigma in (0.5, 1, 1.5, 2)},
        **{f"Pareto {alpha}": pareto(alpha) for alpha in (1.2, 1.5, 2, 3)},
        **{f"{share:.1%} time out at 10x": timeouts(share, 10) for share in (0.003, 0.01, 0.05)},
        "counts with ties and zeros": listed(stats.nbinom.ppf(EVERY_SHARE[50::100], 1, 0.4)),
        **real,
    }


def quantiles(real: dict[str, Population]) -> Iterator[Cell]:
    def trial(of: Population, q: float, n: int, rng: Rng) -> Interval:
        return quantile_interval(Outputs(of.draw(rng, n)), quantile=q)

    sizes = ((0.5, 13), (0.5, 100), (0.9, 50), (0.95, 72), (0.95, 200), (0.95, 1000), (0.99, 500))
    for (name, of), (q, n) in itertools.product(_for_quantiles(real).items(), sizes):
        yield f"{name}, q={q}, n={n}", partial(trial, of, q, n), of.at(np.array(q))


def _for_quantiles(real: dict[str, Population]) -> dict[str, Population]:
    """Order statistics depend on a population only through its ties and gaps."""
    kept = ("log-normal 1", "5.0% time out at 10x", "counts with ties and zeros", *real)
    return {name: of for name, of in populations(real).items() if name in kept}


def related_quantiles(real: dict[str, Population]) -> Iterator[Cell]:
    def trial(of: Population, q: float, n: int, alike: float, kind: str, rng: Rng) -> Interval:
        if kind == "the slowest 2% missing":
            values = of.draw(rng, 5 * n)
            return quantile_interval(Outputs(np.where(values > of.at(np.array(0.98)), np.nan, values)), quantile=q)
        units = np.repeat(np.arange(n), 5 if kind == "repeats" else rng.geometric(0.15, n))
        values = of.draw(rng, len(units), alike, rng.normal(size=n)[units])
        return quantile_interval(
            Outputs(values, units) if kind == "repeats" else Outputs(values, None, units), quantile=q
        )

    kinds = [*itertools.product((0.5, 1), ("repeats", "unequal clusters")), (0, "the slowest 2% missing")]
    for (name, of), (q, n), (alike, kind) in itertools.product(
        {"log-normal 1": log_normal(1), **real}.items(), ((0.5, 20), (0.95, 200)), kinds
    ):
        yield f"{name}, q={q}, n={n}, {kind}, r={alike}", partial(trial, of, q, n, alike, kind), of.at(np.array(q))


def quantile_differences(real: dict[str, Population]) -> Iterator[Cell]:
    def trial(of: Population, q: float, n: int, alike: float | None, factor: float, rng: Rng) -> Interval:
        shared = rng.normal(size=n)
        a, b = (of.draw(rng, n, alike or 0, shared) for _ in "ab")
        others = np.arange(n) + (n if alike is None else 0)
        return quantile_interval(Outputs(factor * a), Outputs(b, others), quantile=q)

    for (name, of), (q, n), (alike, factor) in itertools.product(
        _for_quantiles(real).items(),
        ((0.5, 20), (0.5, 300), (0.95, 100), (0.95, 500)),
        ((None, 1), (0.7, 1.5), (0.98, 1)),
    ):
        design = "independent" if alike is None else f"paired, r={alike}"
        truth = (factor - 1) * of.at(np.array(q))
        yield f"{name}, q={q}, n={n}, {design}", partial(trial, of, q, n, alike, factor), truth


def _mean(of: Population, n: int, rng: Rng) -> Interval:
    return mean_interval([Term(1, of.draw(rng, n))])


def means(real: dict[str, Population]) -> Iterator[Cell]:
    for (name, of), n in itertools.product(populations(real).items(), (30, 60, 150, 500, 3000)):
        yield f"{name}, n={n}", partial(_mean, of, n), of.mean


def mean_differences(real: dict[str, Population]) -> Iterator[Cell]:
    """A steady old system is the hard case, since nothing in it offsets the new one's tail."""

    def trial(new: Population, old: Population, n: int, design: str, rng: Rng) -> Interval:
        shared, first = rng.normal(size=n), np.arange(2 * n) < n
        a, b = (of.draw(rng, n, 0.8 * (design == "paired"), shared) for of in (new, old))
        if design == "paired":
            return mean_interval([Term(1, a), Term(-1, b)])
        return mean_interval([Term(1, np.r_[a, b], member=first), Term(-1, np.r_[a, b], member=~first)])

    for (name, new), n in itertools.product(populations(real).items(), (40, 300)):
        for label, old, design in (("itself", new, "paired"), *(("steady", log_normal(0.3), d) for d in DESIGNS)):
            yield f"{name} minus {label}, {design}, n={n}", partial(trial, new, old, n, design), new.mean - old.mean


DESIGNS = ("paired", "independent")


def clustered_means(real: dict[str, Population]) -> Iterator[Cell]:
    def trial(of: Population, n: int, rng: Rng) -> Interval:
        units = np.repeat(np.arange(n), rng.geometric(0.15, n))
        return mean_interval([Term(1, of.draw(rng, len(units), 0.7, rng.normal(size=n)[units]))], clusters=units)

    for (name, of), n in itertools.product(populations(real).items(), (70, 200)):
        yield f"{name}, {n} unequal clusters", partial(trial, of, n), of.mean


def limits(real: dict[str, Population]) -> Iterator[Cell]:
    """What no sample can reveal. These cells are reported, and held to no limit."""
    for multiple, share, n in itertools.product((30, 100), (0.01, 0.001), (100, 200, 300, 1000, 3000)):
        of = timeouts(share, multiple)
        yield f"{share:.1%} time out at {multiple}x, n={n}", partial(_mean, of, n), of.mean


def measure(group: Callable[..., Iterator[Cell]], real: dict[str, Population], trials: int) -> int:
    """Prints each cell, and returns how many fall short. An interval that can decide no gate passes none."""
    short, risks, coverages = 0, [], []
    for name, trial, truth in group(real):
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        found = [i for i in (trial(rng) for _ in range(trials)) if i.status == "ok" and not i.heavy_tail]
        over, under = sum(i.low - 1e-9 > truth for i in found), sum(i.high + 1e-9 < truth for i in found)
        if "quantile" in group.__name__:
            holds = special.bdtrc(over + under - 1, len(found), MOST_MISSED) > SIGNIFICANCE
        else:
            holds = group is limits or special.bdtrc(max(over, under) - 1, trials, MOST_RISK) > SIGNIFICANCE
        risks.append(max(over, under) / trials)
        coverages.append(1 - (over + under) / max(len(found), 1))
        figures = f"risk {risks[-1]:5.1%}  refused {1 - len(found) / trials:4.0%}  the rest cover {coverages[-1]:6.1%}"
        print(f"{name:66}{figures}{'' if holds else '  SHORT'}", flush=True)
        short += not holds
    print(
        f"{group.__name__}: {len(risks)} cells, median risk {np.median(risks):.1%}, highest {max(risks):.1%}, "
        f"lowest coverage {min(coverages):.1%}, {short} short"
    )
    return short


def advice(real: dict[str, Population], trials: int) -> int:
    """How often the advised number of further items settles a gate that is 25% above the truth."""
    of, rng, later = log_normal(0.7), np.random.default_rng(0), look_confidence(0.95, 2)
    statistics = {
        "mean": (lambda values, level: mean_interval([Term(1, values)], confidence=level), of.mean),
        "p95": (lambda values, level: quantile_interval(Outputs(values), quantile=0.95, confidence=level), of.at(0.95)),
    }
    for name, (interval, truth) in statistics.items():
        settled, threshold = [], 1.25 * truth
        for values in (of.draw(rng, 100) for _ in range(trials)):
            first = interval(values, 0.95)
            if first.estimate < threshold < first.high and (more := more_items(first, threshold, later)):
                grown = np.r_[values, of.draw(rng, min(more.likely, 10_000))]
                settled.append(interval(grown, later).high < threshold)
        print(f"advice: {name}, settled {np.mean(settled):.0%} of {len(settled)}")
    return 0


CELLS = (quantiles, related_quantiles, quantile_differences, means, mean_differences, clustered_means, limits)
GROUPS = {**{group.__name__: partial(measure, group) for group in CELLS}, "advice": advice}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--durations", type=Path)
    arguments = parser.parse_args()
    lines = arguments.durations.read_text(encoding="utf-8").splitlines() if arguments.durations else []
    durations = {"real durations": listed(np.array([json.loads(line)["duration"] for line in lines]))} if lines else {}
    sys.exit(sum(GROUPS[group](durations, arguments.trials) for group in arguments.groups or GROUPS) > 0)
