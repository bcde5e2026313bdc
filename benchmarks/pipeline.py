"""Whole commands, each as a ratio to its peer in the same run.

python benchmarks/pipeline.py [CASE]...

The cases are those of CASES, below. Default: all.
"""

import compileall
import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import yaml
from processes import Cost, best_of, command, python, self_timed
from synthetic import SYSTEMS, write_compared_systems, write_deliveries, write_suite

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.judge_server import JudgeServer
from support.live_project import LiveProject

PEERS = Path(__file__).with_name("peers.py")
CALLS = Path(__file__).with_name("calls.py")
ITEMS = 20_000


def cold_run(root: Path) -> Cost:
    for made in ("store", "reports"):
        shutil.rmtree(root / made, ignore_errors=True)
    for lock in root.glob("frozen/large/frozen.lock"):
        lock.unlink()
    shutil.rmtree(root / "frozen" / "large" / "locks", ignore_errors=True)
    return command("run", "--project", root)


def million(root: Path) -> None:
    folder = write_suite(root, ITEMS)
    *ours, peer = best_of(
        3,
        lambda: cold_run(root),
        lambda: self_timed(CALLS, "evaluate", folder),
        lambda: python(PEERS, "script", folder / "ratings.csv"),
    )
    for label, cost in zip(("`run`", "`evaluate`"), ours, strict=True):
        print(
            f"A million ratings, {label}: {cost}. pandas and scipy: {peer}. {peer.seconds / cost.seconds:.1f}x faster."
        )


def unchanged(root: Path) -> None:
    """Also beside a job of one empty step, which shows what it costs to record any run in Dagster's history."""
    command("init", root / "the examples")
    write_suite(root / "a million ratings", ITEMS)
    withheld = root / "a million ratings, withheld"
    write_suite(withheld, ITEMS, gates={"better": {"comparison": "0_vs_1_strict", "superior": True}})
    for project in sorted(root.iterdir()):
        (run := partial(command, "run", "--project", project, exit_code=int(project == withheld)))()
        (shape := project / "shape.json").write_text(
            json.dumps([{"one": [{"key": ["one"], "deps": [], "checks": []}]}])
        )
        ours, empty, bare = best_of(
            7,
            run,
            partial(python, PEERS, "graph", shape, project / "store" / "dagster"),
            partial(python, "-c", "import dagster"),
        )
        print(
            f"Nothing changed in {project.name}: {ours}. import dagster: {bare}. {ours.seconds / bare.seconds:.1f}x as "
            f"long. One empty step: {empty}. {ours.seconds / empty.seconds:.1f}x as long."
        )


def systems(root: Path) -> None:
    """Two systems stand for start-up. The leaderboard has a pair for every two, so it is also timed apart."""
    costs = []
    for number in (2, 20, 200):
        folder = write_compared_systems(root / str(number), number)
        (whole,) = best_of(3, partial(cold_run, root / str(number)))
        costs.append((whole.seconds, self_timed(CALLS, "leaderboard", folder).seconds))
        print(f"{number} systems: {whole}. The leaderboard alone: {costs[-1][1]:.2f} s.")
    for label, (start, few, many) in {
        "in all": [whole for whole, _ in costs],
        "without the leaderboard": [whole - pairs for whole, pairs in costs],
    }.items():
        print(f"Beyond start-up, ten times the systems take {(many - start) / (few - start):.1f}x as long {label}.")


def tenfold(root: Path) -> None:
    write_suite(root / "usual", ITEMS)
    write_suite(root / "large", 10 * ITEMS)
    usual, large = cold_run(root / "usual"), cold_run(root / "large")
    print(f"Ten million ratings: {large}. One million: {usual}. {large.seconds / usual.seconds:.1f}x as long.")


def empty_graph(root: Path, *, with_our_log: bool) -> Cost:
    """Dagster jobs of the same shape as those of a project that has been run, which do nothing, in a new history."""
    from eval_assets import build_definitions

    shapes: dict[str, dict] = {}
    for step in build_definitions(root).assets:
        shapes.setdefault(next(iter(step.keys)).path[0], {})[step.op.name] = [
            {
                "key": s.key.path,
                "deps": [d.asset_key.path for d in s.deps],
                "checks": [c.name for c in step.check_specs],
            }
            for s in step.specs
        ]
    (root / "shape.json").write_text(json.dumps(list(shapes.values())))
    settings = yaml.safe_load((root / "store" / "dagster" / "dagster.yaml").read_text())
    home = Path(tempfile.mkdtemp(dir=root))
    log = settings["event_log_storage"] | {"config": {"base_dir": str(home / "events")}}
    stock = {key: value for key, value in settings.items() if key != "event_log_storage"}
    (home / "dagster.yaml").write_text(yaml.safe_dump(stock | {"event_log_storage": log} if with_our_log else stock))
    return python(PEERS, "graph", root / "shape.json", home)


def floor(root: Path) -> None:
    """What a first run must spend before it validates anything or computes any interval, in CPU time."""
    folder = write_suite(root, ITEMS)
    ours, dagster, storing, peer = best_of(
        3,
        lambda: cold_run(root),
        lambda: empty_graph(root, with_our_log=True),
        lambda: python(PEERS, "store", folder, tempfile.mkdtemp(dir=root)),
        lambda: python(PEERS, "script", folder / "ratings.csv"),
    )
    print(
        f"CPU time of a first run: {ours.cpu_seconds:.1f} s. Of an empty graph: {dagster.cpu_seconds:.1f} s. "
        f"Of bare queries that store and lock the rows: {storing.cpu_seconds:.1f} s. "
        f"Of pandas and scipy: {peer.cpu_seconds:.1f} s."
    )


def examples(root: Path) -> None:
    command("init", root)
    ours, *peers = best_of(
        3, lambda: cold_run(root), *(partial(empty_graph, root, with_our_log=ours) for ours in (False, True))
    )
    for label, peer in zip(("An empty graph", "The same with our event log"), peers, strict=True):
        print(f"The examples: {ours}. {label}: {peer}. {ours.seconds / peer.seconds:.2f}x as long.")


def help_text(_: Path) -> None:
    ours, peer = best_of(15, lambda: command("--help"), lambda: python("-c", "import typer"))
    print(
        f"--help: {ours.seconds:.3f} s. import typer: {peer.seconds:.3f} s. {ours.seconds / peer.seconds:.1f}x as long."
    )


def definitions(root: Path) -> None:
    """The suites have no outputs to read."""
    command("init", root / "examples")
    for number in range(50):
        (root / "frozen" / f"suite_{number}").mkdir(parents=True)
        shutil.copy(root / "examples" / "frozen" / "support" / "suite.yaml", root / "frozen" / f"suite_{number}")
    load = "import sys, eval_assets; eval_assets.build_definitions(sys.argv[1]).resolve_all_job_defs()"
    many, two = best_of(2, lambda: python("-c", load, root), lambda: python("-c", load, root / "examples"))
    print(f"Definitions of 50 suites: {many}. Of 2: {two}. {many.seconds / two.seconds:.1f}x as long.")


def nights(root: Path) -> None:
    """Every night is a real `run --rejudge` of 300 calls, against a loopback server."""
    from eval_assets.defs.launch import run_suites
    from eval_assets.release import project_at

    with JudgeServer() as server:
        young, old = (LiveProject(root / name, server.base_url("openai")).write() for name in ("young", "old"))
        command("run", "--project", young)
        for _ in range(365):
            assert run_suites(project_at(old), ["demo"], rejudge=True).exit_code == 0
            server.requests.clear()
        first, last = best_of(3, *(lambda p=p: command("run", "--rejudge", "--project", p) for p in (young, old)))
    print(f"A night after 365: {last}. The first: {first}. {last.seconds / first.seconds:.2f}x as long.")


def live_commands(root: Path, items: int) -> dict[str, Cost]:
    with JudgeServer() as server:
        LiveProject(root, server.base_url("openai"), items=items).write()
        steps = {"run, live judge": ["run"], "run --rejudge": ["run", "--rejudge"], "pin": ["pin", "demo", "judge"]}
        return {label: command(*arguments, "--project", root) for label, arguments in steps.items()}


def commands(root: Path) -> None:
    """Each command on 200 and on 20,000 items, with a ladder and slices, which no other case has."""
    timings: dict[str, list[Cost]] = {}
    for items in (200, ITEMS):
        project = root / str(items)
        folder = write_suite(
            project, items, ladder={"system": SYSTEMS[0], "rungs": ["lenient", "strict"]}, slices="topic"
        )
        config = yaml.safe_load((folder / "suite.yaml").read_text())
        config["rubric"]["criteria"] = {name: f"It meets {name}." for name in config["rubric"]["criteria"]}
        (folder / "suite.yaml").write_text(yaml.safe_dump(config))
        for label, arguments in {
            "run": ["run"],
            "run, nothing changed": ["run"],
            "run --dry-run": ["run", "--dry-run"],
            "sql": ["sql", "SELECT system, avg(score) FROM items GROUP BY 1"],
            "explain": ["explain", "large", "0_vs_1_strict"],
            "verify": ["verify", project / "reports" / "large" / "bundle.zip"],
            "freeze": ["freeze", "large"],
            "prune": ["prune", "--older-than", "0"],
            "labels export": ["labels", "export", "large", "people", "--size", items // 10, "--format", "csv"],
            "labels import": ["labels", "import", "large", "people", project / "filled.csv"],
            "labels status": ["labels", "status", "large", "people"],
            "import table": ["import", "table", project / "table.csv", "--suite", "imported", "--scale", 1, 5],
            "init": ["init"],
        }.items():
            if label == "labels import":
                write_deliveries(project)
            timings.setdefault(label, []).append(command(*arguments, "--project", project))
        for label, cost in live_commands(root / f"live-{items}", items // 10).items():
            timings.setdefault(label, []).append(cost)
    for label, (small, large) in timings.items():
        print(f"{label:22}{small!s:22}{large}")


CASES = {
    "million": million,
    "floor": floor,
    "unchanged": unchanged,
    "systems": systems,
    "tenfold": tenfold,
    "examples": examples,
    "help": help_text,
    "definitions": definitions,
    "nights": nights,
    "commands": commands,
}

if __name__ == "__main__":
    # Installing a package compiles it, which an editable install leaves undone.
    compileall.compile_dir(Path(__file__).parents[1] / "eval_assets", quiet=1)
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[case](Path(scratch))
