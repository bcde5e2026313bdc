"""The report as it stands now, and the earlier ones."""

from eval_assets.errors import InputError, RefusedError
from eval_assets.report.accounts import NOT_RUN, has_run
from eval_assets.report.history import Earlier
from eval_assets.report.pages import render
from eval_assets.report.publish import shown_document
from eval_assets.viewer.pages.lists import Link
from eval_assets.viewer.visit import Visit


def report_page(visit: Visit) -> str:
    snapshot = visit.snapshot
    if not has_run(snapshot.summary):
        raise RefusedError(NOT_RUN)
    page = visit.source.released_page(snapshot)
    return _under_banner(visit, page or render(shown_document(snapshot.suite, snapshot.standings, visit.inputs)))


def earlier_reports(visit: Visit) -> list[Link]:
    reports = visit.source.earlier_pages(visit.snapshot.suite)
    return [Link(report.title, visit.link("earlier", name=name)) for name, report in reports.items()]


def earlier_page(visit: Visit) -> str:
    reports = visit.source.earlier_pages(visit.snapshot.suite)
    if not (name := visit.choice("name", reports, "earlier report")):
        raise InputError("The address names no earlier report.")
    return _under_banner(visit, reports[name].read(), reports[name])


def _under_banner(visit: Visit, page: str, earlier: Earlier | None = None) -> str:
    before, main, rest = page.partition("<main>")
    banner = visit.render("banner", earlier=earlier)
    return before + main + banner + rest if main else banner + page
