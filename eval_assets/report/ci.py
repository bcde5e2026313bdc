"""For continuous integration: a Markdown summary fit for a pull request, and the gates as JUnit XML."""

import html
import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from eval_assets.analyses import ANALYSES
from eval_assets.analyses.analysis import Findings
from eval_assets.display.pieces import Listing, Remark
from eval_assets.display.repeats import Told
from eval_assets.engine import Inputs
from eval_assets.release.decision import NO_GATES, Summary
from eval_assets.report.accounts import gate_accounts, headline, obstacles, state

# GitHub refuses a comment of over 65,536 characters.
LONGEST_SUMMARY = 60_000
LONGEST_CELL = 900
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub would make a mention, a reference or a link of what follows these.
_LINKING = re.compile(r"@|#|:(?=//)|www(?=\.)", re.IGNORECASE)


def _text(text: str) -> str:
    text = " ".join(text.split())
    text = text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"
    return _LINKING.sub("\\g<0>\N{WORD JOINER}", _MARKUP.sub(r"\\\g<0>", html.escape(text, quote=False)))


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(suite: str, summary: Summary, inputs: Inputs | None = None) -> str:
    """`inputs` has the assets that are current."""
    text = "\n\n".join(_blocks(suite, summary, inputs))
    if len(text) > LONGEST_SUMMARY:
        text = text[:LONGEST_SUMMARY].rpartition("\n")[0] + "\n\nThe rest is in the HTML page."
    return text + "\n"


def _blocks(suite: str, summary: Summary, inputs: Inputs | None) -> Iterator[str]:
    yield f"## {_text(suite)}: {state(summary)}"
    yield _text(" ".join([headline(summary), *summary.standing()]))
    if reasons := obstacles(summary):
        yield "\n".join(f"- {_text(reason)}" for reason in map(Told().once, reasons))
    if gates := gate_accounts(summary):
        yield _table(["Gate", "Status", "Finding"], [(gate.name, gate.status, gate.text) for gate in gates])
    for piece in _pieces(summary.findings, inputs) if summary.findings and inputs else ():
        if isinstance(piece, Listing):
            yield _table(piece.header, piece.rows)
            continue
        yield f"**{_text(piece.lead)}** {_text(piece.text)}"
        if piece.steps:
            yield "\n".join(f"1. **{_text(title)}**: {_text(text)}" for title, text in piece.steps)


def _pieces(found: Findings, inputs: Inputs) -> Iterator[Remark | Listing]:
    for analysis in ANALYSES:
        yield from analysis.remarks(found)
        yield from analysis.examples(found, inputs)


def junit(suite: str, summary: Summary) -> str:
    """A test case for each gate. It has a failure exactly when the release is withheld."""
    cases = [
        (name, "skipped", gate.says) if gate.waived else (name, str(gate.status), gate.reason)
        for name, gate in summary.gates.items()
    ]
    if summary.obstacles:
        cases.append(("(release)", "blocked", "\n".join(summary.obstacles)))
    cases = cases or [(NO_GATES, "skipped", NO_GATES)]
    statuses = [status for _, status, _ in cases]
    skipped = statuses.count("skipped")
    counts = {"tests": len(cases), "failures": len(cases) - statuses.count("pass") - skipped, "errors": 0}
    totals = {key: str(number) for key, number in counts.items()}
    root = ElementTree.Element("testsuites", totals, name="eval-assets")
    group = ElementTree.SubElement(root, "testsuite", totals, name=suite, skipped=str(skipped))
    for name, status, reason in cases:
        case = ElementTree.SubElement(group, "testcase", classname=suite, name=name)
        if status == "pass":
            ElementTree.SubElement(case, "system-out").text = reason
        elif status == "skipped":
            ElementTree.SubElement(case, "skipped", message=reason)
        else:
            ElementTree.SubElement(case, "failure", type=status, message=f"{status}: {reason}").text = reason
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
