"""A seeded walk through the release loop, against a plain model of who is the candidate and who was released."""

import random
import shutil

from eval_assets import build_definitions
from eval_assets.defs.instance import history
from eval_assets.release import project_at
from eval_assets.store import Store
from support.mirror import dagster_disagreements
from support.projects import QUIET, Project
from support.walks import run_stages, shown
from support.weeks import ITEMS, arrive, recorded, start

STEPS = ("good", "good", "bad", "two at once", "grown", "name", "promote", "promote", "override", "lose a record")
RUNS = ("stages", "stages", "command line", "loaded definitions")


class WeeklyWalk:
    def __init__(self, folder, seed):
        self.folder, self.rng, self.steps = folder, random.Random(seed), []
        self.project = start(Project(folder / "project"))
        self.root, self.items = self.project.root, ITEMS
        self.job = build_definitions(self.root).resolve_job_def("evaluate_demo")
        self.failures, self.sizes = {}, {}
        self.candidates, self.unseen, self.releases, self.has_run = [], [], [], False
        self.step("good")
        self.run("stages")
        self.step("promote")

    @property
    def candidate(self):
        return self.candidates[0] if len(self.candidates) == 1 else None

    @property
    def is_promoted(self):
        return self.releases[-1:] == [self.candidate]

    @property
    def baseline(self):
        return next(reversed(self.releases[:-1] if self.is_promoted else self.releases), None)

    @property
    def passes(self):
        candidate, baseline = self.candidate, self.baseline or self.candidate
        return self.failures[candidate] <= self.failures[baseline] and self.sizes[candidate] >= self.sizes[baseline]

    def _arrive(self, failures):
        name = f"v{self.rng.randrange(10**6)}"
        self.failures[name], self.sizes[name] = failures, self.items
        arrive(self.project, name, failing=range(failures), items=range(self.items))
        self.unseen.append(name)
        self.has_run = False

    def _freeze(self):
        self.candidates, self.unseen = self.unseen or self.candidates, []

    def step(self, step):
        self.steps.append(step)
        self.items += 20 * (step == "grown")
        if step in ("good", "grown", "bad", "two at once"):
            for failures in {"bad": [35], "two at once": [5, 35]}.get(step, [5]):
                self._arrive(failures)
        elif step == "name":
            name = self.rng.choice(list(self.failures))
            self.project.cli("run", "--candidate", name)
            self._freeze()
            self.candidates, self.has_run = [name], True
            self._check()
        elif step == "lose a record":
            path = self.project.dir / "locks" / self.rng.choice(["releases.json", "candidates.json"])
            content = path.read_bytes()
            path.unlink()
            run_stages(self.root, may_spend=False)
            assert not (self.project.reports / "report.html").exists(), self.steps
            path.write_bytes(content)
            self.run("stages")
        else:
            self._promote(["--override", "A reason."] if step == "override" else [])

    def _promote(self, options):
        goes = self.has_run and self.candidate and (self.is_promoted or self.passes or options)
        assert (self.project.cli("promote", "demo", *options).exit_code == 0) == bool(goes), self.steps
        if goes and not self.is_promoted:
            self.releases.append(self.candidate)
        if goes:
            self._check()

    def run(self, how):
        self.steps.append(f"run {how}")
        if how == "stages":
            run_stages(self.root, may_spend=False)
        elif how == "command line":
            exit_code = self.project.cli("run").exit_code
            assert (exit_code == 0) == (self.project.reports / "report.html").exists(), self.steps
        else:
            with history(Store(project_at(self.root))) as instance:
                self.job.execute_in_process(QUIET, instance=instance, raise_on_error=False)
                assert dagster_disagreements(self.project, "demo", instance) == [], self.steps
        self._freeze()
        self.has_run = True
        self._check()

    def _check(self):
        released = bool(self.candidate) and (self.is_promoted or bool(self.baseline and self.passes))
        assert (self.project.reports / "report.html").exists() == released, self.steps
        if self.releases:
            assert [release["system"] for release in recorded(self.project)] == self.releases, self.steps
            assert len(list(self.project.reports.glob("history/[0-9][0-9][0-9]-*/bundle.zip"))) == len(self.releases)
        if self.candidate and self.baseline:
            pair = self.project.query("SELECT a, b FROM intervals WHERE kind = 'comparison'")
            assert pair == [(self.candidate, self.baseline)], self.steps
        clone = self.folder / "clone"
        shutil.rmtree(clone, ignore_errors=True)
        shutil.copytree(self.root / "frozen", clone / "frozen")
        run_stages(clone, may_spend=False)
        ours, theirs = shown(self.root), shown(clone)
        assert ours == {name: theirs.get(name) for name in ours}, self.steps
        assert (clone / "reports" / "demo" / "report.html").exists() == released, self.steps

    def wander(self, steps):
        for _ in range(steps):
            self.step(self.rng.choice(STEPS))
            if not self.has_run and self.rng.random() < 0.8:
                self.run(self.rng.choice(RUNS))
