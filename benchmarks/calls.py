"""Calls that benchmarks/pipeline.py times from inside a new process. Each prints its seconds.

python benchmarks/calls.py evaluate SUITE_FOLDER
python benchmarks/calls.py leaderboard SUITE_FOLDER
"""

import sys
import time
from pathlib import Path


def evaluate(folder: Path) -> float:
    """From DataFrames that are in memory already. Importing eval-assets counts."""
    import pandas as pd
    import yaml

    settings = yaml.safe_load((folder / "suite.yaml").read_text())
    settings["outputs"] = pd.read_json(folder / "outputs.jsonl", lines=True)
    ratings = pd.read_csv(folder / "ratings.csv")
    for instrument in settings["instruments"].values():
        instrument["ratings"] = ratings
    began = time.perf_counter()
    import eval_assets

    result = eval_assets.evaluate(**settings)
    seconds = time.perf_counter() - began
    assert [compared.ok for compared in result.comparisons.values()] == [True] * len(settings["comparisons"])
    return seconds


def leaderboard(folder: Path) -> float:
    """Computing that asset again, in a suite that has been run."""
    from eval_assets.release import project_at
    from eval_assets.runs import SuiteRun

    with SuiteRun.checking(project_at(folder.parents[1]), folder.name) as run:
        run.store.record_file(run.materialize("leaderboard").version).unlink()
        began = time.perf_counter()
        run.materialize("leaderboard")
        return time.perf_counter() - began


if __name__ == "__main__":
    print({"evaluate": evaluate, "leaderboard": leaderboard}[sys.argv[1]](Path(sys.argv[2])))
