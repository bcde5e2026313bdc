"""Sentences about the ladder: why a judge and people differ, and what to fix."""

from dataclasses import dataclass

from eval_assets.analyses.ladder.model import Decomposed, FamilyEffect, Span, Step
from eval_assets.display.phrases import good_side, grader, scale_of, scope, size
from eval_assets.display.units import Units
from eval_assets.suite import Scoring

_CHANGES = {
    "judge": "another judge model",
    "grader": "a model against people",
    "reading": "the rubric's text against people's own reading",
    "question": "criteria against the overall question",
    "rubric": "another rubric or prompt",
    "raters": "another panel of people",
}
_FIXES = {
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
_USE_LABELS = "To compare these systems, use people's labels, or scores that are corrected by them."
_CONFOUNDED = "Split this step", "More than one thing changes, so the cause is open. Add a rung in between."
_UNEXPLAINED = "Find what differs", "suite.yaml declares no difference between these two. Compare their ratings."


@dataclass(frozen=True)
class Advice:
    title: str
    amount: str
    text: str


def change_units(config: Scoring, step: Span, criterion: str | None = None) -> Units:
    return Units.of(scale_of(config, step.from_, criterion), signed=True)


def what_changes(step: Step) -> str:
    changed = " and ".join(_CHANGES[change] for change in step.changes) or "no declared change"
    return changed[0].upper() + changed[1:] + (" (confounded)" if step.confounded else "")


def step_says(step: Step) -> str:
    if not step.ok:
        return f"Blocked. {step.reason}"
    if step.established:
        return "Established."
    if not step.more_items_range:
        return "Not established."
    fewest, most = step.more_items_range
    span = f"{fewest:,} to {most:,}" if most else f"at least {fewest:,}"
    return f"Not established; about {step.more_items:,} more items may settle it ({span})."


def gap_says(config: Scoring, ladder: Decomposed) -> str:
    gap = ladder.gap
    if not gap.ok:
        return f"The ladder is blocked. {gap.reason}"
    ends = gap.ends
    first, last = (Units.of(scale_of(config, rung)).parts(ladder.rungs[rung])[0] for rung in ends)
    scores = (
        f"On the {size(gap)} that every rung graded, {ladder.system} gets {first} from {grader(config, ends[0])}, "
        f"and {last} from {grader(config, ends[1])}."
    )
    amount = change_units(config, gap).interval(gap.move)
    if not gap.established:
        return f"{scores} No gap is established: {amount}."
    return f"{scores} The gap is a {'fall' if gap.side > 0 else 'rise'}: {amount}."


def advice(config: Scoring, ladder: Decomposed) -> list[Advice]:
    """For each established step, and for a judge that departs from people, largest first."""
    sized = []
    for step in ladder.steps:
        family = _family_effect_of(ladder, step)
        if step.established:
            sized.append((abs(step.numbers[0]), _advise(config, ladder, step)))
        elif family and family.conclusion in ("preference", "other_judge_departs"):
            # A judge that moves only the control leaves the step itself at zero.
            title, cure = _choice_of_judge(config, step, family)
            amount = f"{change_units(config, step).interval(family)} against the control"
            sized.append((abs(family.numbers[0]), Advice(title, amount, cure)))
    return [fix for _, fix in sorted(sized, key=lambda pair: -pair[0])]


def _family_effect_of(ladder: Decomposed, step: Step) -> FamilyEffect | None:
    family = ladder.family_effect
    return family if family and (family.from_, family.to) == step.ends else None


def _choice_of_judge(config: Scoring, step: Step, family: FamilyEffect | None) -> tuple[str, str]:
    """The only advice that names a judge to keep: the one that agrees better with people, unless it is at fault."""
    found = step.against_people
    closer, agreement = found.closer if found else None, agreement_says(config, step)
    keep = f"{agreement} Of the two, keep “{closer}”."
    if family and family.conclusion == "preference":
        fault = f"“{family.own_judge}” favours its own family."
        if closer and closer != family.own_judge:
            return "Judge with another model family", f"{fault} {keep}"
        return (
            "Compare families on people's labels",
            f"{fault} {agreement} So a swap of judges is no cure. {_USE_LABELS}",
        )
    if family and family.other_matched and family.conclusion == "other_judge_departs":
        other = family.other_matched.judge
        cure = keep if closer == family.own_judge else f"{agreement} {_USE_LABELS}"
        return (
            "Check the other family's judge",
            f"It is “{other}” that departs from people on these two systems. {cure}",
        )
    cure = keep if closer else f"{agreement} Read the flipped outputs before you choose."
    open_question = family and family.conclusion == "cannot_tell"
    cause = "The data cannot tell whether family is why." if open_question else "Family preference is not shown."
    return "Check the choice of judge", f"{cause} {cure}"


def agreement_says(config: Scoring, step: Step) -> str:
    """How the two judges of a step stand to people."""
    found = step.against_people
    if not found:
        return "No rung is people, so which judge agrees better with them is unknown."
    if not found.ok:
        return f"Which judge agrees better with people is unknown. {found.reason}"
    scale = scale_of(config, step.from_)
    (near, least), (far, most) = (
        (judge, Units.of(scale).number(distance))
        for judge, distance in sorted(found.distances.items(), key=lambda pair: pair[1])
    )
    by, unit = ("on", "of verdicts") if scale.pass_fail else ("by", "on average")
    figures = f"differs from “{found.people}” {by} {least} {unit}, and “{far}” {by} {most}"
    if found.closer:
        return f"“{near}” agrees better with people: it {figures}."
    return f"Neither judge is shown to agree better with people: “{near}” {figures}."


def _advise(config: Scoring, ladder: Decomposed, step: Step) -> Advice:
    pair = step.ends
    if step.changes == ["judge"]:
        title, cure = _choice_of_judge(config, step, _family_effect_of(ladder, step))
    else:
        title, cure = _CONFOUNDED if step.confounded else _FIXES.get("".join(step.changes), _UNEXPLAINED)
    kinder, stricter = pair if step.side == good_side(config, step.from_) else pair[::-1]
    criteria = [
        f"“{name}”"
        for name, part in ladder.criteria.items()
        for own in part.steps
        if own.ends == pair and own.side == step.side
    ]
    where = scope(step)
    where += f", as is established for {', '.join(criteria)}" if criteria and len(ladder.criteria) > 1 else ""
    warning = step.reference and step.reference.warning
    text = f"“{stricter}” is stricter than “{kinder}”{where}. {cure}" + (f" Take care: {warning}" if warning else "")
    return Advice(title, change_units(config, step).interval(step.move), text)
