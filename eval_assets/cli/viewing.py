"""The command that serves the viewer, alone or beside Dagster."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from eval_assets.cli.common import HERE, ProjectOption
from eval_assets.errors import InputError
from eval_assets.viewer.addresses import DEFAULT_PORT, LOOPBACK

app = typer.Typer()


@app.command()
def view(
    bundle: Annotated[Path | None, typer.Argument(metavar="[BUNDLE]", help="Default: the project.")] = None,
    project: ProjectOption = HERE,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"Default: {DEFAULT_PORT}, or any free port if that is taken.")
    ] = None,
    inherited: Annotated[int | None, typer.Option(hidden=True, help="The socket that `start_beside` passes.")] = None,
) -> None:
    """Read the outputs behind each number, in a browser. Nothing is changed. Exits 1 if a bundle does not verify."""
    if bundle and not bundle.exists():
        bundle = project / bundle
    # It listens before the slow imports, so that a browser which is early waits and is not refused.
    with listen(port) if inherited is None else socket.socket(fileno=inherited) as listening:
        from eval_assets.viewer.serving import viewer

        # Either signal must unwind the stack, or an unpacked bundle would stay on disk.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), viewer(project, bundle) as server:

            def stop_with_parent() -> None:
                os.read(sys.stdin.fileno(), 1)
                server.should_exit = True

            if inherited is None:
                print(f"The viewer is at {_url(listening)}. Stop it with Ctrl-C.", flush=True)
            else:
                Thread(target=stop_with_parent, daemon=True).start()
            server.run([listening])


def listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, DEFAULT_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise InputError(
            f"Port {port} is not free: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None


def start_beside(project: Path) -> str:
    """Start a viewer that ends when this process does, even after `exec` or a kill. Gives its address."""
    # The viewer waits for the end of a pipe, which comes when the system closes this process's side of it.
    watched, held = os.pipe()
    os.set_inheritable(held, True)
    with listen(None) as listening:
        arguments = ["view", "--project", str(project), "--inherited", str(listening.fileno())]
        subprocess.Popen(
            [sys.executable, "-m", "eval_assets", *arguments], stdin=watched, pass_fds=[listening.fileno()]
        )
        os.close(watched)
        return _url(listening)


def _url(listening: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listening.getsockname()[1]}"
