"""Checks that the parts of a suite.yaml fit each other."""

from collections.abc import Iterable, Iterator

from eval_assets.suite.claims import Gate
from eval_assets.suite.model import SuiteConfig
from eval_assets.suite.names import suggestion

Place = tuple[str, ...]
Problem = tuple[Place, str]


def find_problems(config: SuiteConfig) -> list[Problem]:
    # Each group relies on those before it being sound.
    for check in (_unknown_names, _instruments, _claims):
        if problems := list(check(config)):
            return problems
    return []


def _unknown(place: Place, what: str, names: Iterable[str | None], known: Iterable[str]) -> Iterator[Problem]:
    for name in names:
        if name is not None and name not in known:
            yield place, f"there is no {what} {name!r}. {suggestion(name, known)}"


def _unknown_names(config: SuiteConfig) -> Iterator[Problem]:
    uses: list[tuple[Place, Iterable[str | None]]] = [
        *((("instruments", n), i.panel or ()) for n, i in config.instruments.items()),
        *((("systems", n), [s.reported.instrument]) for n, s in config.systems.items() if s.reported),
        *((("comparisons", n), [c.instrument]) for n, c in config.comparisons.items()),
        *((("corrected", n), [c.judge, c.labels]) for n, c in config.corrected.items()),
        *((("gates", n), [g.instrument, g.agreement, g.against, g.drift]) for n, g in config.gates.items()),
        (("ladder",), config.ladder.rungs if config.ladder else ()),
        (("probe",), [config.probe.judge, config.probe.control] if config.probe else ()),
    ]
    for place, names in uses:
        yield from _unknown(place, "instrument", names, config.instruments)
    for name, gate in config.gates.items():
        yield from _unknown(("gates", name), "comparison", [gate.comparison], config.comparisons)
        yield from _unknown(("gates", name), "corrected score", [gate.corrected], config.corrected)


def _instruments(config: SuiteConfig) -> Iterator[Problem]:
    for name, instrument in config.instruments.items():
        place, members = ("instruments", name), config.members(name)
        if instrument.panel and (len(set(members)) < len(members) or any(config.instruments[m].panel for m in members)):
            yield place, "a panel's members must be distinct, and not panels themselves."
            continue
        try:
            gradings = [config.grading(member) for member in members]
        except ValueError as error:
            yield place, str(error)
            continue
        if len({(g.scale, g.combine, g.better, *((n, c.scale) for n, c in g.criteria.items())) for g in gradings}) > 1:
            yield place, "a panel's members must score the same criteria on the same scales."
        if instrument.is_live:
            for criterion, asked in gradings[0].criteria.items():
                if not asked.text:
                    yield (
                        place,
                        f"a live judge needs the text of {criterion!r}. Write it in the rubric as `name: text`.",
                    )
                if asked.scale.low % 1 or asked.scale.high % 1:
                    yield (
                        place,
                        f"a live judge answers with an integer, so the scale of {criterion!r} needs whole ends.",
                    )


def _claims(config: SuiteConfig) -> Iterator[Problem]:
    for name, system in config.systems.items():
        if reported := system.reported:
            scale = config.grading(reported.instrument).scale
            if not scale.low <= reported.mean <= scale.high:
                yield ("systems", name), f"the mean {reported.mean:g} is outside {scale.low:g} to {scale.high:g}."
    for name, comparison in config.comparisons.items():
        place = ("comparisons", name)
        yield from _unknown(place, "criterion", [comparison.criterion], config.grading(comparison.instrument).criteria)
        if comparison.a == comparison.b:
            yield place, "a and b are the same system."
    needs_rows: list[tuple[Place, str | None]] = [(("corrected", n), c.system) for n, c in config.corrected.items()]
    if ladder := config.ladder:
        needs_rows += [(("ladder",), ladder.system), (("ladder",), ladder.control)]
        if len(set(ladder.rungs)) < len(ladder.rungs) or ladder.control == ladder.system:
            yield ("ladder",), "the rungs must be distinct, and the control another system."
    if probe := config.probe:
        needs_rows += [(("probe",), probe.original), (("probe",), probe.rewrite)]
        if probe.original == probe.rewrite or probe.judge == probe.control:
            yield ("probe",), "a probe needs two different systems and two different judges."
    for where, system_name in needs_rows:
        if system_name and config.reported(system_name):
            yield where, f"{system_name!r} has only a reported mean, and this needs its per-item rows."
    for name, correction in config.corrected.items():
        if (config.kind(correction.judge), config.kind(correction.labels)) != ("model", "human"):
            yield ("corrected", name), "`judge` must name a judge, and `labels` people."
        elif config.grading(correction.judge).scale != config.grading(correction.labels).scale:
            yield ("corrected", name), "the judge and the labels must be on the same scale."
    for name, gate in config.gates.items():
        yield from _gate(config, ("gates", name), gate)


def _gate(config: SuiteConfig, place: Place, gate: Gate) -> Iterator[Problem]:
    if gate.gap and not config.ladder:
        yield place, "a gap gate needs a `ladder`."
    if gate.drift and not config.instruments[gate.drift].is_live:
        yield place, f"{gate.drift!r} is not a live judge, so it cannot drift."
    if gate.against and (config.kind(gate.against), config.kind(str(gate.agreement))) != ("human", "model"):
        yield place, "`agreement` must name a judge, and `against` people."
    if gate.instrument:
        yield from (
            unknown := list(_unknown(place, "criterion", [gate.criterion], config.grading(gate.instrument).criteria))
        )
        if unknown:
            return
    # A margin typed in points, such as 3 for 0.03, would pass anything.
    if gate.comparison and gate.non_inferior:
        comparison = config.comparisons[gate.comparison]
        scale = config.grading(comparison.instrument).scale_of(comparison.criterion)
        if gate.non_inferior >= scale.high - scale.low:
            yield place, f"a margin of {gate.non_inferior:g} spans the whole scale. Give it in the scale's own units."
    threshold = gate.at_most if gate.at_least is None else gate.at_least
    if threshold is not None:
        low, high = _threshold_range(config, gate)
        if not low <= threshold <= high:
            yield place, f"the threshold {threshold:g} is outside {low:g} to {high:g}."


def _threshold_range(config: SuiteConfig, gate: Gate) -> tuple[float, float]:
    if gate.instrument:
        return config.grading(gate.instrument).scale_of(gate.criterion).bounds
    if gate.corrected:
        return config.grading(config.corrected[gate.corrected].labels).scale.bounds
    if gate.gap and config.ladder:
        scale = config.grading(config.ladder.rungs[0]).scale
        return 0, scale.high - scale.low
    return -1, 1
