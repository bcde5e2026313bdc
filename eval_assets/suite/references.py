"""Checks that the parts of a suite.yaml fit each other."""

from collections.abc import Iterator

from eval_assets.suite.gate import Problem, unknown
from eval_assets.suite.model import SuiteConfig


def written_problems(config: SuiteConfig) -> list[Problem]:
    """Those of suite.yaml itself. Only a bundle's settings say who fills the roles."""
    if config.roles:
        return [(("roles",), "unknown key. Name the candidate with `eval-assets run --candidate NAME`.")]
    return find_problems(config)


def find_problems(config: SuiteConfig) -> list[Problem]:
    # Each group relies on those before it being sound.
    for check in (_unknown_names, _instruments, _reported, *(part.problems for part in config.parts)):
        if problems := list(check(config)):
            return problems
    return []


def _unknown_names(config: SuiteConfig) -> Iterator[Problem]:
    named = [
        *((("instruments", name), member) for name, i in config.instruments.items() for member in i.members),
        *((("systems", name), s.reported.instrument) for name, s in config.systems.items() if s.reported),
        *((use.place, name) for use in config.uses for name in use.instruments),
    ]
    for place, name in named:
        yield from ((place, problem) for problem in unknown("instrument", name, config.instruments))
    of_votes = {use.place for use in config.uses if use.takes_votes}
    for place, name in named:
        if name in config.instruments and config.instruments[name].rates == "pair" and place not in of_votes:
            yield place, f"this needs scores, and {name!r} gives votes between two outputs. Use it in a comparison."


def _instruments(config: SuiteConfig) -> Iterator[Problem]:
    for name, instrument in config.instruments.items():
        place, members = ("instruments", name), config.members(name)
        if len(set(members)) < len(members) or any(config.instruments[m].members for m in instrument.members):
            yield place, "a panel's members must be distinct, and not panels themselves."
            continue
        if others := [member for member in instrument.members if not config.has_raters(member)]:
            yield place, f"a panel's members must be judges or people, and {others[0]!r} is neither."
            continue
        try:
            gradings = [config.grading(member) for member in members]
        except ValueError as error:
            if config.has_raters(name) and not (config.given("rubric") or config.rater(name).rubric):
                yield ("rubric",), "this key is required."
                return
            yield place, str(error)
            continue
        if len({(g.scale, g.combine, g.better, *((n, c.scale) for n, c in g.criteria.items())) for g in gradings}) > 1:
            yield place, "a panel's members must score the same criteria on the same scales."
        yield from ((place, problem) for problem in instrument.problems(gradings[0]))


def _reported(config: SuiteConfig) -> Iterator[Problem]:
    for name, system in config.systems.items():
        if reported := system.reported:
            scale = config.grading(reported.instrument).scale
            if not scale.low <= reported.mean <= scale.high:
                yield ("systems", name), f"the mean {reported.mean:g} is outside {scale.low:g} to {scale.high:g}."
    for use in (use for use in config.uses if not use.takes_reported):
        for name in filter(config.reported, (*use.systems, *use.further_systems)):
            yield use.place, f"{name!r} has only a reported mean, and this needs its per-item rows."
