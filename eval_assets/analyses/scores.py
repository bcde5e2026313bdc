"""Each system's score under each instrument that rated it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from eval_assets.analyses.analysis import Analysis, Findings
from eval_assets.analyses.claims import Target, ThresholdGate
from eval_assets.analyses.measures import INTERVALS, MOST_PLOTTED, Estimating, Measure, Topic, bounds_facts
from eval_assets.dataset.grids import whole_grid
from eval_assets.dataset.items import items_needs, rated_cells
from eval_assets.display import phrases
from eval_assets.display.charts import Row
from eval_assets.display.figures import Figure, figure, row
from eval_assets.display.pieces import Line, Section
from eval_assets.engine import CheckSpec, Facts, Inputs, Node, Product
from eval_assets.errors import InputError
from eval_assets.results import IfAny, as_row
from eval_assets.scoring.finding import Finding
from eval_assets.scoring.measurer import Measurer
from eval_assets.scoring.scored_rows import Cell
from eval_assets.suite import Place, Quantile, Scoring, Suite, SuiteConfig, Use
from eval_assets.suite.base import Name
from eval_assets.suite.gate import unknown

ALL_HAVE_INTERVALS = CheckSpec("all_have_intervals", "Every system that has per-item rows has an interval.")
USUAL_QUANTILES = (0.5, 0.95)


@dataclass(frozen=True, kw_only=True)
class Score(Finding):
    criteria: IfAny[dict[str, Finding]] = field(default_factory=dict)
    """Each one where there are several, and any that a gate rests on."""
    quantiles: IfAny[dict[str, Finding]] = field(default_factory=dict)
    """Of a measure, under keys such as "0.95": the usual ones, and those that a gate rests on."""

    def statistics(self) -> dict[str, Finding]:
        """The mean and the quantiles, by name."""
        return {"mean": self} | {phrases.statistic(float(key)): found for key, found in self.quantiles.items()}


@dataclass(frozen=True)
class Scored:
    scores: dict[str, dict[str, Score]]
    """By system and instrument."""

    def cells(self) -> dict[Cell, Score]:
        return {(system, name): score for system, by in self.scores.items() for name, score in by.items()}


@dataclass(frozen=True)
class Averaging(Estimating[Scored]):
    asked: list[Cell]
    criteria: list[tuple[str, str, str]]
    """The system, instrument and criterion of each gate on a criterion."""
    quantiles: dict[str, list[float]]
    """By measure."""

    def compute(self, inputs: Inputs) -> Product[Scored]:
        found = {cell: self._score(cell, inputs) for cell in sorted({*rated_cells(inputs), *self.asked})}
        problems = [f"{system} under {name}: {score.reason}" for (system, name), score in found.items() if not score.ok]
        for system in self.scoring.systems:
            if reported := self.scoring.reported(system):
                if (system, reported.instrument) in found:
                    raise InputError(f"suite.yaml: {system} has per-item ratings now. Remove its `reported` mean.")
                score = Score.blocked(
                    f"{system} has only a reported mean, so it has no interval.", estimate=reported.mean
                )
                found[system, reported.instrument] = replace(score, n=reported.n or 0, reported=True)
        result = Scored({})
        for (system, name), score in found.items():
            result.scores.setdefault(system, {})[name] = score
        rows = [as_row(score, kind="score", name=f"{s}/{i}", system=s, instrument=i) for (s, i), score in found.items()]
        rows += [
            as_row(part, kind="quantile", name=f"{s}/{i}/{key}", system=s, instrument=i)
            for (s, i), score in found.items()
            for key, part in score.quantiles.items()
        ]
        check = ALL_HAVE_INTERVALS.outcome(not problems, " ".join(problems) or "Every score has an interval.")
        return Product(result, {INTERVALS: rows}, [check])

    def _score(self, cell: Cell, inputs: Inputs) -> Score:
        def on(criterion: str | None) -> Measurer:
            return Measurer(self.scoring, whole_grid(inputs, self.scoring, [cell], criterion=criterion))

        whole, alone, criteria = on(None), {cell: 1}, self.scoring.grading(cell[1]).criteria
        return Score(
            **whole.paired(alone).core(),
            criteria={c: on(c).paired(alone) for c in criteria if len(criteria) > 1 or (*cell, c) in self.criteria},
            quantiles={str(q): replace(whole, quantile=q).paired(alone) for q in self.quantiles.get(cell[1], ())},
        )

    def not_current(self, reason: str) -> Scored:
        return Scored({})

    def topics(self, result: Scored) -> Iterator[Topic]:
        scores = result.cells()
        for system, name in sorted({*self.asked, *scores}):
            measures = []
            if score := scores.get((system, name)):
                parts = [(None, score), *score.criteria.items()]
                measures = [Measure(_label(c), f, phrases.scale_of(self.scoring, name, c)) for c, f in parts]
                if (scale := phrases.scale_of(self.scoring, name)).is_measure:
                    measures = [Measure(label, found, scale) for label, found in score.statistics().items()]
            title = f"The score of {system}, {phrases.verb(self.scoring, name)} by {name}"
            yield Topic(f"{system}/{name}", title, measures, [system], [name], aliases=[system])

    def facts(self, result: Scored) -> Facts:
        named = (
            bounds_facts(found, f"{label} ({found.unit}): " if found.unit else f"{label}: ")
            for label, found in _labelled(result)[:MOST_PLOTTED]
        )
        return {key: value for facts in named for key, value in facts.items()}


def _labelled(scored: Scored) -> list[tuple[str, Finding]]:
    """Every score, and each quantile that has enough items to be worth a line."""
    return [
        (f"{system}, {name}" + f", {statistic}" * bool(score.quantiles), found)
        for (system, name), score in scored.cells().items()
        for statistic, found in score.statistics().items()
        if found is score or found.ok
    ]


def statistic_problems(
    config: Scoring, instrument: str, criterion: str | None, quantile: float | None
) -> Iterator[str]:
    """What is wrong with asking for this criterion or quantile of an instrument."""
    if not config.grading(instrument).scale.is_measure:
        yield from unknown("criterion", criterion, config.grading(instrument).criteria)
        if quantile:
            yield f"`quantile` needs an instrument of `kind: measure`, and {instrument!r} is not one."
    elif criterion:
        yield f"{instrument!r} is a measure, which has no criteria. Remove `criterion`."


def _label(criterion: str | None) -> str:
    return f"On {criterion}" if criterion else "Score"


class ScoreGate(ThresholdGate):
    key = "system"

    system: Name
    instrument: Name
    criterion: Name | None = None
    quantile: Quantile | None = None
    """Of a measure, such as 0.95. Without it, the gate is on the mean."""

    def use(self, place: Place) -> Use:
        return Use(place, [self.instrument], [self.system], takes_reported=True, takes_sample=True)

    def problems(self, config: SuiteConfig) -> Iterator[str]:
        return statistic_problems(config, self.instrument, self.criterion, self.quantile)

    def target(self, config: SuiteConfig) -> Target:
        label, subject = (
            _label(self.criterion),
            f"The {self.criterion or 'score'} of {self.system} under {self.instrument}",
        )
        if phrases.scale_of(config, self.instrument).is_measure:
            label = phrases.statistic(self.quantile)
            subject = f"The {label} {self.instrument} of {self.system}"
        return Target(
            SCORES.key,
            f"{self.system}/{self.instrument}",
            label,
            subject,
            phrases.units_of(config, self.instrument, self.criterion),
            phrases.scale_of(config, self.instrument, self.criterion).bounds,
            (self.system,),
        )

    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
        if phrases.scale_of(config, self.instrument).is_measure:
            return super().claim(config, holds=holds)
        graded = phrases.graded(config, self.instrument, self.criterion)
        return f"{self.system} scores {self.limit(config, holds=holds)}{graded}"

    def weakness(self, config: SuiteConfig) -> str | None:
        if "same_family" in self.accept or config.system_family(self.system) not in config.judge_families(
            self.instrument
        ):
            return None
        return (
            f"{self.instrument} is of {self.system}'s own family, and its offset does not cancel in an absolute "
            "threshold. Gate on people's labels or on a corrected score, or add `accept: [same_family]`."
        )


class Scores(Analysis[None, dict[str, dict[str, Score]]]):
    key, title = "scores", "Scores"
    tables, gates = (INTERVALS,), (ScoreGate,)

    def nodes(self, suite: Suite) -> Iterator[Node]:
        config = suite.config
        gates = [gate for gate in config.gates.values() if isinstance(gate, ScoreGate)]
        yield Node(
            self.key,
            "Each system's mean score under each instrument, with its interval.",
            Averaging(
                config.about(config.scorers(), filter(config.reported, config.systems)),
                [(system, name) for system, names in config.asked.items() for name in names],
                sorted({(gate.system, gate.instrument, gate.criterion) for gate in gates if gate.criterion}),
                {
                    name: sorted(
                        {*USUAL_QUANTILES, *(g.quantile for g in gates if g.quantile and g.instrument == name)}
                    )
                    for name in config.scorers()
                    if phrases.scale_of(config, name).is_measure
                },
            ),
            items_needs(config),
            checks=[ALL_HAVE_INTERVALS],
        )

    def result(self, found: Findings) -> dict[str, dict[str, Score]]:
        return found.result(self.key, Scored).scores

    def lines(self, found: Findings) -> Iterator[Line]:
        """The leaderboard lists them, with their ranks."""
        yield from ()

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        """The leaderboard shows the means, with their ranks."""
        if figures := list(_quantile_figures(found.config, found.result(self.key, Scored))):
            values = {"title": "Quantiles", "lineage": self.key, "figures": figures}
            yield Section("quantiles", "Quantiles", "display/figures.html", values)


def _quantile_figures(config: Scoring, scored: Scored) -> Iterator[Figure]:
    rows: dict[tuple[str, str], list[Row]] = {}
    for (system, name), score in scored.cells().items():
        for key, found in score.quantiles.items():
            rows.setdefault((name, key), []).append(row(system, found))
    for (name, key), own in rows.items():
        title = f"The {phrases.statistic(float(key))} of “{name}”; {config.grading(name).better} is better"
        yield figure(own, phrases.scale_of(config, name), title, signed=False)


SCORES = Scores()
