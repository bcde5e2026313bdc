"""What benchmarks/pipeline.py compares with. Each runs as a process of its own.

python benchmarks/peers.py script RATINGS.csv
python benchmarks/peers.py graph SHAPE.json HOME
"""

import json
import sys
from itertools import combinations
from pathlib import Path


def script(ratings: str) -> None:
    """The same 30 intervals and nothing else: no outputs read, no validation, no storage, no report."""
    import numpy as np
    import pandas as pd
    from scipy import stats

    table = pd.read_csv(ratings).groupby(["rater", "item_id", "system"]).score.mean().unstack("system")
    # A Generator is four times faster than SciPy's default, and a small batch stays in the cache.
    fastest = {"n_resamples": 10_000, "method": "percentile", "rng": np.random.default_rng(0), "batch": 10}
    for _, scores in table.groupby("rater"):
        samples = [scores[s] for s in scores] + [scores[a] - scores[b] for a, b in combinations(scores, 2)]
        for sample in samples:
            found = stats.bootstrap((sample.to_numpy(),), np.mean, **fastest)
            print(found.confidence_interval)


def graph(shape: str, home: str) -> None:
    """Jobs with the given steps, assets, edges and checks, which do nothing."""
    import dagster as dg

    def step(name: str, assets: list[dict]) -> dg.AssetsDefinition:
        specs = [dg.AssetSpec(asset["key"], deps=[dg.AssetKey(key) for key in asset["deps"]]) for asset in assets]
        checks = [dg.AssetCheckSpec(check, asset=asset["key"]) for asset in assets for check in asset["checks"]]

        @dg.multi_asset(name=name, specs=specs, check_specs=checks)
        def nothing():
            yield from (dg.MaterializeResult(asset_key=spec.key) for spec in specs)
            yield from (dg.AssetCheckResult(passed=True, asset_key=c.asset_key, check_name=c.name) for c in checks)

        return nothing

    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    with dg.DagsterInstance.from_config(home) as instance:
        for steps in json.loads(Path(shape).read_text()):
            dg.materialize([step(name, assets) for name, assets in steps.items()], instance=instance, run_config=quiet)


if __name__ == "__main__":
    {"script": script, "graph": graph}[sys.argv[1]](*sys.argv[2:])
