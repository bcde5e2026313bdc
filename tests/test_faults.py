"""After each fault no verdict or label is lost, nothing stale is current, and the next run gives the clean result."""

import asyncio
import json
import random
import shutil
import subprocess
import time
import zlib

import dagster as dg
import pytest
from support.examples import start
from support.judge_server import JudgeServer, verdict
from support.live_project import LiveProject
from support.projects import Project

ITEMS, CALLS = 20, 2 * 20 * 5
CURRENT = "SELECT round(estimate, 6) FROM intervals WHERE name = 'labelled'"


async def steady_answer(request):
    await asyncio.sleep(0.02)
    return verdict("pass" if zlib.crc32(request.prompt.encode()) % 20 else "fail")


class Scene:
    """A live judge, and labels that can be switched between versions with different results."""

    def __init__(self, root, server):
        live = LiveProject(root, server.base_url("openai"), items=ITEMS, systems=("v1", "v2"))
        live.config["instruments"]["people"] = {"kind": "human", "question": "overall", "ratings": "labels.csv"}
        live.config["comparisons"] = {
            "judged": {"a": "v2", "b": "v1", "instrument": "judge"},
            "labelled": {"a": "v2", "b": "v1", "instrument": "people"},
        }
        live.config["gates"] = {"better": {"comparison": "labelled", "superior": True}}
        self.project, self.server = Project(live.write()), server
        self.label(2)

    def label(self, v1_passes):
        passing = {"v1": v1_passes, "v2": ITEMS - 1}
        rows = [
            {"system": s, "item_id": f"{i:03}", "score": int(i < n)} for s, n in passing.items() for i in range(ITEMS)
        ]
        self.project.write("labels.csv", rows)
        self.labels, self.estimate = (self.project.dir / "labels.csv").read_bytes(), (ITEMS - 1 - v1_passes) / ITEMS

    def verdicts(self):
        lines = (
            line
            for path in self.project.root.glob("store/journal/demo/*/*.jsonl")
            for line in path.read_bytes().splitlines(True)
        )
        return {line for line in lines if line.endswith(b"}\n")}

    def assert_nothing_stale(self):
        assert (self.project.dir / "labels.csv").read_bytes() == self.labels
        shown = json.loads(self.project.cli("sql", CURRENT, "--json").stdout)
        assert [row.popitem()[1] for row in shown] in ([], [self.estimate])
        if (page := self.project.reports / "report.html").exists():
            assert shown and page.read_text().rstrip().endswith("</html>")

    def assert_runs_clean(self, *options):
        result = self.project.cli("run", "--json", *options)
        assert result.exit_code == 0, result.stderr
        comparisons = json.loads(result.stdout)["suites"]["demo"]["comparisons"]
        assert comparisons["labelled"]["estimate"] == pytest.approx(self.estimate)
        assert self.project.query(CURRENT) == [(self.estimate,)]
        assert self.project.query("SELECT count(*) - count(DISTINCT (round, key)) FROM verdicts") == [(0,)]
        return comparisons["judged"]


@pytest.fixture
def server():
    with JudgeServer() as server:
        server.answer = steady_answer
        yield server


@pytest.mark.journeys
def test_two_runs_at_once_both_succeed_and_pay_once(tmp_path, server):
    scene = Scene(tmp_path, server)
    runs = [start(scene.project, "run", "--json") for _ in range(2)]
    first, second = (run.communicate() for run in runs)

    assert [run.returncode for run in runs] == [0, 0], (first[1], second[1])
    assert json.loads(first[0]) == json.loads(second[0])
    assert len(server.requests) == CALLS
    assert scene.project.query(CURRENT) == [(scene.estimate,)]


@pytest.mark.faults
def test_a_hundred_kills_at_random_moments(tmp_path, server):
    rng, scene = random.Random(0), Scene(tmp_path / "timed", server)
    began = time.monotonic()
    start(scene.project, "run").communicate()
    duration, judged, kills = time.monotonic() - began, scene.assert_runs_clean(), 0
    while kills < 100:
        if first := rng.random() < 0.3:
            shutil.rmtree(scene.project.root)
            scene = Scene(tmp_path / "killed", server)
        scene.label(rng.randrange(8))
        options = ["--rejudge"] if not first and rng.random() < 0.5 else []
        kept, asked = scene.verdicts(), len(server.requests)
        with start(scene.project, "run", *options) as run:
            time.sleep(rng.uniform(0.15, 0.95) * duration)
            kills += run.poll() is None
            run.kill()

        assert scene.verdicts() >= kept
        # Only calls that were in flight, eight at the most, may have gone unrecorded.
        assert len(server.requests) - asked - len(scene.verdicts() - kept) <= 8
        kept = scene.verdicts()
        scene.assert_nothing_stale()
        assert scene.assert_runs_clean(*options) == judged
        assert scene.verdicts() >= kept
        with dg.DagsterInstance.from_config(str(scene.project.root / "store" / "dagster")) as instance:
            assert all(run.is_finished for run in instance.get_runs())


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root on Linux")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.faults
@pytest.mark.parametrize("first_run", [True, False])
@pytest.mark.parametrize("kilobytes_left", [0, 8, 60, 150, 250, 400, 600, 800, 1100, 1500])
def test_a_full_disk(small_disk, server, first_run, kilobytes_left):
    scene = Scene(small_disk / "project", server)
    if not first_run:
        scene.assert_runs_clean()
    scene.label(5)
    kept, filler = scene.verdicts(), small_disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - 1024 * kilobytes_left))

    run = start(scene.project, "run", "--json", *([] if first_run else ["--rejudge"]))
    output, errors = run.communicate(timeout=120)
    assert "Traceback" not in errors
    if run.returncode:
        assert run.returncode in (2, 3) and any(word in json.loads(output)["error"] for word in ("space", "full")), (
            errors
        )
        assert not (scene.project.reports / "report.html").exists()

    filler.unlink()
    if not first_run:
        assert scene.project.query(CURRENT) in ([], [(scene.estimate,)])
    scene.assert_nothing_stale()
    scene.assert_runs_clean()
    assert scene.verdicts() >= kept
