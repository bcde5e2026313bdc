"""How far raters agree with each other, and judges with people."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import model_validator

from eval_assets.analyses.agreement.measuring import AGREEMENT_ROWS, Agreed, Agreement, MeasuringAgreement, label
from eval_assets.analyses.analysis import Analysis, Findings
from eval_assets.analyses.claims import Target, ThresholdGate
from eval_assets.analyses.lists import Opinion, TwoOpinions
from eval_assets.dataset.items import items_needs
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.display.phrases import grader
from eval_assets.display.pieces import Line, Section
from eval_assets.display.units import COEFFICIENT, SHARE
from eval_assets.engine import Inputs, Need, Node
from eval_assets.suite import Place, Scoring, Suite, SuiteConfig, Use
from eval_assets.suite.base import Name

METRICS = {
    "alpha": ("agreement beyond chance (alpha)", COEFFICIENT),
    "pairwise": ("share of agreeing pairs", SHARE),
    "kappa": ("agreement beyond chance (kappa)", COEFFICIENT),
    "false_pass": ("false-pass rate", SHARE),
    "false_fail": ("false-fail rate", SHARE),
}


def is_mean(config: Scoring, instrument: str) -> bool:
    """Two raters' means over several criteria are seldom the very same, however well they agree."""
    grading = config.grading(instrument)
    return grading.combine == "mean" and len(grading.criteria) > 1


class AgreementGate(ThresholdGate):
    key = "agreement"

    agreement: Name
    """The instrument whose agreement is gated."""
    metric: Literal["alpha", "pairwise", "kappa", "false_pass", "false_fail"] | None = None
    """Default: alpha, or kappa with `against`."""
    against: Name | None = None
    """The people that a judge's agreement is measured against."""

    @model_validator(mode="after")
    def _metric_fits(self) -> Self:
        if self.metric and (self.metric in ("alpha", "pairwise")) == bool(self.against):
            raise ValueError("kappa, false_pass and false_fail go with `against`; alpha and pairwise go without.")
        return self

    @property
    def _metric(self) -> str:
        return self.metric or ("kappa" if self.against else "alpha")

    def use(self, place: Place) -> Use:
        return Use(place, [self.agreement, self.against])

    def problems(self, config: SuiteConfig) -> Iterator[str]:
        if self.against and (config.kind(self.against), config.kind(self.agreement)) != ("human", "model"):
            yield "`agreement` must name a judge, and `against` people."
        elif not config.has_raters(self.agreement):
            yield f"`agreement` must name judges or people, and {self.agreement!r} is neither."

    def target(self, config: SuiteConfig) -> Target:
        subject = f"The {self._metric} of {self.agreement}" + (f" against {self.against}" if self.against else "")
        topic, units = f"agreement/{self.agreement}", METRICS[self._metric][1]
        return Target(AGREEMENT.key, topic, label(self._metric, self.against), subject, units, (-1, 1))

    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
        whose = f"within “{self.agreement}”"
        if self.against:
            whose = f"of {grader(config, self.agreement)} against {grader(config, self.against)}"
        return f"the {METRICS[self._metric][0]} {whose} is {self.limit(config, holds=holds)}"


class Agreements(Analysis[None, dict[str, Agreement]]):
    key, title = "agreement", "Agreement"
    tables, gates = (AGREEMENT_ROWS,), (AgreementGate,)

    def nodes(self, suite: Suite) -> Iterator[Node]:
        config = suite.config
        yield Node(
            self.key,
            "Agreement among each instrument's raters, and of each judge with people.",
            MeasuringAgreement(config.about(config.instruments)),
            [*items_needs(config), *map(Need, ratings_assets(config))],
        )

    def result(self, found: Findings) -> dict[str, Agreement]:
        return found.result(self.key, Agreed).agreement

    def lines(self, found: Findings) -> Iterator[Line]:
        for judge, agreement in found.of(self).items():
            kappas = {people: metrics["kappa"] for people, metrics in (agreement.against or {}).items()}
            yield from (Line.of(f"{judge} against {people}", k, "kappa") for people, k in kappas.items() if k.ok)

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        rated = any(map(found.config.has_raters, found.config.instruments))
        values = {"agreement": found.of(self), "rated": rated, "METRICS": METRICS, "is_mean": is_mean}
        yield Section(self.key, self.title, "analyses/agreement/section.html", values)

    def lists(self, found: Findings) -> Iterator[TwoOpinions]:
        for judge, agreement in found.of(self).items():
            for people in (name for name in agreement.against or () if found.config.share_scale([judge, name])):
                yield TwoOpinions(
                    name=f"{self.key}/{judge}/{people}",
                    title=f"{judge} against {people}",
                    asset=self.key,
                    topics=[f"{self.key}/{judge}"],
                    first=Opinion(judge),
                    second=Opinion(people),
                )


AGREEMENT = Agreements()
