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
    if not step["more_items"]:
        return "Not established."
    fewest, most = step["more_items_range"]
    span = f"{fewest:,} to {most:,}" if most else f"at least {fewest:,}"
    return f"Not established; about {step['more_items']:,} more items may settle it ({span})."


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
    """For each established step, and for a judge that departs from people, largest first."""
    sized = []
    for step in ladder["steps"]:
        family = _family_effect_of(ladder, step)
        if step.get("established"):
            sized.append((abs(step["estimate"]), _advise(config, ladder, step)))
        elif family and family["conclusion"] in ("preference", "other_judge_departs"):
            # A judge that moves only the control leaves the step itself at zero.
            title, cure = _choice_of_judge(config, step, family)
            amount = f"{change_units(config, step).interval(family)} against the control"
            sized.append((abs(family["estimate"]), Advice(title, amount, cure)))
    return [fix for _, fix in sorted(sized, key=lambda pair: -pair[0])]


def _family_effect_of(ladder: Finding, step: Finding) -> Finding | None:
    family: Finding | None = ladder["family_effect"]
    return family if family and (family["from"], family["to"]) == (step["from"], step["to"]) else None


def _choice_of_judge(config: SuiteConfig, step: Finding, family: Finding | None) -> tuple[str, str]:
    """The only advice that names a judge to keep: the one that agrees better with people, unless it is at fault."""
    found = step["against_people"]
    closer, agreement = found and found["closer"], agreement_says(config, step)
    keep = f"{agreement} Of the two, keep “{closer}”."
    if family and family["conclusion"] == "preference":
        fault = f"“{family['own_judge']}” favours its own family."
        if closer and closer != family["own_judge"]:
            return "Judge with another model family", f"{fault} {keep}"
        return (
            "Compare families on people's labels",
            f"{fault} {agreement} So a swap of judges is no cure. {_USE_LABELS}",
        )
    if family and family["conclusion"] == "other_judge_departs":
        other = family["other_matched"]["judge"]
        cure = keep if closer == family["own_judge"] else f"{agreement} {_USE_LABELS}"
        return (
            "Check the other family's judge",
            f"It is “{other}” that departs from people on these two systems. {cure}",
        )
    cure = keep if closer else f"{agreement} Read the flipped outputs before you choose."
    open_question = family and family["conclusion"] == "cannot_tell"
    cause = "The data cannot tell whether family is why." if open_question else "Family preference is not shown."
    return "Check the choice of judge", f"{cause} {cure}"


def agreement_says(config: SuiteConfig, step: Finding) -> str:
    """How the two judges of a step stand to people."""
    found = step["against_people"]
    if not found:
        return "No rung is people, so which judge agrees better with them is unknown."
    if found["status"] != "ok":
        return f"Which judge agrees better with people is unknown. {found['reason']}"
    scale = scale_of(config, step["from"])
    (near, least), (far, most) = (
        (judge, Units.of(scale).number(distance))
        for judge, distance in sorted(found["distances"].items(), key=lambda pair: pair[1])
    )
    by, unit = ("on", "of verdicts") if scale.pass_fail else ("by", "on average")
    figures = f"differs from “{found['people']}” {by} {least} {unit}, and “{far}” {by} {most}"
    if found["closer"]:
        return f"“{near}” agrees better with people: it {figures}."
    return f"Neither judge is shown to agree better with people: “{near}” {figures}."


def _advise(config: SuiteConfig, ladder: Finding, step: Finding) -> Advice:
    pair = step["from"], step["to"]
    if step["changes"] == ["judge"]:
        title, cure = _choice_of_judge(config, step, _family_effect_of(ladder, step))
    else:
        title, cure = _CONFOUNDED if step["confounded"] else _FIXES.get("".join(step["changes"]), _UNEXPLAINED)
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


def departure_says(ladder: Finding, departure: Finding) -> str:
    if departure["status"] != "ok":
        return ""
    return (
        f"How much more “{departure['judge']}” favours {ladder['system']} over {ladder['family_effect']['control']} "
        f"than “{departure['people']}” does. The dot is the part that leniency and errors cannot explain."
    )


def probe_says(config: SuiteConfig, probe: Finding) -> str:
    if probe["status"] != "ok":
        return f"The probe is blocked. {probe['reason']}"
    judge, control = (f"“{probe[role]}”" for role in ("judge", "control"))
    if not side(probe):
        return f"It is not shown that form moves {judge} more than {control}. Nor is that ruled out."
    form = "original" if side(probe) == good_side(config, probe["judge"]) else "rewritten"
    favours = f"{judge} favours the {form} form more than {control} does{scope(probe)}"
    return f"{favours}, so form moves their verdicts differently."
