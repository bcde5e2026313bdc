"""Each system's score under each instrument that rated it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from eval_assets.analyses.analysis import Analysis, Findings
from eval_assets.analyses.claims import Target, ThresholdGate
from eval_assets.analyses.measures import INTERVALS, MOST_PLOTTED, Estimating, Measure, Topic, bounds_facts
from eval_assets.dataset.items import items_needs, items_of, rated_cells
from eval_assets.display import phrases
from eval_assets.display.pieces import Line, Section
from eval_assets.engine import CheckSpec, Facts, Inputs, Node, Product
from eval_assets.errors import InputError
from eval_assets.results import IfAny, as_row
from eval_assets.scoring.finding import Finding
from eval_assets.scoring.grid import Cell, load_grid
from eval_assets.scoring.measurer import Measurer
from eval_assets.suite import Place, Suite, SuiteConfig, Use
from eval_assets.suite.base import Name
from eval_assets.suite.gate import unknown

ALL_HAVE_INTERVALS = CheckSpec("all_have_intervals", "Every system that has per-item rows has an interval.")
MOST_LINES = 40


@dataclass(frozen=True, kw_only=True)
class Score(Finding):
    criteria: IfAny[dict[str, Finding]] = field(default_factory=dict)
    """Those that a gate rests on."""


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

    def compute(self, inputs: Inputs) -> Product[Scored]:
        def mean(cell: Cell, criterion: str | None = None) -> Finding:
            grid = load_grid(inputs.con, items_of(inputs, cell[0]), self.scoring, [cell], criterion=criterion)
            return Measurer(self.scoring, grid).paired({cell: 1})

        found = {
            cell: Score(
                **mean(cell).core(), criteria={c: mean(cell, c) for *of, c in self.criteria if tuple(of) == cell}
            )
            for cell in sorted({*rated_cells(inputs), *self.asked})
        }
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
        check = ALL_HAVE_INTERVALS.outcome(not problems, " ".join(problems) or "Every score has an interval.")
        return Product(result, {INTERVALS: rows}, [check])

    def not_current(self, reason: str) -> Scored:
        return Scored({})

    def topics(self, result: Scored) -> Iterator[Topic]:
        scores = result.cells()
        for system, name in sorted({*self.asked, *scores}):
            measures = []
            if score := scores.get((system, name)):
                parts = [(None, score), *score.criteria.items()]
                measures = [Measure(_label(c), f, phrases.scale_of(self.scoring, name, c)) for c, f in parts]
            title = f"The score of {system}, graded by {name}"
            yield Topic(f"{system}/{name}", title, measures, [system], [name], aliases=[system])

    def facts(self, result: Scored) -> Facts:
        named = (bounds_facts(score, f"{s}, {i}: ") for (s, i), score in list(result.cells().items())[:MOST_PLOTTED])
        return {key: value for facts in named for key, value in facts.items()}


def _label(criterion: str | None) -> str:
    return f"On {criterion}" if criterion else "Score"


class ScoreGate(ThresholdGate):
    key = "system"

    system: Name
    instrument: Name
    criterion: Name | None = None

    def use(self, place: Place) -> Use:
        return Use(place, [self.instrument], [self.system], takes_reported=True)

    def problems(self, config: SuiteConfig) -> Iterator[str]:
        return unknown("criterion", self.criterion, config.grading(self.instrument).criteria)

    def target(self, config: SuiteConfig) -> Target:
        return Target(
            SCORES.key,
            f"{self.system}/{self.instrument}",
            _label(self.criterion),
            f"The {self.criterion or 'score'} of {self.system} under {self.instrument}",
            phrases.units_of(config, self.instrument, self.criterion),
            phrases.scale_of(config, self.instrument, self.criterion).bounds,
            (self.system,),
        )

    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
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
        gates = (gate for gate in config.gates.values() if isinstance(gate, ScoreGate))
        yield Node(
            self.key,
            "Each system's mean score under each instrument, with its interval.",
            Averaging(
                config.about(config.scorers(), filter(config.reported, config.systems)),
                [(system, name) for system, names in config.asked.items() for name in names],
                sorted({(gate.system, gate.instrument, gate.criterion) for gate in gates if gate.criterion}),
            ),
            items_needs(config),
            checks=[ALL_HAVE_INTERVALS],
        )

    def result(self, found: Findings) -> dict[str, dict[str, Score]]:
        return found.result(self.key, Scored).scores

    def lines(self, found: Findings) -> Iterator[Line]:
        cells = list(found.result(self.key, Scored).cells().items())
        yield from (Line.of(f"{system}, {name}", score) for (system, name), score in cells[:MOST_LINES])
        if more := cells[MOST_LINES:]:
            yield Line(f"and {len(more)} more", "", "in the report and in --json")

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        """The leaderboard shows them, with their ranks."""
        yield from ()


SCORES = Scores()
