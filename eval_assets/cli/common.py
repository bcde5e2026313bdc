"""What all commands share."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from eval_assets.errors import EvalAssetsError

ProjectOption = Annotated[Path, typer.Option("--project", metavar="DIR", help="The project's folder.")]
SuiteArgument = Annotated[str, typer.Argument(metavar="SUITE", help="The name of a folder in frozen/.")]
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


class PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (EvalAssetsError, OSError) as error:
            complain(str(error))
            raise typer.Exit(getattr(error, "exit_code", EvalAssetsError.exit_code)) from None
