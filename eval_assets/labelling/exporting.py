"""`labels export`: declare the instrument if need be, draw and record its sample, and write a file for each rater."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from eval_assets import sql
from eval_assets.conversations import for_graders
from eval_assets.dataset.frozen import output_column
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.labelling import label_studio, records, sampling, sheets
from eval_assets.labelling.blinding import label_id, output_id, place_in_order
from eval_assets.labelling.form import COMMENT, LABEL_ID, RATER, Form, Task, form_of
from eval_assets.labelling.records import Output
from eval_assets.labelling.status import not_to_ask
from eval_assets.readers import column_name
from eval_assets.readers.headers import squashed
from eval_assets.readers.text import same_person
from eval_assets.suite import Suite, slug
from eval_assets.suite.editing import SuiteEditor, flow
from eval_assets.suite.names import suggestion

DEFAULT_SIZE = 100
DEFAULT_RATER = "rater-1"
MOST_ROWS = 100_000
READINGS = {"literal": {"reading": "literal"}, "own": {"reading": "own"}, "overall": {"question": "overall"}}
EXTENSIONS = {"xlsx": ".xlsx", "csv": ".csv", "label-studio": ".json"}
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


@dataclass
class Exported:
    outputs: set[Output]
    files: dict[Path, int] = field(default_factory=dict)
    """How many outputs each holds."""
    guide: Path | None = None
    """The instructions or labelling config, where the format has no place for them."""
    notes: list[str] = field(default_factory=list)


def export_labels(suite: Suite, name: str, options: ExportOptions) -> Exported:
    editor, notes = SuiteEditor(suite.project, suite.name), []
    is_new = name not in suite.config.instruments
    if is_new:
        reading = options.reading or _fitting_reading(suite, name)
        settings = {"kind": "human", **READINGS[reading]}
        editor.set(["instruments", name], settings)
        notes.append(f"Added the instrument {name}: {flow(settings)} to suite.yaml.")
        if reading == "overall" and "overall" not in (name, options.reading) and suite.config.rubric.criteria:
            notes.append(_NO_TEXTS)
        suite = editor.suite()
    instrument, form = records.human_instrument(suite, name), form_of(suite, name)
    if options.reading and options.reading != form.reading:
        raise InputError(f"{name} is read as {form.reading!r} in suite.yaml. For another reading, use a new name.")
    if form.reading == "literal" and (bare := [q.criterion for q in form.questions if not q.text]):
        notes.append(f"The rubric has no text for {', '.join(bare)}, so raters see only the name.")
    if (shown := _shown(form, instrument.show or (), options.show)) != list(instrument.show or ()):
        editor.set(["instruments", name, "show"], shown)
        notes.append(f"Added `show: {flow(shown)}` to {name} in suite.yaml, since its labels rest on what raters saw.")
        suite = editor.suite()
    with records.opened(suite, name) as (con, lock):
        outputs, is_subset = _choose(con, lock.outputs, suite, name, options, is_new=is_new)
        tasks = _tasks(con, lock.outputs, suite, name, outputs, shown, lock.questions.form)
        lock.questions.history.sheets[lock.questions.form] = list(lock.questions.present.values())
        finished, reach = not_to_ask(con, suite, name, lock), sampling.reach(con, lock.outputs, outputs)
        if lock.vanished():
            notes.append(
                "Ratings that vanished are not asked for again. Restore them, import their sheets again, or accept "
                f"the loss with `eval-assets freeze {suite.name}`."
            )
    if is_subset and not instrument.sampling:
        editor.set(["instruments", name, "sampling"], "random")
        notes.append(f"Added `sampling: random` to {name} in suite.yaml, since people label a subset.")
    exported = Exported(set(tasks), notes=notes)
    folder = options.folder or suite.project.root / "labelling" / suite.name
    folder.mkdir(parents=True, exist_ok=True)
    # The record comes first: no sheet may go out for a sample that nothing remembers.
    if is_subset or instrument.sampling == "random":
        records.write_sample(suite, name, outputs, reach)
        notes.append(f"Recorded the sample in {suite.project.show(suite.sample_file(name))}; commit it.")
    editor.save()
    _write(exported, folder, slug(name), form, tasks, finished, options)
    return exported


def _fitting_reading(suite: Suite, name: str) -> str:
    criteria = suite.config.rubric.criteria.values()
    return name if name in READINGS else "literal" if criteria and all(c.text for c in criteria) else "overall"


def _choose(
    con: sql.Connection, frozen: str, suite: Suite, name: str, options: ExportOptions, *, is_new: bool
) -> tuple[set[Output], bool]:
    """The outputs to label, and whether they are a sample."""
    config, instrument = suite.config, suite.config.recorded(name)
    present = [system for (system,) in con.execute(f"SELECT DISTINCT system FROM {frozen}").fetchall()]
    if unknown := [system for system in options.systems if system not in present]:
        raise InputError(f"There is no system {unknown[0]!r} in the outputs. {suggestion(unknown[0], present)}")
    recorded, shared = records.read_sample(con, frozen, suite, name), set[Output]()
    if name in (rungs := sampling.ladder_members(config)):
        shared = shared.union(*(records.read_sample(con, frozen, suite, rung) for rung in rungs))
    drawn_from = {system for system, _ in recorded}
    systems = drawn_from | set(options.systems or sampling.wanted_systems(config, name) or drawn_from or present)
    order = sampling.drawing_order(con, frozen, sorted(systems), records.drawn_as_written(con, frozen, suite, name))
    if not order:
        raise InputError(f"{', '.join(sorted(systems))} has no outputs to label.")
    everything = sampling.draw(order, max(map(len, order.values())), ())
    least = max(sampling.size_of(order, recorded), instrument.sample_size or 0)
    if options.size and options.size < least:
        raise InputError(f"{name} has a sample of {least} already. A sample can grow, but not shrink.")
    size = options.size or least
    if not size and (is_new or instrument.sampling == "random"):
        size = sampling.size_of(order, shared) or DEFAULT_SIZE
    outputs = recorded | sampling.draw(order, size, recorded | shared) if size else everything
    is_subset = not everything <= outputs
    if is_subset and instrument.sampling == "targeted":
        raise InputError(f"{name} is a targeted queue, not a random sample. Export a sample under a new name.")
    has_labels = instrument.ratings or suite.labels_file(name).exists()
    if has_labels and not recorded and (is_subset or instrument.sampling == "random"):
        raise InputError(f"{name} has labels that a new sample would leave out. Export the sample under a new name.")
    return outputs, is_subset


def _shown(form: Form, declared: Sequence[str], further: Sequence[str]) -> list[str]:
    hidden = ("system", "item_id", LABEL_ID, RATER, COMMENT, *(question.header for question in form.questions))
    for column in (*declared, *further):
        if squashed(column) in map(squashed, hidden):
            raise InputError(f"--show {column} would undo the blinding, or clash with a column of the sheet.")
    known = {"input", "context", "output", *map(column_name, declared)}
    return [*declared, *(column for column in dict.fromkeys(map(column_name, further)) if column not in known)]


def _tasks(
    con: sql.Connection, frozen: str, suite: Suite, name: str, outputs: set[Output], show: Sequence[str], form_hash: str
) -> dict[Output, Task]:
    if len(outputs) > MOST_ROWS:
        raise InputError(f"{len(outputs):,} outputs are past the limit of {MOST_ROWS:,} for a sheet. Pass --size.")
    headings = [*dict.fromkeys(h for h in ("input", "context", *map(column_name, show)) if h != "output"), "output"]
    rows = con.execute(
        f"""SELECT system, item_id, {output_id(suite.name, name)}, {", ".join(map(output_column, headings))}
            FROM {frozen} SEMI JOIN (SELECT unnest($1) AS system, unnest($2) AS item_id) USING (system, item_id)""",
        [list(column) for column in zip(*outputs, strict=True)],
    ).fetchall()
    used = {heading: i for i, heading in enumerate(headings, 3) if any(row[i] is not None for row in rows)}
    return {
        (row[0], row[1]): Task(label_id(row[2], form_hash), {heading: _blinded(row[i]) for heading, i in used.items()})
        for row in rows
    }


def _blinded(text: str | None) -> str:
    return (text or "") if (turns := for_graders(text)) is None else turns


def _write(
    exported: Exported,
    folder: Path,
    stem: str,
    form: Form,
    tasks: dict[Output, Task],
    finished: dict[str, set[Output]],
    options: ExportOptions,
) -> None:
    named = list({same_person(rater): rater.strip() for rater in options.raters if rater.strip()}.values())
    by_account = options.format == "label-studio" and not named
    for rater in named or [DEFAULT_RATER]:
        done = set() if by_account else finished.get(same_person(rater), set())
        due = [task for output, task in tasks.items() if output not in done]
        due.sort(key=lambda task: place_in_order(rater, task.label_id))
        if not due:
            exported.notes.append(f"{rater} has labelled them all already.")
            continue
        writers = {"xlsx": sheets.write_xlsx, "csv": sheets.write_csv, "label-studio": label_studio.write_tasks}
        write = partial(writers[options.format], form=form, tasks=due, rater="" if by_account else rater)
        file_stem = stem if by_account else f"{stem}-{'-'.join(map(slug, filter(None, rater.split('-'))))}"
        exported.files[_new_file(folder, file_stem, EXTENSIONS[options.format], write)] = len(due)
    if options.format != "xlsx" and exported.files:
        is_csv, headings = options.format == "csv", list(next(iter(tasks.values())).texts)
        guide = sheets.instructions_text(form) if is_csv else label_studio.config(form, headings)
        ending = "-instructions.txt" if is_csv else "-config.xml"
        exported.guide = _new_file(folder, stem, ending, lambda path: path.write_text(guide, encoding="utf-8"))


def _new_file(folder: Path, stem: str, ending: str, write: Callable[[Path], object]) -> Path:
    """A file of that name may hold someone's answers, so it is never replaced."""
    names = (folder / f"{stem}{f'.{number}' if number > 1 else ''}{ending}" for number in count(1))
    path = next(path for path in names if not path.exists())
    with replacing(path) as scratch:
        write(scratch)
    return path
