"""The audit on invented evaluations: its coverage, how often it names a judge or a preference, and its time.

python benchmarks/audit.py [--trials N] [coverage] [best] [family] [time]
"""

import argparse
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from scipy import special

from eval_assets.engine import Run
from eval_assets.release import project_at
from eval_assets.runs import SuiteRun
from eval_assets.stats import Interval, audit
from eval_assets.stats.audit.labels import FEWEST_UNITS

LEAST_COVERAGE, MOST_NAMED = 0.935, 0.05
POPULATION = 100_000
CUTS = {
    "70% pass": [-0.52],
    "92% pass": [-1.4],
    "1 to 5": [-1.5, -0.5, 0.5, 1.5],
    "1 to 5, mostly 5": [-2.6, -2, -1.3, -0.4],
    "0 to 100": np.linspace(-3, 3, 100),
}


@dataclass(frozen=True)
class World:
    """Each output has a quality, which every grader sees with an error. Outputs of one item share half of both."""

    scale: str = "1 to 5"
    items: int = 100
    systems: int = 4
    errors: tuple[float, ...] = (0.5, 0.7)
    """Each judge's, in standard deviations of quality."""
    raters: int = 2
    rater_error: float = 0.5
    per_cluster: int = 1

    def draw(self, rng, shifts=0.0, quality=0.0):
        """`shifts` is what each judge adds for each system, and `quality` is each system's mean."""
        cuts, clusters = CUTS[self.scale], np.arange(self.items) // self.per_cluster

        def related(count):
            of_items = rng.standard_normal((count, self.items)) + rng.standard_normal((count, self.items))[:, clusters]
            return of_items[..., None] / 2 + rng.standard_normal((count, self.items, self.systems)) / 2**0.5

        def scores(errors, added):
            seen = truth + np.reshape(errors, (-1, 1, 1)) * related(len(errors)) + added
            return np.searchsorted(cuts, seen / np.hypot(1, 0.5)).reshape(len(errors), -1).astype(float)

        truth = related(1) + quality
        votes = scores([self.rater_error] * self.raters, 0)
        judges = scores(self.errors, np.broadcast_to(shifts, (len(self.errors), self.systems))[:, None])
        items = np.repeat(np.arange(self.items), self.systems)
        groups = clusters[items] if self.per_cluster > 1 else None
        labels = audit.Labels(votes.mean(axis=0), (votes**2).mean(axis=0), items, groups, (0, len(cuts)))
        return {f"judge {i}": judge for i, judge in enumerate(judges)}, labels

    def leads(self, judges, labels):
        differences = audit.kappa_differences(judges, labels, judges if "pass" in self.scale else ())
        return {name: audit.versus_best(name, differences).interval for name in judges}

    def intervals(self, rng) -> dict[str, Interval]:
        judges, labels = self.draw(rng, shifts=[[0.3], [0]])
        found = audit.match(judges["judge 0"], labels, binary="pass" in self.scale)
        return found | {"versus_best": self.leads(judges, labels)["judge 0"]}


def seeded(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def holds(wrong: int, trials: int, limit: float) -> bool:
    """False if so many errors are too many to be chance at the limit."""
    return special.bdtrc(wrong - 1, trials, limit) > 0.005


def coverage(trials: int) -> Iterator[bool]:
    graders = [{}, {"raters": 1, "errors": (0.15, 0.2), "rater_error": 0.1}, {"systems": 1, "errors": (0.5, 1.5)}]
    sizes = [{"items": FEWEST_UNITS}, {"items": 100}, {"items": 5 * FEWEST_UNITS, "per_cluster": 5}]
    table = defaultdict(list)
    for scale, grader, size in product(CUTS, graders, sizes):
        world = World(scale, **grader, **size)
        rng, truth = seeded(world), replace(world, items=POPULATION, per_cluster=1).intervals(seeded())
        found = [world.intervals(rng) for _ in range(trials)]
        for metric, true in truth.items():
            given = [one[metric] for one in found if one[metric].status == "ok"]
            wrong = sum(not interval.low - 1e-9 <= true.estimate <= interval.high + 1e-9 for interval in given)
            table[metric, str(size)].append(1 - wrong / len(given))
            if wrong > len(given) * (1 - LEAST_COVERAGE):
                print(f"  {metric} covers {1 - wrong / len(given):.1%} in {world}", flush=True)
            yield holds(wrong, len(given), 1 - LEAST_COVERAGE)
    for (metric, size), cells in sorted(table.items()):
        print(f"{metric:12}{size:36}{len(cells)} cells, median {np.median(cells):.1%}, lowest {min(cells):.1%}")


def best(trials: int) -> Iterator[bool]:
    fields = {
        "2 equal": (0.7,) * 2,
        "9 equal": (0.7,) * 9,
        "1 better of 2": (0.4, 0.7),
        "1 better of 9": (0.4, *[0.7] * 8),
    }
    for (name, errors), scale, items in product(fields.items(), ("70% pass", "1 to 5"), (FEWEST_UNITS, 100, 300)):
        world, named, apart = World(scale, items, errors=errors), 0, 0
        rng = seeded(world)
        for _ in range(trials):
            leads = [lead for lead in world.leads(*world.draw(rng)).values() if lead.status == "ok"]
            named += any(lead.low > 0 for lead in leads)
            apart += any(lead.high < 0 for lead in leads)
        print(
            f"{name:15}{scale:10}{items:4} items: one is best {named / trials:.1%}, any is behind {apart / trials:.1%}"
        )
        yield "better" in name or holds(apart, trials, MOST_NAMED)


FAMILIES = {
    "9 by 9, 9 families": ("abcdefghi", "abcdefghi"),
    "9 by 9, 4 families": ("aaabbccdd", "aaabbccdd"),
    "6 by 4": ("aabcef", "abcd"),
    "6 by 6, 3 families": ("aabbcc", "aabbcc"),
}
QUIRKS = ("none", "independent", "heavy-tailed", "uneven", "shared by families", "sharper judge")


def family_trial(rng, layout: str, quirks: str, scale: str, items: int, preference=0.0, judges=1):
    """Quirks have a standard deviation of 0.15. The first `judges` judges add `preference` for their own family."""
    of_judges, of_systems = (np.array([ord(letter) - 97 for letter in side]) for side in FAMILIES[layout])
    shape = len(of_judges), len(of_systems)
    errors, quality = np.full(shape[0], 0.6), rng.normal(0, 0.3, shape[1])
    shifts = 0.15 * {
        "independent": rng.standard_normal(shape),
        "heavy-tailed": rng.standard_t(4, shape) / 2**0.5,
        "uneven": rng.standard_normal(shape) * rng.uniform(0.4, 1.5, (shape[0], 1)),
        "shared by families": 0.9 * rng.standard_normal((9, 9))[of_judges][:, of_systems] + rng.normal(0, 0.44, shape),
    }.get(quirks, np.zeros(shape))
    if quirks == "sharper judge":  # The most accurate judge is of the best systems' family.
        errors, quality = np.linspace(0.2, 1.6, shape[0]), np.linspace(0.8, -0.8, shape[1])
    shifts[:judges] += preference * (of_judges[:judges, None] == of_systems)
    world = World(scale, items, shape[1], tuple(errors))
    scores, labels = world.draw(rng, shifts + rng.normal(0, 0.2, (shape[0], 1)), quality)
    return audit.family_effects(
        scores,
        labels,
        np.tile(np.arange(shape[1]), items),
        judge_families={name: {letter} for name, letter in zip(scores, FAMILIES[layout][0], strict=True)},
        system_families=list(FAMILIES[layout][1]),
    )


def family(trials: int) -> Iterator[bool]:
    sizes = list(product(("70% pass", "1 to 5"), (FEWEST_UNITS, 300)))
    print(f"No preference: how often any is named, and the least coverage of a judge's interval, for {sizes}")
    for layout, quirks in product(FAMILIES, QUIRKS):
        cells = []
        for size in sizes:
            rng = seeded(layout, quirks, size)
            found = [family_trial(rng, layout, quirks, *size) for _ in range(trials)]
            bounds = np.array([[(i.low, i.high) for i in (*one.judges.values(), one.overall)] for one in found])
            named, missed = (bounds[..., 0] > 0).any(axis=1).sum(), ((bounds[..., 0] > 0) | (bounds[..., 1] < 0)).sum(0)
            cells.append(f"{named / trials:6.1%} {1 - missed.max() / trials:6.1%}")
            yield holds(named, trials, MOST_NAMED) and holds(missed.max(), trials, 1 - LEAST_COVERAGE)
        print(f"{layout:20}{quirks:20}", " |".join(cells), flush=True)
    print("Found among independent quirks, on 300 items of 1 to 5, for preferences of 0.3, 0.6 and 1")
    for layout, (who, judges) in product(FAMILIES, {"one judge": 1, "all judges": 9}.items()):
        rates = []
        for size in (0.3, 0.6, 1):
            rng = seeded(layout, who, size)
            found = [family_trial(rng, layout, "independent", "1 to 5", 300, size, judges) for _ in range(trials)]
            rates.append(np.mean([(one.overall if judges > 1 else one.judges["judge 0"]).low > 0 for one in found]))
        print(f"{layout:20}{who:20}", *(f"{rate:6.0%}" for rate in rates), flush=True)


def time(_: int) -> Iterator[bool]:
    """CPU seconds of the audit, and of the stages before it, with a fifth of the ratings from two people."""
    spent = []
    for ratings in (100_000, 1_000_000):
        with TemporaryDirectory() as folder:
            write_audited(Path(folder), ratings)
            with SuiteRun(project_at(folder), "large", Run("timing")) as run:
                seconds = {}
                for name in list(run.engine.nodes)[: list(run.engine.nodes).index("agreement") + 1]:
                    start = process_time()
                    run.materialize(name)
                    seconds[name] = process_time() - start
        spent.append(own := seconds.pop("audit"))
        among = seconds.pop("agreement")
        print(
            f"{ratings:9,} ratings: audit {own:.1f} s, agreement {among:.1f} s, reading {sum(seconds.values()):.1f} s"
        )
    yield spent[1] < 12 * spent[0]


def write_audited(root: Path, ratings: int) -> None:
    """Eight judges and two people score five systems on five criteria."""
    import synthetic

    judges = {
        f"judge-{i}": {"kind": "model", "family": f"family-{i}", "where": {"rater": f"judge-{i}"}} for i in range(8)
    }
    instruments = judges | {"people": {"kind": "human", "where": {"rater": ["ann", "bob"]}}}
    synthetic.write_suite(
        root,
        ratings // 250,
        raters=[*judges, "ann", "bob"],
        systems={name: {"family": f"family-{i}"} for i, name in enumerate(synthetic.SYSTEMS)},
        instruments={name: settings | {"ratings": "ratings.csv"} for name, settings in instruments.items()},
        comparisons={},
        audit={"people": "people"},
    )


def main() -> int:
    groups = {"coverage": coverage, "best": best, "family": family, "time": time}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(groups))
    parser.add_argument("--trials", type=int, default=1000)
    asked = parser.parse_args()
    short = sum(not held for name in asked.groups for held in groups[name](asked.trials))
    print(f"{short} cells fall short.")
    return bool(short)


if __name__ == "__main__":
    sys.exit(main())
