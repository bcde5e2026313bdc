"""False alarms and power of the drift check, on a simulated pass/fail judge with 300 verdicts a night.

The last lines are of a judge of pairs, with 150 items in both orders.

python benchmarks/drift.py [--baselines N]
"""

import argparse
from functools import partial

import numpy as np

from eval_assets.stats.drift import drift, quiet_repeats, vote_drift

CALLS, FAILING, NIGHTS_PER_BASELINE = 300, 60, 4
A_FIRST = np.arange(CALLS) % 2 == 0


def night(rng, noise, points=0):
    """Each verdict is wrong with chance `noise`. `points` lowers the expected pass rate."""
    truth = np.arange(CALLS) >= FAILING + round(CALLS * points / 100 / (1 - 2 * noise))
    return (truth ^ (rng.random(CALLS) < noise)).astype(float)


def votes(rng, change=None):
    """System a wins half of the items and ties on a tenth. One vote in ten is cast at random."""
    a_won = np.repeat(np.select([np.arange(CALLS // 2) % 10 < n for n in (5, 6)], [1, 0.5], 0), 2)
    cast = np.where(rng.random(CALLS) < 0.1, rng.choice([0, 0.5, 1], CALLS), np.where(A_FIRST, a_won, 1 - a_won))
    return cast if change is None else np.where(rng.random(CALLS) < 0.2, change, cast)


def of_pairs(rng, baselines):
    test = partial(vote_drift, a_first=A_FIRST)
    print("\nearlier rounds  false alarms  caught, when a fifth of the votes go to: a  first    tie")
    for earlier in (0, 1, 4):
        false, caught = 0, np.zeros(3)
        for _ in range(baselines):
            baseline = votes(rng)
            repeats = quiet_repeats(baseline, [votes(rng) for _ in range(earlier)], test)
            caught += [bool(test(baseline, votes(rng, change), repeats).alarms) for change in (A_FIRST, 1, 0.5)]
            false += sum(bool(test(baseline, votes(rng), repeats).alarms) for _ in range(NIGHTS_PER_BASELINE))
        shares = "".join(f"{share:7.1%}" for share in caught / baselines)
        print(f"{earlier:14}  {false / baselines / NIGHTS_PER_BASELINE:12.2%}  {shares:>57}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baselines", type=int, default=1000)
    baselines = parser.parse_args().baselines
    rng = np.random.default_rng(0)
    print("noise  earlier rounds  false alarms  10-point shift caught")
    for noise in (0.02, 0.05, 0.1, 0.15):
        for earlier in (0, 1, 4):
            false = caught = 0
            for _ in range(baselines):
                baseline = night(rng, noise)
                repeats = quiet_repeats(baseline, [night(rng, noise) for _ in range(earlier)])
                caught += bool(drift(baseline, night(rng, noise, 10), repeats).alarms)
                for _ in range(NIGHTS_PER_BASELINE):
                    false += bool(drift(baseline, night(rng, noise), repeats).alarms)
            rate = false / baselines / NIGHTS_PER_BASELINE
            print(f"{noise:5.0%}  {earlier:14}  {rate:12.2%}  {caught / baselines:21.1%}", flush=True)
    of_pairs(np.random.default_rng(0), baselines)


if __name__ == "__main__":
    main()
