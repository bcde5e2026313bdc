"""report.html and withheld.html."""

from collections.abc import Callable, Sequence

from markupsafe import Markup

from eval_assets.display.pieces import Section
from eval_assets.display.rendering import prose, templates
from eval_assets.report import accounts
from eval_assets.report.document import Document


def _prose(errors: Sequence[str]) -> Callable[[str], Markup]:
    """`prose`, but each of `errors` is spelt out only the first time."""
    told = set()

    def once(text: str) -> Markup:
        if error := next((error for error in errors if error in text), None):
            if error in told:
                text = text.replace(error, "The reason is given above.")
            told.add(error)
        return prose(text)

    return once


def render(document: Document) -> str:
    summary, inputs = document.summary, document.inputs
    # An error of many lines is the reason for every number that it blocks.
    errors = [reason for reason in document.findings.standings.values() if isinstance(reason, str) and "\n" in reason]
    shared: dict[str, object] = {"config": document.findings.config, "prose": _prose(errors)}
    shared["traced"] = {asset.partition("/")[0] for asset in inputs.records}
    shared["parts"] = templates().get_template("display/parts.html").make_module(shared)
    shared |= {"doc": document, "suite": inputs.folder.name, "summary": summary, "records": inputs.records}
    shared["accounts"] = accounts

    def draw(section: Section) -> Markup:
        return Markup(templates().get_template(section.template).render(shared | dict(section.values)))

    return (
        templates().get_template("report/templates/page.html").render(shared, sections=document.sections(), draw=draw)
    )


def render_unreadable(suite: str, problems: Sequence[str], made_at: str) -> str:
    page = templates().get_template("report/templates/unreadable.html")
    return page.render(suite=suite, problems=problems, made_at=made_at)
