"""Sentences about the ladder and the probe: why a judge and people differ, and what to fix."""

from dataclasses import dataclass

from eval_assets.report.charts import side
from eval_assets.report.units import Finding, Units
from eval_assets.report.wording import good_side, grader, scale_of, scope, size
from eval_assets.suite import SuiteConfig

_CHANGES = {
    "judge": "another judge model",
    "grader": "a model against people",
    "reading": "the rubric's text against people's own reading",
    "question": "criteria against the overall question",
    "rubric": "another rubric or prompt",
    "raters": "another panel of people",
}
_FIXES = {
    "judge": (
        "Check the choice of judge",
        "Read the flipped outputs, and keep the judge that agrees better with people, or use both as a panel.",
    ),
    "grader": (
        "Bring the judge in line with people",
        "Read the flipped outputs for what one side misses, and put it in the judge's prompt. Until then, correct "
        "the judge's score with a random sample of human labels.",
    ),
    "reading": (
        "Rewrite the rubric",
        "The text and what people mean by it have come apart. Write what they really ask for into the criteria.",
    ),
    "question": (
        "Revisit which criteria there are",
        "The criteria do not add up to the overall question. Find what else decides it in the flipped outputs, or "
        "gate on the overall question itself.",
    ),
    "rubric": ("Choose between the rubrics", "The wording moves the score. Keep the one that says what you mean."),
    "raters": ("Align the raters", "The panels hold different standards. Give both the same guide and examples."),
}
_FAMILY = "Judge with another model family", "The judge favours its own family. Gate on a judge of another one."
_CONFOUNDED = "Split this step", "More than one thing changes, so the cause is open. Add a rung in between."
_UNEXPLAINED = "Find what differs", "suite.yaml declares no difference between these two. Compare their ratings."


@dataclass(frozen=True)
class Advice:
    title: str
    amount: str
    text: str


def change_units(config: SuiteConfig, step: Finding, criterion: str | None = None) -> Units:
    return Units.of(scale_of(config, step["from"], criterion), signed=True)


def what_changes(step: Finding) -> str:
    changed = " and ".join(_CHANGES[change] for change in step["changes"]) or "no declared change"
    return changed[0].upper() + changed[1:] + (" (confounded)" if step.get("confounded") else "")


def step_says(step: Finding) -> str:
    if step["status"] != "ok":
        return f"Blocked. {step['reason']}"
    if step["established"]:
        return "Established."
    return "Not established" + (f"; about {more:,} more items may settle it." if (more := step["more_items"]) else ".")


def gap_says(config: SuiteConfig, ladder: Finding) -> str:
    gap = ladder["gap"]
    if gap["status"] != "ok":
        return f"The ladder is blocked. {gap['reason']}"
    ends = gap["from"], gap["to"]
    first, last = (Units.of(scale_of(config, rung)).parts(ladder["rungs"][rung])[0] for rung in ends)
    scores = (
        f"On the {size(gap)} that every rung graded, {ladder['system']} gets {first} from {grader(config, ends[0])}, "
        f"and {last} from {grader(config, ends[1])}."
    )
    amount = change_units(config, gap).interval(gap)
    return f"{scores} " + (f"The gap is {amount}." if gap["established"] else f"No gap is established: {amount}.")


def advice(config: SuiteConfig, ladder: Finding) -> list[Advice]:
    """For each established step, largest first."""
    steps = sorted((step for step in ladder["steps"] if step.get("established")), key=lambda s: -abs(s["estimate"]))
    return [_advise(config, ladder, step) for step in steps]


def _advise(config: SuiteConfig, ladder: Finding, step: Finding) -> Advice:
    pair, family = (step["from"], step["to"]), ladder["family_effect"]
    title, cure = _CONFOUNDED if step["confounded"] else _FIXES.get("".join(step["changes"]), _UNEXPLAINED)
    if family and family["family_preference"] and (family["from"], family["to"]) == pair:
        title, cure = _FAMILY
    elif step["changes"] == ["judge"]:
        cure = f"Family preference is not shown. {cure}"
    kinder, stricter = pair if side(step) == good_side(config, step["from"]) else pair[::-1]
    criteria = [
        f"“{name}”"
        for name, part in ladder["criteria"].items()
        for own in part["steps"]
        if (own["from"], own["to"]) == pair and side(own) == side(step)
    ]
    where = scope(step)
    where += f", as is established for {', '.join(criteria)}" if criteria and len(ladder["criteria"]) > 1 else ""
    warning = step.get("reference", {}).get("warning")
    text = f"“{stricter}” is stricter than “{kinder}”{where}. {cure}" + (f" Take care: {warning}" if warning else "")
    return Advice(title, change_units(config, step).interval(step), text)


def probe_says(config: SuiteConfig, probe: Finding) -> str:
    if probe["status"] != "ok":
        return f"The probe is blocked. {probe['reason']}"
    judge, control = (f"“{probe[role]}”" for role in ("judge", "control"))
    if not side(probe):
        return f"It is not shown that form moves {judge} more than {control}. Nor is that ruled out."
    form = "original" if side(probe) == good_side(config, probe["judge"]) else "rewritten"
    favours = f"{judge} favours the {form} form more than {control} does{scope(probe)}"
    return f"{favours}, so form moves their verdicts differently."
