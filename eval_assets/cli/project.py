"""Commands that start a project and freeze its outputs."""

import typer

from eval_assets.cli.common import HERE, ProjectOption, SuiteArgument, printable

app = typer.Typer()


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
