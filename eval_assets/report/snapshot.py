"""A suite's results at one moment, for reading. They may come from a project's store or from a bundle."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from eval_assets import sql
from eval_assets.analyses.analysis import Findings
from eval_assets.dataset.frozen import FROZEN
from eval_assets.engine import Inputs, Need, Run, Standing
from eval_assets.release.decision import Summary
from eval_assets.report.accounts import NOT_RUN
from eval_assets.report.publish import summary_of
from eval_assets.store import Record, Store
from eval_assets.suite import Suite

READING = Run("reading", may_spend=False)


@dataclass(frozen=True)
class Snapshot:
    suite: Suite
    store: Store
    standings: Mapping[str, Standing]

    @classmethod
    def of_project(cls, suite: Suite, store: Store, standings: Mapping[str, Standing]) -> Self:
        has_run = store.state(suite.name) or isinstance(standings[FROZEN], Record)
        return cls(suite, store, standings if has_run else dict.fromkeys(standings, NOT_RUN))

    @cached_property
    def summary(self) -> Summary:
        return summary_of(self.suite, self.standings)

    @property
    def findings(self) -> Findings:
        assert self.summary.findings, "A suite that cannot be read has no snapshot."
        return self.summary.findings

    def inputs(self, con: sql.Connection) -> Inputs:
        """The assets that are current, and no others."""
        current = {asset: record for asset, record in self.standings.items() if isinstance(record, Record)}
        return Inputs(con, self.store, self.suite, READING, list(map(Need, current)), current)
