"""A gate's status, from its measure and its bounds, and the sentences that say it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from eval_assets import stats
from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.claims import AnalysisGate, Bounds, MeasureGate, OutcomeGate, Status, Target
from eval_assets.digits import interval_text
from eval_assets.display.phrases import by_position, early_stop, level
from eval_assets.display.units import count
from eval_assets.release.looks import LaterLook, LaterLooks
from eval_assets.results import IfAny, IfKnown, load
from eval_assets.scoring.finding import Finding, blocked
from eval_assets.stats.stopping import confidence_with


@dataclass(frozen=True)
class GateResult:
    status: Status
    reason: str
    more_items: int | None = None
    """For an inconclusive gate: how many further items give an 80% chance to settle it, if the estimate is right."""
    more_items_range: IfKnown[tuple[int, int | None]] = None
    estimate: IfKnown[float] = None
    low: IfKnown[float] = None
    high: IfKnown[float] = None
    confidence: IfKnown[float] = None
    floor: IfKnown[float] = None
    ceiling: IfKnown[float] = None
    look: IfKnown[int] = None
    replaced: IfAny[bool] = False
    """Whether some outputs have been replaced or removed since an earlier look."""
    remeasured: IfAny[bool] = False
    """Whether the scores of the same outputs have changed since an earlier look."""
    worse: IfKnown[bool] = None
    """For an inconclusive comparison: whether it does show that the system is worse."""
    not_applicable: IfAny[int] = 0
    missing: IfAny[int] = 0
    """For an inconclusive gate: the items whose lack of a score widens the interval."""
    more_of: IfKnown[str] = None
    """What `more_items` counts, if not simply items."""
    settled_by: IfKnown[str] = None
    """What would settle it, where no count of items can be given."""
    risk_share: IfKnown[float] = None
    sample_of: IfKnown[int] = None
    """These two are the finding's, under a judge that stops early."""
    waived: IfKnown[str] = None
    """Why the candidate was promoted although this gate did not pass."""

    @property
    def lets_release(self) -> bool:
        return self.status == "pass" or bool(self.waived)

    @property
    def says(self) -> str:
        return f"{self.status}, waived: {self.waived}" if self.waived else f"{self.status}: {self.reason}"

    @property
    def bounds(self) -> Bounds:
        return Bounds(self.floor, self.ceiling)

    def circumstances(self) -> Iterator[str]:
        """What a reader must know of its interval."""
        if self.confidence and self.look and self.look > 1:
            why = "items or ratings were added after an inconclusive result"
            if self.replaced:
                why = "some outputs were replaced or removed after an earlier result that did not pass"
            elif self.remeasured:
                why = "outputs were measured or graded again, or added, after a result that did not pass"
            yield f"This is look {self.look}: {why}, so the gate uses a stricter interval, of {level(self.confidence)}."
        if self.replaced:
            yield "If they were picked by their scores, the number is biased, and no interval makes up for that."
        if self.confidence and self.risk_share:
            yield early_stop(self.risk_share, self.sample_of, self.confidence)
        if self.not_applicable:
            yield f"It leaves out the outputs marked n/a, on {count(self.not_applicable, 'item')}."

    def outlook(self) -> str:
        """What would settle it, unless it passes."""
        if self.status == "fail":
            return "More items are unlikely to change this: what is measured has to improve."
        if self.status != "inconclusive":
            return ""
        if self.settled_by:
            return self.settled_by
        if self.estimate is None or not (self.more_items_range and self.look):
            return "The estimate is too near the threshold to say how many more items would settle it."
        fewest, most = self.more_items_range
        at_worst = f"it could take {most:,}" if most else "it may never settle if the estimate is off"
        gaps = (
            f"First supply the missing scores, of {count(self.missing, 'item')}: the bounds assume the worst of them, "
            "and the counts that follow hold only if every new item is scored. "
        )
        return (
            f"{gaps if self.missing else ''}If the estimate is right, about {self.more_items:,} more "
            f"{self.more_of or 'items'} would probably make it a "
            f"{self.bounds.status(self.estimate, self.estimate)}: {fewest:,} suffice if they go just like these, and "
            f"{at_worst}. Add them at once, since that will be look {self.look + 1} and each look is stricter."
        )


def evaluate_gate(name: str, gate: AnalysisGate, found: Findings) -> GateResult:
    if isinstance(gate, OutcomeGate):
        return GateResult(*gate.outcome(found.result(gate.tested()[0], object)))
    assert isinstance(gate, MeasureGate)
    target = gate.target(found.config)
    finding = _finding(name, target, found)
    if obstacle := _obstacle(gate, finding) or gate.weakness(found.config):
        return GateResult("blocked", obstacle)
    result = against_bounds(finding, target, gate.bounds(found.config), found.config.confidence)
    if result.status == "pass" and (doubt := _hidden_by_position(gate, finding, result.bounds)):
        return GateResult("blocked", doubt)
    return result


def _hidden_by_position(gate: MeasureGate, finding: Finding, bounds: Bounds) -> str | None:
    """Votes that follow the place cancel out. They shrink a true loss, so a margin must shrink with it."""
    share, room = finding.by_position or 0, finding.position_room or 0
    if not (share or room) or "position_bias" in gate.accept:
        return None

    def shrunk(limit: float | None) -> float | None:
        return limit and math.copysign(max(abs(limit) * (1 - share) - room, 0), limit)

    if Bounds(shrunk(bounds.floor), shrunk(bounds.ceiling)).status(*finding.numbers[1:]) == "pass":
        return None
    few = f"Few pairs differ, and their votes may follow the place, which can hide a loss of {room:.1%} of all votes."
    return (
        f"{by_position(share) if share else few} The other votes do not show that the loss is within the margin. Use "
        "voters whom the order sways less, or add `accept: [position_bias]`."
    )


def _finding(name: str, target: Target, found: Findings) -> Finding:
    """At a later look, the stricter one."""
    if isinstance(standing := found.standings[target.asset], str):
        return blocked(standing)
    return (
        load(LaterLooks, standing.result).looks.get(name)
        or found.stages[target.asset].find(found.result(target.asset, object), target.topic, target.label)
        or blocked(f"{target.subject} is not defined: there are no per-item rows for it, or not on these scales.")
    )


def _obstacle(gate: MeasureGate, finding: Finding) -> str | None:
    if not finding.ok:
        later = f" This is look {finding.look}, which is stricter." if isinstance(finding, LaterLook) else ""
        return f"{finding.reason}{later}"
    if finding.heavy_tail:
        return finding.heavy_tail
    if finding.targeted:
        return "It rests on a targeted sample, which describes those outputs only. Label a random sample."
    if finding.dropped and "dropped" not in gate.accept:
        marked = f" ({finding.not_applicable:,} items have an output marked n/a)" if finding.not_applicable else ""
        return (
            f"It rests on dropped rows{marked}, which may be the worst ones. {'Score' if marked else 'Restore'} them, "
            "or add `accept: [dropped]`."
        )
    if finding.one_order and "position_bias" not in gate.accept:
        return (
            f"{finding.one_order} Get votes in both orders or in a random one. If the voters did not see the outputs "
            "in this order, add `accept: [position_bias]`."
        )
    if finding.mixed_graders and "mixed_graders" not in gate.accept:
        return f"{finding.mixed_graders} Or add `accept: [mixed_graders]`."
    return None


def against_bounds(finding: Finding, target: Target, bounds: Bounds, confidence: float) -> GateResult:
    """`confidence` is the suite's, from which that of the next look follows."""
    (estimate, low, high), look = finding.numbers, finding.look if isinstance(finding, LaterLook) else 1
    status = bounds.status(low, high)
    result = GateResult(
        status, "", None, None, estimate, low, high, finding.confidence, bounds.floor, bounds.ceiling, look
    )
    result = replace(
        result,
        replaced=isinstance(finding, LaterLook) and finding.replaced,
        remeasured=isinstance(finding, LaterLook) and finding.remeasured,
        not_applicable=finding.not_applicable,
        risk_share=finding.risk_share,
        sample_of=finding.sample_of,
    )
    shown = f"{target.subject} is {interval_text(estimate, low, high, bounds.thresholds, unit=finding.unit)}"
    says = (
        f"{shown}, wholly {bounds}."
        if status == "pass"
        else f"{shown}; it must be {bounds}, and none of the interval is."
    )
    if status != "inconclusive":
        return replace(result, reason=" ".join([says, *result.circumstances()]))
    nearest = min(bounds.thresholds, key=lambda threshold: abs(threshold - estimate))
    # An interval that shares its risk, with a judge's early looks or with other intervals, will do so next time too.
    share = (1 - finding.confidence) / (1 - stats.look_confidence(confidence, look))
    next_level = confidence_with(stats.look_confidence(confidence, look + 1), share)
    if target.outlook:
        result = replace(result, settled_by=target.outlook)
    elif (more := stats.more_items(finding, nearest, next_level)) and more.likely:
        result = replace(result, more_items=more.likely, more_items_range=(more.fewest, more.most))
        result = replace(result, missing=0 if finding.dropped else finding.missing, more_of=target.rests_on)
    worse = bool(finding.side) and finding.side == target.bad_side
    says = (
        f"{shown}, which may or may not be {bounds}."
        + " It is worse; what is open is whether by more than the margin." * worse
    )
    return replace(result, worse=worse, reason=" ".join([says, *result.circumstances(), result.outlook()]))
