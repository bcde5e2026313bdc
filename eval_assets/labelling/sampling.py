"""Drawing what people label."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.labelling.desk import AnyDesk, listed
from eval_assets.labelling.records import Unit
from eval_assets.readers.sample import BY_TURNS, PLACE, WRITTEN_PLACE

DEFAULT_SIZE = 100
Items = dict[str, list[list[Unit]]]
"""For each group, its items in drawing order; an item is all its repeats."""


@dataclass(frozen=True)
class Sample:
    units: set[Unit]
    """The whole record, with what was drawn for earlier candidates."""
    due: set[Unit]
    """What this export is about."""
    is_subset: bool
    sizes: dict[str, int]
    """How many items of each group are due."""
    added: set[Unit]
    dropped: set[Unit]
    """These two are how it differs from the record so far."""


def choose(desk: AnyDesk, systems: Sequence[str], size: int | None, *, is_new: bool) -> Sample:
    """In a suite with `$candidate`, each group has a sample of its own. Otherwise they grow and shrink together."""
    name, instrument = desk.name, desk.suite.config.recorded(desk.name)
    weekly, labelled, recorded = bool(desk.suite.config.roles), desk.standing.labelled, desk.sample()
    if weekly and not instrument.sampling:
        recorded = set(desk.con.execute(f"SELECT system, item_id FROM {desk.units(labelled)}").fetchall())
    drawn_from = {group for group, _ in recorded}
    groups = (desk.groups(systems) if systems else desk.wanted()) | (set() if weekly else drawn_from) or desk.groups()
    earlier = _drawing_order(desk, groups | drawn_from)
    if not (order := {group: items for group, items in earlier.items() if group in groups}):
        raise InputError(f"{', '.join(sorted(map(desk.title, groups)))} has no outputs to label.")
    had, shared = _sizes(order, recorded), desk.shared_sample()
    least = max(*had.values(), instrument.sample_size or 0)
    fixed = labelled if weekly else set(order if labelled else ())
    if size and size < least and (size < (instrument.sample_size or 0) or fixed >= order.keys()):
        raise InputError(f"{name} has a sample of {least} already. Once it has labels, it can grow, but not shrink.")
    if size:
        sizes = {group: max(size, had[group] * (group in fixed)) for group in order}
    elif is_new or instrument.sampling == "random":
        usual = least or max(_sizes(earlier, recorded).values()) or max(_sizes(order, shared).values()) or DEFAULT_SIZE
        sizes = {g: had[g] or max(usual, _to_cover(desk, g, groups, recorded)) if weekly else usual for g in order}
    else:
        sizes = {group: len(items) for group, items in order.items()}
    due = {unit for group, items in order.items() for unit in _draw(items, sizes[group], recorded, shared)}
    everything = {unit for items in order.values() for item in items for unit in item}
    dropped, is_subset = (recorded & everything) - due, due != everything
    if is_subset and instrument.sampling == "targeted":
        raise InputError(f"{name} is a targeted queue, not a random sample. Export a sample under a new name.")
    has_labels = instrument.ratings or desk.suite.labels_file(name).exists()
    if has_labels and not recorded and (is_subset or instrument.sampling == "random"):
        raise InputError(f"{name} has labels that a new sample would leave out. Export the sample under a new name.")
    return Sample((recorded | due) - dropped, due, is_subset, _sizes(order, due), due - recorded, dropped)


def describe(desk: AnyDesk, sample: Sample) -> str:
    counts, subjects = Counter(group for group, _ in sample.due), f"{desk.form.subject}s"
    if len(sizes := set(sample.sizes.values())) == 1:
        each = f" of each of {len(counts):,} {desk.groups_are}" if len(counts) > 1 else ""
        return f"A size of {max(sizes):,} items{each} comes to {len(sample.due):,} {subjects}."
    parts = (f"{size:,} items of {desk.title(g)} come to {counts[g]:,} {subjects}" for g, size in sample.sizes.items())
    return f"{'; '.join(parts)}."


def _drawing_order(desk: AnyDesk, groups: Collection[str]) -> Items:
    """Items are ordered by a hash of their content.

    That is as good as a random order, and it is the same for every system, rung and clone: systems that share
    their items stay paired, a larger sample holds the smaller, and nobody can draw again for a better result.
    An item keeps the place that it has in a system whose sample was drawn along `WRITTEN_PLACE`.
    """
    units = desk.units(groups)
    rows = desk.con.execute(f"""
        SELECT system, list(item_id ORDER BY item_id) FROM {units} LEFT JOIN (
            SELECT item_hash, arg_min({WRITTEN_PLACE}, (system, item_id)) AS earlier FROM {units}
            WHERE list_contains({sql.literals(desk.drawn_as_written())}, system) GROUP BY 1) USING (item_hash)
        GROUP BY system, item_hash, earlier ORDER BY system, coalesce(earlier, {PLACE})""").fetchall()
    order: Items = defaultdict(list)
    for group, ids in rows:
        order[group].append([(group, item_id) for item_id in ids])
    return order


def _sizes(order: Items, units: Collection[Unit]) -> dict[str, int]:
    """How many items each group has among `units`."""
    return {group: sum(any(unit in units for unit in item) for item in items) for group, items in order.items()}


def _to_cover(desk: AnyDesk, group: str, others: Collection[str], recorded: Collection[Unit]) -> int:
    """The size at which a draw has every item that was drawn for `others`, so that a grown test set stays paired."""
    own, drawn = (
        desk.units([group]),
        f"{desk.units(others)} SEMI JOIN {listed(desk.con, recorded)} USING (system, item_id)",
    )
    last = f"SELECT max({PLACE}) FROM {own} WHERE item_hash IN (SELECT item_hash FROM {drawn})"
    return int(sql.scalar(desk.con, f"SELECT count(DISTINCT item_hash) FROM {own} WHERE {PLACE} <= ({last})"))


def _draw(items: list[list[Unit]], size: int, *first: Collection[Unit]) -> list[Unit]:
    """`size` items, beginning with those that were drawn before."""
    ranked = sorted(items, key=lambda item: [not any(unit in drawn for unit in item) for drawn in first])
    return [unit for item in ranked[:size] for unit in item]


def reach(desk: AnyDesk, drawn: Collection[Unit]) -> dict[str, str]:
    """For each group, the last place in the drawing order up to which every unit is drawn."""
    con, frozen = desk.con, desk.units({group for group, _ in drawn})
    places = _reach(con, frozen, drawn, WRITTEN_PLACE)
    if talking := con.execute(f"SELECT DISTINCT system FROM {frozen} WHERE written_hash IS NOT NULL").fetchall():
        for system, place in _reach(con, frozen, drawn, PLACE).items():
            if (system,) in talking and place >= places.get(system, ""):
                places[system] = place + BY_TURNS
    return places


def _reach(con: sql.Connection, frozen: str, drawn: Collection[Unit], order: str) -> dict[str, str]:
    places: dict[str, str] = {}
    ended = set()
    query = f"SELECT system, {order} AS place, list(item_id) FROM {frozen} GROUP BY ALL ORDER BY place"
    for system, place, ids in con.execute(query).fetchall():
        if system not in ended and all((system, item_id) in drawn for item_id in ids):
            places[system] = place
        else:
            ended.add(system)
    return places
