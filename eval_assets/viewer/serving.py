"""The server of the viewer, over a project or a bundle."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from eval_assets.release import project_at
from eval_assets.report.verify.opening import bundle_meant, opened
from eval_assets.report.verify.recomputing import confine
from eval_assets.viewer.app import build_app
from eval_assets.viewer.memory import Memory
from eval_assets.viewer.sources import BundleSource, ProjectSource, Source


@contextmanager
def viewer(project: Path, bundle: Path | None = None) -> Iterator[uvicorn.Server]:
    """A server that is yet to be run."""
    with _shown(project, bundle) as (source, memory), memory.database:
        config = uvicorn.Config(build_app(source, memory), log_level="warning", ws="none", lifespan="off")
        yield uvicorn.Server(config)


@contextmanager
def _shown(project: Path, bundle: Path | None) -> Iterator[tuple[Source, Memory]]:
    if path := bundle or bundle_meant(project):
        with opened(path) as found:
            confine((memory := Memory(found.scratch)).database, found.scratch)
            yield BundleSource(path.name, found), memory
    else:
        with TemporaryDirectory(prefix="eval-assets-") as scratch:
            yield ProjectSource(project_at(project)), Memory(Path(scratch))
