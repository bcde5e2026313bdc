"""Makes Dagster show what the store does, after every run and at each look of the sensor.

Dagster has no way to take a materialization back, and an asset's page shows the metadata of its latest one. So an
asset that no longer counts gets a newer one, which holds only the reason, and its checks fail.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData

from eval_assets.defs.graph import CURRENT, DEFINITIONS, RELOAD, Place, SuiteGraph
from eval_assets.defs.keys import SUITE_FILE
from eval_assets.defs.markdown import as_text
from eval_assets.defs.metadata import describe
from eval_assets.engine import CheckSpec
from eval_assets.engine.engine import Standing, plain_errors
from eval_assets.errors import EvalAssetsError
from eval_assets.report import REPORT
from eval_assets.runs import SuiteRun
from eval_assets.store import Check, Record, Store
from eval_assets.suite import Project
from eval_assets.suite.names import readable
from eval_assets.withdrawing import withdraw_deleted_suites, withdraw_suite

DATA_VERSION_TAG = "dagster/data_version"
INPUT_VERSION_TAG = "dagster/input_data_version/"
VERSION_TAG = "eval_assets/version"
WITHDRAWN = "withdrawn"
STATUS = "status"
_GOING = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


def outcome_of(spec: CheckSpec, standing: Standing) -> dict[str, Any]:
    """A check's outcome, as Dagster's results and evaluations both take it."""
    if isinstance(standing, str):
        return {"passed": False, "description": as_text(standing), "severity": dg.AssetCheckSeverity.ERROR}
    if spec == CURRENT:
        check = Check(name=spec.name, passed=not standing.blocked, message=standing.blocked or spec.description)
    elif found := [check for check in standing.checks if check.name == spec.name]:
        check = found[0]
    else:  # It has been removed from suite.yaml. As a warning it blocks nothing.
        return {"passed": False, "description": RELOAD, "severity": dg.AssetCheckSeverity.WARN}
    severity = dg.AssetCheckSeverity.WARN if spec.severity == "warn" else dg.AssetCheckSeverity.ERROR
    return {"passed": check.passed, "description": as_text(check.message), "severity": severity}


def definitions_outcome(problem: str | None) -> dict[str, Any]:
    description = as_text(problem or DEFINITIONS.description)
    return {"passed": not problem, "description": description, "severity": dg.AssetCheckSeverity.ERROR}


@dataclass
class Mirror:
    instance: dg.DagsterInstance
    graph: SuiteGraph
    ending: str | None = None
    """The run that calls this, whose reasons are newer than any that Dagster holds."""
    still_to_come: Collection[str] = ()
    """Its assets that other processes have yet to materialize."""
    problem: str | None = None
    """The error that ended its turn."""
    _changed: set[dg.AssetKey] = field(default_factory=set)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Around verifying the suite and showing it. If the suite or the store does not open, all is withdrawn."""
        project, name = self.graph.project, self.graph.name
        try:
            with plain_errors(), Store(project).lock(name, "mirroring"):
                yield
        except EvalAssetsError as error:
            self.problem = str(error)
            withdraw_suite(project, name, error.problems)
            self.withdraw_all(self.problem)

    def show(self, run: SuiteRun) -> None:
        """What `run` last left showing in the store."""
        present = self.graph.reloaded(run)
        reload = None if present is self.graph else RELOAD
        standings = dict(run.shown)
        if isinstance(standings[REPORT], str):
            standings[REPORT] = " ".join(dict.fromkeys(run.shown_summary().withheld_because))
        self._show(present.places | self.graph.places, standings, "suite.yaml no longer declares it.", reload, run)
        if not reload:
            self.graph.remember()

    def withdraw_all(self, problem: str) -> None:
        """For a suite that is invalid or gone, or whose store does not open."""
        self._show(self.graph.places, {}, problem, problem, None)

    def _show(
        self,
        places: Mapping[dg.AssetKey, Place],
        standings: Mapping[str, Standing],
        otherwise: str,
        definitions_problem: str | None,
        run: SuiteRun | None,
    ) -> None:
        source = self.graph.keys.of_file(SUITE_FILE)
        keys = {*places, source, *self.instance.get_asset_keys(prefix=[self.graph.group])}
        entries = {r.asset_entry.asset_key: r.asset_entry for r in self.instance.get_asset_records(list(keys))}
        latest = {key: entry.last_materialization_record for key, entry in entries.items()}
        # An asset that suite.yaml once declared keeps its page. The user's own may share the prefix.
        former = {key: Place("", (), ()) for key, event in latest.items() if _tag(event) and key not in places}
        outcomes = {dg.AssetCheckKey(source, DEFINITIONS.name): ("", definitions_outcome(definitions_problem))}
        for key, place in {**former, **places}.items():
            standing = standings.get(place.name, otherwise)
            planned_by = entries[key].last_run_id if key in entries else None
            self._show_asset(key, place, standing, latest.get(key), planned_by, run)
            for spec in place.checks:
                outcomes[dg.AssetCheckKey(key, spec.name)] = place.name, outcome_of(spec, standing)
        for evaluation in self._evaluations(outcomes, latest, standings, restate=bool(self.ending) or not run):
            self.instance.report_runless_asset_event(evaluation)

    def _show_asset(
        self,
        key: dg.AssetKey,
        place: Place,
        standing: Standing,
        latest: dg.EventLogRecord | None,
        planned_by: str | None,
        run: SuiteRun | None,
    ) -> None:
        # Users' own assets may follow the report, so only a real release may materialize it. It has no numbers to hide.
        if place.name == REPORT:
            return
        is_planned = self._is_going(planned_by, place.name)
        if run and isinstance(standing, Record) and not standing.blocked:
            if _tag(latest) != standing.version and not is_planned:
                tags = {VERSION_TAG: standing.version, DATA_VERSION_TAG: standing.content_hash}
                self._report(dg.AssetMaterialization(key, "The store has this.", describe(run, standing), tags=tags))
        elif latest and not (is_planned and latest.run_id == planned_by):
            if _tag(latest) != WITHDRAWN or (self._is_news(standing, run) and _status(latest) != _notice(standing)):
                self._report(_withdrawal(key, place.parents, standing))
        elif not latest and isinstance(standing, Record):
            observed = self.instance.fetch_observations(key, limit=1).records
            if not observed or _status(observed[0]) != _notice(standing):
                self._report(dg.AssetObservation(key, metadata={STATUS: _notice(standing)}))

    def _is_news(self, standing: Standing, run: SuiteRun | None) -> bool:
        """The sensor knows only that an asset is not current, and leaves a failed run's better reason standing."""
        return bool(self.ending) or not run or isinstance(standing, Record)

    def _report(self, event: dg.AssetMaterialization | dg.AssetObservation) -> None:
        self.instance.report_runless_asset_event(event)
        self._changed.add(event.asset_key)

    def _evaluations(
        self,
        outcomes: Mapping[dg.AssetCheckKey, tuple[str, dict[str, Any]]],
        latest: Mapping[dg.AssetKey, dg.EventLogRecord | None],
        standings: Mapping[str, Standing],
        *,
        restate: bool,
    ) -> Iterator[dg.AssetCheckEvaluation]:
        executions = self.instance.event_log_storage.get_latest_asset_check_execution_by_key(list(outcomes))
        for key, (name, outcome) in outcomes.items():
            execution, is_current = executions.get(key), isinstance(standings.get(name), Record)
            is_changed = key.asset_key in self._changed
            target = None if is_changed else latest.get(key.asset_key)
            if not execution:
                is_due = is_current or is_changed or bool(target)
            elif self._is_going(execution.run_id, name):
                is_due = False
            elif not (execution.event and isinstance(shown := execution.evaluation, dg.AssetCheckEvaluation)):
                is_due = True  # Its run ended before it.
            else:
                is_news = restate or is_current or not name or (name == REPORT and bool(self._changed))
                is_due = (
                    is_changed
                    or shown.passed != outcome["passed"]
                    or (is_news and shown.description != outcome["description"])
                    or bool(target and target.timestamp > execution.event.timestamp)
                )
            if is_due:
                of = target and AssetCheckEvaluationTargetMaterializationData(
                    storage_id=target.storage_id, run_id=target.run_id, timestamp=target.timestamp
                )
                yield dg.AssetCheckEvaluation(key.asset_key, key.name, target_materialization_data=of, **outcome)

    def _is_going(self, run_id: str | None, asset: str) -> bool:
        """Whether that run will itself show what became of the asset."""
        return asset in self.still_to_come if run_id == self.ending else run_id in self._going

    @cached_property
    def _going(self) -> set[str]:
        return set(self.instance.get_run_ids(dg.RunsFilter(statuses=_GOING)))


def withdraw_deleted(instance: dg.DagsterInstance, project: Project) -> None:
    """A deleted suite has no sensor of its own, and its assets keep their pages."""
    taken = set(readable(project.suite_names()).values())
    for name, reason in withdraw_deleted_suites(project).items():
        if (group := readable([name])[name]) not in taken:
            Mirror(instance, SuiteGraph.stand_in(project, name, group, reason)).withdraw_all(reason)


def _tag(event: dg.EventLogRecord | None) -> str | None:
    materialization = event and event.asset_materialization
    return (materialization.tags or {}).get(VERSION_TAG) if materialization else None


def _status(event: dg.EventLogRecord) -> object:
    reported = event.asset_materialization or event.asset_observation
    return reported and STATUS in reported.metadata and reported.metadata[STATUS].value


def _notice(standing: Standing) -> str:
    return f"Not current. {standing}" if isinstance(standing, str) else f"Blocked. {standing.blocked}"


def _withdrawal(key: dg.AssetKey, parents: Sequence[dg.AssetKey], standing: Standing) -> dg.AssetMaterialization:
    """It claims to rest on versions that no parent has, so that Dagster calls it unsynced."""
    inputs = {INPUT_VERSION_TAG + parent.to_user_string(): "none" for parent in parents}
    tags = dict.fromkeys([VERSION_TAG, DATA_VERSION_TAG, "dagster/code_version"], WITHDRAWN) | inputs
    return dg.AssetMaterialization(key, "Withdrawn.", {STATUS: _notice(standing)}, tags=tags)
