"""What benchmarks/pipeline.py compares with. Each runs as a process of its own.

python benchmarks/peers.py script RATINGS.csv
python benchmarks/peers.py store SUITE_FOLDER TARGET_FOLDER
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


def store(suite: str, target: str) -> None:
    """Bare queries for the locks and the three large tables. Nothing is validated, and there is no interval or page."""
    import duckdb

    def parquet(table: str) -> str:
        options = "COMPRESSION zstd, COMPRESSION_LEVEL 1, PRESERVE_ORDER false"
        return f"COPY {table} TO '{target}/{table}.parquet' ({options})"

    def hashed(table: str, columns: str) -> str:
        row = f"(md5_number(json_array({columns})) >> 64)::UBIGINT"
        return f"SELECT system, sum({row}) FROM '{target}/{table}.parquet' GROUP BY 1"

    texts = dict.fromkeys(("item_id", "system", "topic", "input", "output"), "VARCHAR")
    cells = dict.fromkeys(("item_id", "system", "rater", "criterion"), "VARCHAR") | {"score": "DOUBLE"}
    con = duckdb.connect(config={"threads": 1})
    for query in (
        f"""CREATE TABLE outputs AS
            SELECT *, sha256(input)[:16] AS item_hash, sha256(output)[:16] AS output_hash
            FROM read_json('{suite}/outputs.jsonl', columns = {texts})""",
        f"COPY (SELECT system, item_id, item_hash, output_hash FROM outputs ORDER BY ALL) TO '{target}/frozen.csv'",
        parquet("outputs"),
        hashed("outputs", "system, item_id, topic, item_hash, output_hash"),
        f"""CREATE TABLE ratings AS
            SELECT r.*, output_hash FROM read_csv('{suite}/ratings.csv', columns = {cells}, header = true) r
            JOIN outputs USING (system, item_id)""",
        parquet("ratings"),
        hashed("ratings", "system, item_id, rater, criterion, score, output_hash"),
        """CREATE TABLE items AS
           SELECT system, item_id, rater, output_hash, avg(score) AS score, list(score) AS criteria
           FROM ratings GROUP BY ALL""",
        f"COPY (SELECT system, item_id, rater, output_hash FROM items ORDER BY ALL) TO '{target}/ratings.csv'",
        parquet("items"),
        hashed("items", "system, item_id, rater, output_hash, score, criteria"),
    ):
        con.execute(query).fetchall()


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
    {"script": script, "store": store, "graph": graph}[sys.argv[1]](*sys.argv[2:])
