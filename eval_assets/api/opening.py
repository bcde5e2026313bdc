"""`open_project`: adding to, running and reading the suites in a project's folder."""

import os
from dataclasses import dataclass
from typing import Any

from eval_assets import promoting
from eval_assets.api.adding import add_table
from eval_assets.api.result import Result
from eval_assets.engine import Engine, Run
from eval_assets.errors import EvalAssetsError, InputError
from eval_assets.importers.addition import adding_to
from eval_assets.launching import launch
from eval_assets.release import project_at
from eval_assets.runs import suite_nodes
from eval_assets.store import Store
from eval_assets.suite import Project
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

    def add(self, suite: str, outputs: Any, *, system: str, scores: Any = None, replace: bool = False) -> None:
        """Add one system's outputs to a suite, with their scores if it has any.

        Parameters
        ----------
        suite : str
            The name of a folder in `frozen/`.
        outputs : pandas, Polars or Arrow table
            With the columns of the suite's other outputs: `item_id`, `output`, and usually `input`.
        system : str
            The name of the system that wrote them.
        scores : table, or dict of tables by instrument
            Ratings for the suite's recorded instruments, by `item_id`. By default, they are the columns of `outputs`
            that are named for such an instrument or its criteria. `{}` adds none.
        replace : bool
            Whether these take the place of the system's outputs, unless it was promoted. Each of its items must be
            there again. Ratings of an output whose text changes are kept, and stop counting.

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
        self._project.suite(suite)
        with adding_to(self._project, suite) as addition:
            add_table(addition, outputs, scores, system.strip(), replace=replace)
