"""Running a suite's stages once, in a scratch project, with no locks and no Dagster."""

import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from eval_assets.api.frames import is_frame
from eval_assets.api.result import Result
from eval_assets.engine import Engine, Run
from eval_assets.engine.ahead import work_ahead
from eval_assets.engine.engine import plain_errors
from eval_assets.errors import InputError
from eval_assets.instruments import KINDS
from eval_assets.judging import live_judges
from eval_assets.release import Config
from eval_assets.release.decision import invalid_inputs
from eval_assets.release.graph import stage_nodes
from eval_assets.store import Record
from eval_assets.store.store import ScratchStore
from eval_assets.suite import Project
from eval_assets.suite.roles import CANDIDATE, RELEASED


def run_once(folder: Path, settings: Mapping[str, Any], writing: Mapping[str, Future[None]]) -> Result:
    """`folder` is the suite's, and each of `writing` ends when the file of that name is there."""
    with plain_errors():
        project = Project(folder.parents[1], Config, writes_locks=False)
        (folder / "suite.yaml").write_text(_as_yaml(settings), encoding="utf-8")
        suite = project.suite(folder.name)
        if suite.config.roles:
            raise InputError(f"{CANDIDATE} and {RELEASED} need a project. Name the systems, or use `open_project`.")
        if live := live_judges(suite):
            raise InputError(
                f"instruments.{live[0]} judges live, and what it pays for must be kept. Use a project: `open_project`."
            )
        run = Run(uuid.uuid4().hex, may_spend=False)
        with Engine(suite, stage_nodes(suite), ScratchStore(project), run) as engine:
            records = _materialize_all(engine, writing)
        if invalid := invalid_inputs(records):
            raise InputError(*invalid)
        stored = {path.relative_to(project.root): path.read_bytes() for path in project.store_dir.glob("[rt]*/**/*.*")}
        return Result(suite, records, stored)


def _materialize_all(engine: Engine, writing: Mapping[str, Future[None]]) -> dict[str, Record]:
    done: dict[str, Record] = {}

    def materialize(name: str) -> Record:
        if name not in done:
            # The outputs are frozen while the ratings are still being written.
            for file in filter(writing.__contains__, engine.nodes[name].patterns):
                writing[file].result()
            done[name] = engine.materialize(name, trusted=done)
        return done[name]

    work_ahead(engine.nodes, materialize, share_cores=engine.share_cores)
    return {name: materialize(name) for name in engine.nodes}


def _as_yaml(settings: Mapping[str, Any]) -> str:
    def located(own: Any) -> Any:
        kind = next((kind for kind in KINDS if isinstance(own, Mapping) and kind.settings.takes(own)), None)
        return kind.settings.with_paths_from(Path.cwd(), own) if kind else own

    if isinstance(instruments := settings.get("instruments"), Mapping):
        settings = {**settings, "instruments": {name: located(own) for name, own in instruments.items()}}
    return yaml.safe_dump(to_jsonable_python(settings, fallback=_plain), sort_keys=False)


def _plain(value: Any) -> Any:
    if is_frame(value) or not hasattr(value, "tolist"):
        raise InputError(f"A setting cannot be a {type(value).__name__}. Tables go under `outputs` and `ratings`.")
    return value.tolist()
