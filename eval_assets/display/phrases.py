"""Words for findings and instruments that every analysis shares. Each says no more than its interval does."""

from collections.abc import Mapping

from eval_assets.display.units import Units, count
from eval_assets.scoring.finding import Difference, Finding
from eval_assets.suite import OpenScale, Scale, Scoring, VoteScale


def scale_of(config: Scoring, instrument: str, criterion: str | None = None) -> Scale:
    return config.grading(instrument).scale_of(criterion)


def units_of(config: Scoring, instrument: str, criterion: str | None = None, *, signed: bool = False) -> Units:
    return Units.of(scale_of(config, instrument, criterion), signed=signed)


def good_side(config: Scoring, instrument: str) -> int:
    return 1 if config.grading(instrument).better == "higher" else -1


def level(confidence: float) -> str:
    """With enough digits that a strict level does not read as 100%."""
    return f"{100 * confidence:.{4 if confidence < 0.9999 else 6}g}%"


def early_stop(risk_share: float | None, sample_of: int | None, confidence: float) -> str:
    """Why an interval under a judge that stops early is stricter than the suite's. Nothing for any other."""
    if risk_share is None:
        return ""
    how = "looked early and then graded every item"
    if sample_of:
        how = f"stopped early, at a random sample drawn from {sample_of:,} items"
    return f"The judge {how}, so this is a {level(confidence)} interval."


def size(finding: Finding) -> str:
    if finding.n_a is not None:
        return f"{finding.n_a:,} and {finding.n_b:,} items"
    return count(finding.n, "item") + (f" in {count(finding.clusters, 'cluster')}" if finding.clusters else "")


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {what.replace('_', ' ')}" for what, number in counts.items() if number)


def flags(finding: Finding) -> list[str]:
    """The weaknesses of one interval."""
    found = []
    if finding.dropped:
        found.append("Rows were dropped, and they may be the worst ones.")
    elif finding.ok and finding.missing:
        allowed = "; the interval allows for any score on them" if "worst-case" in (finding.method or "") else ""
        found.append(f"{finding.missing:,} missing{allowed}.")
    if finding.not_applicable:
        found.append(f"Outputs marked n/a are left out, on {count(finding.not_applicable, 'item')}.")
    if finding.mixed_graders:
        found.append(finding.mixed_graders)
    if finding.one_order:
        found.append(finding.one_order)
    if finding.by_position:
        found.append(by_position(finding.by_position))
    if finding.heavy_tail:
        found.append(finding.heavy_tail)
    if finding.risk_share:
        found.append(early_stop(finding.risk_share, finding.sample_of, finding.confidence))
    if finding.targeted:
        found.append("A targeted sample: this describes those outputs only.")
    return found


def by_position(share: float) -> str:
    return f"The place in which an output was shown decided about {share:.0%} of the votes, which hides differences."


def design(finding: Finding) -> str:
    """Paired or independent, and why. Nothing for a number that is not a difference between two systems."""
    if not (isinstance(finding, Difference) and finding.design):
        return ""
    said = f"{finding.design.capitalize()}{', as declared' if finding.basis == 'declared' else ''}"
    if finding.basis == "declared" and finding.content_says not in (None, finding.design):
        said += f", though the content says {finding.content_says}"
    return f"{said}: {finding.design_reason}" if finding.design_reason else f"{said}."


def scope(finding: Finding) -> str:
    """The words that confine a claim to the rows that it rests on."""
    where = " on the targeted outputs" if finding.targeted else ""
    where += " in the order shown" if finding.one_order else ""
    return where + (" among the rows that were kept" if finding.dropped else "")


def tone(config: Scoring, instrument: str, difference: Finding) -> str:
    return {1: "good", -1: "bad", 0: "unsure"}[difference.side * good_side(config, instrument)]


def statistic(quantile: float | None) -> str:
    """What is taken of a measure."""
    return "mean" if quantile is None else "median" if quantile == 0.5 else f"p{100 * quantile:.10g}"


def verb(config: Scoring, instrument: str) -> str:
    return "measured" if scale_of(config, instrument).is_measure else "graded"


def in_statistic(instrument: str, quantile: float | None) -> str:
    return f"in the {statistic(quantile)} of “{instrument}”"


def graded(config: Scoring, instrument: str, criterion: str | None) -> str:
    if scale_of(config, instrument).is_measure:
        return f", as measured by “{instrument}”"
    return f"{f' on “{criterion}”' if criterion else ''}, as graded by {grader(config, instrument)}"


def difference_in(config: Scoring, instrument: str, criterion: str | None, quantile: float | None = None) -> str:
    scale = scale_of(config, instrument, criterion)
    unit = "in percentage points" if scale.pass_fail else f"on the scale of {scale}"
    if scale.is_measure:
        unit = in_statistic(instrument, quantile)
    if isinstance(scale, VoteScale):
        return "in votes: the net preference, which is wins minus losses as a share"
    return f"{unit}; {config.grading(instrument).better} is better"


def unit(scale: Scale) -> str:
    if isinstance(scale, VoteScale):
        return "share of the votes"
    if isinstance(scale, OpenScale):
        return scale.unit or "the measure's own unit"
    return "share of outputs that pass (0.01 is one percentage point)" if scale.pass_fail else f"score from {scale}"


def grader(config: Scoring, instrument: str) -> str:
    """In quotes, since a name such as `own` would read as a word of the sentence."""
    role = "human panel" if config.kind(instrument) == "human" else config.instruments[instrument].role
    return f"the {role}" if role == instrument else f"the {role} “{instrument}”"


def instrument_is(config: Scoring, name: str) -> str:
    return " ".join(config.instruments[name].describe(config.grading(name)))
