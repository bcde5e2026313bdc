"""Commands on the store."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eval_assets.cli.common import HERE, BundleOption, ProjectOption, printable, reading_bundle
from eval_assets.errors import InputError

if TYPE_CHECKING:
    from eval_assets.store import Store

app = typer.Typer()
LONGEST_CELL = 200


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL. `SHOW TABLES` lists the views.")],
    project: ProjectOption = HERE,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows whole, as JSON.")] = False,
    bundle: BundleOption = None,
) -> None:
    """Query the store, after checking it against the source files. Or query a bundle, after verifying it."""
    import duckdb

    from eval_assets.release import TABLES
    from eval_assets.sql import connect
    from eval_assets.store.catalogue import create_views

    try:
        with _checked_store(project, bundle) as store, connect() as con:
            create_views(con, store, TABLES.values())
            result = con.execute(query)
            names, rows = [column[0] for column in result.description or ()], result.fetchall()
    except duckdb.Error as error:
        raise InputError(str(error)) from None
    if as_json:
        typer.echo(json.dumps([dict(zip(names, row, strict=True)) for row in rows], indent=1, default=str))
    else:
        _print_table(names, rows)


@app.command()
def prune(
    project: ProjectOption = HERE,
    older_than: Annotated[float, typer.Option(min=0, metavar="DAYS", help="Spare anything newer.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much would go.")] = False,
) -> None:
    """Delete old derived tables. Verdicts, labels and all that a release rests on are always kept."""
    from eval_assets.release import project_at
    from eval_assets.store import Store
    from eval_assets.store.prune import delete, prunable

    paths = prunable(Store(project_at(project)), older_than)
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    for path in [] if dry_run else paths:
        delete(path)
    typer.echo(f"{'Would delete' if dry_run else 'Deleted'} {len(paths):,} files, {megabytes:,.1f} MB.")


@contextmanager
def _checked_store(project: Path, bundle: Path | None) -> Iterator["Store"]:
    from eval_assets.release import project_at
    from eval_assets.report.verify.opening import bundle_meant
    from eval_assets.runs import reverify
    from eval_assets.store import Store

    if bundle := bundle or bundle_meant(project):
        with reading_bundle(bundle) as opened:
            yield opened.snapshot.store
        return
    store = Store(project_at(project).for_reading())
    for notice in reverify(store):
        typer.echo(printable(notice), err=True)
    yield store


def _cell(value: Any) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())
    return printable(text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}...")


def _print_table(names: list[str], rows: list[tuple[Any, ...]]) -> None:
    cells = [names, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    typer.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))
