"""Coverage of the intervals that rest on votes, and the speed of the ranking.

python benchmarks/preferences.py coverage [GROUP...]
python benchmarks/preferences.py speed       (needs `pip install arena-rank`)
"""

import sys
import time
from collections.abc import Callable, Iterator
from itertools import combinations, product

import numpy as np
from scipy.special import expit

from eval_assets.stats.preferences import Duel, net_preference, vote_share
from eval_assets.stats.ratings import ratings_from_votes

LEAST_COVERAGE, LEAST_SPEEDUP = 0.935, 5
# The truth of a cell is its estimate on a sample of this many items.
POPULATION = 400_000
Trial = Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]
"""Gives which of its claims were made, and which of them held."""


def scores(rng, odds, ties=0.15):
    """1 where the first wins, 0 where it loses, and 0.5 for a tie."""
    return np.where(rng.random(len(odds)) < ties, 0.5, rng.random(len(odds)) < expit(odds))


def duel(rng, items, edge, quirk, position, orders, raters):
    """Every vote on an item shares that item's quirk. `orders` is `both`, or the chance that a is shown first."""
    counts = raters if raters else 1 + rng.geometric(0.25, items) * (rng.random(items) < 0.5)
    item = np.repeat(np.arange(items), counts * (2 if orders == "both" else 1))
    a_first = np.arange(len(item)) % 2 == 0 if orders == "both" else (rng.random(items) < orders)[item]
    sign = np.where(a_first, 1, -1)
    first = scores(rng, sign * (edge + quirk * rng.normal(size=items))[item] + position)
    return Duel(sign * (2 * first - 1), a_first, item, item)


def _held(interval, truth):
    made = interval.low is not None
    return np.array([made]), np.array([made and interval.low <= truth <= interval.high])


def net_cells(rng) -> Iterator[tuple[str, Trial]]:
    for edge, position, orders, raters in product((0, 2.5), (0, 1.5), ("both", 0.5, 0.75), (1, 0)):
        truth = duel(rng, POPULATION, edge, 2, position, "both", 1).net.mean()
        for items in (5, 20, 100) if orders == "both" else (60,) if orders == 0.75 else (10, 30, 200):
            setting = (items, edge, 2, position, orders, raters)
            yield f"{setting}", lambda r, s=setting, t=truth: _held(net_preference(duel(r, *s), s[0]), t)


def _first_wins(votes):
    decided = votes.net != 0
    return ((votes.net > 0) == votes.a_first)[decided] * 1.0, votes.item[decided]


def position_cells(rng) -> Iterator[tuple[str, Trial]]:
    for position, orders, raters in product((0, 1, 4), ("both", 0.5), (1, 5, 0)):
        truth = _first_wins(duel(rng, POPULATION, 0.5, 2, position, orders, raters))[0].mean()
        for items in (12, 30, 150):
            setting = (items, 0.5, 2, position, orders, raters)
            yield f"{setting}", lambda r, s=setting, t=truth: _held(vote_share(*_first_wins(duel(r, *s))), t)


def tournament(rng, items, systems, spread, quirk, votes, shape="random"):
    """Each system's output on an item has a quality of its own, which all the votes on it share.

    `uneven` gives some items and systems far more votes. With `fixed`, the better system is always shown first.
    """
    counts = np.ceil(votes * rng.lognormal(-0.5, 1, items)).astype(int) if shape == "uneven" else votes
    item = np.repeat(np.arange(items), counts)
    pairs = np.array(list(combinations(range(systems), 2)))
    popularity = 1 / (1 + pairs % 3).prod(1) if shape == "uneven" else np.ones(len(pairs))
    first, second = pairs[rng.choice(len(pairs), len(item), p=popularity / popularity.sum())].T
    if shape != "fixed":
        first, second = np.where(rng.random(len(item)) < 0.5, (first, second), (second, first))
    quality = np.linspace(spread, -spread, systems) + quirk * rng.normal(size=(items, systems))
    return first, second, scores(rng, quality[item, first] - quality[item, second] + 0.5), item


def rating_cells(rng, *, ranks=False) -> Iterator[tuple[str, Trial]]:
    designs = [(2, 4, "random"), (5, 2, "random"), (5, 30, "random"), (12, 60, "uneven"), (4, 20, "fixed")]
    for (systems, votes, shape), spread, quirk in product(designs, (0,) if ranks else (0, 1.5), (0.3, 1.5)):
        fair = "random" if shape == "fixed" else shape
        truth = ratings_from_votes(*tournament(rng, POPULATION // 4, systems, spread, quirk, votes, fair)).rating
        for items in (20, 40, 120):

            def trial(r, setting=(items, systems, spread, quirk, votes, shape), truth=truth):
                found = ratings_from_votes(*tournament(r, *setting))
                if ranks:
                    return np.array([True]), np.array([(found.best_rank == 1).all()])
                # Ratings around the mean of only some of the systems are of another quantity.
                own = truth[: len(found.rating)]
                own = own - own[~np.isnan(found.rating)].mean() if not np.isnan(found.rating).all() else own
                return ~np.isnan(found.low), (found.low <= own) & (own <= found.high)

            yield f"{(items, systems, spread, quirk, votes, shape)}", trial


GROUPS = {
    "net": net_cells,
    "position": position_cells,
    "ratings": rating_cells,
    "ranks": lambda rng: rating_cells(rng, ranks=True),
}
TRIALS = {"net": 1000, "position": 1000, "ratings": 300, "ranks": 300}


def coverage_of(trial: Trial, trials: int, seed: int = 0) -> tuple[float, float]:
    """The share of the intervals that held, and the share of the possible ones that were given."""
    rng = np.random.default_rng(seed)
    made, held = map(np.concatenate, zip(*(trial(rng) for _ in range(trials)), strict=True))
    return held.sum() / max(made.sum(), 1), made.mean()


def coverage(groups: list[str]) -> bool:
    lowest = 1.0
    for group in groups:
        found, cells, trials = {}, GROUPS[group], TRIALS[group]
        for seed, (name, trial) in enumerate(cells(np.random.default_rng(0)), 1):
            found[name] = coverage_of(trial, trials, seed)
            if found[name][0] < LEAST_COVERAGE:  # The lowest of many cells is low by chance.
                found[name] = coverage_of(trial, 10 * trials, seed + 1000)
        worst, shares = min(found, key=found.__getitem__), np.array(list(found.values()))
        print(
            f"{group}: {len(found)} cells, median {np.median(shares[:, 0]):.1%}, lowest {found[worst][0]:.1%} at "
            f"{worst}; intervals given: at least {shares[:, 1].min():.0%}",
            flush=True,
        )
        lowest = min(lowest, found[worst][0])
    return lowest >= LEAST_COVERAGE


def _warm(run):
    """The least CPU time of three runs, after one that compiles and loads."""
    result, times = run(), []
    for _ in range(3):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times), result


def speed() -> bool:
    """Both start from one DataFrame of names, and end with ratings and intervals."""
    import pandas as pd
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.utils.data_utils import PairDataset

    first, second, score, item = tournament(np.random.default_rng(0), 20_000, 100, 1.5, 1, 50)
    names, winners = np.array([f"system-{i:02}" for i in range(100)]), np.array(["model_b", "tie", "model_a"])
    columns = {"model_a": names[first], "model_b": names[second], "winner": winners[(2 * score).astype(int)]}
    votes = pd.DataFrame(columns | {"item": item})

    def theirs():
        found = BradleyTerry(n_competitors=100).compute_ratings_and_cis(PairDataset.from_pandas(votes))
        return np.asarray(found["ratings"]) - 1000, np.asarray(found["rating_upper"] - found["rating_lower"])

    def ours():
        systems = pd.factorize(pd.concat([votes.model_a, votes.model_b]), sort=True)[0].reshape(2, -1)
        winner, words = pd.factorize(votes.winner)
        scored = np.array([{"model_a": 1, "tie": 0.5, "model_b": 0}[word] for word in words])[winner]
        found = ratings_from_votes(*systems, scored, pd.factorize(votes["item"])[0])
        return found.rating, found.high - found.low

    (their_time, (their_ratings, their_widths)), (our_time, (ratings, widths)) = _warm(theirs), _warm(ours)
    print(f"{len(votes):,} votes, 100 systems: arena-rank {their_time:.2f} s, ours {our_time:.2f} s of CPU")
    print(f"{their_time / our_time:.1f}x; the ratings differ by at most {np.abs(ratings - their_ratings).max():.3f}")
    print(f"Our intervals are {np.median(widths / their_widths):.2f} times as wide.")
    return their_time / our_time >= LEAST_SPEEDUP


if __name__ == "__main__":
    passed = speed() if sys.argv[1:] == ["speed"] else coverage(sys.argv[2:] or list(GROUPS))
    sys.exit(not passed)
