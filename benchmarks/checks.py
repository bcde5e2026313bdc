"""The CPU time that code checks take for each output, beside pydantic-evals on the same outputs.

python benchmarks/checks.py PYTHON_WITH_PYDANTIC_EVALS [OUTPUTS]

Ours is the whole asset: reading the frozen outputs, checking, storing and hashing the ratings, and any process that it
starts. The peer's is `Dataset.evaluate_sync` on cases that are already in memory. Each is the least of three tries.
"""

import json
import random
import resource
import subprocess
import sys
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

TRIES = 3
FUNCTION = "def brief(row):\n    return len(row['output'].split()) <= 40\n"
CASES = {
    "three built-in checks": {
        "exact": {"equals": "expected"},
        "polite": {"contains": "thanks"},
        "ticket": {"regex": r"T-\d+"},
    },
    "one Python check": {"brief": {"python": "checks.py:brief"}},
}


def cpu() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def invented(count: int) -> list[dict[str, str]]:
    rng, rows = random.Random(0), []
    words = ["order", "refund", "shipped", "today", "your", "the", "was", "please", "wait", "address"] * 5
    for item in range(count):
        reply = " ".join(rng.choices([*words, "thanks", f"T-{item}"], k=rng.randint(20, 60)))
        expected = reply if rng.random() < 0.7 else "Something else."
        rows.append({"item_id": str(item), "input": f"Question {item}?", "output": reply, "expected": expected})
    return rows


def ours(case: str, count: int) -> tuple[float, int]:
    """CPU seconds, and how many checks passed."""
    from eval_assets import sql
    from eval_assets.engine import Engine, Run
    from eval_assets.release import project_at
    from eval_assets.release.graph import stage_nodes
    from eval_assets.store import Store

    with TemporaryDirectory() as root:
        (folder := Path(root, "frozen", "bench")).mkdir(parents=True)
        (folder / "outputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in invented(count)))
        (folder / "checks.py").write_text(FUNCTION)
        settings = {"outputs": "outputs.jsonl", "instruments": {"own": {"kind": "code", "checks": CASES[case]}}}
        (folder / "suite.yaml").write_text(json.dumps(settings))
        suite = project_at(root).suite("bench")
        with Engine(suite, stage_nodes(suite), Store(suite.project), Run(uuid.uuid4().hex)) as engine:
            engine.materialize("frozen")
            start = cpu()
            record = engine.materialize("checks/own")
            spent, ratings = cpu() - start, engine.store.scan("ratings", [record.version])
            return spent, int(sql.scalar(engine.database, f"SELECT sum(score) FROM {ratings}"))


def peer(case: str, count: int) -> tuple[float, int]:
    import re

    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import Contains, EqualsExpected, Evaluator

    class Ticket(Evaluator):
        def evaluate(self, ctx):
            return bool(re.search(r"T-\d+", ctx.output))

    class Brief(Evaluator):
        def evaluate(self, ctx):
            return len(ctx.output.split()) <= 40

    async def replay(output: str) -> str:
        return output

    cases = [
        Case(name=row["item_id"], inputs=row["output"], expected_output=row["expected"]) for row in invented(count)
    ]
    evaluators = [Brief()] if "brief" in CASES[case] else [EqualsExpected(), Contains("thanks"), Ticket()]
    dataset = Dataset(name="bench", cases=cases, evaluators=evaluators)
    start = cpu()
    # With no limit it starts every case at once, which costs it more.
    report = dataset.evaluate_sync(replay, progress=False, max_concurrency=1)
    return cpu() - start, sum(result.value for done in report.cases for result in done.assertions.values())


def main(python: str, count: str = "10000") -> None:
    for case in CASES:
        command = [python, __file__, "--peer", case, count]
        theirs, their_passes = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        spent, passes = min(ours(case, int(count)) for _ in range(TRIES))
        assert passes == their_passes, f"{passes} checks passed here, and {their_passes} there."
        each = 1e6 / int(count)
        print(f"{case}: {spent * each:.1f} µs an output, against {theirs * each:.0f} µs: {spent / theirs:.3f} of it")


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        print(json.dumps(min(peer(sys.argv[2], int(sys.argv[3])) for _ in range(TRIES))))
    else:
        main(*sys.argv[1:])
