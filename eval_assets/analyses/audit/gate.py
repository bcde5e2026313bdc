"""Bounds on any interval of the audit."""

from collections.abc import Iterator
from typing import Self

from pydantic import PositiveFloat, model_validator

from eval_assets.analyses.audit import wording
from eval_assets.analyses.audit.model import ASSET, Audit, Metric, declared_audit
from eval_assets.analyses.claims import Bounds, MeasureGate, Target
from eval_assets.display.phrases import grader
from eval_assets.stats.audit import METRICS
from eval_assets.suite import Place, SuiteConfig, Use
from eval_assets.suite.base import Name
from eval_assets.suite.gate import unknown

_QUIRKS = (
    "Its interval allows for the quirks of unrelated judges and systems, so more labels narrow it only so far. More "
    "families of judges and of systems narrow it further."
)


class AuditGate(MeasureGate):
    key = "audit"

    audit: Name
    """The judge whose figure in the audit is gated."""
    metric: Metric = "kappa"
    criterion: Name | None = None
    """Default: the whole score."""
    at_least: float | None = None
    at_most: float | None = None
    within: PositiveFloat | None = None
    """The furthest from zero, in either direction, for `offset` and `family_effect`."""

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if self.within and self.metric not in ("offset", "family_effect"):
            raise ValueError("`within` goes with the metric offset or family_effect. Use `at_least` or `at_most`.")
        if self.criterion and self.metric not in METRICS:
            raise ValueError(f"{self.metric} is of the whole score. Remove `criterion`.")
        return self._needs_one_of("at_least", "at_most", "within")

    def use(self, place: Place) -> Use:
        return Use(place, [self.audit])

    def problems(self, config: SuiteConfig) -> Iterator[str]:
        if not (audit := declared_audit(config)):
            yield "an audit gate needs an audit, such as `audit: {people: NAME}`."
        elif self.audit not in audit.judges(config):
            yield f"`audit` must name a judge, and {self.audit!r} is not one that the audit measures."
        elif config.kind(audit.people) == "human":
            graders = config.grading(audit.people), config.grading(self.audit)
            shared = [name for name in graders[0].criteria if name in graders[1].criteria]
            if problems := list(unknown("criterion of both the judge and people named", self.criterion, shared)):
                yield from problems
            elif self.metric != "spearman" and not config.share_scale([audit.people, self.audit], self.criterion):
                yield "the judge and people score on different scales, so only `metric: spearman` is defined."
            elif self.metric.startswith("false_") and not all(g.is_binary(self.criterion) for g in graders):
                yield f"{self.metric} needs passes and fails from both the judge and people."
            else:
                low, high = self.target(config).span
                outside = [limit for limit in self.bounds(config).thresholds if not low <= limit <= high]
                yield from (f"the threshold {limit:g} is outside {low:g} to {high:g}." for limit in outside[-1:])

    def target(self, config: SuiteConfig) -> Target:
        audit = _audit(config)
        scale, signed = wording.scale_of_metric(config, audit.people, self.metric, self.criterion)
        most = scale.high - scale.low if scale else 1
        label = wording.label(self.metric, self.criterion)
        return Target(
            ASSET,
            f"{ASSET}/{self.audit}",
            label,
            f"The audited {label} of {self.audit} against {audit.people}",
            wording.units_of_metric(config, audit.people, self.metric, self.criterion),
            (0 if scale and not signed else -most, most),
            rests_on="held-out labelled items" if audit.holdout else "labelled items",
            outlook=_QUIRKS if self.metric == "family_effect" else None,
        )

    def bounds(self, config: SuiteConfig) -> Bounds:
        return Bounds(-self.within, self.within) if self.within else Bounds(self.at_least, self.at_most)

    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
        units, on = self.target(config).units, f" on “{self.criterion}”" if self.criterion else ""
        if self.within:
            limit = f"{'less' if holds else 'more'} than {units.size(self.within)} from zero"
        else:
            side = "above" if holds == (self.at_least is not None) else "below"
            limit = f"{side} {units.exact(self.bounds(config).thresholds[0])}"
        judge, people = (grader(config, name) for name in (self.audit, _audit(config).people))
        return f"against {people}, the {wording.NAMES[self.metric]} of {judge}{on} is {limit}"


def _audit(config: SuiteConfig) -> Audit:
    audit = declared_audit(config)
    assert audit, "An audit gate without an audit is refused when suite.yaml is read."
    return audit
