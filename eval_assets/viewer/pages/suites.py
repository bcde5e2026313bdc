"""The list of suites, and one suite's decision, lists, numbers and releases."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from eval_assets.analyses import ANALYSES
from eval_assets.analyses.releases import RELEASES
from eval_assets.display.rendering import causes
from eval_assets.report import accounts
from eval_assets.report.document import Document
from eval_assets.report.explain import topic_of_gate
from eval_assets.viewer.pages.lists import Link, link_to
from eval_assets.viewer.pages.reports import earlier_reports
from eval_assets.viewer.sources import Source
from eval_assets.viewer.visit import Visit, render

LISTS_BY_A_GATE = 2


@dataclass(frozen=True)
class Unreadable:
    name: str
    problem: str


def suites_page(source: Source, visits: Iterable[Visit | Unreadable]) -> str:
    return render("suites", source, visits=visits, accounts=accounts, gate_links=gate_links)


def suite_page(visit: Visit) -> str:
    found = visit.snapshot.findings
    topics = [(analysis.title, [t for t in found.topics(analysis) if t.measures or t.note]) for analysis in ANALYSES]
    return visit.render(
        "suite",
        summary=visit.snapshot.summary,
        doc=Document(visit.snapshot.summary, visit.inputs, made_at="", made_by=""),
        accounts=accounts,
        cause=causes(),
        gate_links=gate_links,
        lists=[link_to(visit, listed) for listed in visit.lists()],
        topics=[(title, own) for title, own in topics if own],
        releases=next(RELEASES.sections(found, visit.inputs), None),
        earlier=earlier_reports(visit),
    )


def gate_links(visit: Visit, gate: str) -> Iterator[Link]:
    _, topic = topic_of_gate(visit.snapshot.findings, gate)
    yield from (link_to(visit, listed) for listed in visit.lists(topic)[:LISTS_BY_A_GATE])
    yield Link("The rows behind this gate", visit.link("number", name=gate))
