"""Comparisons in sentences and figures."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from eval_assets.analyses.comparison.comparing import Compared, Comparison
from eval_assets.display import phrases
from eval_assets.display.charts import Row
from eval_assets.display.figures import Figure, figure, row
from eval_assets.display.pieces import Remark
from eval_assets.display.units import SHARE, count
from eval_assets.stats.interval import MIN_ITEMS
from eval_assets.suite import Scale, Scoring


def causes(blocked: dict[str, Compared]) -> Iterator[str]:
    """A cause that blocks several comparisons is said once."""
    sizes = sorted({compared.too_few_items for compared in blocked.values()} - {0})
    too_few = (
        f"The systems have only {' or '.join(map(str, sizes))} item{'s' * (sizes != [1])} each, and an interval needs "
        f"at least {MIN_ITEMS}. Run them on the same larger set: it takes dozens to show any but a huge difference."
    )
    by_cause: dict[str | None, list[str]] = {}
    for name, compared in blocked.items():
        by_cause.setdefault(too_few if compared.too_few_items else compared.reason, []).append(name)
    for cause, names in by_cause.items():
        which = f"Comparisons {', '.join(names)} are" if len(names) <= 3 else f"{len(names)} comparisons are"
        yield f"{which if names[1:] else f'Comparison {names[0]} is'} blocked. {cause}"


def headline(config: Scoring, asked: Comparison, compared: Compared) -> Remark:
    units = phrases.units_of(config, asked.instrument, asked.criterion, signed=True)
    lead = f"No separation is shown between {asked.a} and {asked.b}"
    if compared.side:
        better = "better" if phrases.tone(config, asked.instrument, compared) == "good" else "worse"
        lead = f"{asked.a} is {units.amount(compared)} {better} than {asked.b}"
    evidence = (
        f"{asked.a} minus {asked.b} is {units.interval(compared)} on {phrases.size(compared)}{asked.respect(config)}."
    )
    return Remark(f"{lead}{phrases.scope(compared)}.", evidence, flags=phrases.flags(compared))


def win_rate(compared: Compared) -> str | None:
    return None if compared.win_rate is None else f"win rate {SHARE.number(compared.win_rate)}"


def _says(config: Scoring, compared: Compared) -> str:
    if not compared.ok:
        return f"Blocked. {compared.reason}"
    if not compared.side:
        return f"No separation shown{phrases.scope(compared)}: either system could be ahead."
    better = "better" if phrases.tone(config, compared.instrument, compared) == "good" else "worse"
    if compared.unit is not None:
        about = phrases.in_statistic(compared.instrument, compared.quantile)
        return f"{compared.a} is {better} than {compared.b} {about}{phrases.scope(compared)}."
    if compared.win_rate is not None:
        return f"{compared.a if compared.side > 0 else compared.b} is preferred{phrases.scope(compared)}."
    return f"{compared.a} scores {better} than {compared.b}{phrases.scope(compared)}."


def figures(config: Scoring, declared: Mapping[str, Comparison], results: Mapping[str, Compared]) -> list[Figure]:
    """A plot for each scale and direction."""
    groups = dict[tuple[Scale, str], list[Row]]()
    for name, compared in results.items():
        asked = declared[name]
        note = f"{asked.a} minus {asked.b}, by “{asked.instrument}”" + (
            f" on “{asked.criterion}”" if asked.criterion else ""
        )
        says = f"{_says(config, compared)} {phrases.design(compared)}"
        shown = replace(compared, reported=asked.has_reported(config))
        drawn = row(name, shown, says, phrases.tone(config, asked.instrument, compared))
        tag = str(compared.design) if compared.ok else "blocked"
        if compared.too_few_items:
            drawn = replace(drawn, says="", value=(count(compared.too_few_items, "item"), "too few for an interval"))
        group = groups.setdefault(
            (asked.scale(config), phrases.difference_in(config, asked.instrument, asked.criterion, asked.quantile)), []
        )
        group.append(replace(drawn, tag=tag, note=" · ".join(filter(None, [note, win_rate(compared), drawn.note]))))
    return [figure(rows, scale, f"Difference {unit}") for (scale, unit), rows in groups.items()]
