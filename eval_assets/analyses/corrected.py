"""A judge's score corrected by a random subset of human labels, beside what the labels alone give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eval_assets import stats
from eval_assets.analyses.analysis import Analysis, Findings, Setting
from eval_assets.analyses.claims import Target, ThresholdGate
from eval_assets.analyses.measures import (
    HAS_INTERVAL,
    INTERVALS,
    Estimating,
    Measure,
    Topic,
    has_interval,
    interval_facts,
)
from eval_assets.dataset.grids import whole_grid
from eval_assets.dataset.items import items_needs
from eval_assets.display import phrases
from eval_assets.display.figures import Figure, figure, row
from eval_assets.display.pieces import Line, Section
from eval_assets.engine import Facts, Inputs, Node, Product
from eval_assets.results import IfKnown, as_row
from eval_assets.scoring.finding import Finding, as_finding, blocked
from eval_assets.scoring.measurer import Measurer
from eval_assets.suite import Problem, Scoring, Suite, SuiteConfig, Use
from eval_assets.suite.base import Model, Name
from eval_assets.suite.gate import unknown


class Correction(Model):
    system: Name
    judge: Name
    """The instrument that scored every output."""
    labels: Name
    """The human instrument that labelled a random subset."""


@dataclass(frozen=True, kw_only=True)
class CorrectedScore(Finding):
    system: str
    judge: str
    labels: str
    used_judge: bool = False
    fallback: str | None = None
    """Why the labels stand alone."""
    labels_only: IfKnown[Finding] = None


@dataclass(frozen=True)
class Correcting(Estimating[CorrectedScore]):
    name: str
    asked: Correction

    def compute(self, inputs: Inputs) -> Product[CorrectedScore]:
        config, asked = self.scoring, self.asked
        cells = [(asked.system, asked.judge), (asked.system, asked.labels)]
        grid = whole_grid(inputs, config, cells)
        judge, labels = (grid.columns[cell] for cell in cells)
        finding = labels_only = Measurer(config, grid).paired({cells[1]: 1})
        fallback: str | None
        if config.sampling(asked.labels) == "targeted":
            fallback = f"{asked.labels} is a targeted sample, which cannot correct a judge. Label a random one."
            finding = blocked(fallback)
        elif not labels_only.ok or labels.lost or labels.missing.any():
            fallback = "Some labels are missing, and a correction cannot allow for that."
        elif (labels.covered > labels.scored).any():
            fallback = "Some labels are n/a, and which of the unlabelled outputs would be is unknown."
        elif not (judge.due | ~labels.due).all() or config.sampling(asked.judge) or not judge.scored.any():
            fallback = f"{asked.judge} was not meant to score every output."
        else:
            # The correction holds for any guess that ignores the labels, so a neutral one fills each gap.
            guesses = np.where(np.isnan(judge.score), np.nanmedian(judge.score), judge.score)
            corrected = stats.corrected_interval(
                guesses,
                labels.score,
                scale=grid.scale.bounds,
                confidence=config.confidence,
                clusters=grid.clusters(cells),
            )
            finding = as_finding(corrected.interval, mixed_graders=labels_only.mixed_graders)
            fallback = None if corrected.used_judge else corrected.reason
        result = CorrectedScore(
            **finding.core(),
            **asked.model_dump(),
            used_judge=fallback is None,
            fallback=fallback,
            labels_only=labels_only,
        )
        rows = [as_row(result, kind="corrected", name=self.name, instrument=asked.labels)]
        return Product(result, {INTERVALS: rows}, [has_interval(result)], result.reason)

    def not_current(self, reason: str) -> CorrectedScore:
        return CorrectedScore(**blocked(reason).core(), **self.asked.model_dump())

    def topics(self, result: CorrectedScore) -> Iterator[Topic]:
        title = f"The corrected score {self.name}: what {result.labels} would give {result.system}"
        measure = Measure("Score", result, phrases.scale_of(self.scoring, result.labels))
        yield Topic(self.name, title, [measure], [result.system], [result.judge, result.labels])

    def facts(self, result: CorrectedScore) -> Facts:
        unit = phrases.unit(phrases.scale_of(self.scoring, result.labels))
        return {**interval_facts(result, unit), "used_judge": result.used_judge}


class CorrectedGate(ThresholdGate):
    key = "corrected"

    corrected: Name

    def problems(self, config: SuiteConfig) -> Iterator[str]:
        return unknown("corrected score", self.corrected, CORRECTED.declared(config))

    def target(self, config: SuiteConfig) -> Target:
        asked = CORRECTED.declared(config)[self.corrected]
        return Target(
            f"corrected/{self.corrected}",
            self.corrected,
            "Score",
            f"The corrected score {self.corrected}",
            phrases.units_of(config, asked.labels),
            phrases.scale_of(config, asked.labels).bounds,
            (asked.system,),
            identity=f"corrected {asked.system} {asked.judge} {asked.labels}",
            rests_on=f"items labelled by {asked.labels}",
        )

    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
        asked = CORRECTED.declared(config)[self.corrected]
        return f"{phrases.grader(config, asked.labels)} would score {asked.system} {self.limit(config, holds=holds)}"


class CorrectedScores(Analysis[dict[str, Correction], dict[str, CorrectedScore]]):
    key, title = "corrected", "Scores corrected by human labels"
    setting = Setting(dict[Name, Correction], {}, "Judge scores to correct with a random subset of human labels.")
    tables, gates = (INTERVALS,), (CorrectedGate,)

    def uses(self, config: SuiteConfig) -> Iterator[Use]:
        return (Use((self.key, name), [c.judge, c.labels], [c.system]) for name, c in self.declared(config).items())

    def problems(self, config: SuiteConfig) -> Iterator[Problem]:
        for name, asked in self.declared(config).items():
            if (config.kind(asked.judge), config.kind(asked.labels)) != ("model", "human"):
                yield (self.key, name), "`judge` must name a judge, and `labels` people."
            elif config.grading(asked.judge).scale != config.grading(asked.labels).scale:
                yield (self.key, name), "the judge and the labels must be on the same scale."

    def nodes(self, suite: Suite) -> Iterator[Node]:
        for name, asked in self.declared(suite.config).items():
            yield Node(
                f"corrected/{name}",
                f"What {asked.labels} would give {asked.system}, from their sample and {asked.judge}'s scores.",
                Correcting(suite.config.about([asked.judge, asked.labels]), name, asked),
                items_needs(suite.config, [asked.system]),
                checks=[HAS_INTERVAL],
            )

    def result(self, found: Findings) -> dict[str, CorrectedScore]:
        return {name: found.result(f"corrected/{name}", CorrectedScore) for name in self.declared(found.config)}

    def obstacles(self, found: Findings) -> Iterator[str]:
        return (f"Corrected score {name} is blocked. {s.reason}" for name, s in found.of(self).items() if not s.ok)

    def lines(self, found: Findings) -> Iterator[Line]:
        return (Line.of(name, s, None if s.used_judge else "labels only") for name, s in found.of(self).items())

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if figures := [_figure(found.config, name, score) for name, score in found.of(self).items()]:
            values = {"title": self.title, "lineage": self.key, "figures": figures}
            yield Section(self.key, "Corrected scores", "display/figures.html", values)


def _figure(config: Scoring, name: str, score: CorrectedScore) -> Figure:
    says = (
        f"{score.judge}'s scores, corrected by the labels."
        if score.used_judge
        else f"The judge was not used. {score.fallback}"
    )
    rows = [row("Corrected score", score, says if score.ok else "")]
    if score.used_judge and score.labels_only:
        rows.append(row("Labels alone", score.labels_only))
    title = f"{name}: what {phrases.grader(config, score.labels)} would give {score.system}"
    return figure(rows, phrases.scale_of(config, score.labels), title, signed=False)


CORRECTED = CorrectedScores()
