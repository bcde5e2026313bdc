"""People's agreement with each other, set beside each gap that is measured against them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from eval_assets.analyses.agreement.measuring import Agreed, Agreement
from eval_assets.analyses.ladder.model import Reference, Span
from eval_assets.engine import CheckSpec
from eval_assets.store import Check
from eval_assets.suite import Scoring

S = TypeVar("S", bound=Span)
RELIABLE = CheckSpec("reference_is_reliable", "People agree well enough to measure a judge by.")
# Krippendorff's floor for even tentative conclusions.
LOWEST_ALPHA = 2 / 3


def with_reference(config: Scoring, span: S, agreed: Agreed) -> S:
    """A span from a judge to people gets those people's agreement, with a warning where they are too noisy."""
    people = [rung for rung in span.ends if config.kind(rung) == "human"]
    if len(people) != 1:
        return span
    among = agreed.agreement[people[0]]
    warning = _warning(people[0], span, config.grading(people[0]).is_binary(), among)
    return replace(span, reference=Reference(people[0], among.pairwise, among.alpha, warning))


def reliability(spans: Iterable[Span]) -> Check:
    warnings = dict.fromkeys(filter(None, (span.reference.warning for span in spans if span.reference)))
    advice = " Add raters or sharpen their instructions before blaming the judge."
    return RELIABLE.outcome(
        not warnings, " ".join(warnings) + advice if warnings else "No gap rests on people who disagree."
    )


def _warning(people: str, gap: Span, binary: bool, among: Agreement) -> str | None:
    pairwise, alpha = among.pairwise.estimate, among.alpha.estimate
    if pairwise is None:
        return f"No output has two ratings from {people}, so how far people agree is unknown."
    if alpha is not None and alpha < LOWEST_ALPHA:
        return f"The raters of {people} agree poorly: alpha is {alpha:.2f}, below {LOWEST_ALPHA:.2f}."
    # Raters who each slip on a share e of outputs disagree on about 2e, and can move a pass rate by up to e.
    slips = (1 - pairwise) / 2
    if binary and gap.side and abs(gap.numbers[0]) <= slips:
        return f"The raters of {people} disagree on {2 * slips:.0%} of pairs, enough to explain a gap this small."
    return None
