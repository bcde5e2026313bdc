"""A comparison as suite.yaml declares it, and the stage that gives its interval."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from eval_assets import sql
from eval_assets.analyses.comparison.references import differing_assertions, differing_references, has_assertions
from eval_assets.analyses.contests import net_finding
from eval_assets.analyses.measures import (
    INTERVALS,
    Estimating,
    Measure,
    Topic,
    has_interval,
    interval_facts,
)
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.grids import whole_grid
from eval_assets.dataset.items import GRADERS, ITEMS, items_of
from eval_assets.display import phrases
from eval_assets.display.charts import forest_svg
from eval_assets.engine import Facts, Inputs, Picture, Product
from eval_assets.results import IfAny, IfKnown, as_row
from eval_assets.scoring.design import Design
from eval_assets.scoring.finding import Difference, Finding, blocked
from eval_assets.scoring.graders import Graders
from eval_assets.scoring.grid import Grid
from eval_assets.scoring.measurer import Measurer
from eval_assets.stats.interval import MIN_ITEMS
from eval_assets.suite import Contrast, Quantile, Scale, Scoring
from eval_assets.suite.base import Name
from eval_assets.suite.roles import RELEASED


class Comparison(Contrast):
    a: Name
    """The difference is always a minus b."""
    b: Name
    instrument: Name
    criterion: Name | None = None
    """Compare on this criterion alone."""
    quantile: Quantile | None = None
    """Of a measure: compare the two systems' quantiles, such as 0.95, and not their means."""

    def measurer(self, scoring: Scoring, grid: Grid, confidence: float | None = None) -> Measurer:
        return Measurer(scoring, grid, self.missing == "drop", confidence, self.quantile)

    def of_votes(
        self, inputs: Inputs, scoring: Scoring, design: Design, confidence: float | None = None, only: str = "true"
    ) -> Finding:
        drop = self.missing == "drop"
        return net_finding(inputs, scoring, self.instrument, design, drop=drop, confidence=confidence, only=only)

    def scale(self, scoring: Scoring) -> Scale:
        return phrases.scale_of(scoring, self.instrument, self.criterion)

    def respect(self, scoring: Scoring) -> str:
        """The words after `a is better than b`."""
        if self.scale(scoring).is_measure:
            return f" {phrases.in_statistic(self.instrument, self.quantile)}"
        return phrases.graded(scoring, self.instrument, self.criterion)

    def has_reported(self, scoring: Scoring) -> bool:
        return bool(scoring.reported(self.a) or scoring.reported(self.b))

    @property
    def awaits_baseline(self) -> bool:
        return RELEASED in (self.a, self.b)


@dataclass(frozen=True, kw_only=True)
class Compared(Difference):
    a: str
    b: str
    instrument: str
    criterion: str | None
    too_few_items: IfAny[int] = 0
    """How many items the larger side has, where that alone rules out an interval."""
    win_rate: IfKnown[float] = None
    """Under an instrument of votes: the share that a won, with a tie as half."""


@dataclass(frozen=True)
class Comparing(Estimating[Compared]):
    name: str
    asked: Comparison

    def compute(self, inputs: Inputs) -> Product[Compared]:
        asked, design = self.asked, inputs.result(f"design/{self.name}", Design)
        has_votes = asked.instrument in self.scoring.voters()
        if design.design and has_votes:
            finding = asked.of_votes(inputs, self.scoring, design)
        elif design.design:
            a, b = (asked.a, asked.instrument), (asked.b, asked.instrument)
            grid = whole_grid(inputs, self.scoring, [a, b], criterion=asked.criterion, key=design.key)
            finding = asked.measurer(self.scoring, grid).between(design, {a: 1}, {b: 1})
            graders = Graders(inputs.con, inputs.table(GRADERS), self.scoring)
            finding = graders.flagged(finding, asked.instrument, asked.a, asked.b, asked.criterion)
            if design.shared and (unlike := list(self._checked_unlike(design, inputs))):
                finding = replace(finding, mixed_graders=" ".join(filter(None, [finding.mixed_graders, *unlike])))
        else:
            finding = blocked(design.reason, self._difference_of_means(inputs))
        items = design.shared + max(design.only_a, design.only_b)
        result = replace(self._named(design.applied(finding)), too_few_items=items if items < MIN_ITEMS else 0)
        if has_votes and result.estimate is not None:
            result = replace(result, win_rate=(1 + result.estimate) / 2)
        rows = [as_row(result, kind="comparison", name=self.name)]
        return Product(result, {INTERVALS: rows}, [has_interval(result)], result.reason)

    def _checked_unlike(self, design: Design, inputs: Inputs) -> Iterator[str]:
        asked = self.asked
        if columns := self.scoring.lead(asked.instrument).references(asked.criterion):
            yield from differing_references(inputs.con, inputs.table(OUTPUTS), design.key, columns)
        if all(inputs.read_once(has_assertions, items_of(inputs, system)) for system in (asked.b, asked.a)):
            sides = f"(FROM {inputs.table(ITEMS)} WHERE list_contains({sql.literals([asked.a, asked.b])}, system))"
            yield from differing_assertions(inputs.con, sides, design.key, asked.instrument)

    def _named(self, difference: Difference) -> Compared:
        return Compared(**vars(difference) | self.asked.model_dump(exclude=set(Contrast.model_fields)))

    def _difference_of_means(self, inputs: Inputs) -> float | None:
        """Shown only beside a reported mean, and only if that is a mean of the same thing."""
        asked = self.asked
        if asked.criterion or asked.quantile or not asked.has_reported(self.scoring):
            return None

        def mean(system: str) -> float | None:
            if reported := self.scoring.reported(system):
                return reported.mean if reported.instrument == asked.instrument else None
            cell = system, asked.instrument
            grid = whole_grid(inputs, self.scoring, [cell])
            return asked.measurer(self.scoring, grid).paired({cell: 1}).estimate

        a, b = mean(asked.a), mean(asked.b)
        return None if a is None or b is None else a - b

    def not_current(self, reason: str) -> Compared:
        return self._named(Difference(**blocked(reason).core()))

    def topics(self, result: Compared) -> Iterator[Topic]:
        asked = self.asked
        title = f"The comparison {self.name}: {asked.a} minus {asked.b}"
        title += f", {phrases.verb(self.scoring, asked.instrument)} by {asked.instrument}"
        title += f", in the {phrases.statistic(asked.quantile)}" if asked.quantile else ""
        title += f" on {asked.criterion}" if asked.criterion else ""
        measure = Measure("Difference", result, asked.scale(self.scoring), signed=True)
        yield Topic(self.name, title, [measure], [asked.a, asked.b], [asked.instrument])

    def facts(self, result: Compared) -> Facts:
        scale = self.asked.scale(self.scoring)
        return {
            **interval_facts(result, f"{result.a} minus {result.b}, in {phrases.unit(scale)}"),
            "n_a": result.n_a or result.n,
            "n_b": result.n_b or result.n,
            **{key: getattr(result, key) for key in ("design", "basis", "design_reason")},
            "win rate": result.win_rate,
            "statistic": phrases.statistic(result.quantile) if scale.is_measure else None,
            "heavy tail": result.heavy_tail or None,
            "chart": Picture(forest_svg({self.name: result}, scale)),
        }

    def badge(self, result: Compared) -> str | None:
        return result.design
