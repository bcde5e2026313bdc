"""`evaluate`: a suite's stages on tables in memory, in a project that lasts only as long as the call."""

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from eval_assets.api.frames import is_frame, queried
from eval_assets.api.result import Result
from eval_assets.dataset.frozen import FROZEN
from eval_assets.engine import Engine, Run
from eval_assets.engine.ahead import work_ahead
from eval_assets.engine.engine import plain_errors
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.instruments import KINDS
from eval_assets.judging import live_judges
from eval_assets.release import Config
from eval_assets.release.decision import invalid_inputs
from eval_assets.release.graph import stage_nodes
from eval_assets.store.store import ScratchStore
from eval_assets.suite import Project, slug
from eval_assets.suite.roles import CANDIDATE, RELEASED

SUITE = "evaluation"
_OUTPUTS, _FRAME = "outputs", ".table.parquet"
_TEMPORARY = re.compile(rf"(frozen/{SUITE}/)?suite\.yaml(, line \d+)?: |frozen/{SUITE}/|{re.escape(_FRAME)}")


def evaluate(**settings: Any) -> Result:
    """Compute a suite's scores, comparisons and gates from tables in memory.

    Parameters
    ----------
    **settings
        The keys of suite.yaml. `outputs` and `instruments` are required. A pandas, Polars or Arrow table may
        stand wherever that file takes the path of a table. A path is taken from the working directory.

    Returns
    -------
    Result
        A gate that does not pass is no error: see `Result.released`.

    Raises
    ------
    EvalAssetsError
        If a setting or a table is invalid. The message names the key or the row, and what to do.

    Notes
    -----
    It runs the same stages as `eval-assets run`, and so gives the same digits. It leaves no files and does not import
    Dagster. It therefore remembers nothing: each call is a first look, and live judges need `open_project`.
    docs/methods.md gives the statistical methods and their sources.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"item_id": range(40), "output": "An answer.", "correct": [1, 1, 1, 0] * 10})
    >>> result = evaluate(
    ...     outputs=rows,
    ...     rubric={"scale": "pass_fail", "criteria": ["correct"]},
    ...     instruments={"people": {"kind": "human", "ratings": rows}},
    ... )
    >>> result.scores["default"]["people"].estimate
    0.75
    """
    with TemporaryDirectory(prefix="eval-assets-") as scratch, _without_temporary_names(), plain_errors():
        project = Project(Path(scratch).resolve(), Config, writes_locks=False)
        frames = _write_settings(project.suite_dir(SUITE), settings)
        suite = project.suite(SUITE)
        if suite.config.roles:
            raise InputError(f"{CANDIDATE} and {RELEASED} need a project. Name the systems, or use `open_project`.")
        if live := live_judges(suite):
            raise InputError(
                f"instruments.{live[0]} judges live, and what it pays for must be kept. Use a project: `open_project`."
            )
        run = Run(uuid.uuid4().hex, may_spend=False)
        with Engine(suite, stage_nodes(suite), ScratchStore(project), run) as engine:
            _freeze(engine, frames)
            work_ahead(engine.nodes, engine.materialize, share_cores=engine.share_cores)
            records = {name: engine.materialize(name) for name in engine.nodes}
        if invalid := invalid_inputs(records):
            raise InputError(*invalid)
        stored = {path.relative_to(project.root): path.read_bytes() for path in project.store_dir.glob("[rt]*/**/*.*")}
        return Result(suite, records, stored)


def _freeze(engine: Engine, frames: Mapping[Path, Any]) -> None:
    """The first stage needs only the outputs and mostly uses one core. The other loads what the next stages need."""

    def write(path: Path) -> None:
        with queried(frames[path], path.name.removesuffix(_FRAME)) as rows:
            rows.write_parquet(str(path), compression="uncompressed")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, "scipy.special")
        # No two tables are read at once, since they may stream from one connection to a database.
        for path in (path for path in frames if path.name.startswith(_OUTPUTS)):
            write(path)
        ratings = [pool.submit(write, path) for path in frames if not path.name.startswith(_OUTPUTS)]
        engine.materialize(FROZEN)
        for written in ratings:
            written.result()


def _write_settings(folder: Path, settings: Mapping[str, Any]) -> dict[Path, Any]:
    """Write suite.yaml with a file's name in the place of each table in memory. Gives those tables, by file."""
    folder.mkdir(parents=True)
    written: dict[int, str] = {}
    frames = {}

    def path_of(table: Any, name: str) -> Any:
        if isinstance(table, list | tuple):
            return [path_of(part, f"{name}.{number}") for number, part in enumerate(table, 1)]
        if isinstance(table, str | os.PathLike):
            return str(Path(table).absolute())
        if table is not None and id(table) not in written:
            written[id(table)] = name + _FRAME
            frames[folder / written[id(table)]] = table
        return written.get(id(table))

    def located(name: Any, own: Any) -> Any:
        if not isinstance(own, Mapping):
            return own
        if "ratings" in own:
            own = {**own, "ratings": path_of(own["ratings"], f"ratings_of_{slug(str(name))}")}
        kind = next((kind for kind in KINDS if kind.settings.takes(own)), None)
        return kind.settings.with_paths_from(Path.cwd(), own) if kind else own

    plain = {**settings, "outputs": path_of(settings.get("outputs"), _OUTPUTS)}
    if isinstance(instruments := settings.get("instruments"), Mapping):
        plain["instruments"] = {name: located(name, own) for name, own in instruments.items()}
    text = yaml.safe_dump(to_jsonable_python(plain, fallback=_plain), sort_keys=False)
    (folder / "suite.yaml").write_text(text, encoding="utf-8")
    return frames


def _plain(value: Any) -> Any:
    if is_frame(value) or not hasattr(value, "tolist"):
        raise InputError(f"A setting cannot be a {type(value).__name__}. Tables go under `outputs` and `ratings`.")
    return value.tolist()


@contextmanager
def _without_temporary_names() -> Iterator[None]:
    try:
        yield
    except EvalAssetsError as error:
        raise type(error)(*(_TEMPORARY.sub("", problem) for problem in error.problems)) from None
