"""The files of reports/SUITE/, and taking them away again."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

from markupsafe import escape

from eval_assets.files import replacing, write_text

PAGE, WITHHELD, BUNDLE, SUMMARY, JUNIT = "report.html", "withheld.html", "bundle.zip", "summary.md", "junit.xml"
_WAITING = ".withdrawn-"
_DECISION = re.compile(rb"<!--decision-->.*?<!--/decision-->", re.DOTALL)
_NOT_CURRENT = (
    b'<div class="decision superseded"><strong>Not current</strong><p>This report was withdrawn or replaced. '
    b"Its numbers and gates are history: do not decide on them.</p></div>"
)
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
        return f"<title>Released: {escape(name)}</title>".encode() in page and bool(_DECISION.search(page))
    return False


def withdraw(reports_dir: Path) -> None:
    """Leave nothing in the folder that looks current. A released report moves to history/."""
    if (page := reports_dir / PAGE).exists():
        released = datetime.fromtimestamp(page.stat().st_mtime, UTC)
        try:
            # Marking the page takes space that a full disk lacks, so it first goes out of sight.
            page.replace(reports_dir / f"{_WAITING}{released:%Y-%m-%dT%H-%M-%S.%fZ}")
        except OSError:
            page.unlink(missing_ok=True)
    for name in (WITHHELD, BUNDLE, SUMMARY, JUNIT):
        (reports_dir / name).unlink(missing_ok=True)
    with suppress(OSError):
        for waiting in reports_dir.glob(f"{_WAITING}*"):
            with replacing(reports_dir / "history" / f"{waiting.name.removeprefix(_WAITING)}.html") as scratch:
                scratch.write_bytes(_superseded(waiting.read_bytes()))
            waiting.unlink()


def _superseded(page: bytes) -> bytes:
    page, replaced = _DECISION.subn(_NOT_CURRENT, page, count=1)
    page = re.sub(rb"<title>Released: ", b"<title>Not current: ", page, count=1)
    return page.replace(b"<body>", b'<body class="history">', 1) if replaced else _NOT_CURRENT + page
