"""The ladder's waterfall, and the plot of its family and sampling effects."""

from dataclasses import replace

from eval_assets.analyses.ladder import advice
from eval_assets.analyses.ladder.model import Decomposed
from eval_assets.display import phrases
from eval_assets.display.charts import Plot, Row
from eval_assets.display.figures import Figure, effect, figure, row
from eval_assets.display.units import Units
from eval_assets.suite import Scale, Scoring


def waterfall(ladder: Decomposed, scale: Scale | None = None) -> Plot:
    """The first rung's score, each step down or up from it, and the last rung's score."""
    change, rungs = Units.of(scale, signed=True), ladder.rungs
    rows = [Row(f"{step.from_} → {step.to}", step.move, units=change) for step in ladder.steps]
    if all(part.ok for part in [ladder.gap, *ladder.steps, *rungs.values()]):
        bars = [
            replace(
                drawn,
                tone="plain" if step.established else "unsure",
                note=f"{step.down:,} down, {step.up:,} up",
                bar=(rungs[step.from_].numbers[0], rungs[step.to].numbers[0]),
            )
            for drawn, step in zip(rows, ladder.steps, strict=True)
        ]
        first, last = ladder.gap.ends
        rows = [Row(first, rungs[first]), *bars, Row(last, rungs[last])]
    return Plot(rows, Units.of(scale), scale=scale)


def steps(config: Scoring, ladder: Decomposed) -> Figure:
    scale = phrases.scale_of(config, ladder.gap.from_)
    plot, rows = waterfall(ladder, scale), []
    in_order = iter(ladder.steps)
    for drawn in plot.rows:
        if drawn.bar:
            step = next(in_order)
            before, after = map(plot.units.number, drawn.bar)
            says = f"{advice.what_changes(step)}. {advice.step_says(step)}"
            rows.append(replace(drawn, note=f"{before} to {after} · {drawn.note}", says=says))
        else:
            rows.append(replace(drawn, note="score") if drawn.finding.ok else row(drawn.label, drawn.finding))
    unit = ", in percentage points" if scale.pass_fail else ""
    return Figure(replace(plot, rows=rows), f"The first and last score, and each step's part of the gap{unit}")


def effects(config: Scoring, ladder: Decomposed) -> Figure:
    rows = []
    if family := ladder.family_effect:
        says = (
            f"How far the swap of judges lowers {ladder.system}, minus how far it lowers {family.control}. "
            f"By itself this shows no preference. {phrases.design(family)}"
        )
        rows.append(effect("Swap of judges", family, says if family.ok else ""))
        for departure in filter(None, (family.matched, family.other_matched)):
            says = (
                f"How much more “{departure.judge}” favours {ladder.system} over {family.control} than "
                f"“{departure.people}” does. The dot is the part that leniency and errors cannot explain."
            )
            rows.append(effect(f"{departure.judge} against people", departure, says if departure.ok else ""))
    if sampling := ladder.sampling_effect:
        says = "The first rung's score of the whole suite, minus its score of the targeted sample."
        rows.append(effect("Due to sampling", sampling, says if sampling.ok else ""))
    return figure(rows, phrases.scale_of(config, ladder.gap.from_))
