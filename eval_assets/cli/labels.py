"""The human labelling round trip."""

import typer

app = typer.Typer()
