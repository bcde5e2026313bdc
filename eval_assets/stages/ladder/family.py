"""Whether a swap of judges shows family preference, or only a more lenient judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eval_assets import sql, stats
from eval_assets.engine import Inputs
from eval_assets.scoring.design import Design
from eval_assets.scoring.grid import Grid, load_grid
from eval_assets.scoring.measure import Finding, Measurer, as_finding, blocked, is_established
from eval_assets.stages.design import LADDER_DESIGN
from eval_assets.stages.items import rated_cells
from eval_assets.suite import Ladder, SuiteConfig


def family_effect(
    config: SuiteConfig, ladder: Ladder, steps: Sequence[Finding], common: str, inputs: Inputs
) -> Finding | None:
    """The swap on the ladder's system minus the swap on the control. None without a control or a swap."""
    swaps = [step for step in steps if "judge" in step["changes"]]
    if not ladder.control or not swaps:
        return None
    step = next((step for step in swaps if _own_side(config, ladder, step)), swaps[0])
    upper, lower, systems = step["from"], step["to"], (ladder.system, ladder.control)
    design = Design(**inputs.results[LADDER_DESIGN])
    matched = None
    if step["status"] != "ok" or not design.design:
        finding = blocked(step["reason"] or design.reason)
    else:
        items, only = inputs.table("items"), common
        if design.design == "paired" and any(map(config.sampling, ladder.rungs)):
            # The control's items outside the sample were never due.
            sampled = f"SELECT {design.key} FROM {items} WHERE system = {sql.literal(ladder.system)} AND ({common})"
            only = f"({common}) AND {design.key} IN ({sampled})"

        def grid(*rungs: str) -> Grid:
            cells = [(system, rung) for system in systems for rung in rungs]
            return load_grid(inputs.con, items, config, cells, key=design.key, only=only, same_outputs=True)

        sides = [{(system, upper): 1.0, (system, lower): -1.0} for system in systems]
        finding = Measurer(config, grid(upper, lower), drop=ladder.missing == "drop").between(design, *sides)
        finding |= {"targeted": True} if step.get("targeted") else {}
        rated = set(rated_cells(inputs))
        humans = (r for r in ladder.rungs if config.kind(r) == "human" and {(s, r) for s in systems} <= rated)
        if people := next(humans, None):
            matched = _matched(config, grid(upper, lower, people), systems, upper, lower, people)
    doubt = _doubt(config, ladder, step, finding, matched)
    return {
        "from": upper,
        "to": lower,
        "control": ladder.control,
        "design": design.design,
        "basis": design.basis,
        **finding,
        "established": is_established(finding),
        "matched": matched,
        "family_preference": doubt is None,
        "verdict": doubt
        or "The judge favours its own family: the effect holds among outputs that people scored alike.",
    }


def _own_side(config: SuiteConfig, ladder: Ladder, step: Finding) -> int:
    """1 if only the step's first judge is of the system's family, -1 if only the second is, else 0."""
    family = config.system_family(ladder.system)
    return (family in config.judge_families(step["from"])) - (family in config.judge_families(step["to"]))


def _matched(config: SuiteConfig, grid: Grid, systems: tuple[str, str], upper: str, lower: str, people: str) -> Finding:
    """The effect among outputs that `people` scored alike."""
    clusters = grid.clusters(grid.columns)
    units = np.arange(len(grid.keys)) if clusters is None else clusters
    arguments: dict[str, Any] = {}
    for side, system in zip("ab", systems, strict=True):
        first, second, human = (grid.columns[system, rung].score for rung in (upper, lower, people))
        keep, labels = ~np.isnan(first + second + human), grid.columns[system, people]
        lacking, due = (labels.due & ~keep).sum() + labels.lost, labels.due.sum() + labels.lost
        if stats.too_many_missing(lacking, due):
            return {
                "people": people,
                **blocked(f"{lacking} of the {due} items of {system} due to {people} lack a score."),
            }
        arrays = {"swap": first - second, "people": human, "second": second, "units": units}
        arguments |= {f"{name}_{side}": values[keep] for name, values in arrays.items()}
    interval = stats.matched_effect(**arguments, scale=grid.scale.bounds, confidence=config.confidence)
    return {"people": people, **as_finding(interval)}


def _doubt(config: SuiteConfig, ladder: Ladder, step: Finding, finding: Finding, matched: Finding | None) -> str | None:
    """Why the effect may not be called family preference."""
    own = _own_side(config, ladder, step)
    flattering = own * (1 if config.grading(step["from"]).better == "higher" else -1)
    involved = {
        config.system_family(ladder.system),
        *config.judge_families(step["from"]),
        *config.judge_families(step["to"]),
    }
    if finding["status"] != "ok":
        return "There is no interval for the control, so the swap of judges is not explained."
    if finding.get("targeted"):
        return "The outputs were chosen for review and not at random, which can produce such an effect by itself."
    if not is_established(finding):
        return f"The swap of judges is not shown to move {ladder.system} more than the control, {ladder.control}."
    if not own:
        return f"Exactly one of the two judges must be declared of {ladder.system}'s family to test for a preference."
    if config.system_family(str(ladder.control)) in {None, *involved}:
        return f"The control, {ladder.control}, is not declared to be of a third family."
    if step["confounded"]:
        return "More than the judge changes in this step, so the effect may have another cause."
    if not is_established(finding, flattering):
        return "The effect goes against the judge's own family."
    if matched is None:
        return f"People did not score {ladder.control}, so a merely lenient judge cannot be ruled out."
    if matched["status"] != "ok":
        return f"A merely lenient judge cannot be ruled out. {matched['reason']}"
    if not is_established(matched, flattering):
        return "The effect is not shown among outputs that people scored alike, so the judge may be merely lenient."
    return None
