"""Commands on the store."""

import json
from typing import Annotated, Any

import typer

from eval_assets.cli.common import HERE, ProjectOption, printable
from eval_assets.errors import InputError

app = typer.Typer()
LONGEST_CELL = 200


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL. `SHOW TABLES` lists the views.")],
    project: ProjectOption = HERE,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows whole, as JSON.")] = False,
) -> None:
    """Query the store, after checking it against the source files."""
    import duckdb

    from eval_assets.release import TABLES, project_at
    from eval_assets.runs import reverify
    from eval_assets.sql import connect
    from eval_assets.store import Store
    from eval_assets.store.catalogue import create_views

    store = Store(project_at(project).for_reading())
    for notice in reverify(store):
        typer.echo(printable(notice), err=True)
    try:
        with connect() as con:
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


def _cell(value: Any) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())
    return printable(text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}...")


def _print_table(names: list[str], rows: list[tuple[Any, ...]]) -> None:
    cells = [names, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    typer.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))
