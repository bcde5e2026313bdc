"""The comparisons that a user would expect between imported systems."""

from collections.abc import Iterator, Mapping, Sequence

from eval_assets.importers.system_runs import PARTS
from eval_assets.importers.values import plain_name

ALL_PAIRS_UP_TO = 4
EVERY_INSTRUMENT_UP_TO = 12


def pairs(old: Sequence[str], new: Sequence[str], related: Mapping[str, set[str]]) -> list[tuple[str, str]]:
    """(a, b) among systems that answered the same items: an added system first, otherwise in the order given.

    `related` gives the systems that share an item with each. One that shares none is set against the first.
    """
    everyone, found = [*old, *new], []
    for system in new:
        earlier = everyone[: everyone.index(system)]
        group = related.get(system, set()) - {system}
        partners = [other for other in earlier if other in group] if group else earlier[:1]
        partners = [other for other in partners if _differ_in_one_thing(system, other)] or partners[:1]
        if len(group) >= ALL_PAIRS_UP_TO:
            partners = partners[:1]
        found += [(system, other) if other in old else (other, system) for other in partners]
    return found


def _differ_in_one_thing(a: str, b: str) -> bool:
    """In a grid of providers and prompts, a pair that differs in both says nothing about either."""
    ours, theirs = a.split(PARTS), b.split(PARTS)
    return min(len(ours), len(theirs)) == 1 or bool(set(ours) & set(theirs))


def _name(a: str, b: str) -> str:
    """What the two have in common is said once."""
    ours, theirs = a.split(PARTS), b.split(PARTS)
    common = [part for part in ours if part in theirs]
    own = [" ".join(part for part in parts if part not in common) for parts in (ours, theirs)]
    short = [name.rpartition("/")[2] for name in own]
    return plain_name(" ".join([" vs ".join(short if short[0] != short[1] else own), *(f"with {c}" for c in common)]))


def comparisons(
    chosen: Sequence[tuple[str, str]], scored_by: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, dict[str, str]]]:
    """A name and its settings for each pair, under the instruments that scored both."""
    shared = {(a, b): [name for name in scored_by.get(a, ()) if name in scored_by.get(b, ())] for a, b in chosen}
    few = sum(map(len, shared.values())) <= EVERY_INSTRUMENT_UP_TO
    for (a, b), instruments in shared.items():
        stem = _name(a, b)
        for position, instrument in enumerate(instruments if few else instruments[:1]):
            yield f"{stem}_{instrument}" if position else stem, {"a": a, "b": b, "instrument": instrument}
