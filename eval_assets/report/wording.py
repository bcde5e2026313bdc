"""Sentences about findings and gates. Each follows from an interval, and says no more than it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from eval_assets.report.charts import Plot, Row, side
from eval_assets.report.units import COEFFICIENT, SHARE, Finding, Units, count
from eval_assets.stages.gates import NO_GATES, circumstances, outlook
from eval_assets.suite import Gate, Instrument, Scale, SuiteConfig

TONES = {"pass": "good", "fail": "bad", "inconclusive": "warn", "blocked": "unsure"}
METRICS = {
    "alpha": ("agreement beyond chance (alpha)", COEFFICIENT),
    "pairwise": ("share of agreeing pairs", SHARE),
    "kappa": ("agreement beyond chance (kappa)", COEFFICIENT),
    "false_pass": ("false-pass rate", SHARE),
    "false_fail": ("false-fail rate", SHARE),
}
_DESIGNS = {"paired": "Paired", "independent": "Independent", "overlapping": "Overlapping"}
_ACCEPTED = {
    "dropped": "This gate is set to accept dropped rows, which may be the worst ones.",
    "same_family": "This gate is set to accept a judge of the system's own family, which may flatter it.",
    "mixed_graders": "This gate is set to accept different graders on the two sides, who may be what differs.",
}


def scale_of(config: SuiteConfig, instrument: str, criterion: str | None = None) -> Scale:
    return config.grading(instrument).scale_of(criterion)


def good_side(config: SuiteConfig, instrument: str) -> int:
    return 1 if config.grading(instrument).better == "higher" else -1


def level(confidence: float) -> str:
    return f"{100 * confidence:.4g}%"


def headline(summary: Finding) -> str:
    statuses = [gate["status"] for gate in summary["gates"].values()]
    unmet = len(statuses) - statuses.count("pass")
    if summary["release"] == "released":
        return {0: f"There are {NO_GATES}.", 1: "Its one gate passes.", 2: "Both gates pass."}.get(
            len(statuses), f"All {len(statuses)} gates pass."
        )
    if unmet:
        names = [name for name, gate in summary["gates"].items() if gate["status"] != "pass"]
        listed = ", ".join(names[:3]) + (f" and {unmet - 3} more" if unmet > 3 else "")
        return f"Stopped by {f'{unmet} of {len(statuses)} gates' if len(statuses) > 1 else 'its one gate'}: {listed}."
    return "Some results are blocked or not current."


def other_obstacles(summary: Finding) -> list[str]:
    """The reasons to withhold that are not a gate's."""
    of_gates = tuple(f"Gate {name}: " for name in summary["gates"])
    return [reason for reason in summary["withheld_because"] if not reason.startswith(of_gates)]


def size(finding: Finding) -> str:
    if finding.get("n_a") is not None:
        return f"{finding['n_a']:,} and {finding['n_b']:,} items"
    clusters = f" in {count(finding['clusters'], 'cluster')}" if finding.get("clusters") else ""
    return count(finding["n"], "item") + clusters


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {what.replace('_', ' ')}" for what, number in counts.items() if number)


def flags(finding: Finding) -> list[str]:
    """The weaknesses of one interval."""
    found = []
    if finding.get("dropped"):
        found.append("Rows were dropped, and they may be the worst ones.")
    elif finding["status"] == "ok" and finding["missing"]:
        allowed = "; the interval allows for any score on them" if "worst-case" in (finding["method"] or "") else ""
        found.append(f"{finding['missing']:,} missing{allowed}.")
    if marked := finding.get("not_applicable"):
        found.append(f"Outputs marked n/a are left out, on {count(marked, 'item')}.")
    if finding.get("mixed_graders"):
        found.append(finding["mixed_graders"])
    if finding.get("targeted"):
        found.append("A targeted sample: this describes those outputs only.")
    return found


def design(finding: Finding) -> str:
    """Paired or independent, and why."""
    if not finding.get("design"):
        return ""
    said = f"{_DESIGNS[finding['design']]}{', as declared' if finding['basis'] == 'declared' else ''}"
    if finding["basis"] == "declared" and finding.get("content_says") not in (None, finding["design"]):
        said += f", though the content says {finding['content_says']}"
    return f"{said}: {finding['design_reason']}" if finding.get("design_reason") else f"{said}."


def comparison_tone(config: SuiteConfig, finding: Finding) -> str:
    return {1: "good", -1: "bad", 0: "unsure"}[side(finding) * good_side(config, finding["instrument"])]


def scope(finding: Finding) -> str:
    """The words that confine a claim to the rows that it rests on."""
    where = " on the targeted outputs" if finding.get("targeted") else ""
    return where + (" among the rows that were kept" if finding.get("dropped") else "")


def comparison_says(config: SuiteConfig, finding: Finding) -> str:
    if finding["status"] != "ok":
        return f"Blocked. {finding['reason']}"
    where = scope(finding)
    if not side(finding):
        return f"No separation shown{where}: either system could be ahead."
    better = "better" if comparison_tone(config, finding) == "good" else "worse"
    return f"{finding['a']} scores {better} than {finding['b']}{where}."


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

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.says, self.evidence, self.remedy, *self.caveats]))


def gate_accounts(config: SuiteConfig, summary: Finding) -> list[GateAccount]:
    """Those that stop the release come first."""
    accounts = (_account(config, name, found) for name, found in summary["gates"].items())
    return sorted(accounts, key=lambda account: account.status == "pass")


def _account(config: SuiteConfig, name: str, found: Finding) -> GateAccount:
    gate, status = config.gates[name], found["status"]
    if gate.drift:
        # A test that finds no change does not show that there is none.
        tested = {"pass": "No drift of {} was detected.", "fail": "Drift of {} was detected."}
        says = tested.get(status, "Drift of {} could not be checked.").format(grader(config, gate.drift))
        return GateAccount(name, status, says, found["reason"])
    caveats = tuple(_ACCEPTED[weakness] for weakness in gate.accept)
    if status == "blocked":
        says = f"It could not be checked, so nothing is claimed about “{getattr(gate, gate.subject)}”."
        return GateAccount(name, status, says, found["reason"], caveats=caveats)
    claim, subject, units = _claim(config, gate, holds=status != "fail")
    says = f"The data {'do not settle whether' if status == 'inconclusive' else 'show that'} {claim}."
    if found.get("worse"):
        says += " They do show that it is worse."
    limits = {word: found[key] for word, key in (("above", "floor"), ("below", "ceiling")) if key in found}
    needed = " and ".join(f"{word} {units.exact(limit)}" for word, limit in limits.items())
    estimate, span = units.parts(found, limits.values())
    evidence = (
        f"{subject} is {estimate}{units.word}, with a {level(found['confidence'])} interval of {span}. "
        f"The gate needs all of it {needed}."
    )
    evidence = " ".join([evidence, *circumstances(found)])
    plot = Plot([Row(name, found, TONES[status])], units, list(limits.values()))
    return GateAccount(name, status, says, evidence, _remedy(found), caveats, plot)


def _remedy(found: Finding) -> str:
    if found["status"] == "fail":
        return "More items are unlikely to change this: what is measured has to improve."
    return "" if found["status"] == "pass" else outlook(found)


def _claim(config: SuiteConfig, gate: Gate, *, holds: bool) -> tuple[str, str, Units]:
    """What the gate claims, or the opposite; what its number is; and that number's units."""
    if gate.comparison:
        asked = config.comparisons[gate.comparison]
        units = Units.of(scale_of(config, asked.instrument, asked.criterion), signed=True)
        how = f"{'better' if holds else 'worse'} than {asked.b}"
        if gate.non_inferior:
            how = f"{'no more than' if holds else 'more than'} {units.size(gate.non_inferior)} worse than {asked.b}"
        return (
            f"{asked.a} is {how}{_graded(config, asked.instrument, asked.criterion)}",
            f"{asked.a} minus {asked.b}",
            units,
        )
    if gate.gap and config.ladder:
        first, *_, last = config.ladder.rungs
        units = Units.of(scale_of(config, first), signed=True)
        amount = f"{'less' if holds else 'more'} than {units.size(gate.at_most or 0)}"
        return f"{grader(config, first)} and {grader(config, last)} differ by {amount}", "The gap", units

    def bound(units: Units) -> str:
        limit = gate.at_most if gate.at_least is None else gate.at_least
        return f"{'above' if holds == (gate.at_least is not None) else 'below'} {units.exact(limit or 0)}"

    if gate.agreement:
        metric, units = METRICS[gate.metric or ("kappa" if gate.against else "alpha")]
        whose = f"within “{gate.agreement}”"
        if gate.against:
            whose = f"of {grader(config, gate.agreement)} against {grader(config, gate.against)}"
        return f"the {metric} {whose} is {bound(units)}", "It", units
    if gate.corrected:
        fixed = config.corrected[gate.corrected]
        units = Units.of(scale_of(config, fixed.labels))
        return f"{grader(config, fixed.labels)} would score {fixed.system} {bound(units)}", "The corrected score", units
    units = Units.of(scale_of(config, str(gate.instrument), gate.criterion))
    return (
        f"{gate.system} scores {bound(units)}{_graded(config, str(gate.instrument), gate.criterion)}",
        "Its score",
        units,
    )


def _graded(config: SuiteConfig, instrument: str, criterion: str | None) -> str:
    return f"{f' on “{criterion}”' if criterion else ''}, as graded by {grader(config, instrument)}"


def grader(config: SuiteConfig, instrument: str) -> str:
    """In quotes, since a name such as `own` would read as a word of the sentence."""
    declared = config.instruments[instrument]
    role = "panel" if declared.panel else declared.method or "judge"
    role = "human panel" if config.kind(instrument) == "human" else role
    return f"the {role}" if role == instrument else f"the {role} “{instrument}”"


def instrument_is(config: SuiteConfig, name: str) -> str:
    return " ".join(_instrument_facts(config, name))


def _instrument_facts(config: SuiteConfig, name: str) -> Iterator[str]:
    instrument, grading = config.instruments[name], config.grading(name)
    if instrument.panel:
        yield f"The mean of {', '.join(instrument.panel)}."
        return
    yield f"Scored by {instrument.method}." if instrument.method else f"{_who(instrument)}, {_how(instrument)}."
    yield f"Scale: {grading.scale}{'; lower is better' if grading.better == 'lower' else ''}."
    if len(grading.criteria) > 1:
        combined = {"all": "must pass all", "any": "scores 1 if it does on any of", "mean": "gets the mean of"}
        yield f"An output {combined[grading.combine]} {len(grading.criteria)} criteria."
    if instrument.sampling:
        yield f"It rated a {instrument.sampling} sample."


def _who(instrument: Instrument) -> str:
    if instrument.kind == "human":
        return "People"
    who = f"The model {instrument.model}" if instrument.model else "A judge model"
    if family := instrument.known_family:
        who += f" of the {family} family" + ("" if instrument.family else " (going by its name)")
    return who


def _how(instrument: Instrument) -> str:
    if instrument.question == "overall":
        return "answering the overall question"
    return "applying the rubric's text" if instrument.reading == "literal" else "judging each criterion freely"
