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
    """Write a working project, with two example suites. Nothing is overwritten."""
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
def freeze(suite: SuiteArgument, project: ProjectOption = HERE) -> None:
    """Accept changed or removed outputs as a new version."""
    from eval_assets.runs import reverify
    from eval_assets.stages import frozen
    from eval_assets.store import Store
    from eval_assets.suite import Project

    loaded = Project.at(project).suite(suite)
    version, differences = frozen.freeze(loaded)
    reverify(Store(loaded.project))
    for line in differences[: frozen.ROWS_NAMED]:
        typer.echo(printable(line))
    if differences:
        typer.echo(
            f"Accepted {len(differences)} as version {version}. A rating of a changed output needs its new output_hash."
        )
    else:
        typer.echo(f"No frozen output differs; {suite} stays at version {version}.")
    typer.echo(f"Commit {loaded.project.show(loaded.lock_file)}.")
