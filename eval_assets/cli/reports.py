"""Commands that check and explain a report."""

import typer

app = typer.Typer()
