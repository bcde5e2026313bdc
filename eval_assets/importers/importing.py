"""Adding runs to a suite, new or old: all of it, or nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.importers import comparisons, data_files, declaring
from eval_assets.importers.data_files import NewFiles
from eval_assets.importers.runs import Run
from eval_assets.importers.scales import Scales, find_scales
from eval_assets.readers import column_name, known_outputs, load_outputs, load_ratings
from eval_assets.stages.lock import read_lock
from eval_assets.suite import Project, Scale, Suite
from eval_assets.suite.editing import SuiteEditor


@dataclass
class Imported:
    suite: Suite
    files: list[Path]
    instruments: dict[str, str]
    """The suite's name for each scorer."""
    comparisons: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def import_runs(root: Path, name: str, runs: Sequence[Run], scale: tuple[float, float] | None = None) -> Imported:
    """Write the runs into the suite `name` of the project at `root`, creating either if need be."""
    if not name or Path(name).name != name or name.startswith("."):
        raise InputError(f"{name!r} cannot name a suite: it becomes a folder in frozen/. Use a plain name.")
    project, files = Project(root.resolve()), NewFiles()
    before = project.suite(name) if name in project.suite_names() else None
    try:
        with sql.connect() as con:
            return _import(con, SuiteEditor(project, name), before, runs, Scale(*scale) if scale else None, files)
    except BaseException as error:
        files.take_back()
        if isinstance(error, OSError):
            raise InputError(f"{error.filename or project.root} cannot be written: {error.strerror}.") from None
        raise


def _import(
    con: sql.Connection,
    editor: SuiteEditor,
    before: Suite | None,
    runs: Sequence[Run],
    scale: Scale | None,
    files: NewFiles,
) -> Imported:
    config, folder = before.config if before else None, editor.path.parent
    shortfalls = [run.shortfall for run in runs if run.shortfall]
    notes = [*shortfalls, *(note for run in runs for note in run.notes)]
    had = declaring.declared_scales(config, declaring.instruments_in(config, runs))
    scales = find_scales(runs, scale, had, notes)
    _read_outputs(con, before, "earlier")
    description = (config.description if config else None) or ""
    if unsaid := [shortfall for shortfall in shortfalls if shortfall not in description]:
        editor.set(["description"], " ".join([description, "Imported in part:", *unsaid]).strip())
    names = declaring.declare_instruments(editor, config, runs, scales, notes)
    _write(con, folder, runs, scales, config.columns if config else {}, files)
    scored_by = _check(con, editor.suite(), notes)
    declaring.declare_systems(editor, config, runs, names, scored_by, notes)
    suite = editor.suite()
    if before and suite.config.named_systems() != before.config.named_systems():
        _check(con, suite, notes)  # a file with no `system` column relies on which systems are named
    added = _declare_comparisons(con, editor, suite, before, runs, scored_by, notes)
    if not before and len({run.task for run in runs if run.answers}) > 1:
        editor.set(["slices"], "task")
    if not before:
        editor.text += declaring.gate_example(added)
    editor.save()
    return Imported(editor.suite(), files.created, names, added, list(dict.fromkeys(notes)))


def _write(
    con: sql.Connection, folder: Path, runs: Sequence[Run], scales: Scales, mapping: Mapping[str, str], files: NewFiles
) -> None:
    earlier = set(con.execute("SELECT system, item_id FROM earlier").fetchall())
    for run in (run for run in runs if run.answers):
        if files.add((folder / data_files.OUTPUTS).parent, run, data_files.output_lines(run, mapping)):
            _refuse_replacing(run, earlier)
        for scorer, criteria in scales.items():
            ratings = (folder / data_files.ratings_pattern(scorer)).parent
            applies = any(scorer in other.scorers for other in runs if other.task == run.task)
            unscored = not any(name in run.scorers and run.scores(name) for name in scales)
            used = any(scorer in other.scorers for other in runs if other.system == run.system)
            if used or (applies and unscored):
                scored_before = (ratings / f"{data_files.stem(run)}.jsonl").exists()
                lines = data_files.rating_lines(con, run, scorer, list(criteria), applies=applies)
                if files.add(ratings, run, lines) and scored_before:
                    _refuse_replacing(run, earlier)
    for scorer in scales:  # one that only has a reported mean so far
        if not any(folder.glob(pattern := data_files.ratings_pattern(scorer))):
            files.add((folder / pattern).parent, runs[0], "")


def _has_outputs(suite: Suite | None) -> bool:
    """A suite of reported systems has none yet."""
    return suite is not None and (suite.config.outputs != [data_files.OUTPUTS] or (suite.dir / "outputs").exists())


def _read_outputs(con: sql.Connection, suite: Suite | None, table: str) -> None:
    rows = "SELECT ''::VARCHAR AS system, system AS item_id, system AS output_hash, system AS item WHERE false"
    if suite and _has_outputs(suite):
        load_outputs(con, suite)
        hashes = f"{sql.text_hash('output')} AS output_hash, {sql.text_hash('coalesce(input, context)')} AS item"
        rows = f"SELECT system, item_id, {hashes} FROM read_outputs"
    con.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS {rows}")


def _refuse_replacing(run: Run, earlier: set[tuple[str, str]]) -> None:
    if any((run.system, answer.item_id) in earlier for answer in run.answers):
        raise InputError(
            f"The suite already has other results of {run.system!r} for the items in {run.source}, and nothing "
            "is overwritten. Import them as another system, with --system NAME."
        )


def _check(con: sql.Connection, suite: Suite, notes: list[str]) -> dict[str, list[str]]:
    """Read the suite as a run would. Gives the instruments that score each system that has outputs."""
    config = suite.config
    _read_outputs(con, suite, "now")
    if sql.scalar(con, "SELECT count(*) FROM earlier ANTI JOIN now USING (system, item_id)"):
        raise InputError("The suite's outputs have no `system` column to tell them from these. Add one first.")
    if config.cluster and _has_outputs(suite) and column_name(config.cluster) not in ("input", "context", "item_id"):
        cluster = sql.literal(column_name(config.cluster))
        if sql.scalar(con, f"SELECT count(*) FROM read_outputs WHERE extra[{cluster}] IS NULL"):
            raise InputError(f"The suite resamples by {config.cluster!r}, which these results do not all have.")
    scored_by: dict[str, list[str]] = {s: [] for (s,) in con.execute("SELECT DISTINCT system FROM now").fetchall()}
    read_lock(con, suite)  # it alone remembers removed outputs, whose ratings may remain
    known = known_outputs(
        "(SELECT *, false AS changed FROM now)", "(FROM locked ANTI JOIN now USING (system, item_id))"
    )
    for name, instrument in config.instruments.items():
        rated = set(instrument.systems or scored_by) if instrument.is_live else set()
        if instrument.ratings:
            load_ratings(con, suite, name, suite.files(instrument.ratings), known)
            rows = con.execute("SELECT DISTINCT system, rater FROM read_ratings WHERE score IS NOT NULL").fetchall()
            rated, judges = {system for system, _ in rows}, sorted({rater for _, rater in rows})
            if instrument.kind == "model" and len(rows) < len(rated) * len(judges):
                notes.append(
                    f"Under {name}, the systems were graded by different models ({', '.join(judges)}), so a "
                    "difference between them may come from their judges. Score them again with one grader."
                )
        for system in rated & set(scored_by):
            scored_by[system].append(name)
    return scored_by


def _declare_comparisons(
    con: sql.Connection,
    editor: SuiteEditor,
    suite: Suite,
    before: Suite | None,
    runs: Sequence[Run],
    scored_by: Mapping[str, list[str]],
    notes: list[str],
) -> dict[str, dict[str, str]]:
    config = suite.config
    had = [system for (system,) in con.execute("SELECT DISTINCT system FROM earlier ORDER BY 1").fetchall()]
    old = list(dict.fromkeys([*(before.config.systems if before else ()), *had]))
    new = [system for system in dict.fromkeys(run.system for run in runs) if system not in old]
    related: dict[str, set[str]] = {}
    groups = "SELECT DISTINCT list_sort(list(DISTINCT system)) FROM now WHERE item IS NOT NULL GROUP BY item"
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
    for name, settings in comparisons.comparisons(chosen, {**scored_by, **reported}):
        added[name := data_files.free_name(name, [*config.comparisons, *added])] = settings
        editor.set(["comparisons", name], settings)
    if added and not before:
        notes.append("A gate on `a` minus `b` vouches for `a`. Where `b` is the new system, swap them in suite.yaml.")
    if added and set(scored_by) - set(related):
        notes.append("There is no input to show that systems saw the same items. Declare each comparison's `design:`.")
    return added
