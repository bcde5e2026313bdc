"""What all commands share."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from eval_assets.errors import EvalAssetsError, interruptible

if TYPE_CHECKING:
    from eval_assets.report.verify.opening import OpenBundle

ProjectOption = Annotated[Path, typer.Option("--project", metavar="DIR", help="The project's folder.")]
SuiteArgument = Annotated[str, typer.Argument(metavar="SUITE", help="The name of a folder in frozen/.")]
SuiteOrBundleArgument = Annotated[
    str, typer.Argument(metavar="SUITE", help="The name of a suite, or the path of its bundle.")
]
BundleOption = Annotated[
    Path | None,
    typer.Option("--bundle", metavar="ZIP", help="Read this bundle. Default: the one here, if there is no project."),
]
HERE = Path()
SCHEMA_VERSION = 1


def printable(text: str) -> str:
    """Users' text with no control character left that a terminal would obey."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def print_document(errors: Collection[str], **fields: Any) -> None:
    """What `run --json` prints."""
    error = {"error": "\n".join(errors)} if errors else {}
    typer.echo(json.dumps({"schema_version": SCHEMA_VERSION, **fields, **error}, indent=1))


def complain(message: str) -> None:
    typer.echo(f"Error: {printable(message)}", err=True)


@contextmanager
def reading_bundle(path: Path) -> Iterator["OpenBundle"]:
    from eval_assets.report.verify.opening import opened

    with opened(path) as bundle:
        for notice in bundle.short_notices():
            typer.echo(printable(notice), err=True)
        yield bundle


class PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            with interruptible():
                return super().invoke(ctx)
        except (EvalAssetsError, OSError) as error:
            complain(str(error))
            raise typer.Exit(getattr(error, "exit_code", EvalAssetsError.exit_code)) from None
