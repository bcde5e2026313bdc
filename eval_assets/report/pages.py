"""report.html and withheld.html."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from eval_assets.judging.cost import show_dollars
from eval_assets.report import charts, diagnosis, figures, units, wording
from eval_assets.report.document import LONGEST_TEXT, Document
from eval_assets.stages.ratings import ratings_asset


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("eval_assets.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    templates.globals |= {"charts": charts, "diagnosis": diagnosis, "figures": figures, "wording": wording}
    templates.globals |= {"units": units, "ratings_asset": ratings_asset, "LONGEST_TEXT": LONGEST_TEXT}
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
    summary = document.summary
    # An error of many lines is the reason for every number that it blocks.
    reasons = [found["reason"] or "" for found in (*summary["gates"].values(), *summary["comparisons"].values())]
    errors = [reason for reason in reasons if "\n" in reason]
    return (
        _templates()
        .get_template("page.html")
        .render(
            doc=document,
            suite=document.suite,
            config=document.config,
            summary=summary,
            records=document.records,
            prose=_prose(errors),
        )
    )


def render_unreadable(suite: str, problems: Sequence[str], made_at: str) -> str:
    page = _templates().get_template("unreadable.html")
    return page.render(suite=suite, problems=problems, made_at=made_at, prose=_prose(()))
