"""Any two systems, item by item."""

from dataclasses import replace

from eval_assets import sql
from eval_assets.analyses import ANALYSES
from eval_assets.analyses.changes.pairing import COMPARED, Pairing, Status, paired_items
from eval_assets.analyses.changes.reading import contest_of, read_items
from eval_assets.analyses.changes.wording import Wording
from eval_assets.analyses.lists import TwoSystems
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.errors import InputError
from eval_assets.scoring.design import Design
from eval_assets.viewer.filters import Filters, Select
from eval_assets.viewer.marking import marked_outputs
from eval_assets.viewer.pages.lists import Link
from eval_assets.viewer.pages.outputs import grading_selects
from eval_assets.viewer.visit import Visit

ROWS = 20
TABS = {
    Status.WORSE: "Worse",
    Status.BETTER: "Better",
    Status.SAME: "Same",
    Status.MISSING: "Missing a score",
    Status.NOT_COMPARED: "Only one has it",
    Status.NOT_RATED: "Not rated",
}


def compare_page(visit: Visit) -> str:
    if len(visit.systems) < 2:
        raise InputError(f"{visit.systems[0]} is the only system with outputs, so there is nothing to compare it with.")
    declared = [listed for listed in visit.lists() if isinstance(listed, TwoSystems)]
    pairing, selects = _asked(visit, declared)
    listed = next((listed for listed in declared if _pairing(visit, listed) == pairing), None)
    systems, filters = [pairing.a, pairing.b], Filters.of(visit)
    if pairing.a == pairing.b:
        return visit.render("same_system", system=pairing.a, selects=selects, filters=filters)
    visit.require(*ratings_assets(visit.config, [pairing.instrument]))
    votes = contest_of(visit.inputs, visit.config, pairing)
    items = votes.as_items() if votes else visit.listable(systems, pairing.instrument, pairing.key)
    pairs = visit.memory.table(paired_items(items, visit.config, pairing))
    own = f"list_contains({sql.literals(systems)}, system)"
    if filters.are_set:
        pairs = f"(FROM {pairs} WHERE item_key IN (SELECT {pairing.key} FROM {filters.matching(visit)} WHERE {own}))"
    counts = dict(visit.inputs.con.execute(f"SELECT status, count(*) FROM {pairs} GROUP BY 1").fetchall())
    shown = visit.choice("show", list(TABS), "tab") or next((tab for tab in TABS if tab in counts), Status.WORSE)
    paging, order = visit.paging(counts.get(shown, 0), ROWS), "DESC" if shown == Status.BETTER else ""
    page = f"FROM {pairs} WHERE status = '{shown}' ORDER BY place {order} {paging.limit}"
    found = read_items(visit.inputs, visit.config, pairing, page)
    every_topic = (topic for analysis in ANALYSES for topic in visit.snapshot.findings.topics(analysis))
    topics = [topic for topic in every_topic if set(topic.systems) == set(systems)]
    return visit.render(
        "compare",
        pairing=pairing,
        selects=selects,
        filters=filters,
        topics=[topic for topic in topics if topic.name in listed.topics] if listed else [],
        related=[Link(topic.title, visit.link("number", name=topic.name)) for topic in topics],
        tabs={tab: title for tab, title in TABS.items() if tab in (*COMPARED, shown, *counts)},
        counts=counts,
        shown=shown,
        paging=paging,
        items=found[::-1] if order else found,
        words=Wording(visit.config, pairing),
        marked=marked_outputs,
    )


def _pairing(visit: Visit, listed: TwoSystems) -> Pairing:
    key = visit.inputs.result(listed.design, Design).key
    return Pairing(listed.a, listed.b, listed.instrument, listed.criterion, key)


def _asked(visit: Visit, declared: list[TwoSystems]) -> tuple[Pairing, list[Select]]:
    """What the address leaves open is taken from the comparison that matters most."""
    a, b = (visit.choice(key, visit.systems, "system") for key in "ab")
    a = a or next(name for name in (*(listed.a for listed in declared), *visit.systems[::-1]) if name != b)
    b = b or next(name for name in (*(listed.b for listed in declared), *visit.systems) if name != a)
    alike = next((_pairing(visit, listed) for listed in declared if {listed.a, listed.b} == {a, b}), None)
    offered = [*visit.config.scorers(), *visit.config.voters()]
    instrument, criterion = grading_selects(visit, offered, alike.instrument if alike else None)
    pairing = Pairing(a, b, str(instrument.chosen), criterion.chosen)
    systems = [Select("a", "System", visit.systems, a), Select("b", "Against", visit.systems, b)]
    return replace(pairing, key=alike.key) if alike else pairing, [*systems, instrument, criterion]
