"""What `evaluate` and a project's runs give back."""

import html
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from eval_assets import sql
from eval_assets.analyses import ANALYSES
from eval_assets.analyses.changes.diffing import Diff, diff
from eval_assets.engine import Inputs, Need, Run, Standing
from eval_assets.errors import InputError, StoreError
from eval_assets.release import TABLES
from eval_assets.release.gates import GateResult
from eval_assets.report.publish import shown_document, summary_of
from eval_assets.results import Json
from eval_assets.store import Record, Store
from eval_assets.store.catalogue import create_views, views
from eval_assets.store.record import now
from eval_assets.store.tables import STAMP
from eval_assets.suite import Suite
from eval_assets.suite.names import suggestion

if TYPE_CHECKING:
    import pandas as pd

_ANALYSES = {analysis.key: analysis for analysis in ANALYSES}


class Result:
    """The results of one suite, as they were when this was made. In a notebook it shows as the report.

    Attributes
    ----------
    released : bool
        Whether every gate passes and nothing is blocked.
    withheld_because : list of str
        A sentence for each obstacle.
    candidate, baseline : str or None
        The systems that `$candidate` and `$released` stood for.
    unchecked : list of str
        The systems that no gate covers.
    gates : dict
        By name, each with `status`, `reason`, `estimate`, `low`, `high` and `more_items`.
    scores, comparisons, ladder, agreement, ...
        One for each analysis, under its key in `run --json`. They are frozen objects with the same fields as there.

    Examples
    --------
    >>> result.comparisons["new_vs_old"].low, result.scores["new"]["judge"].estimate  # doctest: +SKIP
    """

    def __init__(
        self, suite: Suite, standings: Mapping[str, Standing], files: Mapping[Path, bytes] | None = None
    ) -> None:
        """`files` are those of a store that no longer exists on disk."""
        self._suite, self._standings, self._files = suite, standings, files
        self._records = {asset: record for asset, record in standings.items() if isinstance(record, Record)}
        self._summary = summary_of(suite, standings)
        self.released: bool = self._summary.released
        self.withheld_because: list[str] = self._summary.withheld_because
        self.gates: dict[str, GateResult] = self._summary.gates
        self.candidate: str | None = suite.config.roles.candidate if suite.config.roles else None
        self.baseline: str | None = suite.config.roles.released if suite.config.roles else None
        self.unchecked: list[str] = self._summary.unchecked

    def __getattr__(self, name: str) -> Any:
        if name not in _ANALYSES or not self._summary.findings:
            raise AttributeError(f"A Result has no {name!r}. {suggestion(name, _ANALYSES)}")
        return self._summary.findings.of(_ANALYSES[name])

    def __reduce__(self) -> tuple[Any, ...]:
        # The summary holds the suite's graph, whose functions cannot be pickled.
        return Result, (self._suite, self._standings, self._files)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_ANALYSES]

    def __repr__(self) -> str:
        gates = "".join(f", {name}: {gate.status}" for name, gate in self.gates.items())
        return f"<Result of {self._suite.name}: {self._summary.release}{gates}>"

    def to_dict(self) -> Json:
        """Give the suite's part of `eval-assets run --json`, as plain values."""
        return self._summary.to_json()

    def table(self, view: str) -> "pd.DataFrame":
        """Give the suite's rows of one view of the store.

        Parameters
        ----------
        view : str
            Such as "items", "ratings", "intervals" or "flips". docs/storage.md lists them.

        Returns
        -------
        pandas.DataFrame
            The rows behind this result, even if the project has been run again since. Rows of items are sorted, from
            the first column to the last, but "changes" and "disagreements" have the worst first.

        Examples
        --------
        >>> result.table("items").query("score == 0")[["system", "item_id", "output"]]  # doctest: +SKIP
        """
        with self._opened() as inputs:
            if view not in (known := views(inputs.store, TABLES.values())):
                raise InputError(f"There is no view {view!r}. {suggestion(view, known)}")
            create_views(inputs.con, inputs.store, TABLES.values())
            suite, versions = sql.literal(self._suite.name), (record.version for record in self._records.values())
            inputs.con.execute(
                f"""CREATE OR REPLACE VIEW current_versions AS
                    SELECT {suite} AS suite, unnest({sql.literals(self._records)}) AS asset,
                           unnest({sql.literals(versions)}) AS version, '{now()}'::TIMESTAMP AS as_of"""
            )
            rows = inputs.con.sql(f"FROM {view} WHERE suite = {suite}")
            # Several cores write and read the rows of many items, in an order that differs each time.
            has_own_order = any(view in table.views for table in TABLES.values())
            if "item_id" in rows.columns and not has_own_order:
                rows = rows.order(", ".join(sql.identifier(name) for name in rows.columns if name not in STAMP))
            return rows.df()

    def diff(self, comparison: str | None = None) -> Diff:
        """Give the items of a paired comparison, worst first, as `eval-assets diff` does.

        Parameters
        ----------
        comparison : str, optional
            It may be left out if the suite has only one.

        Returns
        -------
        Diff
            The counts `worse`, `better` and `same`, and `items` with both outputs and the graders' reasons.

        Raises
        ------
        EvalAssetsError
            If the comparison is unknown, not paired or not current.

        Examples
        --------
        >>> worst = result.diff("new_vs_old").items[0]  # doctest: +SKIP
        >>> worst.input, worst.a.output, worst.b.output  # doctest: +SKIP
        """
        assert self._summary.findings
        with self._opened() as inputs:
            return diff(self._summary.findings, inputs, comparison)

    def to_html(self) -> str:
        """Give the report as one page. Only the page that a run writes has a bundle and a fingerprint."""
        from eval_assets.report.pages import render

        with self._opened() as inputs:
            return render(shown_document(self._suite, self._standings, inputs))

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and the notebook's apart.
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.to_html())}" style="width:100%;height:800px;border:0"></iframe>'
        )

    @contextmanager
    def _opened(self) -> Iterator[Inputs]:
        with TemporaryDirectory(prefix="eval-assets-") as scratch, sql.connect() as con:
            project = self._suite.project if self._files is None else replace(self._suite.project, root=Path(scratch))
            for name, content in (self._files or {}).items():
                (project.root / name).parent.mkdir(parents=True, exist_ok=True)
                (project.root / name).write_bytes(content)
            store, records = Store(project), self._records
            if not all(store.table_file(name, r.version).exists() for r in records.values() for name in r.tables):
                raise StoreError("The rows of this result have been pruned or deleted. Run the suite for a new one.")
            yield Inputs(con, store, self._suite, Run("reading"), list(map(Need, records)), records)
