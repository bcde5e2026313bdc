"""Comparisons: one system minus another, resampled as their design says."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, Self

from pydantic import NonNegativeFloat, field_validator, model_validator

from eval_assets.analyses.analysis import Analysis, Findings, Setting
from eval_assets.analyses.claims import Bounds, MeasureGate, Target
from eval_assets.analyses.comparison import wording
from eval_assets.analyses.comparison.comparing import Compared, Comparing, Comparison
from eval_assets.analyses.contests import sides_needs
from eval_assets.analyses.design import DESIGNS, design_node
from eval_assets.analyses.measures import (
    HAS_INTERVAL,
    INTERVALS,
)
from eval_assets.analyses.scores import statistic_problems
from eval_assets.display import phrases
from eval_assets.display.figures import Figure
from eval_assets.display.pieces import Line, Listing, Remark, Section
from eval_assets.display.units import count
from eval_assets.engine import Inputs, Need, Node
from eval_assets.suite import Problem, Suite, SuiteConfig, Use
from eval_assets.suite.base import Name
from eval_assets.suite.gate import unknown

__all__ = ["COMPARISONS", "Compared", "Comparison", "ComparisonGate"]

MOST_HEADLINES = 2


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
            has_votes = asked.instrument in config.instruments and config.instruments[asked.instrument].rates == "pair"
            use = Use((self.key, name), [asked.instrument], [asked.a, asked.b], takes_sample=True)
            yield replace(use, takes_reported=not has_votes, takes_votes=has_votes)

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
                [Need(f"design/{name}"), *sides_needs(config, asked.instrument, *systems)],
                checks=[replace(HAS_INTERVAL, severity="warn") if reported else HAS_INTERVAL],
                on_demand=reported,
                never_ok=reported,
                excused=asked.awaits_baseline,
            )

    def result(self, found: Findings) -> dict[str, Compared]:
        return {name: found.result(f"interval/{name}", Compared) for name in self.declared(found.config)}

    def obstacles(self, found: Findings) -> Iterator[str]:
        declared = self.declared(found.config).items()
        due = (name for name, asked in declared if not (asked.has_reported(found.config) or asked.awaits_baseline))
        return wording.causes({name: found.of(self)[name] for name in due if not found.of(self)[name].ok})

    def headlines(self, found: Findings) -> Iterator[Remark]:
        gated = {gate.comparison for gate in found.config.gates.values() if isinstance(gate, ComparisonGate)}
        known = {name: compared for name, compared in found.of(self).items() if compared.ok}
        for name in sorted(known, key=lambda name: (name not in gated, not known[name].side))[:MOST_HEADLINES]:
            yield wording.headline(found.config, self.declared(found.config)[name], known[name])

    def lines(self, found: Findings) -> Iterator[Line]:
        for name, compared in found.of(self).items():
            if compared.too_few_items:
                yield Line(name, count(compared.too_few_items, "item"), "too few for an interval")
                continue
            basis = compared.basis
            if basis == "declared" and compared.content_says not in (None, compared.design):
                basis = f"declared; the content says {compared.content_says}"
            statistic = None if compared.unit is None else phrases.statistic(compared.quantile)
            yield Line.of(
                name, compared, statistic, wording.win_rate(compared), f"{compared.design} ({basis})", signed=True
            )

    def _figures(self, found: Findings) -> list[Figure]:
        return wording.figures(found.config, self.declared(found.config), found.of(self))

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if figures := self._figures(found):
            yield Section(self.key, "Comparisons", "analyses/comparison/section.html", {"figures": figures})

    def remarks(self, found: Findings) -> Iterator[Listing]:
        if rows := [
            (
                f"{row.label}: {row.note}",
                ", ".join(row.value) if row.value else shown.plot.units.interval(row.finding),
                " ".join([row.says, *row.flags]),
            )
            for shown in self._figures(found)
            for row in shown.plot.rows
        ]:
            level = phrases.level(found.config.confidence)
            stricter = " or stricter" * any(compared.risk_share is not None for compared in found.of(self).values())
            yield Listing(["Comparison", f"Difference ({level}{stricter} interval)", "Finding"], rows)


COMPARISONS = Comparisons()
