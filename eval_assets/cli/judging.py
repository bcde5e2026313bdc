"""Commands for live judges."""

import typer

app = typer.Typer()
