"""The audit's settings and its results."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, cast

from pydantic import Field

from eval_assets.results import IfKnown
from eval_assets.scoring.finding import Finding
from eval_assets.stats.audit import METRICS, Alignment, AltTest
from eval_assets.suite import Scoring, SuiteConfig
from eval_assets.suite.base import Model, Name

ASSET = "audit"
Metric = Literal["kappa", "spearman", "offset", "false_pass", "false_fail", "versus_best", "family_effect"]
Conclusion = Literal["use", "cannot_tell", "none_agrees"]


class Audit(Model):
    people: Name
    """The human instrument that every judge is measured against."""
    epsilon: float = Field(default=0.2, ge=0, lt=1)
    """The alt-test's allowance for a judge: 0.2 against experts, 0.15 against trained raters, 0.1 against a crowd."""
    alignment: Alignment | None = None
    """How the alt-test sets a score against others. Default: `accuracy` for pass/fail, and otherwise `neg_rmse`."""
    holdout: float | None = Field(default=None, gt=0, lt=1)
    """The share of the items that is never listed among disagreements. The audit's figures then rest on it alone."""

    def judges(self, config: Scoring) -> list[str]:
        """A panel that has the people among its members would be measured against itself."""
        people = set(config.members(self.people))
        return [n for n in config.scorers() if config.kind(n) == "model" and people.isdisjoint(config.members(n))]


def declared_audit(config: SuiteConfig) -> Audit | None:
    return cast(Audit | None, getattr(config, ASSET))


@dataclass(frozen=True, kw_only=True)
class Match:
    """A judge against people, on the whole score or on one criterion."""

    kappa: Finding
    spearman: Finding
    offset: Finding
    """The judge's mean minus the people's."""
    false_pass: Finding | None = None
    """None unless both give passes and fails."""
    false_fail: Finding | None = None

    def findings(self) -> dict[str, Finding]:
        return {metric: found for metric in METRICS if (found := getattr(self, metric))}


@dataclass(frozen=True, kw_only=True)
class VersusBest(Finding):
    """A judge's kappa minus that of the best of the other judges, on the outputs that both scored."""

    against: str | None = None


@dataclass(frozen=True, kw_only=True)
class FamilyEffect(Finding):
    """What a judge adds for its own family's systems. The interval allows for quirks like those of unrelated pairs."""

    family_preference: bool = False


@dataclass(frozen=True, kw_only=True)
class AuditedJudge(Match):
    outputs: int
    """How many outputs the figures rest on."""
    unscored: int
    """How many more people scored, and it left without a score. Those outside a declared sample do not count."""
    unmeasured: list[str]
    """The systems that people scored and it did not."""
    criteria: dict[str, Match]
    system_tau: float | None
    versus_best: VersusBest
    alt_test: AltTest
    family_effect: FamilyEffect
    differs: int | None = None
    """On how many outputs, outside the holdout, its score is not the people's. None on another scale."""
    cost: float | None = None
    """Dollars for a thousand outputs."""

    def measures(self) -> Iterator[tuple[str, str | None, Finding]]:
        """Each interval, with its metric and criterion."""
        own = self.findings() | {"versus_best": self.versus_best, "family_effect": self.family_effect}
        yield from ((metric, None, found) for metric, found in own.items())
        for criterion, match in self.criteria.items():
            yield from ((metric, criterion, found) for metric, found in match.findings().items())


@dataclass(frozen=True)
class Verdict:
    conclusion: Conclusion
    verdict: str
    """One sentence."""
    best: str | None = None
    """The judge to use, if the data show one."""
    contenders: list[str] = field(default_factory=list)
    """The judges that are not shown to be behind another, best first."""
    more_items: int | None = None
    """How many more items people should label, held out or not, to settle it four times in five."""
    more_labels: int | None = None
    """The same, in outputs."""


@dataclass(frozen=True, kw_only=True)
class Audited(Verdict):
    people: str
    epsilon: float
    alignment: IfKnown[Alignment] = None
    holdout: float | None
    items: int = 0
    """The labelled items that the figures rest on."""
    outputs: int = 0
    judges: dict[str, AuditedJudge] = field(default_factory=dict)
    """In order of kappa."""
    family_effect: IfKnown[FamilyEffect] = None
    """The mean over the judges that have one."""
    unrelated_pairs: int = 0
    """How many pairs of a judge and another family the family effects were set against."""
