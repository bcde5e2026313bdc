"""The report as it stands now, and the earlier ones."""

from eval_assets.errors import InputError, RefusedError
from eval_assets.report.accounts import NOT_RUN, has_run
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
    names = visit.source.earlier_pages(visit.snapshot.suite.name)
    return [Link(_title(name), visit.link("earlier", name=name)) for name in names]


def earlier_page(visit: Visit) -> str:
    pages = visit.source.earlier_pages(visit.snapshot.suite.name)
    if not (name := visit.choice("name", pages, "earlier report")):
        raise InputError("The address names no earlier report.")
    return _under_banner(visit, pages[name].read_text(encoding="utf-8", errors="replace"), _title(name))


def _title(name: str) -> str:
    """A promoted report is kept as NUMBER-SYSTEM, and a withdrawn one under the time of its release."""
    if name[10:11] == "T" and name[:4].isdigit():
        return f"Report of {name[:10]} {name[11:19].replace('-', ':')} UTC"
    number, _, system = name.partition("-")
    return f"Release {number.lstrip('0')}, {system}"


def _under_banner(visit: Visit, page: str, earlier: str | None = None) -> str:
    before, main, rest = page.partition("<main>")
    banner = visit.render("banner", earlier=earlier)
    return before + main + banner + rest if main else banner + page
