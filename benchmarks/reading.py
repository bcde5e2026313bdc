"""Loading and validating ratings, as a ratio to DuckDB's bare read of the same file into a table.

python benchmarks/reading.py [--ratings N] [--repeats N] [--formats csv jsonl parquet]
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from eval_assets import sql
from eval_assets.readers import load_ratings
from eval_assets.release import project_at

FORMATS = ("csv", "jsonl", "parquet")
SYSTEMS, RATERS, CRITERIA = 4, 2, 5
SUITE = f"""
outputs: outputs.jsonl
rubric: {{scale: [1, 5], criteria: [{", ".join(f"criterion_{i}" for i in range(CRITERIA))}]}}
instruments: {{people: {{kind: human}}}}
"""


def outputs(ratings: int) -> str:
    return f"""
        SELECT 'system-' || i % {SYSTEMS} AS system, 'item-' || i // {SYSTEMS} AS item_id,
            {sql.text_hash("i::VARCHAR")} AS output_hash, false AS changed
        FROM range({ratings // (RATERS * CRITERIA)}) t(i)"""


def write(path: Path, ratings: int) -> None:
    per_output = RATERS * CRITERIA
    sql.connect().execute(f"""
        SET enable_progress_bar = false;
        COPY (
            SELECT 'item-' || i // {per_output * SYSTEMS} AS item_id,
                'system-' || i // {per_output} % {SYSTEMS} AS system,
                'rater-' || i // {CRITERIA} % {RATERS} AS rater, 'criterion_' || i % {CRITERIA} AS criterion,
                (1 + hash(i) % 5)::INTEGER AS score
            FROM range({ratings}) t(i)
        ) TO {sql.literal(str(path))}""")


def measure(root: Path, path: Path, ratings: int, repeats: int) -> tuple[float, float, float]:
    """The best times of the bare read and of the load, taken in turns, and the peak memory of the first load."""
    suite = project_at(root).suite("bench")
    bare, loaded, peak = [], [], 0.0
    for _ in range(repeats):
        with sql.connect(root / "spill") as con:
            con.execute("SET enable_progress_bar = false")
            con.execute(f"CREATE TEMP TABLE known AS {outputs(ratings)}")
            start = time.perf_counter()
            read = load_ratings(con, suite, "people", [path], "known")
            loaded.append(time.perf_counter() - start)
            assert sql.scalar(con, f"SELECT count(*) FROM {read.table}") == ratings
        peak = peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        with sql.connect(root / "spill") as con:
            con.execute("SET enable_progress_bar = false")
            start = time.perf_counter()
            con.execute(f"CREATE TEMP TABLE bare AS FROM {sql.path_literal(path)}")
            bare.append(time.perf_counter() - start)
    return min(bare), min(loaded), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    args = parser.parse_args()
    print(f"{args.ratings:,} ratings, best of {args.repeats}\n")
    print("| Format | Bare read (s) | Load and validate (s) | Ratio | Peak memory (GB) |\n|---|---|---|---|---|")
    # Each task has a fresh process, so that the peak memory is its own.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        root = Path(folder)
        (root / "frozen" / "bench").mkdir(parents=True)
        (root / "frozen" / "bench" / "suite.yaml").write_text(SUITE)
        for extension in args.formats:
            path = root / f"ratings.{extension}"
            pool.submit(write, path, args.ratings).result()
            bare, loaded, peak = pool.submit(measure, root, path, args.ratings, args.repeats).result()
            print(f"| {extension} | {bare:.3f} | {loaded:.3f} | {loaded / bare:.1f}x | {peak:.2f} |", flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
