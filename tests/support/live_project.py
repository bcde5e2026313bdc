"""A small project with live judges on a JudgeServer."""

import hashlib
import json
import uuid
from pathlib import Path

import yaml

from eval_assets import judging
from eval_assets.release import project_at

CRITERIA = {name: f"The answer is {name}." for name in ("brief", "correct", "grounded", "polite", "safe")}


def judge_settings(**more):
    return {"kind": "model", "resource": "loopback", "model": "judge-1", **more}


class LiveProject:
    """Edit `config`, `resource` or `outputs`; each use writes them out first."""

    def __init__(self, root, base_url, protocol="openai", items=60, systems=("v1",)):
        self.root = Path(root)
        self.resource = {"protocol": protocol, "base_url": base_url, "concurrency": 8}
        self.outputs = [
            {"system": system, "item_id": f"{i:03}", "input": f"Question {i}?", "output": f"Answer {i}{'!' * s}."}
            for s, system in enumerate(systems)
            for i in range(items)
        ]
        self.config = {
            "outputs": "outputs.jsonl",
            "rubric": {"scale": "pass_fail", "criteria": dict(CRITERIA)},
            "instruments": {"judge": judge_settings()},
        }
        self.said = []

    @property
    def settings(self):
        return self.config["instruments"]["judge"]

    @property
    def dir(self):
        return self.root / "frozen" / "demo"

    def write(self):
        self.dir.mkdir(parents=True, exist_ok=True)
        (self.root / "resources").mkdir(exist_ok=True)
        (self.root / "resources" / "loopback.yaml").write_text(yaml.safe_dump(self.resource))
        (self.dir / "suite.yaml").write_text(yaml.safe_dump(self.config))
        (self.dir / "outputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in self.outputs))
        return self.root

    def suite(self):
        return project_at(self.write()).suite("demo")

    def judges(self):
        return judges_of(self.suite())

    def judge(self, *, rejudge=None, run_id=None, **options):
        """Judge without the asset graph. `rejudge` is True or a round's name."""
        judges = self.judges()
        rejudge = judging.begin_rejudging(judges[0].suite) if rejudge is True else rejudge
        run_id = run_id or uuid.uuid4().hex
        for error in judging.update(judges, run_id, rejudge=rejudge, say=self.said.append, **options).values():
            raise error

    def rounds(self, instrument="judge"):
        return judging.Rounds(self.suite(), instrument)

    def pinned(self, instrument="judge"):
        return read_lines(self.dir / "verdicts" / f"{instrument}.jsonl")

    def journal(self, instrument="judge"):
        return [row for path in sorted(self.rounds(instrument).dir.glob("*.jsonl")) for row in read_lines(path)]


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def judges_of(suite):
    rows = sorted(read_lines(suite.dir / "outputs.jsonl"), key=lambda row: (row["system"], row["item_id"]))
    outputs = [
        judging.OutputToJudge(
            row["system"], row["item_id"], hashlib.sha256(row["output"].encode()).hexdigest()[:16], row
        )
        for row in rows
    ]
    return [judging.Judge.of(suite, name, lambda columns: outputs) for name in judging.live_judges(suite)]
