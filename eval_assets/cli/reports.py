"""Commands that check and explain a report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eval_assets.cli.common import HERE, BundleOption, ProjectOption, printable, reading_bundle
from eval_assets.errors import InputError

if TYPE_CHECKING:
    from eval_assets.report.snapshot import Snapshot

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
    suite: Annotated[str, typer.Argument(metavar="SUITE", help="The name of a suite, or the path of its bundle.")],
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
    from eval_assets.report.explain import explain as trace
    from eval_assets.sql import connect

    with _reading(project, suite, bundle) as snapshot, connect() as con:
        explanations = trace(snapshot, snapshot.inputs(con), name)
    blocks = []
    for explanation in explanations:
        width = max(len(label) for label, _ in explanation.facts)
        blocks.append("\n".join([explanation.title, *(f"  {k:{width}}  {text}" for k, text in explanation.facts)]))
    typer.echo(printable("\n\n".join(blocks)))
    raise typer.Exit(0 if all(explanation.current for explanation in explanations) else 1)


@contextmanager
def _reading(project: Path, suite: str, bundle: Path | None) -> Iterator["Snapshot"]:
    from eval_assets.release import project_at
    from eval_assets.report.snapshot import Snapshot
    from eval_assets.report.verify.opening import bundle_meant
    from eval_assets.runs import SuiteRun, reverify
    from eval_assets.store import Store

    is_path = suite.lower().endswith(".zip") and not (project / "frozen" / suite).is_dir()
    if bundle := Path(suite) if is_path else bundle or bundle_meant(project, suite):
        with reading_bundle(bundle) as snapshot:
            if not is_path and suite != snapshot.suite.name:
                raise InputError(f"{bundle} is a bundle of the suite {snapshot.suite.name!r}, and not of {suite!r}.")
            yield snapshot
        return
    store = Store(project_at(project).for_reading())
    reverify(store)
    with SuiteRun.checking(store.project, suite) as run:
        yield Snapshot(run.suite, run.store, run.engine.verify_all())
