"""report.html and withheld.html."""

from collections.abc import Sequence

from markupsafe import Markup

from eval_assets.display.pieces import Section
from eval_assets.display.rendering import causes, templates
from eval_assets.report import accounts
from eval_assets.report.document import Document


def render(document: Document, sections: Sequence[Section] = ()) -> str:
    """`sections` are the document's own, if those have been made already."""
    summary, inputs = document.summary, document.inputs
    shared: dict[str, object] = {"config": document.findings.config, "cause": causes()}
    shared["traced"] = {asset.partition("/")[0] for asset in inputs.records}
    shared["parts"] = templates().get_template("display/parts.html").make_module(shared)
    shared |= {"doc": document, "suite": inputs.folder.name, "summary": summary, "records": inputs.records}
    shared["accounts"] = accounts

    def draw(section: Section) -> Markup:
        return Markup(templates().get_template(section.template).render(shared | dict(section.values)))

    return (
        templates()
        .get_template("report/templates/page.html")
        .render(shared, sections=sections or document.sections(), draw=draw)
    )


def render_unreadable(suite: str, problems: Sequence[str], made_at: str) -> str:
    page = templates().get_template("report/templates/unreadable.html")
    return page.render(suite=suite, problems=problems, made_at=made_at)
