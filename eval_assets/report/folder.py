"""The files of reports/SUITE/."""

import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from markupsafe import escape

from eval_assets.files import write_text

PAGE, WITHHELD, BUNDLE, SUMMARY, JUNIT = "report.html", "withheld.html", "bundle.zip", "summary.md", "junit.xml"
HISTORY = "history"
DECISION = re.compile(rb"<!--decision-->.*?<!--/decision-->", re.DOTALL)
# What XML forbids, and what UTF-8 cannot hold.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    return _UNWRITABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def write(path: Path, text: str) -> Path:
    # Not synced: the next run writes it again if it is torn.
    write_text(path, writable(text), durable=False)
    return path


def is_published(folder: Path) -> bool:
    """Whether it holds the reports of a suite of its own name. A copy under another name, or another tool's, is not."""
    name = writable(folder.name)
    with suppress(OSError, ElementTree.ParseError):
        root = ElementTree.parse(folder / JUNIT).getroot()
        if root.get("name") == "eval-assets" and [suite.get("name") for suite in root] == [name]:
            return True
    with suppress(OSError):
        page = (folder / PAGE).read_bytes()
        titles = (f"<title>{state}: {escape(name)}</title>".encode() for state in ("Released", "No gates"))
        return any(title in page for title in titles) and bool(DECISION.search(page))
    return False
