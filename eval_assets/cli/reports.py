"""Commands that check and explain a report."""

from pathlib import Path
from typing import Annotated

import typer

from eval_assets.cli.common import HERE, BundleOption, ProjectOption, SuiteOrBundleArgument, printable

app = typer.Typer()


@app.command()
def verify(
    bundle: Annotated[
        Path,
        typer.Argument(
            metavar="BUNDLE",
            help="A bundle, or a page with bundle.zip beside it: a path from here, or from the project's folder.",
        ),
    ],
    page: Annotated[
        Path | None, typer.Option(help="The page to check against the bundle. Default: a report.html beside it.")
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Recompute a released report from its bundle alone.

    Exits 0 when all of it holds, 1 when something differs, 2 when the bundle cannot be read. For a bundle of another
    build, bounds and decisions that today's methods would change are listed, and do not fail it.
    """
    from eval_assets.report.verify import verify as check
    from eval_assets.report.verify.account import account

    def located(path: Path) -> Path:
        return path if path.exists() else project / path

    found = check(located(bundle), page and located(page))
    typer.echo(printable("\n".join(account(found))))
    raise typer.Exit(1 if found.differences else 0)


@app.command()
def explain(
    suite: SuiteOrBundleArgument,
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="A gate, comparison, corrected score, SYSTEM, SYSTEM/INSTRUMENT, ladder, probe, "
            "agreement/INSTRUMENT, drift/JUDGE, or an asset.",
        ),
    ],
    project: ProjectOption = HERE,
    bundle: BundleOption = None,
) -> None:
    """Trace a number back to its design, rows, prompt version and source files. Exits 1 if it is not current."""
    from eval_assets.cli.reading import current_snapshot
    from eval_assets.report.explain import explain as trace

    with current_snapshot(project, suite, bundle) as (snapshot, inputs):
        explanations = trace(snapshot, inputs, name)
    blocks = []
    for explanation in explanations:
        width = max(len(label) for label, _ in explanation.facts)
        blocks.append("\n".join([explanation.title, *(f"  {k:{width}}  {text}" for k, text in explanation.facts)]))
    typer.echo(printable("\n\n".join(blocks)))
    raise typer.Exit(0 if all(explanation.current for explanation in explanations) else 1)
