"""`open_project`: adding to, running and reading the suites in a project's folder."""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eval_assets import promoting, sql
from eval_assets.api.frames import queried
from eval_assets.api.result import Result
from eval_assets.changes import changing
from eval_assets.dataset.frozen import FROZEN, accept_outputs, frozen_outputs
from eval_assets.engine import Engine, Run
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.files import replacing, restoring_on_error
from eval_assets.importers import reading_back
from eval_assets.launching import launch
from eval_assets.readers import column_name, load_outputs
from eval_assets.release import project_at
from eval_assets.runs import suite_nodes
from eval_assets.store import Store
from eval_assets.suite import Project, Suite, slug
from eval_assets.suite.editing import with_outputs
from eval_assets.suite.roles import Promotion


def open_project(folder: str | os.PathLike[str] = ".") -> "OpenProject":
    """Open a project that `eval-assets init` or `import` has made.

    Parameters
    ----------
    folder : path
        The folder that holds `frozen/`.

    Returns
    -------
    OpenProject

    Examples
    --------
    >>> open_project("my-evals").run("support").released  # doctest: +SKIP
    True
    """
    return OpenProject(project_at(folder))


@dataclass(frozen=True)
class OpenProject:
    _project: Project

    @property
    def suites(self) -> list[str]:
        """The names of the project's suites."""
        return self._project.suite_names()

    def run(self, suite: str, *, rejudge: bool = False, candidate: str | None = None) -> Result:
        """Run a suite as `eval-assets run` does: it calls live judges, writes the report, and is in Dagster's history.

        Parameters
        ----------
        suite : str
            The name of a folder in `frozen/`.
        rejudge : bool
            Whether to judge everything in a fresh round too, and check for drift.
        candidate : str, optional
            The system that `$candidate` stands for from now on. Default: the one that was added last.

        Returns
        -------
        Result

        Raises
        ------
        EvalAssetsError
            Where the command would exit 2 or 3. Its `exit_code` says which.
        """
        if candidate is not None:
            promoting.choose_candidate(self._project, [suite], candidate)
        outcome = launch(self._project, [suite], rejudge=rejudge)
        if outcome.errors:
            error = EvalAssetsError(*outcome.errors)
            error.exit_code = outcome.exit_code
            raise error
        return self.results(suite)

    def promote(self, suite: str, *, override: str | None = None) -> Promotion:
        """Record the candidate as released, as `eval-assets promote` does. The next one is then compared with it.

        Parameters
        ----------
        suite : str
            The name of a folder in `frozen/`.
        override : str, optional
            The reason to promote a candidate whose release is withheld. It goes on the record.

        Returns
        -------
        Promotion
            The record, with `number`, `system`, `scores`, `gates` and `fingerprint`.

        Raises
        ------
        EvalAssetsError
            If the release is withheld, or the files have changed since the last run.

        Examples
        --------
        >>> if project.run("support").released:  # doctest: +SKIP
        ...     project.promote("support")
        """
        return promoting.promote(self._project, suite, override).release

    def results(self, suite: str) -> Result:
        """Give what is current, without running anything.

        Parameters
        ----------
        suite : str
            The name of a folder in `frozen/`.

        Returns
        -------
        Result
            A number whose files have changed since the last run is blocked, and says which file.
        """
        found = self._project.suite(suite)
        with Engine(found, suite_nodes(found), Store(self._project), Run("reading", may_spend=False)) as engine:
            return Result(found, engine.verify_all(reread=False))

    def add(self, suite: str, outputs: Any, *, system: str, replace: bool = False) -> None:
        """Add one system's outputs to a suite, in a file of their own under `outputs/`.

        Parameters
        ----------
        suite : str
            The name of a folder in `frozen/`.
        outputs : pandas, Polars or Arrow table
            With the columns of the suite's other outputs: `item_id`, `output`, and usually `input`.
        system : str
            The name of the system that wrote them.
        replace : bool
            Whether these take the place of outputs that were added under this name before. Each of their items must
            be there again. Ratings of an output whose text changes stop counting.

        Raises
        ------
        EvalAssetsError
            If the table is invalid, or the system has outputs already. The suite is then as it was.

        Examples
        --------
        >>> project.add("support", frame, system="v3")  # doctest: +SKIP
        """
        if not (isinstance(system, str) and system.strip()):
            raise InputError(f"`system` must be a name, such as 'v3', and not {system!r}.")
        with changing(self._project, suite), Store(self._project).lock(suite, FROZEN), sql.connect() as con:
            before = self._project.suite(suite)
            path = before.dir / "outputs" / f"{slug(system)}.jsonl"
            earlier = frozen_outputs(con, before).hashes if _has_outputs(before) else reading_back.NO_OUTPUTS
            _refuse_taken(con, earlier, before, system, path, replace=replace)
            with ExitStack() as undoing:
                for changed in (path, before.dir / "suite.yaml"):
                    undoing.enter_context(restoring_on_error(changed))
                _write(before, outputs, system, path)
                after = with_outputs(before, path)
                if replace:
                    _refuse_losses(con, earlier, after, system)
                reading_back.check(con, after, earlier, [])
                (accept_outputs if replace else frozen_outputs)(con, after)


def _has_outputs(suite: Suite) -> bool:
    for pattern in suite.config.outputs:
        with suppress(InputError):
            return bool(suite.files([pattern]))
    return suite.lock_file.exists()


def _refuse_losses(con: sql.Connection, earlier: str, suite: Suite, system: str) -> None:
    """The outputs that a new table lacks may be the ones that failed."""
    lacking = f"""SELECT item_id FROM {earlier} ANTI JOIN {load_outputs(con, suite)} USING (system, item_id)
                  WHERE system = {sql.literal(system)} ORDER BY 1"""
    if lost := [item for (item,) in con.execute(lacking).fetchall()]:
        raise InputError(
            f"The table of {system} lacks {len(lost):,} of the items that it had, such as {lost[0]!r}. Supply them. To "
            f"remove them on purpose, delete their rows from its file and run `eval-assets freeze {suite.name}`."
        )


def _refuse_taken(con: sql.Connection, frozen: str, suite: Suite, system: str, path: Path, *, replace: bool) -> None:
    own = suite.project.show(path)
    for (file,) in con.execute(f"SELECT DISTINCT file FROM {frozen} WHERE system = ?", [system]).fetchall():
        if file != own:
            raise InputError(f"{system} has outputs in {file}. Use another name, or edit that file and run `freeze`.")
        if not replace:
            raise InputError(f"{system} has outputs already. Use another name, or pass replace=True.")
    if sql.scalar(
        con, f"SELECT count(*) FROM {frozen} WHERE file = {sql.literal(own)} AND system <> {sql.literal(system)}"
    ):
        raise InputError(f"{own} holds the outputs of another system. Use another name.")


def _write(suite: Suite, frame: Any, system: str, path: Path) -> None:
    header = next((theirs for ours, theirs in suite.config.columns.items() if column_name(ours) == "system"), "system")
    with queried(frame, f"The table of {system}") as rows, replacing(path) as scratch:
        own = [name for name in rows.columns if column_name(name) == column_name(header)]
        if own and len(rows.select(sql.identifier(own[0])).distinct().fetchall()) > 1:
            raise InputError(f"The table of {system} has several systems in its column {own[0]!r}. Add each apart.")
        if not rows.limit(1).count("*").fetchall()[0][0]:
            raise InputError(f"The table of {system} has no rows.")
        others = ", ".join(sql.identifier(name) for name in rows.columns if name not in own)
        named = f"SELECT {sql.literal(system)} AS {sql.identifier(header)}, {others} FROM added"
        rows.query("added", f"COPY ({named}) TO {sql.literal(str(scratch))} (FORMAT json)")
