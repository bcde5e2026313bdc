"""What differs between two rungs."""

from collections.abc import Mapping, Set

from eval_assets.suite import Live, Scoring


def changes(config: Scoring, upper: str, lower: str, raters: Mapping[str, Set[str]]) -> list[str]:
    """`raters` holds the names in each instrument's rater column, and is empty where it has none."""
    first, second = config.rater(upper), config.rater(lower)
    asking = []
    if first.question != second.question:
        asking.append("question")
    else:
        if first.reading != second.reading and first.question == "criteria":
            asking.append("reading")
        prompts_differ = isinstance(first, Live) and isinstance(second, Live) and first.prompt != second.prompt
        if config.grading(upper) != config.grading(lower) or prompts_differ:
            asking.append("rubric")
    if config.kind(upper) != config.kind(lower):
        return ["grader", *asking]
    named = bool(raters[upper] and raters[lower])
    others = named and raters[upper] != raters[lower]
    if config.kind(upper) == "model":
        swapped = others or not asking or _judges(config, upper) != _judges(config, lower)
        return ["judge", *asking] if swapped else asking
    # With no names to go by and nothing else different, two instruments can only be two sets of people.
    return ["raters", *asking] if others or not (named or asking) else asking


def _judges(config: Scoring, instrument: str) -> set[tuple[str | None, ...]]:
    members = (config.rater(name) for name in config.members(instrument))
    return {(m.family and m.family.casefold(), m.model, m.resource if isinstance(m, Live) else None) for m in members}
