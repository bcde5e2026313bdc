"""Bringing in other tools' results."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from eval_assets.causes import Cause
from eval_assets.cli.common import HERE, ProjectOption, printable
from eval_assets.errors import InputError

if TYPE_CHECKING:
    from eval_assets.importers import Answer, Imported, Options, SystemRun
    from eval_assets.suite import Suite

app = typer.Typer()
_TABLES = "For a table, votes or Label Studio"
_VOTES_STAY = (
    "`import votes` has no --replace, since an export does not say which version of a system each vote was about. "
    "For a new version, give it a name of its own in these files. For further votes, just leave out --replace. To "
    "correct a vote, remove it from its file in the suite's ratings/ and import again without --replace."
)


class Format(StrEnum):
    inspect = "inspect"
    promptfoo = "promptfoo"
    lm_eval = "lm-eval"
    deepeval = "deepeval"
    label_studio = "label-studio"
    table = "table"
    votes = "votes"


def _for_tables(metavar: str | None, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=_TABLES)


@app.command("import")
def import_results(
    format: Annotated[Format, typer.Argument(metavar="FORMAT", help=f"One of: {', '.join(Format)}.")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Results, or folders of a tool's results.")],
    suite: Annotated[str, typer.Option(metavar="NAME", help="The suite to create, or to add to.")],
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name for each system, in order. Default: the model's.")
    ] = None,
    scale: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The scale of scores that are not 0 to 1.")
    ] = None,
    off_scale: Annotated[
        Literal["error", "missing"], typer.Option(help="What a score outside the scale is, such as -1.")
    ] = "error",
    word: Annotated[
        list[str] | None, typer.Option(metavar="WORD=SCORE", help="What a word stands for, such as partly=0.5.")
    ] = None,
    expect: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many results each file should hold.")
    ] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Accept a log that lacks some of its samples.")] = False,
    trust_rows: Annotated[
        bool, typer.Option("--trust-rows", help="Accept rows that do not give the mean which the file records.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a system that the suite has, unless it was promoted.")
    ] = False,
    rows: Annotated[list[str] | None, _for_tables("KEY", "The key under which a JSON file holds its rows.")] = None,
    column: Annotated[list[str] | None, _for_tables("NAME=HEADER", "A column, such as output=Reply.")] = None,
    criterion: Annotated[list[str] | None, _for_tables("HEADER", "A column of one criterion's scores.")] = None,
    rater: Annotated[
        list[str] | None,
        _for_tables("HEADER", "A column of one rater's scores. For votes, a name for a file's voters."),
    ] = None,
    metric: Annotated[list[str] | None, _for_tables("HEADER", "A column that is an instrument of its own.")] = None,
    kind: Annotated[Literal["human", "model"] | None, _for_tables(None, "Who gave the scores or votes.")] = None,
    instrument: Annotated[str | None, _for_tables("NAME", "The instrument's name.")] = None,
    project: ProjectOption = HERE,
) -> None:
    """Make a suite from another tool's results or a spreadsheet, or add them to one."""
    from eval_assets.importers import TOOLS, Options, import_runs, parse_words, read_runs
    from eval_assets.suite import Scale

    if scale and not -1e12 <= scale[0] < scale[1] <= 1e12:
        raise InputError("--scale takes the lowest score possible and then the highest, such as --scale 1 5.")
    columns = {name.strip(): header for name, _, header in (pair.partition("=") for pair in column or ())}
    if not all(columns.values()):
        raise InputError("--column takes our name and your header, such as --column output=Reply.")
    is_table = format in (Format.table, Format.label_studio)
    if format == Format.votes:
        if replace:
            raise InputError(_VOTES_STAY)
        if any([system, scale, word, expect, partial, trust_rows, rows, criterion, metric]):
            raise InputError("`import votes` takes only --column, --rater, --kind and --instrument.")
        options = Options(columns=columns, raters=rater or (), kind=kind, instrument=instrument)
        return _import_votes(project, suite, files, options)
    if not is_table and any([rows, column, criterion, rater, metric, kind, instrument]):
        flags = "--rows, --column, --criterion, --rater, --metric, --kind and --instrument"
        raise InputError(f"{flags} are for `import table` and `import label-studio`.")
    if word and not TOOLS[format].takes_words:
        raise InputError(f"--word is not for {format}, whose scores are numbers.")
    options = Options(
        systems=system or (),
        scale=Scale(*scale) if scale else None,
        off_scale=off_scale,
        words=parse_words(word or ()),
        expect=expect,
        partial=partial,
        trust_rows=trust_rows,
        replace=replace,
        rows=rows or (),
        columns=columns,
        criteria=criterion or (),
        raters=rater or (),
        metrics=metric or (),
        kind=kind,
        instrument=instrument,
    )
    runs, checked = read_runs(format, files, options)
    imported = import_runs(project, suite, runs, options)
    _tell(_summary(runs, imported, checked), imported.suite, imported.changed, project)


def _import_votes(project: Path, suite: str, files: list[Path], options: "Options") -> None:
    from eval_assets.importers.votes import import_votes

    imported = import_votes(project, suite, files, options)
    _tell(imported.lines, imported.suite, imported.changed, project)


def _tell(lines: list[str], suite: "Suite", changed: bool, project: Path) -> None:
    folder, place = suite.project.show(suite.dir), [] if project == HERE else ["--project", str(project)]
    wrote = f"Wrote {folder}/." if changed else f"{folder}/ has these results already."
    for line in [*lines, wrote, f"Next: {shlex.join(['eval-assets', 'run', suite.name, *place])}"]:
        typer.echo(printable(line))


def _summary(runs: "list[SystemRun]", imported: "Imported", checked: list[str]) -> list[str]:
    from eval_assets.display.units import count

    suite, lines = imported.suite, []
    for system in dict.fromkeys(run.system for run in runs):
        if answers := [answer for run in runs if run.system == system for answer in run.answers]:
            failed = sum(answer.failure is not None and not _is_scored(answer) for answer in answers)
            errors = f", of which {failed:,} ended in an error and count as missing" if failed else ""
            lines.append(f"System {system}: {count(len(answers), 'output')}{errors}")
    for name in imported.instruments.values():
        grading = suite.config.grading(name)
        criteria = ", ".join(f"{criterion} ({c.scale})" for criterion, c in grading.criteria.items())
        scores = f", {grading.scale}" if list(grading.criteria) == [name] else f" of {criteria}"
        source = suite.config.recorded(name).method or suite.config.kind(name)
        direction = ", lower is better" if grading.better == "lower" else ""
        lines.append(f"Instrument {name}: {source} scores{scores}{direction}")
    lines += [
        f"Measure {name}: the column {suite.config.instruments[name].columns_read()[0]}" for name in imported.measures
    ]
    lines += [f"Comparison {name}: {c['a']} minus {c['b']}" for name, c in imported.comparisons.items()]
    lines += checked
    return [*lines, *(f"Note: {note}" for note in imported.notes)]


def _is_scored(answer: "Answer") -> bool:
    return any(not isinstance(mark.score, Cause) for marks in answer.marks.values() for mark in marks)
