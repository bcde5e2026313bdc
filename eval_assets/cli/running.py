"""Commands that run the graph."""

import json
import os
import signal
import sys
from typing import Annotated

import typer

from eval_assets.cli import judging, viewing
from eval_assets.cli.common import HERE, ProjectOption, complain, print_document
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.viewer.addresses import LOOPBACK, URL_VARIABLE

app = typer.Typer()


@app.command()
def run(
    suites: Annotated[list[str] | None, typer.Argument(metavar="[SUITE]...", help="Default: all.")] = None,
    project: ProjectOption = HERE,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    rejudge: Annotated[bool, typer.Option("--rejudge", help="Also judge everything in a fresh round.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate judge calls, tokens and cost.")] = False,
    candidate: Annotated[
        str | None, typer.Option(metavar="NAME", help="The system that $candidate is from now on. Default: the newest.")
    ] = None,
) -> None:
    """Run suites from frozen outputs to reports.

    Exits 0 when every suite is released, 1 when one is withheld, 2 on invalid input, 3 when judging could not finish.
    """
    if dry_run and candidate:
        raise InputError("A dry run changes nothing, so it cannot name the candidate. Leave out one of the two.")
    if dry_run:
        raise typer.Exit(judging.dry_run(project, suites or [], rejudge=rejudge, as_json=as_json))

    from eval_assets.cli.steps import showing_progress
    from eval_assets.engine.engine import plain_errors
    from eval_assets.launching import launch
    from eval_assets.promoting import choose_candidate
    from eval_assets.release import Config, project_at
    from eval_assets.runs import Outcome
    from eval_assets.suite import Project
    from eval_assets.withdrawing import withdraw_deleted_suites

    try:
        if not (project / "frozen").is_dir():
            withdraw_deleted_suites(Project(project.resolve(), Config))
        found = project_at(project)
        names = suites or found.suite_names()
        if candidate is not None:
            choose_candidate(found, names, candidate)
        with plain_errors(), showing_progress():
            outcome = launch(found, names, rejudge=rejudge)
    except EvalAssetsError as error:
        outcome = Outcome(errors={str(error): error.exit_code})
    if as_json:
        print_document(outcome.errors, suites={name: summary.to_json() for name, summary in outcome.suites.items()})
    else:
        from eval_assets.cli.summary import print_summaries

        print_summaries(outcome.suites, project, told=list(outcome.errors))
    for message in outcome.errors:
        complain(message)
    raise typer.Exit(outcome.exit_code)


@app.command()
def ui(project: ProjectOption = HERE, port: Annotated[int, typer.Option(min=1, max=65535)] = 3000) -> None:
    """Open Dagster: the webserver, the daemon that runs schedules and sensors, and the viewer that they link to."""
    from eval_assets.defs.instance import dagster_home, history
    from eval_assets.files import write_text
    from eval_assets.release import project_at
    from eval_assets.store import Store

    store = Store(project_at(project))
    # The port is held while the viewer chooses its own.
    with viewing.listen(port):
        os.environ[URL_VARIABLE] = viewer = viewing.start_beside(store.project.root)
    # The webserver and the daemon would otherwise race to create the databases.
    with history(store):
        home = dagster_home(store)
    location = {"module_name": "eval_assets.definitions", "location_name": "eval_assets"}
    write_text(home / "workspace.yaml", json.dumps({"load_from": [{"python_module": location}]}))
    os.environ.update(DAGSTER_HOME=str(home), EVAL_ASSETS_PROJECT=str(store.project.root))
    os.environ.setdefault("PYTHONWARNINGS", "ignore")
    # Started in the background of a script, Dagster would inherit an ignored SIGINT, and then never stop.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    print(
        f"Starting Dagster at http://{LOOPBACK}:{port}, and the viewer at {viewer}. Stop both with Ctrl-C.", flush=True
    )
    # From its home, Dagster finds no second dagster.yaml or [tool.dg] block to prefer.
    os.chdir(home)
    arguments = ["dev", "-w", "workspace.yaml", "--host", LOOPBACK, "--port", str(port), "--log-level", "warning"]
    os.execv(sys.executable, [sys.executable, "-m", "dagster", *arguments])


@app.command()
def worker(
    project: ProjectOption = HERE,
    name: Annotated[str, typer.Option(help="Must differ among the workers of one host.")] = "eval-assets",
    concurrency: Annotated[int, typer.Option(min=1, help="Steps at a time.")] = 1,
) -> None:
    """Run steps for a project whose execution.yaml asks for Celery."""
    from eval_assets.defs.executors import serve_steps
    from eval_assets.release import project_at

    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    serve_steps(project_at(project), name, concurrency)
