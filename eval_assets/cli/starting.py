"""Commands that start a project and freeze its outputs."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from eval_assets.cli.common import HERE, ProjectOption, SuiteArgument, printable

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Default: the project's folder.")] = None,
    project: ProjectOption = HERE,
) -> None:
    """Write a working project, with three example suites. Nothing is overwritten."""
    from eval_assets.template import write_project

    folder = folder or project
    for kept in write_project(folder):
        typer.echo(f"Kept the {kept} that was there.")
    where = "" if folder == HERE else f"cd {printable(shlex.quote(str(folder)))} && "
    typer.echo(f"Wrote a project in {printable(str(folder.resolve()))}. Try it: {where}eval-assets run")


@app.command()
def schema(project: ProjectOption = HERE) -> None:
    """Print the JSON Schema of suite.yaml, for editors."""
    from eval_assets.template import suite_schema

    typer.echo(suite_schema(), nl=False)


@app.command()
def freeze(
    suite: SuiteArgument,
    reworded: Annotated[
        bool, typer.Option("--reworded", help="Keep the ratings of questions that were reworded but mean the same.")
    ] = False,
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Do not bring back lost lock files: this is a new suite under an old name.")
    ] = False,
    project: ProjectOption = HERE,
) -> None:
    """Accept changed or removed outputs as a new version, and the loss of ratings that are gone."""
    from eval_assets.changes import changing
    from eval_assets.release import freezing, project_at

    found = project_at(project)
    with changing(found, suite):
        said = freezing.freeze(found.suite(suite), reworded=reworded, afresh=afresh)
    for line in [*said, f"Commit frozen.lock and locks/ in {found.show(found.suite_dir(suite))}."]:
        typer.echo(printable(line))
