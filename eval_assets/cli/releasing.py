"""The command that records a release."""

from typing import Annotated

import typer

from eval_assets.cli.common import HERE, ProjectOption, SuiteArgument, printable

app = typer.Typer()


@app.command()
def promote(
    suite: SuiteArgument,
    project: ProjectOption = HERE,
    override: Annotated[
        str | None, typer.Option(metavar="REASON", help="Promote although the release is withheld. This is recorded.")
    ] = None,
) -> None:
    """Record the candidate as released, so that the next one is compared with it.

    Exits 0 when it is promoted, 1 when its release is withheld or not current, 2 on invalid input.
    """
    from eval_assets import promoting
    from eval_assets.release import project_at

    found = project_at(project)
    done = promoting.promote(found, suite, override)
    release = done.release
    lines = [f"{release.system} is already release {release.number} of {suite}. Nothing was changed."]
    if done.is_new:
        how = f", by override: {release.override}" if release.override else ""
        lines = [
            f"{release.system} is now release {release.number} of {suite}{how}.",
            f"Its report and bundle are kept in {found.show(done.folder)}/.",
            f"Commit {found.show(found.suite_dir(suite))}/, so that every clone compares the next candidate with it.",
        ]
    typer.echo(printable("\n".join(lines)))
