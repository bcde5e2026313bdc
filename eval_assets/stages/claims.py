"""What a gate claims: that one number, in one asset's result, lies within bounds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from eval_assets.digits import TIE
from eval_assets.scoring.measure import Finding, blocked
from eval_assets.stages.agreement import AGREEMENT
from eval_assets.stages.ladder import LADDER
from eval_assets.stages.scores import SCORES
from eval_assets.suite import Gate, SuiteConfig

Status = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Claim:
    subject: str
    """The number, as the subject of a sentence."""
    measure: str
    """A name for the number that does not depend on what suite.yaml calls its gate or its comparison."""
    asset: str
    path: tuple[str, ...] = ()
    """The keys that lead to it in the asset's result."""
    systems: tuple[str, ...] = ()
    if_absent: str = ""
    floor: float = -math.inf
    ceiling: float = math.inf

    def __str__(self) -> str:
        if len(self.thresholds) == 2:
            return f"within {self.ceiling:g} of 0"
        return f"above {self.floor:g}" if "floor" in self.thresholds else f"below {self.ceiling:g}"

    @property
    def thresholds(self) -> dict[str, float]:
        limits = {"floor": self.floor, "ceiling": self.ceiling}
        return {key: value for key, value in limits.items() if math.isfinite(value)}

    def bounded_like(self, other: "Claim") -> "Claim":
        return replace(self, floor=other.floor, ceiling=other.ceiling)

    def finding(self, result: Mapping[str, Any]) -> Finding:
        for key in self.path:
            if not (result := result.get(key) or {}):
                return blocked(self.if_absent)
        return dict(result)

    def status(self, low: float, high: float) -> Status:
        tie = TIE * max(1.0, abs(low), abs(high))
        if low > self.floor + tie and high < self.ceiling - tie:
            return "pass"
        return "fail" if high < self.floor - tie or low > self.ceiling + tie else "inconclusive"


def claims(config: SuiteConfig) -> dict[str, Claim]:
    """By gate. A drift gate has a test in place of an interval, and makes none."""
    return {name: _claim(config, gate) for name, gate in config.gates.items() if not gate.drift}


def _claim(config: SuiteConfig, gate: Gate) -> Claim:
    if gate.comparison:
        asked, margin = config.comparisons[gate.comparison], gate.non_inferior or 0.0
        subject = f"{asked.a} minus {asked.b}"
        details = [asked.instrument, asked.criterion, asked.design, "drop" if asked.missing == "drop" else None]
        measure = " ".join(filter(None, [subject, *details]))
        claim = Claim(subject, measure, f"interval/{gate.comparison}", systems=(asked.a, asked.b))
        higher = config.grading(asked.instrument).better == "higher"
        return replace(claim, floor=0.0 - margin) if higher else replace(claim, ceiling=margin)
    floor = -math.inf if gate.at_least is None else gate.at_least
    ceiling = math.inf if gate.at_most is None else gate.at_most
    return replace(_number(config, gate), floor=-ceiling if gate.gap else floor, ceiling=ceiling)


def _number(config: SuiteConfig, gate: Gate) -> Claim:
    if gate.gap and (ladder := config.ladder):
        measure = f"gap {ladder.system} {ladder.rungs[0]} {ladder.rungs[-1]}"
        return Claim("The ladder's gap", measure, LADDER, ("gap",), (ladder.system,))
    if gate.corrected:
        fixed = config.corrected[gate.corrected]
        measure = f"corrected {fixed.system} {fixed.judge} {fixed.labels}"
        return Claim(
            f"The corrected score {gate.corrected}", measure, f"corrected/{gate.corrected}", (), (fixed.system,)
        )
    if gate.agreement:
        metric = gate.metric or ("kappa" if gate.against else "alpha")
        against = ("against", gate.against) if gate.against else ()
        measure = " ".join([metric, "of", gate.agreement, *against])
        absent = f"{metric} is not defined for these instruments' scales."
        return Claim(f"The {measure}", measure, AGREEMENT, (AGREEMENT, gate.agreement, *against, metric), (), absent)
    system, instrument = str(gate.system), str(gate.instrument)
    measure = f"{gate.criterion or 'score'} of {system} under {instrument}"
    path = (SCORES, system, instrument, *(("criteria", gate.criterion) if gate.criterion else ()))
    return Claim(
        f"The {measure}", measure, SCORES, path, (system,), f"{system} has no per-item rows under {instrument}."
    )
