"""The templates of every page. A page extends display/base.html, and so has the one style sheet."""

import re
from collections.abc import Callable
from functools import cache

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from eval_assets.conversations import read_turns
from eval_assets.display import phrases, texts, units
from eval_assets.display.repeats import Told
from eval_assets.judging.cost import show_dollars


def prose(text: str) -> Markup:
    """Escapes a message and sets its `code`."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def causes() -> Callable[[str], Markup]:
    """For one page's `cause`, which writes why something is blocked, less what the page has said already."""
    told = Told()
    return lambda text: prose(told.once(text))


@cache
def templates() -> Environment:
    """A template's name is its path inside the package. Every value is escaped unless it is marked safe."""
    found = Environment(
        loader=PackageLoader("eval_assets", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    found.globals |= {
        "phrases": phrases,
        "units": units,
        "prose": prose,
        "cause": prose,
        "read_turns": read_turns,
        "anchor": texts.anchor,
        "command": texts.command,
        "excerpt": texts.excerpt,
        "FOLDED_AFTER": texts.FOLDED_AFTER,
        "LONGEST_TEXT": texts.LONGEST_TEXT,
    }
    found.filters |= {
        "counted": units.count,
        "dollars": lambda dollars: "unknown" if dollars is None else show_dollars(dollars),
        "moment": lambda time: f"{time[:10]} {time[11:16].replace('-', ':')} UTC",
        "thousands": "{:,}".format,
        "yaml": lambda value: yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=None),
    }
    return found
