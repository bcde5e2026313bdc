"""False alarms and power of the drift check, on a simulated pass/fail judge with 300 verdicts a night.

python benchmarks/drift.py [--baselines N]
"""

import argparse

import numpy as np

from eval_assets.stats.drift import drift, quiet_repeats

CALLS, FAILING, NIGHTS_PER_BASELINE = 300, 60, 4


def night(rng, noise, points=0):
    """Each verdict is wrong with chance `noise`. `points` lowers the expected pass rate."""
    truth = np.arange(CALLS) >= FAILING + round(CALLS * points / 100 / (1 - 2 * noise))
    return (truth ^ (rng.random(CALLS) < noise)).astype(float)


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


if __name__ == "__main__":
    main()
