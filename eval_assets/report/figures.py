"""Which findings go on which plot, with their labels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from eval_assets.report import diagnosis, wording
from eval_assets.report.charts import Plot, Row, side, waterfall
from eval_assets.report.units import Finding, Units
from eval_assets.report.wording import flags, grader, scale_of, size
from eval_assets.suite import Scale, SuiteConfig

MOST_ROWS = 200
MOST_SLICE_ROWS = 600


@dataclass(frozen=True)
class Figure:
    plot: Plot
    title: str = ""
    left_out: int = 0


def _figure(rows: list[Row], scale: Scale, title: str = "", *, signed: bool = True) -> Figure:
    plot = Plot(rows[:MOST_ROWS], Units.of(scale, signed=signed), [0] if signed else [], None if signed else scale)
    return Figure(plot, title, max(len(rows) - MOST_ROWS, 0))


def _row(label: str, finding: Finding, says: str = "", tone: str = "plain") -> Row:
    if finding["status"] != "ok":
        return Row(label, finding, says=says or finding["reason"])
    return Row(label, finding, tone, size(finding), says=says, flags=flags(finding))


def _effect(label: str, finding: Finding, says: str = "") -> Row:
    return _row(label, finding, says, "plain" if side(finding) else "unsure")


def _difference_in(config: SuiteConfig, instrument: str, criterion: str | None) -> str:
    scale = scale_of(config, instrument, criterion)
    unit = "in percentage points" if scale.pass_fail else f"on the scale of {scale}"
    return f"{unit}; {config.grading(instrument).better} is better"


def comparisons(config: SuiteConfig, summary: Finding) -> list[Figure]:
    """A plot for each scale and direction."""
    groups: dict[tuple[Scale, str], list[Row]] = {}
    for name, found in summary["comparisons"].items():
        instrument, criterion = found["instrument"], found["criterion"]
        note = f"{found['a']} minus {found['b']}, by “{instrument}”" + (f" on “{criterion}”" if criterion else "")
        says = f"{wording.comparison_says(config, found)} {wording.design(found)}"
        reported = bool(config.reported(found["a"]) or config.reported(found["b"]))
        row = _row(name, {**found, "reported": reported}, says, wording.comparison_tone(config, found))
        key = scale_of(config, instrument, criterion), _difference_in(config, instrument, criterion)
        tag = found["design"] if found["status"] == "ok" else "blocked"
        groups.setdefault(key, []).append(replace(row, tag=tag, note=" · ".join(filter(None, [note, row.note]))))
    return [_figure(rows, scale, f"Difference {unit}") for (scale, unit), rows in groups.items()]


def slices(config: SuiteConfig, values: Finding) -> Iterator[Figure]:
    """Each comparison within the values of one column. Where there is no room for all, gated ones come first."""
    gated = {gate.comparison for gate in config.gates.values()}
    room = MOST_SLICE_ROWS // len(config.slices or [None])
    for name, asked in sorted(config.comparisons.items(), key=lambda entry: entry[0] not in gated):
        parts = {value: found["comparisons"][name] for value, found in values.items() if name in found["comparisons"]}
        if rows := [_row(value, found, tone=wording.comparison_tone(config, found)) for value, found in parts.items()]:
            title = f"{name}: {asked.a} minus {asked.b}, {_difference_in(config, asked.instrument, asked.criterion)}"
            figure = _figure(rows[:room], scale_of(config, asked.instrument, asked.criterion), title)
            yield replace(figure, left_out=len(rows) - len(figure.plot.rows))
            room -= len(figure.plot.rows)


def slice_scores(values: Finding) -> list[Finding]:
    return [row for found in values.values() for by in found["scores"].values() for row in by.values()]


def ladder(config: SuiteConfig, found: Finding) -> Figure:
    scale = scale_of(config, found["steps"][0]["from"])
    plot = waterfall(found, scale)
    rows = []
    for row in plot.rows:
        if row.bar:
            before, after = map(plot.units.number, row.bar)
            says = f"{diagnosis.what_changes(row.finding)}. {diagnosis.step_says(row.finding)}"
            rows.append(replace(row, note=f"{before} to {after} · {row.note}", says=says))
        else:
            rows.append(_row(row.label, row.finding) if row.finding["status"] != "ok" else replace(row, note="score"))
    unit = ", in percentage points" if scale.pass_fail else ""
    return Figure(replace(plot, rows=rows), f"The first and last score, and each step's part of the gap{unit}")


def ladder_effects(config: SuiteConfig, found: Finding) -> Figure:
    rows = []
    if family := found["family_effect"]:
        says = f"What the swap of judges does to {found['system']}, minus what it does to {family['control']}."
        says += " By itself this shows no preference."
        says = f"{says} {wording.design(family)}" if family["status"] == "ok" else ""
        rows.append(_effect("Swap of judges", family, says))
        for departure in filter(None, (family["matched"], family["other_matched"])):
            label = f"{departure['judge']} against people"
            rows.append(_effect(label, departure, diagnosis.departure_says(found, departure)))
    if sampling := found.get("sampling_effect"):
        says = "The first rung's score of the whole suite, minus its score of the targeted sample."
        rows.append(_effect("Due to sampling", sampling, says if sampling["status"] == "ok" else ""))
    return _figure(rows, scale_of(config, found["steps"][0]["from"]))


def probe(config: SuiteConfig, found: Finding) -> Figure:
    scale, rows = scale_of(config, found["judge"]), []
    for judge, parts in found["judges"].items():
        before, after = (Units.of(scale).parts(parts[key])[0] for key in ("original", "rewrite"))
        rows.append(replace(_effect(f"Drop under {judge}", parts["drop"]), note=f"{before} to {after}", flags=()))
    rows.append(_effect("First drop minus second", found))
    return _figure(rows, scale, "Originals minus rewrites" + (", in percentage points" if scale.pass_fail else ""))


def scores(config: SuiteConfig, summary: Finding) -> Iterator[Figure]:
    """For each instrument, its leaderboard and then the systems that have no rank. One scale has one axis."""
    bounds: dict[Scale, list[float]] = defaultdict(list)
    for name, score in (pair for by in summary["scores"].values() for pair in by.items()):
        bounds[scale_of(config, name)] += Row(name, score).whisker
    for name in config.instruments:
        found = {system: by[name] for system, by in summary["scores"].items() if name in by}
        ranked = {row["system"]: row for row in summary["leaderboard"].get(name, {}).get("systems", ())}
        rows = []
        for system in dict.fromkeys([*ranked, *found]):
            row = _row(system, found[system])
            if system in ranked and row.whisker:
                best, worst = ranked[system]["best_rank"], ranked[system]["worst_rank"]
                row = replace(row, note=f"rank {best}{'' if best == worst else f' to {worst}'} · {row.note}")
            if row.whisker and config.system_family(system) in config.judge_families(name):
                row = replace(row, tag="judged by its own family")
            rows.append(row)
        if rows:
            lower = "; lower is better" if config.grading(name).better == "lower" else ""
            figure = _figure(rows, scale_of(config, name), f"Graded by {grader(config, name)}{lower}", signed=False)
            yield replace(figure, plot=replace(figure.plot, reach=bounds[scale_of(config, name)]))


def corrected(config: SuiteConfig, summary: Finding) -> Iterator[Figure]:
    for name, found in summary["corrected"].items():
        says = ""
        if found["status"] == "ok":
            used = f"{found['judge']}'s scores, corrected by the labels."
            says = used if found["used_judge"] else f"The judge was not used. {found['fallback']}"
        rows = [_row("Corrected score", found, says)]
        if found.get("used_judge"):
            rows.append(_row("Labels alone", found["labels_only"]))
        title = f"{name}: what {grader(config, found['labels'])} would give {found['system']}"
        yield _figure(rows, scale_of(config, found["labels"]), title, signed=False)
