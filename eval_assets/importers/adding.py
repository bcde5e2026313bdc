"""Adding runs to a suite, new or old: all of it, or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from eval_assets import sql
from eval_assets.analyses.comparison import COMPARISONS
from eval_assets.changes import changing
from eval_assets.errors import InputError
from eval_assets.importers import comparisons, data_files, declaring, measures, reading_back
from eval_assets.importers.options import Options
from eval_assets.importers.scales import drop_off_scale, find_scales
from eval_assets.importers.system_runs import SystemRun
from eval_assets.release import Config
from eval_assets.stats.interval import MIN_CLUSTERS
from eval_assets.suite import Project, Suite, pending
from eval_assets.suite.editing import SuiteEditor


@dataclass
class Imported:
    suite: Suite
    changed: bool
    instruments: dict[str, str]
    """The suite's name for each scorer."""
    comparisons: dict[str, dict[str, str]]
    notes: list[str]
    measures: Sequence[str]
    """Those that it declared."""


def import_runs(root: Path, name: str, runs: Sequence[SystemRun], options: Options) -> Imported:
    """Write the runs into the suite `name` of the project at `root`, creating either if need be."""
    if not name or Path(name).name != name or name.startswith("."):
        raise InputError(f"{name!r} cannot name a suite: it becomes a folder in frozen/. Use a plain name.")
    project = Project(root.resolve(), Config)
    with changing(project, name), sql.connect() as con:
        try:
            pending.take_back(project.suite_dir(name))
            before = project.suite(name) if name in project.suite_names() else None
            return _import(con, SuiteEditor(project, name), before, runs, options)
        except OSError as error:
            raise InputError(f"{error.filename or project.root} cannot be written: {error.strerror}.") from None


def _import(
    con: sql.Connection, editor: SuiteEditor, before: Suite | None, runs: Sequence[SystemRun], options: Options
) -> Imported:
    config, folder = before.config if before else None, editor.path.parent
    caveats = list(dict.fromkeys(caveat for run in runs for caveat in run.caveats))
    notes = [*caveats, *(note for run in runs for note in run.notes)]
    known = declaring.instruments_in(config, runs)
    earlier = reading_back.read_outputs(con, before)
    held = reading_back.read_held(con, before, earlier, runs, known)
    declared = declaring.declared_scales(config, known)
    held.adopt_aliases(runs, declared)
    held.adopt_plain_inputs(runs)
    scales = find_scales(runs, options, declared, notes)
    if options.off_scale == "missing":
        drop_off_scale(runs, scales, notes)
    description = (config.description if config else None) or ""
    if unsaid := [caveat for caveat in caveats if caveat not in description]:
        editor.set(["description"], " ".join([description, *unsaid]).strip())
    names = declaring.declare_instruments(editor, config, runs, scales, notes)
    files = data_files.new_files(con, folder, runs, scales, config.columns if config else {}, held, notes)
    with pending.adding(folder, files):
        read = reading_back.check(con, replace(editor.suite(), with_pending=True), earlier, notes)
        declaring.declare_systems(editor, config, runs, names, read.scored_by, notes)
        suite = replace(editor.suite(), with_pending=True)
        if config and suite.config.named_systems != config.named_systems:
            # A file with no `system` column depends on the systems named.
            reading_back.check(con, suite, earlier, notes)
        added = _declare_comparisons(con, editor, suite, before, runs, read, notes)
        measured = measures.declare_measures(con, editor, suite.config, read, notes)
        if not before:
            _declare_groups(editor, runs, notes)
            editor.text += declaring.gate_example(added)
        pending.commit(folder, settings := editor.content())
    return Imported(editor.suite(), bool(files or settings), names, added, list(dict.fromkeys(notes)), measured)


def _declare_groups(editor: SuiteEditor, runs: Sequence[SystemRun], notes: list[str]) -> None:
    if len({run.task for run in runs if run.answers}) > 1:
        editor.set(["slices"], "task")
    if cluster := next((run.cluster for run in runs if run.cluster), None):
        groups = {answer.extra.get(cluster) for run in runs for answer in run.answers}
        if None not in groups and len(groups) >= MIN_CLUSTERS:  # Fewer would give no interval at all.
            editor.set(["cluster"], cluster)
        else:
            notes.append(f"Outputs that share a {cluster} are related, and the intervals take them as independent.")


def _declare_comparisons(
    con: sql.Connection,
    editor: SuiteEditor,
    suite: Suite,
    before: Suite | None,
    runs: Sequence[SystemRun],
    read: reading_back.ReadBack,
    notes: list[str],
) -> dict[str, dict[str, str]]:
    config = suite.config
    had = [system for (system,) in con.execute(f"SELECT DISTINCT system FROM {read.earlier} ORDER BY 1").fetchall()]
    old = list(dict.fromkeys([*(before.config.systems if before else ()), *had]))
    new = [system for system in dict.fromkeys(run.system for run in runs) if system not in old]
    related: dict[str, set[str]] = {}
    items = f"SELECT system, {sql.text_hash('coalesce(input, context)')} AS item FROM {read.now}"
    groups = f"SELECT DISTINCT list_sort(list(DISTINCT system)) FROM ({items}) WHERE item IS NOT NULL GROUP BY item"
    for (systems,) in con.execute(groups).fetchall():
        for system in systems:
            related.setdefault(system, set()).update(systems)
    reported = {name: [system.reported.instrument] for name, system in config.systems.items() if system.reported}
    tasks = {system: {run.task for run in runs if run.system == system} for system in new}
    chosen = [
        (a, b)
        for a, b in comparisons.pairs(old, new, related)
        if b in related.get(a, ()) or a not in tasks or b not in tasks or tasks[a] & tasks[b]
    ]
    added: dict[str, dict[str, str]] = {}
    graded = {**read.scored_by, **reported}
    for name, settings in comparisons.comparisons(chosen, graded):
        added[name := data_files.free_name(name, [*COMPARISONS.declared(config), *added])] = settings
        editor.set(["comparisons", name], settings)
    if apart := [f"{a} and {b}" for a, b in chosen if not set(graded.get(a, ())) & set(graded.get(b, ()))]:
        notes.append(f"These are not compared, since no instrument scored both: {'; '.join(apart)}.")
    if added and not before:
        notes.append("A gate on `a` minus `b` vouches for `a`. Where `b` is the new system, swap them in suite.yaml.")
    if added and set(read.scored_by) - set(related):
        notes.append("There is no input to show that systems saw the same items. Declare each comparison's `design:`.")
    return added
