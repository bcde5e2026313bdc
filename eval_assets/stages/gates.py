"""Gates, each a claim about an interval, and the decision to release that follows from them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from eval_assets import stats
from eval_assets.digits import interval_text
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.scoring.measure import Finding, blocked, is_established
from eval_assets.stages.agreement import AGREEMENT
from eval_assets.stages.claims import Claim, claims
from eval_assets.stages.findings import Verdicts, findings
from eval_assets.stages.ladder import LADDER, weakest_part
from eval_assets.stages.looks import LOOKS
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
    claimed = claims(config)
    gates = {
        name: _drift(found["drift"][gate.drift]) if gate.drift else _evaluate(config, name, claimed[name], verdicts)
        for name, gate in config.gates.items()
    }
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


def _obstacle(config: SuiteConfig, gate: Gate, finding: Finding) -> str | None:
    if finding["status"] != "ok":
        return str(finding["reason"])
    if finding.get("targeted"):
        return "It rests on a targeted sample, which describes those outputs only. Label a random sample."
    if finding.get("dropped") and "dropped" not in gate.accept:
        marked = f" ({n:,} items have an output marked n/a)" if (n := finding.get("not_applicable")) else ""
        return (
            f"It rests on dropped rows{marked}, which may be the worst ones. {'Score' if marked else 'Restore'} them, "
            "or add `accept: [dropped]`."
        )
    if (mixed := finding.get("mixed_graders")) and "mixed_graders" not in gate.accept:
        return (
            f"{mixed} The difference may be the graders' own. Have both sides graded alike (for a live judge, re-judge "
            "and pin), or add `accept: [mixed_graders]`."
        )
    own = gate.system and config.system_family(gate.system) in config.judge_families(str(gate.instrument))
    if own and "same_family" not in gate.accept:
        return (
            f"{gate.instrument} is of {gate.system}'s own family, and its offset does not cancel in an absolute "
            "threshold. Gate on people's labels or on a corrected score, or add `accept: [same_family]`."
        )
    return None


def _drift(drift: Finding) -> dict[str, Any]:
    return {"more_items": None, **(drift.get("gate") or {"status": "blocked", "reason": drift["reason"]})}


def _finding(name: str, claim: Claim, verdicts: Verdicts) -> Finding:
    """At a later look, the stricter one."""
    if isinstance(verdict := verdicts[claim.asset], str):
        return blocked(verdict)
    return verdict.result.get(LOOKS, {}).get(name) or claim.finding(verdict.result)


def _evaluate(config: SuiteConfig, name: str, claim: Claim, verdicts: Verdicts) -> dict[str, Any]:
    gate, finding = config.gates[name], _finding(name, claim, verdicts)
    if obstacle := _obstacle(config, gate, finding):
        return {"status": "blocked", "reason": obstacle, "more_items": None}
    estimate, low, high = (finding[key] for key in ("estimate", "low", "high"))
    status, look = claim.status(low, high), finding.get("look", 1)
    found = {
        "status": status,
        "more_items": None,
        **{key: finding[key] for key in ("estimate", "low", "high", "confidence")},
        **claim.thresholds,
        "look": look,
        **{key: finding[key] for key in ("not_applicable",) if key in finding},
    }
    if status == "inconclusive":
        nearest = min(claim.thresholds.values(), key=lambda threshold: abs(threshold - estimate))
        next_level = stats.look_confidence(config.confidence, look + 1)
        if (more := stats.more_items(stats.Interval.from_dict(finding), nearest, next_level)) and more.likely:
            found |= {"more_items": more.likely, "more_items_range": [more.fewest, more.most]}
        found["worse"] = bool(gate.comparison) and is_established(finding, -1 if "floor" in found else 1)
    shown = f"{claim.subject} is {interval_text(estimate, low, high, claim.thresholds.values())}"
    says = {
        "pass": f"{shown}, wholly {claim}.",
        "fail": f"{shown}; it must be {claim}, and none of the interval is.",
        "inconclusive": f"{shown}, which may or may not be {claim}.",
    }
    worse = "It is worse; what is open is whether by more than the margin." if found.get("worse") else ""
    sentences = [says[status], worse, *circumstances(found), outlook(found) if status == "inconclusive" else ""]
    return {"status": status, "reason": " ".join(filter(None, sentences)), **found}


def circumstances(gate: Mapping[str, Any]) -> Iterator[str]:
    """What a reader must know of the interval of a gate that has one."""
    if (look := gate.get("look", 1)) > 1:
        yield (
            f"This is look {look}: items were added after an inconclusive result, so the gate uses a stricter "
            f"interval, of {100 * gate['confidence']:.4g}%."
        )
    if marked := gate.get("not_applicable"):
        yield f"It leaves out the outputs marked n/a, on {marked:,} item{'s' if marked > 1 else ''}."


def outlook(gate: Mapping[str, Any]) -> str:
    """How many more items would settle an inconclusive gate."""
    if not gate["more_items"]:
        return "The estimate is too near the threshold to say how many more items would settle it."
    fewest, most = gate["more_items_range"]
    inside = gate.get("floor", float("-inf")) < gate["estimate"] < gate.get("ceiling", float("inf"))
    at_worst = f"it could take {most:,}" if most else "it may never settle if the estimate is off"
    return (
        f"If the estimate is right, about {gate['more_items']:,} more items would probably make it a "
        f"{'pass' if inside else 'fail'}: {fewest:,} suffice if they go just like these, and {at_worst}. "
        f"Add them at once, since that will be look {gate['look'] + 1} and each look is stricter."
    )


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
