"""CPU time of an interval against `scipy.stats.bootstrap` (percentile, 10,000 resamples, its best batch size).

    python benchmarks/intervals.py [SIZE...]

Ours is the mean over fresh data. Exits 1 if the worst kind of score misses its target at some size. SciPy gets
paired scores as ready differences, which is its fastest way. A size without a target is timed without SciPy, and with
the peak memory of one call.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats as scipy_stats

from eval_assets import stats

TARGETS = {60: 10, 1_000: 100, 20_000: 300}
RESAMPLES = 10_000
KINDS = {
    "binary": lambda rng, n: (rng.random(n) < 0.85) * 1.0,
    "rubric mean": lambda rng, n: rng.choice(5, (n, 5), p=[0.02, 0.05, 0.13, 0.3, 0.5]).mean(axis=1) / 4,
    "percent": lambda rng, n: rng.beta(5, 2, n).round(2),
    "continuous": lambda rng, n: rng.beta(5, 2, n),
}


def cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def mean_seconds(
    interval: Callable[..., object], draw: Callable[[], np.ndarray], arrays: int, budget: float = 0.2
) -> float:
    """The mean time of a call, each on scores that it has not seen, over as many as fit in the budget."""
    times: list[float] = []
    while sum(times) < budget:
        times.append(cpu_seconds(partial(interval, *(draw() for _ in range(arrays)), scale=(0, 1))))
    return float(np.mean(times))


def difference_of_means(a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
    return a.mean(axis) - b.mean(axis)


def scipy_seconds(*samples: np.ndarray) -> float:
    statistic = np.mean if len(samples) == 1 else difference_of_means
    run = partial(scipy_stats.bootstrap, samples, statistic, method="percentile", rng=np.random.default_rng(0))
    batches = [batch for batch in (3, 10, 30, 100, 300, 1_000, 3_000, RESAMPLES) if batch * len(samples[0]) <= 3e6]
    trial = min(RESAMPLES, int(6e6) // len(samples[0]))
    best = min(batches, key=lambda batch: cpu_seconds(partial(run, n_resamples=trial, batch=batch)))
    return min(cpu_seconds(partial(run, n_resamples=RESAMPLES, batch=best)) for _ in range(3 if trial > 1000 else 1))


def peak_megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(n: int) -> bool:
    rng, ratios = np.random.default_rng(n), []
    for kind, draw in KINDS.items():
        a, b = draw(rng, n), draw(rng, n)
        for design, interval, ours, theirs in (
            ("score", stats.score_interval, (a,), (a,)),
            ("paired", stats.paired_interval, (a, b), (a - b,)),
            ("independent", stats.independent_interval, (a, b), (a, b)),
        ):
            seconds = mean_seconds(interval, partial(draw, rng, n), len(ours))
            line = f"n={n:<8}{kind:13}{design:13}{seconds * 1e3:8.2f} ms"
            if n in TARGETS:
                ratios.append(scipy_seconds(*theirs) / seconds)
                print(f"{line}  SciPy {ratios[-1] * seconds * 1e3:8.1f} ms  x{ratios[-1]:.0f}")
            else:
                print(f"{line}  peak {peak_megabytes(partial(interval, *ours, scale=(0, 1))):.0f} MB")
    if not ratios:
        return True
    print(f"n={n}: at worst {min(ratios):.0f} times faster; the target is {TARGETS[n]}")
    return min(ratios) >= TARGETS[n]


if __name__ == "__main__":
    met = [measure(n) for n in [int(size) for size in sys.argv[1:]] or [*TARGETS, 200_000]]
    sys.exit(not all(met))
