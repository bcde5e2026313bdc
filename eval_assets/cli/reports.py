"""Commands that check and explain a report."""

from pathlib import Path
from typing import Annotated

import typer

from eval_assets.cli.common import HERE, ProjectOption, SuiteArgument, printable

app = typer.Typer()
MOST_DIFFERENCES = 30


@app.command()
def verify(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="A path from here, or from the project's folder.")],
    project: ProjectOption = HERE,
) -> None:
    """Recompute a released report from its bundle alone.

    Exits 0 when all of it holds, 1 when something differs, 2 when the bundle cannot be read.
    """
    from eval_assets.report.verify import verify as check

    found = check(bundle if bundle.exists() else project / bundle)
    about = found.manifest
    if not found.differences:
        lines = [
            f"{about.suite}: verified. {found.stages} stages and the page were recomputed from {found.ratings:,} "
            f"ratings, as released at {about.made_at}.",
            f"Fingerprint: {found.fingerprint}",
        ]
    else:
        lines = [f"{about.suite}: verification failed.", *(f"  {d}" for d in found.differences[:MOST_DIFFERENCES])]
        if (more := len(found.differences) - MOST_DIFFERENCES) > 0:
            lines.append(f"  ... and {more} more.")
        if not found.same_code:
            lines.append(f"It says that another build of eval-assets made it ({about.made_by}). Check with that one.")
    typer.echo(printable("\n".join(lines)))
    raise typer.Exit(1 if found.differences else 0)


@app.command()
def explain(
    suite: SuiteArgument,
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="A gate, comparison, corrected score, SYSTEM, SYSTEM/INSTRUMENT, ladder, probe, "
            "agreement/INSTRUMENT, drift/JUDGE, or an asset.",
        ),
    ],
    project: ProjectOption = HERE,
) -> None:
    """Trace a number back to its design, rows, prompt version and source files. Exits 1 if it is not current."""
    from eval_assets.engine import Run
    from eval_assets.report.explain import explain as trace
    from eval_assets.runs import SuiteRun, reverify
    from eval_assets.store import Store
    from eval_assets.suite import Project

    store = Store(Project.at(project))
    reverify(store)
    state = store.state(suite)
    with SuiteRun(store.project, suite, Run("explain", may_spend=False), state.code_hash if state else None) as run:
        explanations = trace(run.engine, name)
    blocks = []
    for explanation in explanations:
        width = max(len(label) for label, _ in explanation.facts)
        blocks.append("\n".join([explanation.title, *(f"  {k:{width}}  {text}" for k, text in explanation.facts)]))
    typer.echo(printable("\n\n".join(blocks)))
    raise typer.Exit(0 if all(explanation.current for explanation in explanations) else 1)
