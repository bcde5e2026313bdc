"""For continuous integration: a Markdown summary fit for a pull request, and the gates as JUnit XML."""

import html
import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from eval_assets.report import diagnosis, figures, wording
from eval_assets.report.units import Finding
from eval_assets.stages.gates import NO_GATES
from eval_assets.suite import SuiteConfig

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


def markdown(suite: str, config: SuiteConfig | None, summary: Finding) -> str:
    """`config` is None for a suite that could not be read."""
    text = "\n\n".join(_blocks(suite, config, summary))
    if len(text) > LONGEST_SUMMARY:
        text = text[:LONGEST_SUMMARY].rpartition("\n")[0] + "\n\nThe rest is in the HTML page."
    return text + "\n"


def _blocks(suite: str, config: SuiteConfig | None, summary: Finding) -> Iterator[str]:
    yield f"## {_text(suite)}: {summary['release']}"
    yield _text(wording.headline(summary))
    if obstacles := wording.other_obstacles(summary):
        yield "\n".join(f"- {_text(reason)}" for reason in obstacles)
    if not config:
        return
    if gates := wording.gate_accounts(config, summary):
        yield _table(["Gate", "Status", "Finding"], [(gate.name, gate.status, gate.text) for gate in gates])
    if rows := [
        (f"{row.label}: {row.note}", figure.plot.units.interval(row.finding), " ".join([row.says, *row.flags]))
        for figure in figures.comparisons(config, summary)
        for row in figure.plot.rows
    ]:
        yield _table(["Comparison", f"Difference ({wording.level(config.confidence)} interval)", "Finding"], rows)
    if ladder := summary["ladder"]:
        gap = [diagnosis.gap_says(config, ladder), *wording.flags(ladder["gap"])]
        yield f"**The ladder.** {_text(' '.join(gap))}"
        if fixes := diagnosis.advice(config, ladder):
            yield "\n".join(f"1. **{fix.title}**: {fix.amount}. {_text(fix.text)}" for fix in fixes)
    if probe := summary["probe"]:
        yield f"**The probe.** {_text(' '.join([diagnosis.probe_says(config, probe), *wording.flags(probe)]))}"
    for judge, drift in summary["drift"].items():
        if drift["status"] == "fail":
            yield f"**Drift of {_text(judge)}.** {_text(drift['reason'])}"


def junit(suite: str, summary: Finding) -> str:
    """A test case for each gate. It has a failure exactly when the release is withheld."""
    cases = [(name, gate["status"], gate["reason"]) for name, gate in summary["gates"].items()]
    if obstacles := wording.other_obstacles(summary):
        cases.append(("(release)", "blocked", "\n".join(obstacles)))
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
