"""Drawing the outputs that people label."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from eval_assets import sql
from eval_assets.analyses.ladder import LADDER
from eval_assets.labelling.records import Output
from eval_assets.readers.sample import BY_TURNS, PLACE, WRITTEN_PLACE
from eval_assets.suite import SuiteConfig

Items = dict[str, list[list[Output]]]
"""For each system, its items in drawing order; an item is all its outputs."""


def drawing_order(con: sql.Connection, frozen: str, systems: Sequence[str], as_written: Sequence[str]) -> Items:
    """Items are ordered by a hash of their content.

    That is as good as a random order, and it is the same for every system, rung and clone: systems that share
    their items stay paired, a larger sample holds the smaller, and nobody can draw again for a better result.
    An item keeps the place that it has in a system of `as_written`, whose sample was drawn along `WRITTEN_PLACE`.
    """
    rows = con.execute(f"""
        SELECT system, list(item_id ORDER BY item_id) FROM {frozen} LEFT JOIN (
            SELECT item_hash, arg_min({WRITTEN_PLACE}, (system, item_id)) AS earlier FROM {frozen}
            WHERE list_contains({sql.literals(as_written)}, system) GROUP BY 1) USING (item_hash)
        WHERE list_contains({sql.literals(systems)}, system)
        GROUP BY system, item_hash, earlier ORDER BY system, coalesce(earlier, {PLACE})""").fetchall()
    order: Items = defaultdict(list)
    for system, ids in rows:
        order[system].append([(system, item_id) for item_id in ids])
    return order


def size_of(order: Items, outputs: Collection[Output]) -> int:
    """The most items that one system has among `outputs`."""
    return max((sum(any(o in outputs for o in item) for item in items) for items in order.values()), default=0)


def draw(order: Items, size: int, first: Collection[Output]) -> set[Output]:
    """`size` items of each system, beginning with those that were drawn before."""
    drawn = set()
    for items in order.values():
        for item in sorted(items, key=lambda item: not any(output in first for output in item))[:size]:
            drawn.update(item)
    return drawn


def reach(con: sql.Connection, frozen: str, drawn: Collection[Output]) -> dict[str, str]:
    """For each system, the last place in the drawing order up to which every output is drawn."""
    places = _reach(con, frozen, drawn, WRITTEN_PLACE)
    if talking := con.execute(f"SELECT DISTINCT system FROM {frozen} WHERE written_hash IS NOT NULL").fetchall():
        for system, place in _reach(con, frozen, drawn, PLACE).items():
            if (system,) in talking and place >= places.get(system, ""):
                places[system] = place + BY_TURNS
    return places


def _reach(con: sql.Connection, frozen: str, drawn: Collection[Output], order: str) -> dict[str, str]:
    places: dict[str, str] = {}
    ended = set()
    query = f"SELECT system, {order} AS place, list(item_id) FROM {frozen} GROUP BY ALL ORDER BY place"
    for system, place, ids in con.execute(query).fetchall():
        if system not in ended and all((system, item_id) in drawn for item_id in ids):
            places[system] = place
        else:
            ended.add(system)
    return places


def wanted_systems(config: SuiteConfig, instrument: str) -> set[str]:
    """The systems that suite.yaml asks this instrument about."""
    systems = {
        system for system, names in config.asked.items() if any(instrument in config.members(name) for name in names)
    }
    if (ladder := LADDER.declared(config)) and instrument in ladder_members(config):
        systems.update(ladder.systems)
    return systems


def ladder_members(config: SuiteConfig) -> list[str]:
    ladder = LADDER.declared(config)
    return [member for rung in (ladder.rungs if ladder else ()) for member in config.members(rung)]
