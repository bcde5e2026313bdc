"""Comparisons: one system minus another, resampled as their design says."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import NonNegativeFloat, field_validator, model_validator

from eval_assets.analyses.analysis import Analysis, Findings, Setting
from eval_assets.analyses.claims import Bounds, MeasureGate, Target
from eval_assets.analyses.design import DESIGNS, design_node
from eval_assets.analyses.measures import (
    HAS_INTERVAL,
    INTERVALS,
    Estimating,
    Measure,
    Topic,
    has_interval,
    interval_facts,
)
from eval_assets.analyses.scores import statistic_problems
from eval_assets.dataset.items import GRADERS, ITEMS, items_needs
from eval_assets.display import phrases
from eval_assets.display.charts import Row, forest_svg
from eval_assets.display.figures import Figure, figure, row
from eval_assets.display.pieces import Line, Listing, Section
from eval_assets.engine import Facts, Inputs, Need, Node, Picture, Product
from eval_assets.results import as_row
from eval_assets.scoring.design import Design
from eval_assets.scoring.finding import Difference, blocked
from eval_assets.scoring.graders import Graders
from eval_assets.scoring.grid import Grid, load_grid
from eval_assets.scoring.measurer import Measurer
from eval_assets.suite import Contrast, Problem, Quantile, Scale, Scoring, Suite, SuiteConfig, Use
from eval_assets.suite.base import Name
from eval_assets.suite.gate import unknown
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


@dataclass(frozen=True)
class Comparing(Estimating[Compared]):
    name: str
    asked: Comparison

    def compute(self, inputs: Inputs) -> Product[Compared]:
        asked, design = self.asked, inputs.result(f"design/{self.name}", Design)
        if design.design:
            a, b = (asked.a, asked.instrument), (asked.b, asked.instrument)
            grid = load_grid(
                inputs.con, inputs.table(ITEMS), self.scoring, [a, b], criterion=asked.criterion, key=design.key
            )
            finding = asked.measurer(self.scoring, grid).between(design, {a: 1}, {b: 1})
            graders = Graders(inputs.con, inputs.table(GRADERS), self.scoring)
            finding = replace(finding, mixed_graders=graders.mixed(asked.instrument, asked.a, asked.b, asked.criterion))
        else:
            finding = blocked(design.reason, self._difference_of_means(inputs))
        result = self._named(design.applied(finding))
        rows = [as_row(result, kind="comparison", name=self.name)]
        return Product(result, {INTERVALS: rows}, [has_interval(result)], result.reason)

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
            grid = load_grid(inputs.con, inputs.table(ITEMS), self.scoring, [cell])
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
            "chart": Picture(forest_svg({self.name: result}, scale)),
        }

    def badge(self, result: Compared) -> str | None:
        return result.design


class ComparisonGate(MeasureGate):
    key = "comparison"

    comparison: Name
    non_inferior: NonNegativeFloat | None = None
    """The margin by which a may be worse than b."""
    superior: Literal[True] | None = None

    @field_validator("superior", mode="before")
    @classmethod
    def _read_true(cls, value: object) -> object:
        return str(value).lower() in ("true", "yes") or value

    @model_validator(mode="after")
    def _makes_one_claim(self) -> Self:
        return self._needs_one_of("non_inferior", "superior")

    def _asked(self, config: SuiteConfig) -> Comparison:
        return COMPARISONS.declared(config)[self.comparison]

    def problems(self, config: SuiteConfig) -> Iterator[str]:
        if self.comparison not in COMPARISONS.declared(config):
            yield from unknown("comparison", self.comparison, COMPARISONS.declared(config))
            return
        asked = self._asked(config)
        # A margin typed in points, such as 3 for 0.03, would pass anything.
        if (self.non_inferior or 0) >= self.target(config).span[1]:
            yield f"a margin of {self.non_inferior:g} spans the whole scale. Give it in the scale's own units."
        if asked.scale(config).is_measure and not config.lead(asked.instrument).given("better"):
            yield f"it must know which way is good. Add `better: lower` or `better: higher` to {asked.instrument!r}."

    def target(self, config: SuiteConfig) -> Target:
        asked = self._asked(config)
        subject, (low, high) = f"{asked.a} minus {asked.b}", asked.scale(config).bounds
        details = [asked.instrument, asked.criterion, asked.design, "drop" if asked.missing == "drop" else None]
        if asked.scale(config).is_measure:
            subject += f" in {phrases.statistic(asked.quantile)} {asked.instrument}"
        return Target(
            f"interval/{self.comparison}",
            self.comparison,
            "Difference",
            subject,
            phrases.units_of(config, asked.instrument, asked.criterion, signed=True),
            (low - high, high - low),
            (asked.a, asked.b),
            identity=" ".join(filter(None, [subject, *details])),
            bad_side=-phrases.good_side(config, asked.instrument),
        )

    def bounds(self, config: SuiteConfig) -> Bounds:
        margin, higher = self.non_inferior or 0.0, phrases.good_side(config, self._asked(config).instrument) > 0
        return Bounds(floor=0.0 - margin) if higher else Bounds(ceiling=margin)

    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
        asked, how = self._asked(config), "better" if holds else "worse"
        if self.non_inferior:
            how = (
                f"{'no more than' if holds else 'more than'} {self.target(config).units.size(self.non_inferior)} worse"
            )
        return f"{asked.a} is {how} than {asked.b}{asked.respect(config)}"


class Comparisons(Analysis[dict[str, Comparison], dict[str, Compared]]):
    key, title = "comparisons", "Comparisons (a minus b)"
    setting = Setting(dict[Name, Comparison], {}, "Pairs of systems to compare.")
    tables, gates = (DESIGNS, INTERVALS), (ComparisonGate,)

    def uses(self, config: SuiteConfig) -> Iterator[Use]:
        for name, asked in self.declared(config).items():
            yield Use((self.key, name), [asked.instrument], [asked.a, asked.b], takes_reported=True, takes_sample=True)

    def problems(self, config: SuiteConfig) -> Iterator[Problem]:
        for name, asked in self.declared(config).items():
            for problem in statistic_problems(config, asked.instrument, asked.criterion, asked.quantile):
                yield (self.key, name), problem
            if asked.a == asked.b:
                yield (self.key, name), "a and b are the same system."

    def nodes(self, suite: Suite) -> Iterator[Node]:
        config = suite.config
        for name, asked in self.declared(config).items():
            reported, systems = asked.has_reported(config), [asked.a, asked.b]
            yield design_node(suite, f"design/{name}", asked.a, asked.b, asked)
            yield Node(
                f"interval/{name}",
                f"Interval: {asked.a} minus {asked.b}, as scored by {asked.instrument}.",
                Comparing(config.about([asked.instrument], systems), name, asked),
                [Need(f"design/{name}"), *items_needs(config, systems)],
                checks=[replace(HAS_INTERVAL, severity="warn") if reported else HAS_INTERVAL],
                on_demand=reported,
                never_ok=reported,
                excused=asked.awaits_baseline,
            )

    def result(self, found: Findings) -> dict[str, Compared]:
        return {name: found.result(f"interval/{name}", Compared) for name in self.declared(found.config)}

    def obstacles(self, found: Findings) -> Iterator[str]:
        for name, compared in found.of(self).items():
            asked = self.declared(found.config)[name]
            if not (compared.ok or asked.has_reported(found.config) or asked.awaits_baseline):
                yield f"Comparison {name} is blocked. {compared.reason}"

    def lines(self, found: Findings) -> Iterator[Line]:
        for name, compared in found.of(self).items():
            basis = compared.basis
            if basis == "declared" and compared.content_says not in (None, compared.design):
                basis = f"declared; the content says {compared.content_says}"
            statistic = None if compared.unit is None else phrases.statistic(compared.quantile)
            yield Line.of(name, compared, statistic, f"{compared.design} ({basis})", signed=True)

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if figures := _figures(found):
            yield Section(self.key, "Comparisons", "analyses/comparison.html", {"figures": figures})

    def remarks(self, found: Findings) -> Iterator[Listing]:
        if rows := [
            (f"{row.label}: {row.note}", shown.plot.units.interval(row.finding), " ".join([row.says, *row.flags]))
            for shown in _figures(found)
            for row in shown.plot.rows
        ]:
            level = phrases.level(found.config.confidence)
            stricter = " or stricter" * any(compared.risk_share is not None for compared in found.of(self).values())
            yield Listing(["Comparison", f"Difference ({level}{stricter} interval)", "Finding"], rows)


def _says(config: Scoring, compared: Compared) -> str:
    if not compared.ok:
        return f"Blocked. {compared.reason}"
    if not compared.side:
        return f"No separation shown{phrases.scope(compared)}: either system could be ahead."
    better = "better" if phrases.tone(config, compared.instrument, compared) == "good" else "worse"
    if compared.unit is not None:
        about = phrases.in_statistic(compared.instrument, compared.quantile)
        return f"{compared.a} is {better} than {compared.b} {about}{phrases.scope(compared)}."
    return f"{compared.a} scores {better} than {compared.b}{phrases.scope(compared)}."


def _figures(found: Findings) -> list[Figure]:
    """A plot for each scale and direction."""
    config, groups = found.config, dict[tuple[Scale, str], list[Row]]()
    for name, compared in found.of(COMPARISONS).items():
        asked = COMPARISONS.declared(config)[name]
        note = f"{asked.a} minus {asked.b}, by “{asked.instrument}”" + (
            f" on “{asked.criterion}”" if asked.criterion else ""
        )
        says = f"{_says(config, compared)} {phrases.design(compared)}"
        shown = replace(compared, reported=asked.has_reported(config))
        drawn = row(name, shown, says, phrases.tone(config, asked.instrument, compared))
        tag = str(compared.design) if compared.ok else "blocked"
        group = groups.setdefault(
            (asked.scale(config), phrases.difference_in(config, asked.instrument, asked.criterion, asked.quantile)), []
        )
        group.append(replace(drawn, tag=tag, note=" · ".join(filter(None, [note, drawn.note]))))
    return [figure(rows, scale, f"Difference {unit}") for (scale, unit), rows in groups.items()]


COMPARISONS = Comparisons()
