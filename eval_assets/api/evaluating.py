"""`evaluate`: a suite's stages on tables in memory, in a project that lasts only as long as the call."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from eval_assets.api.frames import queried
from eval_assets.errors import EvalAssetsError
from eval_assets.suite import slug

if TYPE_CHECKING:
    from eval_assets.api.result import Result

SUITE = "evaluation"
_FRAME = ".table.parquet"
_TEMPORARY = re.compile(rf"(frozen/{SUITE}/)?suite\.yaml(, line \d+)?: |frozen/{SUITE}/|{re.escape(_FRAME)}")


def evaluate(**settings: Any) -> "Result":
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
    with (
        TemporaryDirectory(prefix="eval-assets-") as scratch,
        _without_temporary_names(),
        ThreadPoolExecutor(1) as pool,
    ):
        (folder := Path(scratch, "frozen", SUITE).resolve()).mkdir(parents=True)
        settings, frames = _with_file_names(settings)
        # No two tables are read at once, since they may stream from one connection to a database.
        writing = {name + _FRAME: pool.submit(_write, frame, folder, name) for name, frame in frames.items()}
        # Loading modules and running queries take different cores, so each module is loaded beside some query.
        from eval_assets.api.one_pass import run_once

        pool.submit(import_module, "scipy.fft")
        return run_once(folder, settings, writing)


def _with_file_names(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings with a file in the place of each table in memory, and those tables by name."""
    names: dict[int, str] = {}
    frames = {}

    def path_of(table: Any, name: str) -> Any:
        if isinstance(table, list | tuple):
            return [path_of(part, f"{name}.{number}") for number, part in enumerate(table, 1)]
        if isinstance(table, str | os.PathLike):
            return str(Path(table).absolute())
        if table is None:
            return None
        frames[name := names.setdefault(id(table), name)] = table
        return name + _FRAME

    def located(name: Any, own: Any) -> Any:
        has_ratings = isinstance(own, Mapping) and "ratings" in own
        return {**own, "ratings": path_of(own["ratings"], f"ratings_of_{slug(str(name))}")} if has_ratings else own

    named = {**settings, "outputs": path_of(settings.get("outputs"), "outputs")}
    if isinstance(instruments := settings.get("instruments"), Mapping):
        named["instruments"] = {name: located(name, own) for name, own in instruments.items()}
    return named, frames


def _write(frame: Any, folder: Path, name: str) -> None:
    with queried(frame, name) as rows:
        # A whole row group is in memory while it is written, and again while it is read.
        rows.write_parquet(str(folder / (name + _FRAME)), compression="uncompressed", row_group_size=16384)


@contextmanager
def _without_temporary_names() -> Iterator[None]:
    try:
        yield
    except EvalAssetsError as error:
        raise type(error)(*(_TEMPORARY.sub("", problem) for problem in error.problems)) from None
