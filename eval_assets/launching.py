"""How the command line and the API run suites: through Dagster, unless that would only repeat the last run.

Loading Dagster and recording a run costs several times as much as verifying every asset. So a run that ended cleanly
leaves a note beside Dagster's history. While the assets, the settings and the history are all as noted, a new run has
nothing to compute and nothing to add to the history.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

from pydantic import BaseModel, ValidationError

from eval_assets.engine import Run, Standing
from eval_assets.errors import EvalAssetsError
from eval_assets.files import write_text
from eval_assets.release.decision import Summary, summarize
from eval_assets.report import REPORT, folder
from eval_assets.runs import Outcome, SuiteRun
from eval_assets.store import Record
from eval_assets.store.hashing import file_hash, value_hash
from eval_assets.suite import Project, SuiteFolder
from eval_assets.withdrawing import deleted_suites
from eval_assets.working_ahead import working_ahead

# A Dagster run may set up the process's logging afresh, which deadlocks with another that is writing an event.
_ONE_AT_A_TIME = Lock()


class _LastRun(BaseModel):
    settings: str
    history: str
    versions: dict[str, dict[str, str]]
    """By suite and asset."""
    explanations: dict[str, str]
    """By withheld suite."""


def launch(project: Project, names: Sequence[str], *, rejudge: bool = False) -> Outcome:
    with _ONE_AT_A_TIME:
        return _launch(project, names, rejudge)


def _launch(project: Project, names: Sequence[str], rejudge: bool) -> Outcome:
    settings, history = _settings_hash(project), _history_hash(project)
    # Whatever is wrong, the run below meets it too and reports it.
    with suppress(EvalAssetsError, OSError, ValidationError):
        last = _LastRun.model_validate_json(_note_file(project).read_bytes())
        is_alike = not rejudge and (last.settings, last.history) == (settings, history)
        if is_alike and (outcome := _repeated(project, names, last)):
            return outcome
    with working_ahead(project, names) as run_ids:
        from eval_assets.defs.launch import run_suites

        outcome = run_suites(project, names, rejudge=rejudge, run_ids=run_ids)
    # A history that the run did not touch is kept elsewhere, as in PostgreSQL, where changes cannot be seen from here.
    if not outcome.errors and (after := _history_hash(project)) != history:
        versions = {name: _versions(s.findings.standings) for name, s in outcome.suites.items() if s.findings}
        with suppress(OSError):
            explanations = {
                name: _explanation(project, name, s) for name, s in outcome.suites.items() if not s.released
            }
            note = _LastRun(settings=settings, history=after, versions=versions, explanations=explanations)
            write_text(_note_file(project), note.model_dump_json(), durable=False)
    return outcome


def _repeated(project: Project, names: Sequence[str], last: _LastRun) -> Outcome | None:
    """The outcome of the last run again, verified afresh. None if any of the suites may have work to do."""
    if not names or deleted_suites(project):
        return None
    outcome = Outcome()
    for name in names:
        with SuiteRun(project, name, Run("summary", may_spend=False)) as run:
            nodes, noted = run.engine.nodes, last.versions.get(name, {})
            # A live judge may have calls to make although its pinned ratings are current.
            if any(node.judge for node in nodes.values()) or nodes.keys() - noted.keys() - {REPORT}:
                return None
            standings = run.engine.verify_all(reread=False)
            if _versions(standings) != noted:
                return None
            reportless = None if REPORT in noted else summarize(run.suite, standings)
            if reportless and reportless.released:
                return None
            if any(isinstance(s, Record) and nodes[n].stage.is_unfinished(s) for n, s in standings.items()):
                return None
            run.begin()
            is_explained = bool(reportless and _explanation(project, name, reportless) == last.explanations.get(name))
            outcome.suites[name] = run.settle(is_explained=is_explained)
    return outcome


def _versions(standings: Mapping[str, Standing]) -> dict[str, str]:
    return {name: standing.version for name, standing in standings.items() if isinstance(standing, Record)}


def _explanation(project: Project, name: str, summary: Summary) -> str:
    """A hash of why a release is withheld, and of the files that say so."""
    reports_dir = SuiteFolder(project, name).reports_dir
    files = [file_hash(reports_dir / file) for file in (folder.WITHHELD, folder.SUMMARY, folder.JUNIT)]
    return value_hash([summary.withheld_because, files])


def _note_file(project: Project) -> Path:
    return project.store_dir / "dagster" / "last_run.json"


def _settings_hash(project: Project) -> str:
    """Of the files that Dagster reads and that no asset's version covers byte for byte."""
    suites = (project.suite_dir(name) / "suite.yaml" for name in project.suite_names())
    own = (project.root / name for name in ("dagster.yaml", "execution.yaml"))
    paths = [*suites, *own, *map(project.resource_file, project.resource_names())]
    with suppress(OSError):
        return value_hash([str(project.root), {project.show(path): file_hash(path) for path in paths}])
    return ""


def _history_hash(project: Project) -> str:
    """It changes with each event of an asset, a check or a run, and when an asset is wiped."""
    marks = {}
    for name in ("index.db", "index.db-wal"):
        with suppress(OSError):
            if (stat := (project.store_dir / "dagster" / "history" / "runs" / name).stat()).st_size:
                marks[name] = stat.st_size, stat.st_mtime_ns
    return value_hash(marks)
