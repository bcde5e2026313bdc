"""Bringing in other tools' results."""

import typer

app = typer.Typer()
