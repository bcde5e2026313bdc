"""People's agreement with each other, set beside each gap that is measured against them."""

from collections.abc import Mapping
from typing import Any

from eval_assets.scoring.measure import Finding, is_established
from eval_assets.store import Check
from eval_assets.suite import SuiteConfig

REFERENCE_CHECK = "reference_is_reliable"
# Krippendorff's floor for even tentative conclusions.
LOWEST_ALPHA = 2 / 3


def attach_references(config: SuiteConfig, ladder: dict[str, Any], agreement: Mapping[str, Any]) -> Check:
    """Give the gap and each step from a judge to people a `reference`, and warn where it is too noisy."""
    warnings = []
    for part in [ladder["gap"], *ladder["steps"]]:
        people = [rung for rung in (part["from"], part["to"]) if config.kind(rung) == "human"]
        if len(people) == 1:
            among = {metric: agreement[people[0]][metric] for metric in ("pairwise", "alpha")}
            warning = _warning(people[0], part, config.grading(people[0]).is_binary(), **among)
            part["reference"] = {"instrument": people[0], **among, "warning": warning}
            warnings += [warning] if warning else []
    advice = " Add raters or sharpen their instructions before blaming the judge."
    message = " ".join(dict.fromkeys(warnings)) + advice if warnings else "No gap rests on people who disagree."
    return Check(name=REFERENCE_CHECK, passed=not warnings, message=message)


def _warning(people: str, gap: Finding, binary: bool, pairwise: Finding, alpha: Finding) -> str | None:
    if pairwise["estimate"] is None:
        return f"No output has two ratings from {people}, so how far people agree is unknown."
    if alpha["estimate"] is not None and alpha["estimate"] < LOWEST_ALPHA:
        return f"The raters of {people} agree poorly: alpha is {alpha['estimate']:.2f}, below {LOWEST_ALPHA:.2f}."
    # Raters who each slip on a share e of outputs disagree on about 2e, and can move a pass rate by up to e.
    slips = (1 - pairwise["estimate"]) / 2
    if binary and is_established(gap) and abs(gap["estimate"]) <= slips:
        return f"The raters of {people} disagree on {2 * slips:.0%} of pairs, enough to explain a gap this small."
    return None
