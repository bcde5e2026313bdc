"""`promote`: recording the candidate as a release, and keeping its report and bundle. Also naming a candidate."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from eval_assets import sql
from eval_assets.analyses.claims import MeasureGate
from eval_assets.analyses.releases import RELEASES
from eval_assets.changes import changing
from eval_assets.dataset.candidates import keep_promoted, name_candidate, promoted_file, promotions_of
from eval_assets.dataset.frozen import FROZEN, OUTPUTS, frozen_outputs
from eval_assets.engine import Need, Run
from eval_assets.errors import InputError, RefusedError
from eval_assets.files import replacing, restoring_on_error
from eval_assets.release.decision import GATES, Decision, invalid_inputs, state_of
from eval_assets.report import REPORT
from eval_assets.report.bundle import MANIFEST, Manifest
from eval_assets.report.folder import BUNDLE, PAGE
from eval_assets.report.history import promoted_folder, tidy
from eval_assets.results import load
from eval_assets.runs import SuiteRun
from eval_assets.store import Store, ledger
from eval_assets.store.hashing import file_hash
from eval_assets.store.record import now
from eval_assets.suite import Project, Suite
from eval_assets.suite.roles import CANDIDATE, RELEASED, PastGate, Promotion, Promotions, Roles


@dataclass(frozen=True)
class Promoted:
    release: Promotion
    folder: Path
    """Where its report and bundle are kept."""
    is_new: bool


def choose_candidate(project: Project, names: Sequence[str], system: str) -> None:
    """In each of these suites that has a candidate."""
    for name in [name for name in names if project.suite(name).config.roles] or names:
        with changing(project, name), Store(project).lock(name, FROZEN), sql.connect() as con:
            _roles_of(suite := project.suite(name))
            frozen_outputs(con, suite)
            name_candidate(suite, system)


def promote(project: Project, name: str, override: str | None = None) -> Promoted:
    """It calls no judge, and promotes only what the last run showed."""
    if override is not None and not override.strip():
        raise InputError("An override needs a reason, which goes on the record.")
    with changing(project, name), SuiteRun(project, name, Run(uuid.uuid4().hex, may_spend=False)) as run:
        roles, record = _roles_of(run.suite), promotions_of(run.suite)
        releases = record.read_or_empty().releases
        _require_run(run)
        if roles.promoted and releases[-1].fingerprint:
            return Promoted(releases[-1], promoted_folder(run.suite, releases[-1]), is_new=False)
        # A promotion with no fingerprint was cut short, and only its last steps remain.
        release = releases.pop() if roles.promoted else _draft(run, len(releases) + 1, override)
        with _undoing(run.suite, record.path), _undoing(run.suite, promoted_file(run.suite, release.number)):
            _keep_outputs(run, release)
            if REPORT not in run.current():
                # The record is what lets a first or an overridden release have a report.
                record.write(Promotions(releases=[*releases, release]))
                _publish(run)
            release = _keep_report(run, release)
            record.write(Promotions(releases=[*releases, release]))
        with suppress(RefusedError):  # The next run says why.
            _publish(run)
        with suppress(OSError):  # The next withdrawal writes the index too.
            tidy(run.suite.reports_dir)
        return Promoted(release, promoted_folder(run.suite, release), is_new=True)


def _roles_of(suite: Suite) -> Roles:
    if not suite.config.roles:
        raise InputError(
            f"{suite.name} has no candidate. In its suite.yaml, compare `a: {CANDIDATE}` with `b: {RELEASED}`."
        )
    return suite.config.roles


def _require_run(run: SuiteRun) -> None:
    run.withdraw_outdated()
    if invalid := invalid_inputs(run.shown):
        raise InputError(*invalid)
    if isinstance(reason := run.shown[GATES], str):
        raise RefusedError(f"Nothing was promoted, since {run.name} has no current decision. {reason}")


def _draft(run: SuiteRun, number: int, override: str | None) -> Promotion:
    summary = run.shown_summary()
    config, found = run.suite.config, summary.findings
    decision = load(Decision, run.current()[GATES].result)
    candidate = RELEASES.history(found).candidate if found else None
    assert candidate, "A suite with a current decision has one."
    measured = ((name, gate) for name, gate in config.gates.items() if isinstance(gate, MeasureGate))
    without_baseline = {name for name, gate in measured if RELEASED in gate.target(config).systems}
    uncovered = [f"No gate covers {candidate.system}."] if candidate.system in summary.unchecked else []
    due = {name: gate for name, gate in decision.gates.items() if name not in without_baseline}
    rest = Decision(due, [*decision.obstacles, *uncovered])
    if not (rest.released or override):
        raise RefusedError(
            f"{candidate.system} was not promoted.",
            *rest.withheld_because,
            'To promote it all the same, add --override "REASON", which goes on the record.',
        )
    return Promotion(
        **dict(candidate),
        number=number,
        promoted_at=now(),
        baseline=_roles_of(run.suite).released,
        gates={name: PastGate(**dict(state_of(g)), reason=g.reason) for name, g in decision.gates.items()},
        override=None if rest.released else " ".join(str(override).split()),
        obstacles=rest.obstacles,
    )


def _keep_outputs(run: SuiteRun, release: Promotion) -> None:
    with run.engine.inputs([Need(FROZEN, (release.system,))], run.current()) as inputs:
        keep_promoted(inputs.con, run.suite, release.number, inputs.table(OUTPUTS))


@contextmanager
def _undoing(suite: Suite, lock: Path) -> Iterator[None]:
    """Should the block raise, put a lock back as it was. The store's copy follows when it is next read."""
    try:
        with restoring_on_error(lock):
            yield
    except BaseException:
        ledger.forget(suite, lock)
        raise


def _publish(run: SuiteRun) -> None:
    """Compute what the new record changes. A live judge's pinned verdicts are read, and it is asked nothing."""
    for name, standing in run.present_engine().verify_all(reread=False).items():
        if isinstance(standing, str):
            run.materialize(name)
    run.settle()


def _keep_report(run: SuiteRun, release: Promotion) -> Promotion:
    """Gives the release with its fingerprint."""
    with ZipFile(run.suite.reports_dir / BUNDLE) as bundle:
        fingerprint = Manifest.model_validate_json(bundle.read(MANIFEST)).fingerprint
    release = release.model_copy(update={"fingerprint": fingerprint})
    folder, published = promoted_folder(run.suite, release), run.current().get(REPORT)
    for name in (BUNDLE, PAGE):
        with replacing(folder / name) as scratch:
            shutil.copyfile(source := run.suite.reports_dir / name, scratch)
            if not published or file_hash(scratch) != published.files[run.project.show(source)]:
                raise RefusedError("Nothing was promoted, since the report changed meanwhile. Run the suite again.")
    return release
