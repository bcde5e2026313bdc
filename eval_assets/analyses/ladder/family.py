"""What a swap of judges does to the ladder's system and to the control, and where each judge stands to people."""

from collections.abc import Sequence
from dataclasses import replace

from eval_assets import sql, stats
from eval_assets.analyses.ladder.labelled import Labelled, labelling_rung, load_labelled
from eval_assets.analyses.ladder.model import DESIGN_ASSET, Departure, FamilyEffect, Ladder, Step
from eval_assets.analyses.ladder.verdict import Evidence, Swap, conclude
from eval_assets.dataset.items import ITEMS
from eval_assets.engine import Inputs
from eval_assets.scoring.design import Design
from eval_assets.scoring.finding import Finding, blocked
from eval_assets.scoring.grid import load_grid
from eval_assets.scoring.measurer import Measurer
from eval_assets.suite import Scoring


def family_effect(
    config: Scoring, ladder: Ladder, steps: Sequence[Step], common: str, inputs: Inputs
) -> FamilyEffect | None:
    """The swap on the ladder's system minus the swap on the control. None without a control or a swap."""
    if not ladder.control:
        return None
    swaps = [Swap(config, ladder.system, ladder.control, step) for step in steps if "judge" in step.changes]
    if not swaps:
        return None
    swap = next((swap for swap in swaps if swap.own_side), swaps[0])
    step, design = swap.step, inputs.result(DESIGN_ASSET, Design)
    evidence = None
    if not (step.ok and design.design):
        effect = blocked(step.reason or design.reason)
    else:
        effect = _gap_between(config, ladder, design, step.ends, common, inputs)
        effect = replace(effect, targeted=effect.targeted or step.targeted)
        evidence = _evidence(config, ladder, swap, design, common, inputs)
    conclusion, verdict = conclude(swap, effect, evidence)
    return FamilyEffect(
        **effect.core(),
        from_=step.from_,
        to=step.to,
        control=ladder.control,
        design=design.design,
        basis=design.basis,
        own_judge=swap.own if swap.own_side else None,
        matched=evidence.own if evidence else None,
        other_matched=evidence.other if evidence else None,
        scores=evidence.scores if evidence else {},
        conclusion=conclusion,
        # An interval that leaves out zero is not enough here, since graders' errors alone can give one.
        established=conclusion == "preference",
        family_preference=conclusion == "preference",
        verdict=verdict,
    )


def _gap_between(
    config: Scoring, ladder: Ladder, design: Design, rungs: tuple[str, str], common: str, inputs: Inputs
) -> Finding:
    """The system's lead over the control under the first rung, minus its lead under the second."""
    items, only, systems = inputs.table(ITEMS), common, (ladder.system, str(ladder.control))
    if design.design == "paired" and any(map(config.sampling, ladder.rungs)):
        # The control's items outside the sample were never due.
        sampled = f"SELECT {design.key} FROM {items} WHERE system = {sql.literal(ladder.system)} AND ({common})"
        only = f"({common}) AND {design.key} IN ({sampled})"
    cells = [(system, rung) for system in systems for rung in rungs]
    grid = load_grid(inputs.con, items, config, cells, key=design.key, only=only, same_outputs=True)
    sides = [{(system, rungs[0]): 1.0, (system, rungs[1]): -1.0} for system in systems]
    return Measurer(config, grid, drop=ladder.missing == "drop").between(design, *sides)


def _evidence(
    config: Scoring, ladder: Ladder, swap: Swap, design: Design, common: str, inputs: Inputs
) -> Evidence | None:
    """None unless people scored both systems."""
    systems, judges = (swap.system, swap.control), (swap.own, swap.other)
    people = labelling_rung(config, ladder.rungs, judges, systems, inputs)
    if not people:
        return None
    labelled = load_labelled(config, systems, judges, people, design.key, common, inputs)

    def departure(judge: str, finding: Finding) -> Departure:
        return Departure(**finding.core(), judge=judge, people=people)

    if labelled.shortfall:
        return Evidence(
            departure(swap.own, blocked(labelled.shortfall)), departure(swap.other, blocked(labelled.shortfall))
        )
    departures = _departures(config, swap, labelled)
    return Evidence(
        departure(swap.own, labelled.sized(departures.own)),
        departure(swap.other, labelled.sized(departures.other)),
        stands_alone=departures.own_stands_alone(swap.good_side),
        scores={rung: labelled.means(rung) for rung in (*judges, people)},
        plain_gaps={judge: _gap_between(config, ladder, design, (judge, people), common, inputs) for judge in judges},
    )


def _departures(config: Scoring, swap: Swap, labelled: Labelled) -> stats.Departures:
    columns = labelled.scores[swap.own], labelled.scores[swap.other], labelled.even_labels, labelled.units
    sides = (stats.Graded(*(column[own] for column in columns)) for own in labelled.of_system.values())
    return stats.judge_departures(*sides, scale=config.grading(swap.own).scale.bounds, confidence=config.confidence)
