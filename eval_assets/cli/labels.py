"""The human labelling round trip."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from eval_assets.cli.common import HERE, ProjectOption, SuiteArgument, printable

if TYPE_CHECKING:
    from eval_assets.suite import Suite

app = typer.Typer()
labels = typer.Typer(help="Send outputs to people, blinded, and take their labels back.", no_args_is_help=True)
app.add_typer(labels, name="labels")

InstrumentArgument = Annotated[str, typer.Argument(metavar="INSTRUMENT", help="An instrument of `kind: human`.")]


def _say(*lines: str) -> None:
    for line in lines:
        typer.echo(printable(line))


@labels.command("export")
def export(
    suite: SuiteArgument,
    instrument: Annotated[str, typer.Argument(metavar="INSTRUMENT", help="It is added to suite.yaml if it is new.")],
    rater: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Write a file for this person. May be repeated.")
    ] = None,
    size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Draw N items of each system. Default for a new sample: 100.")
    ] = None,
    format: Annotated[
        Literal["xlsx", "html", "csv", "label-studio"], typer.Option(help="What raters work in.")
    ] = "xlsx",
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Label this system's outputs. May be repeated.")
    ] = None,
    reading: Annotated[
        Literal["literal", "own", "overall", "preference"] | None,
        typer.Option(help="What a new instrument's raters are asked."),
    ] = None,
    show: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Also show this column of the outputs.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: labelling/SUITE in the project.")] = None,
    disagreements: Annotated[
        bool, typer.Option("--disagreements", help="Send a lead only what raters differ on, to rule on.")
    ] = False,
    project: ProjectOption = HERE,
) -> None:
    """Draw a random sample, record it, and write it blinded for each rater."""
    from eval_assets.changes import changing
    from eval_assets.labelling import ExportOptions, export_labels
    from eval_assets.release import project_at

    options = ExportOptions(format, rater or (), size, system or (), reading, show or (), out, disagreements)
    with changing(found := project_at(project), suite):
        exported = export_labels(found.suite(suite), instrument, options)
    _say(*exported.notes, *(f"Wrote {path} ({count:,} {exported.subject}s)" for path, count in exported.files.items()))
    if exported.guide:
        _say(f"Wrote {exported.guide}")
    flags = [*["--final"] * disagreements, *([] if project == HERE else ["--project", str(project)])]
    command = shlex.join(["eval-assets", "labels", "import", suite, instrument, "FILE", *flags])
    if exported.files:
        _say(f"When answers come back: {command}")


@labels.command("import")
def import_(
    suite: SuiteArgument,
    instrument: InstrumentArgument,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Sheets, a page's saved answers, or Label Studio's JSON.")
    ],
    rater: Annotated[str | None, typer.Option(metavar="NAME", help="Who filled these in, whatever they say.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let new answers replace a person's earlier ones.")
    ] = False,
    final: Annotated[bool, typer.Option("--final", help="These are a lead's rulings, and become the score.")] = False,
    project: ProjectOption = HERE,
) -> None:
    """Take back filled-in sheets, whole or in part."""
    from eval_assets.changes import changing
    from eval_assets.labelling import import_labels
    from eval_assets.release import project_at

    with changing(found := project_at(project), suite):
        loaded = found.suite(suite)
        got = import_labels(loaded, instrument, files, rater=rater, overwrite=replace, final=final)
        what = "Rulings" if final else "Labels"
        _say(f"{what}: {got.added:,} new, {got.replaced:,} replaced, {got.unchanged:,} imported before.")
        _say(*(f"Left out, {why}: {count:,}" for why, count in got.left_out.items()))
        if got.outside_sample:
            _say(f"Outside the sample, and kept until a larger --size takes them in: {got.outside_sample:,}")
        _show_progress(loaded, instrument)
    if got.added or got.replaced:
        _say(f"Commit {found.show(loaded.labels_file(instrument))} and {found.show(loaded.locks_dir)}/.")


@labels.command()
def status(suite: SuiteArgument, instrument: InstrumentArgument, project: ProjectOption = HERE) -> None:
    """Show who has labelled how much."""
    from eval_assets.changes import changing
    from eval_assets.release import project_at

    with changing(found := project_at(project), suite):
        _show_progress(found.suite(suite), instrument)


def _show_progress(suite: "Suite", instrument: str) -> None:
    from eval_assets.labelling import progress

    found = progress(suite, instrument)
    for rater, (finished, begun) in found.raters.items():
        _say(
            f"  {rater}: {finished:,} of {found.due:,} {found.subject}s finished"
            + (f", {begun:,} begun" if begun else "")
        )
    _say(f"{found.due - found.unlabelled:,} of {found.due:,} {found.subject}s have been finished by someone.")
    _say(*(f"Rulings by {lead}: {count:,}" for lead, count in found.rulings.items()))
    if found.disputed:
        _say(f"Raters differ on {found.disputed:,} of them. `labels export --disagreements` sends those to a lead.")
    if found.vanished:
        _say(f"{found.vanished:,} ratings have vanished. Restore them, or accept that with `eval-assets freeze`.")
