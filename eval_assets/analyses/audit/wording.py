"""What the audit's figures are called, and how the terminal and the page write them."""

from collections.abc import Iterator

from eval_assets.analyses.audit.disagreements import Disagreement
from eval_assets.analyses.audit.model import Audited, AuditedJudge
from eval_assets.analyses.audit.verdict import lacks
from eval_assets.display.phrases import scale_of
from eval_assets.display.pieces import Line
from eval_assets.display.reasons import in_words
from eval_assets.display.units import COEFFICIENT, Units, count, score_text
from eval_assets.judging.cost import show_dollars
from eval_assets.stats.audit import AltTest
from eval_assets.suite import Scale, Scoring

SIGNED = ("offset", "versus_best", "family_effect")
NAMES = {
    "kappa": "kappa",
    "spearman": "rank correlation",
    "offset": "offset",
    "false_pass": "false-pass rate",
    "false_fail": "false-fail rate",
    "versus_best": "lead in kappa over the best other judge",
    "family_effect": "family effect",
}


def label(metric: str, criterion: str | None) -> str:
    return f"{metric} on {criterion}" if criterion else metric


def scale_of_metric(config: Scoring, people: str, metric: str, criterion: str | None) -> tuple[Scale | None, bool]:
    """None for a coefficient; and whether it is a difference."""
    is_coefficient = metric in ("kappa", "spearman", "versus_best")
    scale = None if is_coefficient else scale_of(config, people, criterion)
    return scale, metric in SIGNED


def units_of_metric(config: Scoring, people: str, metric: str, criterion: str | None = None) -> Units:
    scale, signed = scale_of_metric(config, people, metric, criterion)
    return Units.of(scale, signed=signed) if scale else Units(COEFFICIENT.digits, signed=signed)


def basis(audit: Audited) -> str:
    """What the figures rest on."""
    size = f"{count(audit.outputs, 'output')} of {count(audit.items, 'item')}"
    if not audit.holdout:
        return f"The figures rest on the {size} that “{audit.people}” labelled."
    return (
        f"The figures rest on the held-out part of what “{audit.people}” labelled: {size}. "
        "Those are never listed, so a prompt can be tuned on the rest."
    )


def alt_test_line(test: AltTest) -> Line:
    if test.winning_rate is None:
        return Line("alt_test", "not run", str(test.reason))
    won = f"{round(test.winning_rate * test.raters)} of {count(test.raters, 'rater')}"
    if (worst := test.winning_rate_with_gaps) is not None and worst < test.winning_rate:
        won += f", or {round(worst * test.raters)} if the outputs that it left unscored count against it"
    detail = f"shown to match {won}; advantage probability {test.advantage_probability:.2f}"
    return Line("alt_test", "passed" if test.passed else "not passed", detail)


def judge_lines(judge: AuditedJudge, *, criteria: bool) -> Iterator[Line]:
    """Each line has the name of its key in JSON, which is also what a gate calls it."""
    facts = {
        "versus_best": f"{standing(judge)}, against {judge.versus_best.against}",
        "family_effect": "favours its own family" if judge.family_effect.family_preference else None,
    }
    for metric, criterion, found in judge.measures():
        if criteria or not criterion:
            yield Line.of(label(metric, criterion), found, facts.get(metric), signed=metric in SIGNED)
    if judge.unscored:
        yield Line("unscored", f"{judge.unscored:,}", f"it {lacks(judge)}")
    if judge.system_tau is not None:
        yield Line("system_tau", f"{judge.system_tau:.2f}", "1 if it orders the systems as people do")
    yield alt_test_line(judge.alt_test)
    if judge.cost is not None:
        yield Line("cost", show_dollars(judge.cost), "for 1,000 outputs")


def standing(judge: AuditedJudge) -> str:
    if not judge.versus_best.ok:
        return ""
    return {1: "the best", 0: "may be the best", -1: "behind the best"}[judge.versus_best.side]


def family_says(audit: Audited) -> str | None:
    """None where no judge has a family effect."""
    if not audit.family_effect:
        return None
    if named := [f"“{name}”" for name, judge in audit.judges.items() if judge.family_effect.family_preference]:
        return f"A preference for its own family stands out from the unrelated pairs for {', '.join(named)}."
    if audit.family_effect.family_preference:
        return "On average the judges favour their own families, though it is not shown of any one of them."
    return "No judge's effect on its own family stands out as a preference, which does not rule one out."


def scores(config: Scoring, people: str, judge: str, found: Disagreement) -> str:
    scale = scale_of(config, people)
    return f"{judge}: {score_text(found.judge_score, scale)}; {people}: {score_text(found.people_score, scale)}"


def said(config: Scoring, people: str, judge: str, found: Disagreement) -> Iterator[tuple[str, str | None]]:
    """Who gave what, and their words."""
    for name in (judge, people):
        yield from in_words(config, name, (r for r in found.reasons if r.instrument in config.members(name)))


def citation(audit: Audited) -> str:
    """For another analysis to quote."""
    return " ".join(filter(None, [audit.verdict, family_says(audit)]))
