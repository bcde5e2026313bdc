"""The decision and each gate, in sentences for the page and summary.md."""

from dataclasses import dataclass, replace

from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.changes import CHANGES
from eval_assets.analyses.claims import AnalysisGate, MeasureGate, OutcomeGate
from eval_assets.analyses.comparison import ComparisonGate
from eval_assets.display.charts import Plot, Row
from eval_assets.display.phrases import level
from eval_assets.release.decision import FIRST_RELEASE, NO_GATES, Summary
from eval_assets.release.declared import gates_of
from eval_assets.release.gates import GateResult
from eval_assets.scoring.finding import Finding
from eval_assets.suite import SuiteConfig

_TONES = {"pass": "good", "fail": "bad", "inconclusive": "warn"}
_ACCEPTED = {
    "position_bias": "This gate is set to accept votes that the order of the two outputs may have swayed.",
    "dropped": "This gate is set to accept dropped rows, which may be the worst ones.",
    "same_family": "This gate is set to accept a judge of the system's own family, which may flatter it.",
    "mixed_graders": "This gate is set to accept different graders on the two sides, who may be what differs.",
}


def state(summary: Summary) -> str:
    """A suite that checked nothing must not read as one that passed."""
    return "no gates" if summary.released and not summary.gates else summary.release


def headline(summary: Summary) -> str:
    total, unmet = len(summary.gates), list(summary.unmet)
    if summary.released and (waived := [name for name, gate in summary.gates.items() if gate.waived]):
        return f"{total - len(waived)} of {total} gates pass. Waived when it was promoted: {', '.join(waived)}."
    if summary.released:
        return {
            0: f"The suite has {NO_GATES}.",
            1: "Its one gate passes.",
            2: "Both gates pass.",
        }.get(total, f"All {total} gates pass.")
    if unmet:
        listed = ", ".join(unmet[:3]) + (f" and {len(unmet) - 3} more" if unmet[3:] else "")
        return f"Stopped by {f'{len(unmet)} of {total} gates' if total > 1 else 'its one gate'}: {listed}."
    return "Some results are blocked or not current."


@dataclass(frozen=True)
class GateAccount:
    name: str
    status: str
    says: str
    evidence: str
    """The numbers, or why there are none."""
    remedy: str = ""
    caveats: tuple[str, ...] = ()
    plot: Plot | None = None
    comparison: str | None = None
    """The comparison that it rests on, if some of its items got worse."""

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.says, self.evidence, self.remedy, *self.caveats]))


def gate_accounts(summary: Summary) -> list[GateAccount]:
    """Those that stop the release come first."""
    if not (found := summary.findings):
        return []
    accounts = (
        _waived(_account(found.config, name, gate, summary.gates[name]), summary.gates[name].waived)
        for name, gate in gates_of(found.config).items()
    )
    linked = (replace(account, comparison=_with_worse_items(found, account.name)) for account in accounts)
    return sorted(linked, key=lambda account: account.status == "pass")


def _with_worse_items(found: Findings, gate: str) -> str | None:
    declared = found.config.gates[gate]
    if isinstance(declared, ComparisonGate) and found.of(CHANGES)[declared.comparison].worse:
        return declared.comparison
    return None


def _waived(account: GateAccount, why: str | None) -> GateAccount:
    if why == FIRST_RELEASE:
        return GateAccount(account.name, "waived", why, "")
    return replace(account, remedy="", caveats=(*account.caveats, why)) if why else account


def _account(config: SuiteConfig, name: str, gate: AnalysisGate, result: GateResult) -> GateAccount:
    if isinstance(gate, OutcomeGate):
        return GateAccount(name, result.status, gate.says(config, result.status), result.reason)
    assert isinstance(gate, MeasureGate)
    caveats = tuple(_ACCEPTED[weakness] for weakness in gate.accept)
    if not result.confidence:
        says = f"It could not be checked, so nothing is claimed about “{getattr(gate, gate.key)}”."
        return GateAccount(name, result.status, says, result.reason, caveats=caveats)
    verb = "do not settle whether" if result.status == "inconclusive" else "show that"
    says = f"The data {verb} {gate.claim(config, holds=result.status != 'fail')}."
    says += " They do show that it is worse." if result.worse else ""
    target, thresholds = gate.target(config), result.bounds.thresholds
    units, finding = target.units, Finding(estimate=result.estimate, low=result.low, high=result.high)
    limits = {"above": result.floor, "below": result.ceiling}
    needed = " and ".join(f"{word} {units.exact(limit)}" for word, limit in limits.items() if limit is not None)
    estimate, span = units.parts(finding, thresholds)
    evidence = (
        f"{target.subject} is {estimate}{units.word}, with a {level(result.confidence)} interval of {span}. "
        f"The gate needs all of it {needed}."
    )
    plot = Plot([Row(name, finding, _TONES[result.status])], units, thresholds)
    return GateAccount(
        name, result.status, says, " ".join([evidence, *result.circumstances()]), result.outlook(), caveats, plot
    )
