"""The `eval-assets` command. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys

import typer

from eval_assets.cli import (
    auditing,
    diffing,
    importing,
    judging,
    labels,
    releasing,
    reports,
    running,
    starting,
    storage,
    viewing,
)
from eval_assets.cli.common import PlainErrors
from eval_assets.cli.streams import never_failing

app = typer.Typer(
    cls=PlainErrors,
    help="Honest intervals and release gates for LLM evaluations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (starting, running, viewing, diffing, releasing, importing, labels, judging, auditing, reports, storage):
    app.add_typer(module.app)


def main() -> None:
    # Importing Dagster makes a million objects that live to the end, which the collector would walk again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # No matrix here is large. The threads that NumPy would start for them spin, and keep `run` from forking.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout, sys.stderr = map(never_failing, (sys.stdout, sys.stderr))
    app()
