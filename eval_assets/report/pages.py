"""report.html and withheld.html."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from eval_assets.display import phrases, units
from eval_assets.display.pieces import Section
from eval_assets.judging.cost import show_dollars
from eval_assets.report import accounts
from eval_assets.report.document import Document


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("eval_assets", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    templates.globals |= {"accounts": accounts, "phrases": phrases, "units": units, "LONGEST_TEXT": units.LONGEST_TEXT}
    templates.filters |= {
        "counted": units.count,
        "dollars": lambda dollars: "unknown" if dollars is None else show_dollars(dollars),
        "moment": lambda time: f"{time[:10]} {time[11:16].replace('-', ':')} UTC",
        "thousands": "{:,}".format,
        "yaml": lambda value: yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=None),
    }
    return templates


def _prose(errors: Sequence[str]) -> Callable[[str], Markup]:
    """Escapes a message and sets its `code`. Each of `errors` is spelt out only the first time."""
    told = set()

    def prose(text: str) -> Markup:
        if error := next((error for error in errors if error in text), None):
            if error in told:
                text = text.replace(error, "The reason is given above.")
            told.add(error)
        return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))

    return prose


def render(document: Document) -> str:
    summary, inputs = document.summary, document.inputs
    # An error of many lines is the reason for every number that it blocks.
    errors = [reason for reason in document.findings.standings.values() if isinstance(reason, str) and "\n" in reason]
    shared: dict[str, object] = {"config": document.findings.config, "prose": _prose(errors)}
    shared["parts"] = _templates().get_template("display/parts.html").make_module(shared)
    shared |= {"doc": document, "suite": inputs.folder.name, "summary": summary, "records": inputs.records}

    def draw(section: Section) -> Markup:
        return Markup(_templates().get_template(section.template).render(shared | dict(section.values)))

    return (
        _templates().get_template("report/templates/page.html").render(shared, sections=document.sections(), draw=draw)
    )


def render_unreadable(suite: str, problems: Sequence[str], made_at: str) -> str:
    page = _templates().get_template("report/templates/unreadable.html")
    return page.render(suite=suite, problems=problems, made_at=made_at, prose=_prose(()))
