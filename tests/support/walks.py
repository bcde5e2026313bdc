"""A seeded walk through what users do to a project, which checks after each run that nothing stale counts."""

import copy
import csv
import functools
import operator
import random
import shutil
import uuid
import zlib
from contextlib import suppress

import yaml

from eval_assets.defs.instance import history
from eval_assets.engine import Run
from eval_assets.errors import EvalAssetsError, RefusedError
from eval_assets.release import project_at
from eval_assets.runs import SuiteRun, suite_nodes
from eval_assets.store import Store
from support.judge_server import verdict
from support.mirror import dagster_disagreements
from support.projects import Project, outputs, ratings
from support.review import read_csv

ITEMS = 24
SUITE = {
    "outputs": "outputs.jsonl",
    "systems": {"new": {"family": "openai"}, "old": {"family": "google"}},
    "rubric": {"scale": "pass_fail", "criteria": {"good": "It helps.", "brief": "It is short."}},
    "instruments": {
        "live": {"kind": "model", "family": "anthropic", "resource": "loopback", "model": "judge-1"},
        "recorded": {"kind": "model", "family": "openai", "ratings": "recorded.csv"},
        "people": {"kind": "human", "ratings": "people/*.csv"},
    },
    "comparisons": {"ab": {"a": "new", "b": "old", "instrument": "live"}},
    "ladder": {"system": "new", "rungs": ["recorded", "live", "people"], "control": "old"},
    "corrected": {"true": {"system": "new", "judge": "live", "labels": "people"}},
    "slices": ["topic"],
    "gates": {
        "better": {"comparison": "ab", "superior": True},
        "good": {"system": "new", "instrument": "people", "at_least": 0.4},
    },
}
SETTINGS = {
    "confidence": 0.8,
    "description": "Another description.",
    "cluster": "ticket",
    "identity": ["input", "topic"],
    "slices": ["ticket"],
    "systems.old.family": "anthropic",
    "rubric.combine": "mean",
    "rubric.scale": [0, 1],
    "rubric.criteria.good": "It is safe.",
    "instruments.live.model": "judge-2",
    "instruments.live.family": "openai",
    "instruments.recorded.reading": "own",
    "instruments.people.where": {"rater": "kim"},
    "instruments.people.sampling": "targeted",
    "comparisons.ab.instrument": "people",
    "comparisons.ab.criterion": "brief",
    "comparisons.ab.design": "independent",
    "comparisons.ab.missing": "drop",
    "ladder.rungs": ["live", "people"],
    "corrected.true.judge": "recorded",
    "gates.good.at_least": 0.85,
    "gates.good.criterion": "good",
    "gates.agree": {"agreement": "people", "at_least": 0.1},
    "gates.steady": {"drift": "live"},
    "typo": "an unknown key",
}
FILES = {
    "outputs": "frozen/demo/outputs.jsonl",
    "ratings": "frozen/demo/recorded.csv",
    "a rater's file": "frozen/demo/people/*.csv",
    "labels": "frozen/demo/labels/*.csv",
    "verdicts": "frozen/demo/verdicts/*.jsonl",
    "frozen.lock": "frozen/demo/frozen.lock",
    "a lock": "frozen/demo/locks/*",
    "suite.yaml": "frozen/demo/suite.yaml",
    "a resource": "resources/*.yaml",
    "the journal": "store/journal/demo/*/*.json*",
    "a table": "store/tables/*/*.parquet",
    "a record": "store/records/*.json",
    "the state": "store/current/demo.json",
    "the report": "reports/demo/*.*",
}
HARMS = ("edit", "cut short", "delete")
COMMANDS = ("freeze", "reword", "label", "grow", "rejudge", "pin", "sql", "explain", "prune")
RUNS = ("stages", "command line", "some assets")


def steady_answer(request):
    return verdict("pass" if "Fine" in request.prompt or not zlib.crc32(request.prompt.encode()) % 3 else "fail")


def run_stages(root, *, may_spend):
    """As Dagster runs them: a failed stage is noted, and the others go on."""
    wanted = Run(uuid.uuid4().hex, may_spend=may_spend, say=lambda _: None)
    with suppress(EvalAssetsError), SuiteRun(project_at(root), "demo", wanted) as run:
        for name in run.engine.nodes:
            try:
                run.materialize(name)
            except RefusedError:
                pass
            except EvalAssetsError as error:
                run.engine.failures[name] = str(error)
        run.settle()


def shown(root):
    """The rows and result of each asset that the store shows as current."""
    store = Store(project_at(root))
    versions = state.versions if (state := store.state("demo")) else {}
    records = {name: store.record(version) for name, version in versions.items() if name != "report"}
    return {name: (record.content_hash, record.result) for name, record in records.items()}


class Walk:
    def __init__(self, folder, server, seed):
        self.folder, self.rng, self.steps = folder, random.Random(seed), []
        self.project, self.config = Project(folder / "project"), copy.deepcopy(SUITE)
        self.root, self.items, self.saved = self.project.root, ITEMS, []
        server.answer = steady_answer
        (self.project.dir / "people").mkdir()
        (self.root / "resources").mkdir()
        (self.root / "resources" / "loopback.yaml").write_text(f"protocol: openai\nbase_url: {server.base_url()}\n")
        self._write_rows()
        self._write_config()
        self.run("stages")
        assert (self.project.reports / "report.html").exists()

    def _write_rows(self):
        def text(system, i):
            return f"{'Fine' if system == 'new' and i % 12 else 'Poor'} answer {i} of {system}."

        def rated(rater):
            return [
                row
                for system in ("new", "old")
                for criterion in ("good", "brief")
                for row in ratings(system, scores(rater, system, criterion), rater=rater, criterion=criterion)
            ]

        def scores(*key):
            rate = 9 if key[1] == "new" else 6
            return [int(zlib.crc32(repr((*key, i)).encode()) % 10 < rate) for i in range(self.items)]

        columns = {"topic": lambda i: f"t{i % 2}", "ticket": lambda i: f"k{i % 12}"}
        rows = [
            row
            for system in ("new", "old")
            for row in outputs(system, range(self.items), output=functools.partial(text, system), **columns)
        ]
        self.project.write("outputs.jsonl", rows).write("recorded.csv", rated("model-1"))
        self.project.write("people/kim.csv", rated("kim")).write("people/hal.csv", rated("hal"))

    def _write_config(self):
        (self.project.dir / "suite.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))

    def toggle(self, setting):
        """Change one setting, or change it back."""
        self.steps.append(f"toggle {setting}")
        *path, key = setting.split(".")
        part, first = (functools.reduce(operator.getitem, path, config) for config in (self.config, SUITE))
        if part.get(key) != SETTINGS[setting]:
            part[key] = SETTINGS[setting]
        elif key in first:
            part[key] = first[key]
        else:
            del part[key]
        self._write_config()

    def harm(self, how, kind):
        if not (paths := sorted(p for p in self.root.glob(FILES[kind]) if not p.name.startswith("empty"))):
            return
        path = self.rng.choice(paths)
        self.steps.append(f"{how} {path.relative_to(self.root)}")
        self.saved.append((path, content := path.read_bytes()))
        lines = content.splitlines(keepends=True) or [b""]
        if how == "delete":
            path.unlink()
        elif how == "cut short":
            at_line = len(b"".join(lines[: self.rng.randrange(len(lines))]))
            path.write_bytes(content[: self.rng.choice([at_line, at_line, len(content) // 2])])
        else:
            at = self.rng.randrange(len(lines))
            swaps = [(b",1\r", b",0\r"), (b"Fine", b"Poor"), (b"pass", b"fail"), (b"1", b"0"), (b"e", b"o")]
            lines[at] = lines[at].replace(*next((swap for swap in swaps if swap[0] in lines[at]), (b"", b" ")), 1)
            path.write_bytes(b"".join(lines))

    def restore(self):
        while self.saved:
            path, content = self.saved.pop()
            self.steps.append(f"restore {path.relative_to(self.root)}")
            path.write_bytes(content)

    def command(self, name):
        self.steps.append(name)
        if name == "grow":
            self.items += 2
            return self._write_rows()
        if name == "label":
            return self._label()
        arguments = {
            "freeze": ["freeze", "demo"],
            "reword": ["freeze", "demo", "--reworded"],
            "rejudge": ["run", "--rejudge"],
            "pin": ["pin", "demo", "live"],
            "sql": ["sql", "SELECT count(*) FROM intervals"],
            "explain": ["explain", "demo", "good"],
            "prune": ["prune", "--older-than", "0"],
        }[name]
        exit_code = self._losing_nothing(self.project.cli, *arguments).exit_code
        if exit_code == 0 and name != "prune":
            self._check(whole=False)

    def _label(self):
        out = self.folder / uuid.uuid4().hex
        options = ["--format", "csv", "--rater", f"rater-{self.rng.randrange(2)}", "--out", out]
        self._losing_nothing(self.project.cli, "labels", "export", "demo", "people", *options)
        for sheet in out.glob("*.csv"):
            rows = [row | dict.fromkeys(("good", "brief"), self.rng.choice("1110")) for row in read_csv(sheet)]
            with sheet.open("w", newline="") as file:
                writer = csv.DictWriter(file, rows[0])
                writer.writeheader()
                writer.writerows(rows)
            if self._losing_nothing(self.project.cli, "labels", "import", "demo", "people", sheet).exit_code == 0:
                self._check(whole=False)

    def run(self, how):
        self.steps.append(f"run {how}")
        if how == "stages":
            self._losing_nothing(run_stages, self.root, may_spend=True)
            return self._check(whole=True)
        if how == "command line":
            exit_code = self._losing_nothing(self.project.cli, "run").exit_code
            assert (exit_code == 0) == (self.project.reports / "report.html").exists(), self.steps
        elif not self._materialize_some():
            return None
        self._check(whole=how == "command line")
        with history(Store(project_at(self.root))) as instance:
            assert dagster_disagreements(self.project, "demo", instance) == [], self.steps

    def _materialize_some(self):
        try:
            names = list(suite_nodes(project_at(self.root).suite("demo")))
        except EvalAssetsError:
            return False
        self.steps.append(chosen := self.rng.sample(names, self.rng.choice([1, 2, len(names) // 2, len(names) - 1])))
        with history(Store(project_at(self.root))) as instance:
            self._losing_nothing(self.project.materialize, *chosen, instance=instance)
        return True

    def _paid_for(self):
        """Each whole line of a verdict, and the cells of each label."""
        files = [*self.root.glob("store/journal/demo/*/*.jsonl"), *self.project.dir.glob("verdicts/**/*.jsonl")]
        lines = {line for path in files for line in path.read_bytes().splitlines(True) if line.endswith(b"}\n")}
        labels = (row for path in self.project.dir.glob("labels/people.csv") for row in read_csv(path))
        return lines | {tuple(cell or "" for cell in row.values()) for row in labels}

    def _losing_nothing(self, action, *arguments, **options):
        before = self._paid_for()
        result = action(*arguments, **options)
        assert not before - self._paid_for(), self.steps
        return result

    def _check(self, *, whole):
        """Against a run from the same files with no stored tables."""
        clean = self.folder / "clean"
        shutil.rmtree(clean, ignore_errors=True)
        for kept in ("frozen", "resources", "store/journal", "store/remembered"):
            if (self.root / kept).exists():
                shutil.copytree(self.root / kept, clean / kept)
        run_stages(clean, may_spend=False)
        ours, theirs = shown(self.root), shown(clean)
        assert ours == (theirs if whole else {name: theirs.get(name) for name in ours}), self.steps
        released, should = ((root / "reports" / "demo" / "report.html").exists() for root in (self.root, clean))
        assert released == should if whole else released <= should, self.steps

    def wander(self, steps, runs=RUNS):
        """Harm is mostly mended soon, so that the walk stays among suites that have numbers to get wrong."""
        for _ in range(steps):
            if self.saved and self.rng.random() < 0.6:
                self.restore()
            if "typo" in self.config:
                self.toggle("typo")
            kind = self.rng.choice(["setting", "file", "command"])
            if kind == "setting":
                self.toggle(self.rng.choice(list(SETTINGS)))
            elif kind == "file":
                self.harm(self.rng.choice(HARMS), self.rng.choice(list(FILES)))
            else:
                self.command(self.rng.choice(COMMANDS))
            if self.rng.random() < 0.8:
                self.run(self.rng.choice(runs))
