"""A run's results, for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from eval_assets.cli.common import printable
from eval_assets.digits import enough_digits, interval_text

Finding = Mapping[str, Any]
Row = Sequence[str]
MOST_SCORES = 40
_COLOURS = {
    "pass": "green",
    "released": "green",
    "inconclusive": "yellow",
    "fail": "red",
    "blocked": "red",
    "withheld": "red",
}


def _interval(finding: Finding, sign: str = "+") -> str:
    if finding["status"] == "ok":
        return interval_text(finding["estimate"], finding["low"], finding["high"], [0.0] if sign else [], sign)
    if (estimate := finding["estimate"]) is None:
        return "no interval"
    return f"{estimate:{sign}.{enough_digits([estimate, 0.0])}f} no interval"


def _support(finding: Finding, *facts: str | None) -> str:
    if finding["status"] != "ok":
        return f"blocked: {finding['reason']}"
    size = f"n={finding['n_a']} and {finding['n_b']}" if "n_a" in finding else f"n={finding['n']}"
    gaps = f"{finding['missing']} {'dropped' if finding.get('dropped') else 'missing'}" if finding["missing"] else None
    gaps = gaps or ("some outputs dropped" if finding.get("dropped") else None)
    weaknesses = [
        finding.get("not_applicable") and f"{finding['not_applicable']} with n/a",
        finding.get("mixed_graders") and "different graders",
        finding.get("targeted") and "targeted sample",
    ]
    return ", ".join(filter(None, [*facts, size, gaps, *weaknesses]))


def _scores(summary: Finding) -> Iterator[Row]:
    rows = [
        (f"{s}, {name}", _interval(f, ""), _support(f)) for s, by in summary["scores"].items() for name, f in by.items()
    ]
    yield from rows[:MOST_SCORES]
    if len(rows) > MOST_SCORES:
        yield f"and {len(rows) - MOST_SCORES} more", "", "in the report and in --json"
    for name, found in summary.get("corrected", {}).items():
        yield (
            f"{name} (corrected)",
            _interval(found, ""),
            _support(found, None if found.get("used_judge") else "labels only"),
        )


def _comparisons(summary: Finding) -> Iterator[Row]:
    for name, found in summary["comparisons"].items():
        design = f"{found['design']} ({found['basis']})"
        if found["basis"] == "declared" and found["content_says"] not in (None, found["design"]):
            design = f"{found['design']} (declared; the content says {found['content_says']})"
        yield name, _interval(found), _support(found, design)


def _ladder(summary: Finding) -> Iterator[Row]:
    def noise(found: Finding) -> str:
        return "established" if found.get("established") else "within noise"

    if ladder := summary["ladder"]:
        yield "gap", _interval(ladder["gap"]), _support(ladder["gap"], noise(ladder["gap"]))
        for step in ladder["steps"] if ladder["gap"]["status"] == "ok" else ():
            changes = " and ".join(step["changes"]) + (" (confounded)" if step["confounded"] else "")
            facts = f"{changes or 'no change'}: {step['down']} down, {step['up']} up, {noise(step)}"
            yield f"{step['from']} to {step['to']}", _interval(step), facts
        if family := ladder["family_effect"]:
            yield (
                "family effect",
                _interval(family),
                family["verdict"] if family["status"] == "ok" else _support(family),
            )
        if sampling := ladder.get("sampling_effect"):
            yield "due to sampling", _interval(sampling), "the judge on the whole suite, minus on the targeted sample"
        if people := ladder["gap"].get("reference"):
            yield (
                f"pairwise agreement, {people['instrument']}",
                _interval(people["pairwise"], ""),
                people["warning"] or "",
            )
    if probe := summary["probe"]:
        yield "restyling probe", _interval(probe), _support(probe, noise(probe))


def _once(label: str, detail: str, said: dict[str, str]) -> str:
    """One cause may block many numbers. `said` maps each sentence so far to what stands for it from then on."""
    if (reason := detail.removeprefix("blocked: ")) in said:
        return detail.replace(reason, said[reason])
    if detail != reason or reason.endswith("."):
        said[reason] = f"as for {label}"
    return detail


def _print_table(console: Console, rows: Iterable[Row]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(overflow="fold")
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell), _COLOURS.get(cell, "") if i == 1 else "") for i, cell in enumerate(row)))
    for line in console.render_lines(table, console.options.update_width(console.width - 4), pad=False):
        text = Text.assemble("    ", *((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text)


def print_summaries(suites: Mapping[str, Finding], project: Path, told: Sequence[str]) -> None:
    """`told` are errors that are printed apart, and need not be repeated for each number that they block."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 140
    for name, summary in suites.items():
        release = summary["release"]
        note = f" ({summary['note']})" if summary.get("note") and release == "released" else ""
        console.print(Text.assemble((printable(name), "bold"), ": ", (release, f"bold {_COLOURS[release]}"), note))
        said = dict.fromkeys(told, "see the error below")
        sections = {
            "Scores": _scores(summary),
            "Comparisons (a minus b)": _comparisons(summary),
            "Judge versus people": _ladder(summary),
            "Drift": (
                (judge, (d.get("gate") or d)["status"], (d.get("gate") or d)["reason"])
                for judge, d in summary.get("drift", {}).items()
            ),
            "Gates": ((gate, found["status"], found["reason"]) for gate, found in summary["gates"].items()),
        }
        for title, rows in sections.items():
            if shown := [(label, value, _once(label, detail, said)) for label, value, detail in rows]:
                console.print(Text(f"  {title}", "bold"))
                _print_table(console, shown)
        for reason in summary["withheld_because"]:
            if not any(earlier in reason or reason in earlier for earlier in said):
                console.print(Text(f"  {printable(reason)}"))
        page = project / "reports" / name / ("report.html" if release == "released" else "withheld.html")
        console.print(Text(f"  {printable(str(page))}\n" if page.exists() else ""), soft_wrap=True)
