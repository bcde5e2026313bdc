"""A number, with its rows, files and hashes."""

from collections import defaultdict
from dataclasses import dataclass

from eval_assets.analyses.measures import Measure
from eval_assets.display.figures import Figure, figure, row
from eval_assets.report.explain import Explanation, explain
from eval_assets.suite import Scale
from eval_assets.viewer.pages.lists import Link, link_to
from eval_assets.viewer.pages.outputs import ScoredOutputs
from eval_assets.viewer.verdicts import Row
from eval_assets.viewer.visit import Visit

FIRST_ROWS, MOST_SYSTEMS_LINKED = 10, 4


@dataclass(frozen=True)
class Traced:
    explanation: Explanation
    lists: list[Link]
    scored: ScoredOutputs | None
    rows: list[Row]
    all_rows: list[Link]


def number_page(visit: Visit) -> str:
    found, name = visit.snapshot.findings, visit.query.get("name", "")
    # Dagster links to an asset. Where that holds one topic, the topic is what a reader wants.
    topics = list(found.topics_of(name)) if name in found.stages else []
    name = topics.pop().name if len(topics) == 1 else name
    traced = [_traced(visit, explanation, name) for explanation in explain(visit.snapshot, visit.inputs, name)]
    held = [Link(topic.title, visit.link("number", name=topic.name)) for topic in topics if topic.name != name]
    return visit.render("number", name=name, traced=traced, held=held, figures_of=figures_of)


def _traced(visit: Visit, explanation: Explanation, name: str) -> Traced:
    topic = explanation.topic
    own = [listed for listed in visit.lists() if topic.name in (*listed.topics, listed.asset)]
    lists = [link_to(visit, listed) for listed in own]
    # A gate or a comparison may be about one criterion, and its rows then show that one's scores.
    criterion = next(
        filter(None, (getattr(it, "criterion", None) for it in (visit.config.gates.get(name), *own))), None
    )
    instruments = [name for name in topic.instruments if name in visit.config.scorers()]
    systems = [name for name in topic.systems or visit.systems if name in visit.systems] if explanation.current else []
    if not (instruments and systems):
        return Traced(explanation, lists, None, [], [])
    all_rows = [
        Link(
            f"All rows{f' of {s}' if s else ''}, by {i}",
            visit.link("outputs", system=s, instrument=i, criterion=criterion),
        )
        for s in (systems if len(systems) <= MOST_SYSTEMS_LINKED else [""])
        for i in instruments
    ]
    if any(visit.items_asset(system) not in visit.inputs.records for system in systems):
        return Traced(explanation, lists, None, [], all_rows)
    scored = ScoredOutputs(visit, systems, instruments[0], criterion)
    return Traced(explanation, lists, scored, scored.read(scored.table, f"LIMIT {FIRST_ROWS}"), all_rows)


def figures_of(explanation: Explanation) -> list[Figure]:
    """A gate's own interval, or else one figure for each scale among the topic's measures."""
    if explanation.plot:
        return [Figure(explanation.plot, "The gate passes only if the whole interval clears the dashed threshold.")]
    alike = defaultdict[tuple[Scale | None, bool], list[Measure]](list)
    for measure in explanation.topic.measures:
        alike[measure.scale, measure.signed].append(measure)
    return [
        figure([row(m.label, m.finding, m.meaning * m.finding.ok) for m in measures], scale, signed=signed)
        for (scale, signed), measures in alike.items()
    ]
