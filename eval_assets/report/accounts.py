"""The decision and each gate, in sentences for the page and summary.md."""

from dataclasses import dataclass, replace

from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.changes import CHANGES
from eval_assets.analyses.claims import AnalysisGate, MeasureGate, OutcomeGate
from eval_assets.analyses.comparison import ComparisonGate
from eval_assets.analyses.measures import negated
from eval_assets.dataset.frozen import FROZEN
from eval_assets.display.charts import Plot, Row
from eval_assets.display.phrases import level
from eval_assets.engine.engine import RUN_AGAIN
from eval_assets.release.decision import FIRST_RELEASE, NO_GATES, Summary
from eval_assets.release.declared import gates_of
from eval_assets.release.gates import GateResult
from eval_assets.scoring.finding import Finding
from eval_assets.suite import SuiteConfig
from eval_assets.suite.names import first_few

_TONES = {"pass": "good", "fail": "bad", "inconclusive": "warn"}
_ACCEPTED = {
    "position_bias": "This gate is set to accept votes that the order of the two outputs may have swayed.",
    "dropped": "This gate is set to accept dropped rows, which may be the worst ones.",
    "same_family": "This gate is set to accept a judge of the system's own family, which may flatter it.",
    "mixed_graders": "This gate is set to accept outputs that were not graded alike, which may account for the result.",
}
NOT_RUN = "This suite has not been run yet. Run `eval-assets run`."


def has_run(summary: Summary) -> bool:
    return not (summary.findings and summary.findings.standings[FROZEN] == NOT_RUN)


def state(summary: Summary) -> str:
    """A suite that checked nothing must not read as one that passed, nor one that never ran as one that failed."""
    if not has_run(summary):
        return "not run yet"
    return "no gates" if summary.released and not summary.gates else summary.release


def tone(summary: Summary) -> str:
    """The class that colours the decision."""
    return summary.release if state(summary) == summary.release else "unchecked"


def headline(summary: Summary) -> str:
    total, unmet = len(summary.gates), list(summary.unmet)
    if not has_run(summary):
        return "It has no results until you run `eval-assets run`."
    if summary.released and (waived := [name for name, gate in summary.gates.items() if gate.waived]):
        return f"{total - len(waived)} of {total} gates pass. Waived when it was promoted: {', '.join(waived)}."
    if summary.released:
        return {
            0: f"The suite has {NO_GATES}.",
            1: "Its one gate passes.",
            2: "Both gates pass.",
        }.get(total, f"All {total} gates pass.")
    if unmet:
        listed = first_few(unmet, 3)
        return f"Stopped by {f'{len(unmet)} of {total} gates' if total > 1 else 'its one gate'}: {listed}."
    why = "are not current" if _outdated(summary) else "cannot be given"
    if summary.findings and not summary.gates:
        return f"The suite has no gates. It is withheld because some of its results {why}."
    return f"Some results {why}."


def obstacles(summary: Summary) -> list[str]:
    """What is in the way besides the gates' evidence. All that a run would mend is one cause."""
    outdated = _outdated(summary)
    others = [reason for reason in summary.obstacles if not any(why in reason for why in outdated)]
    # Where one change left several assets behind, the first speaks for them all.
    changes = {why.removeprefix(asset): why.removesuffix(RUN_AGAIN) for why, asset in reversed(outdated.items())}
    return ["".join([*reversed(changes.values()), RUN_AGAIN]), *others] if outdated else others


def _outdated(summary: Summary) -> dict[str, str]:
    """The reasons to withhold that a run would mend, each with the asset that it names."""
    standings = summary.findings.standings if summary.findings else {}
    own = {why: asset for asset, why in standings.items() if isinstance(why, str) and why.startswith(f"{asset} ")}
    withheld = "\n".join(summary.withheld_because)
    return {why: asset for why, asset in own.items() if why.endswith(RUN_AGAIN) and why in withheld}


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
    awaiting = dict.fromkeys(_outdated(summary), "Not current.")
    results = {name: replace(g, reason=awaiting.get(g.reason, g.reason)) for name, g in summary.gates.items()}
    accounts = (
        _waived(_account(found.config, name, gate, results[name]), results[name].waived)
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
    finding = negated(finding) if target.is_reversed else finding
    limits = {"above": result.floor, "below": result.ceiling}
    needed = " and ".join(f"{word} {units.exact(limit)}" for word, limit in limits.items() if limit is not None)
    estimate, span = units.parts(finding, thresholds)
    evidence = (
        f"{target.subject} is {estimate}{units.word}, with a {level(result.confidence)} interval of {span}. "
        f"The gate needs all of it {needed}."
    )
    plot = Plot([Row(target.label, finding, _TONES[result.status])], units, thresholds)
    return GateAccount(
        name, result.status, says, " ".join([evidence, *result.circumstances()]), result.outlook(), caveats, plot
    )
