"""A run's results, for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from eval_assets.analyses import ANALYSES
from eval_assets.cli.common import printable
from eval_assets.display.pieces import Line
from eval_assets.display.repeats import Told
from eval_assets.release.decision import NO_GATES, Summary

Row = Sequence[str]
_COLOURS = {
    "pass": "green",
    "released": "green",
    "inconclusive": "yellow",
    "fail": "red",
    "blocked": "red",
    "withheld": "red",
}


def _sections(summary: Summary) -> Iterator[tuple[str, Iterable[Line]]]:
    if found := summary.findings:
        yield from ((analysis.title, analysis.lines(found)) for analysis in ANALYSES)
    yield "Gates", (Line(name, gate.status, gate.waived or gate.reason) for name, gate in summary.gates.items())


def _once(label: str, detail: str, said: dict[str, str], told: Told) -> str:
    """One cause may block many numbers. `said` maps each sentence so far to what stands for it from then on."""
    if (reason := detail.removeprefix("blocked: ")) in said:
        return detail.replace(reason, said[reason])
    if detail != reason or reason.endswith("."):
        said[reason] = f"as for {label}"
    return detail if detail == reason else f"blocked: {told.once(reason)}"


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


def open_console() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 140
    return console


def print_section(console: Console, title: str, lines: Iterable[Line], said: dict[str, str]) -> None:
    told = Told()
    if shown := [(label, value, _once(label, detail, said, told)) for label, value, detail in lines]:
        console.print(Text(f"  {printable(title)}", "bold"))
        _print_table(console, shown)


def print_summaries(suites: Mapping[str, Summary], project: Path, told: Sequence[str]) -> None:
    """`told` are errors that are printed apart, and need not be repeated for each number that they block."""
    console = open_console()
    for name, summary in suites.items():
        release = summary.release
        note = f" ({NO_GATES})" if summary.released and not summary.gates else ""
        console.print(Text.assemble((printable(name), "bold"), ": ", (release, f"bold {_COLOURS[release]}"), note))
        for sentence in summary.standing():
            console.print(Text(f"  {printable(sentence)}"))
        said = dict.fromkeys(told, "see the error below")
        for title, rows in _sections(summary):
            print_section(console, title, rows, said)
        for reason in summary.withheld_because:
            if not any(earlier in reason or reason in earlier for earlier in said):
                console.print(Text(f"  {printable(reason)}"))
        page = project / "reports" / name / ("report.html" if release == "released" else "withheld.html")
        console.print(Text(f"  {printable(str(page))}\n" if page.exists() else ""), soft_wrap=True)
