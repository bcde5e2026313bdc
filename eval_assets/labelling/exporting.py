"""`labels export`: declare the instrument if need be, draw and record its sample, and write a file for each rater."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from eval_assets.errors import InputError
from eval_assets.labelling import disputes, records, sampling, writing
from eval_assets.labelling.blinding import in_order
from eval_assets.labelling.desk import AnyDesk
from eval_assets.labelling.form import COMMENT, LABEL_ID, RATER, Form, Task, questions
from eval_assets.labelling.opening import human_instrument, opened
from eval_assets.labelling.records import Unit
from eval_assets.labelling.status import not_to_ask
from eval_assets.readers import column_name
from eval_assets.readers.headers import squashed
from eval_assets.readers.text import same_person
from eval_assets.suite import Suite, slug
from eval_assets.suite.editing import SuiteEditor, flow

DEFAULT_RATER, DEFAULT_LEAD = "rater-1", "lead"
MOST_ROWS = 100_000
READINGS = {
    "literal": {"reading": "literal"},
    "own": {"reading": "own"},
    "overall": {"question": "overall"},
    "preference": {"question": "preference"},
}
_NO_TEXTS = (
    "Raters give one overall score, since a criterion has no text. "
    "To have them score each criterion, export under a new name with --reading own."
)


@dataclass(frozen=True)
class ExportOptions:
    format: str = "xlsx"
    raters: Sequence[str] = ()
    size: int | None = None
    """How many items of each system to draw."""
    systems: Sequence[str] = ()
    reading: str | None = None
    """For an instrument that suite.yaml does not have yet."""
    show: Sequence[str] = ()
    """Further columns of the outputs that raters need."""
    folder: Path | None = None
    disagreements: bool = False
    """Send a lead what raters differ on, and draw nothing."""


@dataclass
class Exported:
    subject: str
    """What is counted: an output, or a pair."""
    notes: list[str]
    files: dict[Path, int] = field(default_factory=dict)
    """How many tasks each holds."""
    guide: Path | None = None
    """The instructions or labelling config, where the format has no place for them."""


def export_labels(suite: Suite, name: str, options: ExportOptions) -> Exported:
    folder = options.folder or suite.project.root / "labelling" / suite.name
    if options.disagreements:
        return _export_disagreements(suite, name, options, folder)
    editor, is_new = SuiteEditor(suite.project, suite.name), name not in suite.config.instruments
    suite, notes = _declared(editor, suite, name, options)
    instrument = human_instrument(suite, name)
    with opened(suite, name) as desk:
        form = desk.form
        if options.reading and options.reading != form.reading:
            raise InputError(f"{name} is read as {form.reading!r} in suite.yaml. For another reading, use a new name.")
        if form.reading == "literal" and (bare := [q.criterion for q in form.questions if not q.text]):
            notes.append(f"The rubric has no text for {', '.join(bare)}, so raters see only the name.")
        sample = sampling.choose(desk, options.systems, options.size, is_new=is_new)
        if len(sample.due) > MOST_ROWS:
            limit = f"the limit of {MOST_ROWS:,} for a sheet"
            raise InputError(f"{len(sample.due):,} {form.subject}s are past {limit}. Pass --size.")
        tasks, reach = desk.tasks(sample.due, instrument.show or ()), sampling.reach(desk, sample.units)
        finished, notes = not_to_ask(desk), [*_about(desk, sample), *notes]
        _note_form(desk)
    if sample.is_subset and not instrument.sampling:
        editor.set(["instruments", name, "sampling"], "random")
        notes.append(f"Added `sampling: random` to {name} in suite.yaml, since people label a subset.")
    folder.mkdir(parents=True, exist_ok=True)
    # The record comes first: no sheet may go out for a sample that nothing remembers.
    if sample.is_subset or instrument.sampling == "random":
        records.write_sample(suite, name, sample.units, reach)
        notes.append(f"Recorded the sample in {suite.project.show(suite.sample_file(name))}; commit it.")
    editor.save()
    if sample.added and suite.labels_file(name).exists():
        # Labels that were outside the sample may count now, and need not be asked for again.
        with opened(editor.suite(), name) as desk:
            finished = not_to_ask(desk)
    return _write(Exported(form.subject, notes), folder, slug(name), form, tasks, finished, options)


def _export_disagreements(suite: Suite, name: str, options: ExportOptions, folder: Path) -> Exported:
    if options.size or options.show or options.reading:
        raise InputError("A lead sees what the raters saw, so --disagreements takes no --size, --show or --reading.")
    with opened(suite, name) as found:
        desk = disputes.for_rulings(found)
        systems = desk.groups(options.systems)
        disputed = {unit: criteria for unit, criteria in disputes.open_disputes(desk).items() if unit[0] in systems}
        tasks = disputes.tasks(desk, disputed, suite.config.recorded(name).show or ())
        _note_form(desk)
    form = replace(desk.form, for_lead=True)
    if not tasks:
        return Exported(form.subject, ["There is nothing to rule on: no two raters differ where no lead has ruled."])
    folder.mkdir(parents=True, exist_ok=True)
    exported = Exported(form.subject, [f"Raters differ on {len(tasks):,} outputs."])
    return _write(exported, folder, f"{slug(name)}-disagreements", form, tasks, {}, options)


def _note_form(desk: AnyDesk) -> None:
    asked = desk.lock.questions
    asked.history.sheets[asked.form] = list(asked.present.values())
    asked.save()


def _declared(editor: SuiteEditor, suite: Suite, name: str, options: ExportOptions) -> tuple[Suite, list[str]]:
    """The suite with the instrument and its `show:`, and a note on each edit. None is saved yet."""
    notes = []
    if name not in suite.config.instruments:
        reading = options.reading or _fitting_reading(suite, name)
        settings = {"kind": "human", **READINGS[reading]}
        editor.set(["instruments", name], settings)
        notes.append(f"Added the instrument {name}: {flow(settings)} to suite.yaml.")
        if reading == "overall" and "overall" not in (name, options.reading) and suite.config.rubric.criteria:
            notes.append(_NO_TEXTS)
        suite = editor.suite()
    declared = list(human_instrument(suite, name).show or ())
    if (shown := _shown(suite, name, declared, options.show)) != declared:
        editor.set(["instruments", name, "show"], shown)
        notes.append(f"Added `show: {flow(shown)}` to {name} in suite.yaml, since its labels rest on what raters saw.")
        suite = editor.suite()
    return suite, notes


def _fitting_reading(suite: Suite, name: str) -> str:
    config, criteria = suite.config, suite.config.rubric.criteria.values()
    if name in READINGS:
        return name
    if config.voters() and len(config.voters()) == len(config.instruments):
        return "preference"
    return "literal" if criteria and all(c.text for c in criteria) else "overall"


def _shown(suite: Suite, name: str, declared: Sequence[str], further: Sequence[str]) -> list[str]:
    hidden = ("system", "item_id", LABEL_ID, RATER, COMMENT, *(q.header for q in questions(suite.config.grading(name))))
    for column in (*declared, *further):
        if squashed(column) in map(squashed, hidden):
            raise InputError(f"--show {column} would undo the blinding, or clash with a column of the sheet.")
    known = {"input", "context", "output", *map(column_name, declared)}
    return [*declared, *(column for column in dict.fromkeys(map(column_name, further)) if column not in known)]


def _about(desk: AnyDesk, sample: sampling.Sample) -> list[str]:
    subjects, groups = f"{desk.form.subject}s", ", ".join(sorted(map(desk.title, sample.sizes)))
    notes = [f"{len(sample.due):,} {subjects} of {groups} are to be labelled.", sampling.describe(desk, sample)]
    if not sample.sizes.keys() & desk.standing.labelled:
        notes[-1] += " Until labels come back, you can draw again with another --size."
    if sample.dropped:
        notes.append(
            f"{len(sample.dropped):,} {subjects} have left the sample, so send these files in place of the earlier "
            "ones. Those can still be imported: answers outside the sample are kept, and count if it grows again."
        )
    if desk.lock.vanished():
        notes.append(
            "Ratings that vanished are not asked for again. Restore them, import their sheets again, or accept "
            f"the loss with `eval-assets freeze {desk.suite.name}`."
        )
    return notes


def _write(
    exported: Exported,
    folder: Path,
    stem: str,
    form: Form,
    tasks: dict[Unit, list[Task]],
    finished: dict[str, set[Unit]],
    options: ExportOptions,
) -> Exported:
    named = list({same_person(rater): rater.strip() for rater in options.raters if rater.strip()}.values())
    by_account = options.format == "label-studio" and not named
    for rater in named or [DEFAULT_LEAD if form.for_lead else DEFAULT_RATER]:
        done = set() if by_account else finished.get(same_person(rater), set())
        if due := in_order(rater, (ways for unit, ways in tasks.items() if unit not in done)):
            path = writing.write_tasks(folder, stem, options.format, form, due, "" if by_account else rater)
            exported.files[path] = len(due)
        else:
            exported.notes.append(f"{rater} has labelled them all already.")
    if exported.files:
        exported.guide = writing.write_guide(folder, stem, options.format, form, [*next(iter(tasks.values()))[0].texts])
    return exported
