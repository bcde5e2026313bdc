"""Gates, each a claim about an interval, and the decision to release that follows from them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from eval_assets import stats
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.scoring.measure import TIE, Finding, blocked
from eval_assets.stages.agreement import AGREEMENT
from eval_assets.stages.findings import Verdicts, findings
from eval_assets.stages.ladder import LADDER, weakest_part
from eval_assets.stages.probe import PROBE
from eval_assets.stages.scores import SCORES
from eval_assets.store import Check
from eval_assets.suite import Gate, Suite, SuiteConfig, slug

GATES = "gates"
RELEASABLE = "nothing_blocked"
NO_GATES = "no gates: nothing was checked"
_DECIDING_STAGES = ("interval", "corrected", "drift", SCORES, AGREEMENT, LADDER, PROBE)


def gate_check_name(gate: str) -> str:
    return f"gate_{slug(gate)}"


def gates_node(suite: Suite, upstream: Mapping[str, Node]) -> Node:
    config = suite.config
    return Node(
        GATES,
        "The claims that must hold for a release.",
        partial(_compute, config),
        settings(suite=config.model_dump(exclude={"description", "outputs", "nightly", "budget"})),
        [Need(name) for name, node in upstream.items() if node.stage in _DECIDING_STAGES],
        checks=[
            *(CheckSpec(gate_check_name(name), f"The gate {name} passes.", "block") for name in config.gates),
            CheckSpec(RELEASABLE, "No comparison, ladder or probe is blocked.", "block"),
        ],
        on_demand=True,
    )


def _compute(config: SuiteConfig, inputs: Inputs) -> Product:
    decision = decide(config, inputs.records)
    stopped = list(_blocked_analyses(config, findings(config, inputs.records)))
    checks = [
        Check(
            name=gate_check_name(name), passed=gate["status"] == "pass", message=f"{gate['status']}: {gate['reason']}"
        )
        for name, gate in decision[GATES].items()
    ]
    checks.append(Check(name=RELEASABLE, passed=not stopped, message=" ".join(stopped) or "Nothing is blocked."))
    return Product({GATES: [{"name": name, **gate} for name, gate in decision[GATES].items()]}, decision, checks)


def decide(config: SuiteConfig, verdicts: Verdicts) -> dict[str, Any]:
    """Each gate's status, and every reason to withhold the release."""
    found = findings(config, verdicts)
    gates = {name: _evaluate(config, gate, found, verdicts) for name, gate in config.gates.items()}
    unmet = [
        f"Gate {name}: {gate['status']}. {gate['reason']}" for name, gate in gates.items() if gate["status"] != "pass"
    ]
    return {GATES: gates, "withheld_because": [*unmet, *_blocked_analyses(config, found)]}


def _blocked_analyses(config: SuiteConfig, found: Mapping[str, Any]) -> Iterator[str]:
    parts = [
        (f"Comparison {name}", found["comparisons"][name])
        for name, c in config.comparisons.items()
        if not config.reported(c.a) and not config.reported(c.b)
    ]
    parts += [(f"Corrected score {name}", finding) for name, finding in found["corrected"].items()]
    if ladder := found["ladder"]:
        parts += [("The ladder", weakest_part(ladder))]
    if found["probe"]:
        parts += [("The probe", found["probe"])]
    return (f"{what} is blocked. {finding['reason']}" for what, finding in parts if finding["status"] != "ok")


@dataclass(frozen=True)
class _Claim:
    """That the value of `finding` lies between `floor` and `ceiling`."""

    subject: str
    finding: Finding
    floor: float = -math.inf
    ceiling: float = math.inf

    def __str__(self) -> str:
        if math.isfinite(self.floor) and math.isfinite(self.ceiling):
            return f"within {self.ceiling:g} of 0"
        return f"above {self.floor:g}" if math.isfinite(self.floor) else f"below {self.ceiling:g}"


def _claim(config: SuiteConfig, gate: Gate, found: Mapping[str, Any], verdicts: Verdicts) -> _Claim:
    def absent(asset: str, otherwise: str) -> Finding:
        verdict = verdicts[asset]
        return blocked(verdict if isinstance(verdict, str) else otherwise)

    if gate.comparison:
        comparison, margin = config.comparisons[gate.comparison], gate.non_inferior or 0.0
        subject = f"{comparison.a} minus {comparison.b}", found["comparisons"][gate.comparison]
        if config.grading(comparison.instrument).better == "higher":
            return _Claim(*subject, floor=0.0 - margin)
        return _Claim(*subject, ceiling=margin)
    floor = -math.inf if gate.at_least is None else gate.at_least
    ceiling = math.inf if gate.at_most is None else gate.at_most
    if gate.gap:
        return _Claim("The ladder's gap", found["ladder"]["gap"], -ceiling, ceiling)
    if gate.corrected:
        return _Claim(f"The corrected score {gate.corrected}", found["corrected"][gate.corrected], floor, ceiling)
    if gate.agreement:
        metric = gate.metric or ("kappa" if gate.against else "alpha")
        metrics = found[AGREEMENT].get(gate.agreement, {})
        metrics = metrics.get("against", {}).get(gate.against, {}) if gate.against else metrics
        finding = metrics.get(metric) or absent(AGREEMENT, f"{metric} is not defined for these instruments' scales.")
        return _Claim(
            f"The {metric} of {gate.agreement}" + (f" against {gate.against}" if gate.against else ""),
            finding,
            floor,
            ceiling,
        )
    finding = found[SCORES].get(gate.system, {}).get(gate.instrument, {})
    finding = finding.get("criteria", {}).get(gate.criterion) if gate.criterion else finding
    finding = finding or absent(SCORES, f"{gate.system} has no per-item rows under {gate.instrument}.")
    return _Claim(f"The {gate.criterion or 'score'} of {gate.system} under {gate.instrument}", finding, floor, ceiling)


def _obstacle(config: SuiteConfig, gate: Gate, finding: Finding) -> str | None:
    if finding["status"] != "ok":
        return str(finding["reason"])
    if finding.get("targeted"):
        return "It rests on a targeted sample, which describes those outputs only. Label a random sample."
    if finding.get("dropped") and "dropped" not in gate.accept:
        return "It rests on dropped rows, which may be the worst ones. Restore them, or add `accept: [dropped]`."
    own = gate.system and config.system_family(gate.system) in config.judge_families(str(gate.instrument))
    if own and "same_family" not in gate.accept:
        return (
            f"{gate.instrument} is of {gate.system}'s own family, and its offset does not cancel in an absolute "
            "threshold. Use another instrument, or add `accept: [same_family]`."
        )
    return None


def _evaluate(config: SuiteConfig, gate: Gate, found: Mapping[str, Any], verdicts: Verdicts) -> dict[str, Any]:
    if gate.drift:
        drift = found["drift"][gate.drift]
        return {"more_items": None, **(drift.get("gate") or {"status": "blocked", "reason": drift["reason"]})}
    claim = _claim(config, gate, found, verdicts)
    if obstacle := _obstacle(config, gate, claim.finding):
        return {"status": "blocked", "reason": obstacle, "more_items": None}
    estimate, low, high = (claim.finding[key] for key in ("estimate", "low", "high"))
    tie = TIE * max(1.0, abs(low), abs(high))
    shown = f"{claim.subject} is {estimate:.3f} [{low:.3f}, {high:.3f}]"
    more = None
    if low > claim.floor + tie and high < claim.ceiling - tie:
        status, reason = "pass", f"{shown}, wholly {claim}."
    elif high < claim.floor - tie or low > claim.ceiling + tie:
        status, reason = "fail", f"{shown}; it must be {claim}, and none of the interval is."
    else:
        nearest = min((claim.floor, claim.ceiling), key=lambda threshold: abs(threshold - estimate))
        more = stats.items_needed(stats.Interval.from_dict(claim.finding), nearest) or None
        way = "pass" if claim.floor < estimate < claim.ceiling else "fail"
        outlook = (
            f"If the estimate is right, about {more:,} more items would probably make it a {way}."
            if more
            else "It is too near that to say how many more items would settle it."
        )
        status, reason = "inconclusive", f"{shown}, which may or may not be {claim}. {outlook}"
    limits = {key: value for key in ("floor", "ceiling") if math.isfinite(value := getattr(claim, key))}
    return {
        "status": status,
        "reason": reason,
        "more_items": more,
        "estimate": estimate,
        "low": low,
        "high": high,
        **limits,
    }


def summarize(config: SuiteConfig, verdicts: Verdicts, failure: str | None = None) -> dict[str, Any]:
    """A suite's part of `run --json`. `failure` withholds a release that the gates would allow."""
    decision = decide(config, verdicts)
    reasons = decision["withheld_because"] or ([failure] if failure else [])
    return {
        "release": "withheld" if reasons else "released",
        "withheld_because": reasons,
        "note": None if config.gates else NO_GATES,
        **findings(config, verdicts),
        GATES: decision[GATES],
    }


def unreadable_summary(problems: Sequence[str]) -> dict[str, Any]:
    """The same shape, for a suite of which nothing is known."""
    sections: dict[str, Any] = {name: {} for name in (SCORES, "comparisons", AGREEMENT, GATES)}
    return {"release": "withheld", "withheld_because": list(problems), "ladder": None, "probe": None, **sections}
