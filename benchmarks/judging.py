"""Live judging beside Inspect AI's `score()`, on one loopback server: CPU per verdict, rate, and memory.

python benchmarks/judging.py [--calls N] [--repeats N] [--skip-memory]

Inspect AI is installed into .tools/inspect-bench the first time. Each measurement has a process of its own, which
imports its libraries and makes a few calls before the clock starts.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PEER = ROOT / ".tools" / "inspect-bench" / "bin" / "python"
CONCURRENCY, LATENCY = 64, 0.2
CRITERION = "Every factual claim is supported."


def question(i):
    return f"Question {i}: " + "what does the policy say about refunds? " * 10


def answer(i):
    return f"Answer {i}: " + "refunds take five working days. " * 15


def timed(work):
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall, "megabytes": peak}


def ours(folder, url, calls):
    """Planning, the calls, the journal and the pinned file."""
    from eval_assets import judging
    from eval_assets.release import project_at
    from eval_assets.suite import Resource

    def judge(name, count):
        (folder / "frozen" / name).mkdir(parents=True)
        instrument = {"kind": "model", "resource": "loopback", "model": "gpt-5.4-mini"}
        config = {"outputs": "none", "instruments": {"judge": instrument}, "budget": {"calls": count}}
        config["rubric"] = {"scale": "pass_fail", "criteria": {"grounded": CRITERION}}
        (folder / "frozen" / name / "suite.yaml").write_text(json.dumps(config))

        def outputs(columns):
            for i in range(count):
                yield judging.OutputToJudge("v1", f"{i:07}", f"{i:016}", {"input": question(i), "output": answer(i)})

        endpoint = Resource(protocol="openai", base_url=url, concurrency=CONCURRENCY)
        live = judging.Judge.of(project_at(folder).suite(name), "judge", outputs, endpoint)
        assert not judging.update([live], "benchmark", say=lambda message: None)
        (summary,) = judging.Rounds(live.suite, "judge").finished().values()
        assert (summary.verdicts, summary.mean) == (count, 1)

    judge("warm", 5)
    return timed(lambda: judge("timed", calls))


def inspect(folder, url, calls):
    """`score()` alone, on a log that is already in memory and is not written."""
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import GenerateConfig, ModelOutput, get_model
    from inspect_ai.scorer import model_graded_qa
    from inspect_ai.solver import solver

    os.environ.update(LOOPBACK_BASE_URL=url, LOOPBACK_API_KEY="none")
    model = get_model("openai-api/loopback/judge", config=GenerateConfig(max_connections=CONCURRENCY))

    @solver
    def frozen():
        async def solve(state, generate):
            state.output = ModelOutput.from_content("v1", answer(state.sample_id))
            return state

        return solve

    def log_of(count):
        task = inspect_ai.Task([Sample(question(i), target=CRITERION) for i in range(count)], solver=frozen())
        (log,) = inspect_ai.eval(task, model=model, log_dir=str(folder), display="none")
        assert len(log.samples) == count
        return log

    def score(log):
        scorer = model_graded_qa(model=model, grade_pattern='"verdict": "(?:pass)"(.)')
        scored = inspect_ai.score(log, scorer, model=model, display="none", copy=False)
        assert all('"pass"' in score.explanation for sample in scored.samples for score in sample.scores.values())

    score(log_of(5))
    log = log_of(calls)
    return timed(lambda: score(log))


@contextmanager
def server(latency):
    command = [sys.executable, "-m", "support.judge_server", str(latency)]
    with subprocess.Popen(command, cwd=ROOT / "tests", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"


def measure(tool, url, calls):
    python = sys.executable if tool == "ours" else PEER
    command = [python, __file__, "--measure", tool, url, "--calls", str(calls)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def best(url, calls, repeats, figure):
    runs = [{tool: measure(tool, url, calls)[figure] for tool in ("ours", "inspect")} for _ in range(repeats)]
    return min(run["ours"] for run in runs), min(run["inspect"] for run in runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1920)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--skip-memory", action="store_true")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        tool, url = args.measure
        with tempfile.TemporaryDirectory() as folder:
            return print(json.dumps({"ours": ours, "inspect": inspect}[tool](Path(folder), url, args.calls)))
    if not PEER.exists():
        subprocess.run([sys.executable, "-m", "venv", PEER.parents[1]], check=True)
        subprocess.run([PEER, "-m", "pip", "install", "--quiet", "inspect-ai", "openai"], check=True)
    with server(0) as url:
        own, peer = (1000 * seconds / args.calls for seconds in best(url, args.calls, args.repeats, "cpu"))
        print(f"CPU per verdict: {own:.2f} ms, Inspect AI {peer:.2f} ms, ratio {own / peer:.2f}", flush=True)
    with server(LATENCY) as url:
        ideal = args.calls * LATENCY / CONCURRENCY
        own, peer = (ideal / seconds for seconds in best(url, args.calls, args.repeats, "wall"))
        print(f"Share of the ideal rate at 200 ms and concurrency 64: {own:.0%}, Inspect AI {peer:.0%}", flush=True)
    if not args.skip_memory:
        with server(0) as url:
            for calls in (10_000, 100_000):
                found = measure("ours", url, calls)
                print(f"{calls:,} calls: peak {found['megabytes']:.0f} MB, {1000 * found['cpu'] / calls:.2f} ms each")


if __name__ == "__main__":
    main()
