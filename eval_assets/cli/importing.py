"""Bringing in other tools' results."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from eval_assets.cli.common import HERE, ProjectOption, printable
from eval_assets.errors import InputError

if TYPE_CHECKING:
    from eval_assets.importers import Imported
    from eval_assets.importers.runs import Run

app = typer.Typer()


class Format(StrEnum):
    inspect = "inspect"
    promptfoo = "promptfoo"
    lm_eval = "lm-eval"
    table = "table"


@app.command("import")
def import_results(
    format: Annotated[Format, typer.Argument(metavar="FORMAT", help="inspect, promptfoo, lm-eval or table.")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Results, or folders of a tool's results.")],
    suite: Annotated[str, typer.Option(metavar="NAME", help="The suite to create, or to add to.")],
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name for each system, in order. Default: the model's.")
    ] = None,
    scale: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The scale of scores that are not 0 to 1.")
    ] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Accept a log that lacks some of its samples.")] = False,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME=HEADER", help="For a table: a column, such as output=Reply.")
    ] = None,
    criterion: Annotated[
        list[str] | None, typer.Option(metavar="HEADER", help="For a table: a column of scores. May be repeated.")
    ] = None,
    kind: Annotated[Literal["human", "model"] | None, typer.Option(help="For a table: who gave the scores.")] = None,
    instrument: Annotated[str | None, typer.Option(metavar="NAME", help="For a table: the instrument's name.")] = None,
    project: ProjectOption = HERE,
) -> None:
    """Make a suite from another tool's results or a spreadsheet, or add them to one."""
    from eval_assets.importers import import_runs, read_runs, table, tools
    from eval_assets.importers.table_columns import TableOptions

    if scale and not -1e12 <= scale[0] < scale[1] <= 1e12:
        raise InputError("--scale takes the lowest score possible and then the highest, such as --scale 1 5.")
    if format == Format.table:
        columns = {name.strip(): header for name, _, header in (pair.partition("=") for pair in column or ())}
        if not all(columns.values()):
            raise InputError("--column takes our name and your header, such as --column output=Reply.")
        runs = table.read(files, TableOptions(columns, criterion or (), scale, kind, instrument))
        tools.rename(runs, system or ())
    elif column or criterion or kind or instrument:
        raise InputError("--column, --criterion, --kind and --instrument are for `import table`.")
    else:
        runs = read_runs(format, files, system or (), partial=partial)
    imported = import_runs(project, suite, runs, scale)
    place = [] if project == HERE else ["--project", str(project)]
    for line in [*_summary(runs, imported), f"Next: {shlex.join(['eval-assets', 'run', suite, *place])}"]:
        typer.echo(printable(line))


def _summary(runs: "list[Run]", imported: "Imported") -> list[str]:
    from eval_assets.report.units import count

    suite, lines = imported.suite, []
    for system in dict.fromkeys(run.system for run in runs):
        if answers := [answer for run in runs if run.system == system for answer in run.answers]:
            failed = sum(answer.failure is not None for answer in answers)
            errors = f", of which {failed:,} ended in an error and count as missing" if failed else ""
            lines.append(f"System {system}: {count(len(answers), 'output')}{errors}")
    for name in imported.instruments.values():
        grading = suite.config.grading(name)
        criteria = ", ".join(f"{criterion} ({c.scale})" for criterion, c in grading.criteria.items())
        scores = f", {grading.scale}" if list(grading.criteria) == [name] else f" of {criteria}"
        lines.append(f"Instrument {name}: {suite.config.kind(name)} scores{scores}")
    lines += [f"Comparison {name}: {c['a']} minus {c['b']}" for name, c in imported.comparisons.items()]
    lines += [f"Note: {note}" for note in imported.notes]
    folder = suite.project.show(suite.dir)
    changed = imported.files or any(not run.answers for run in runs)
    return [*lines, f"Wrote {folder}/." if changed else f"{folder}/ has these results already."]
