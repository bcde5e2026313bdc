"""Adding runs to a suite, new or old: all of it, or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eval_assets import sql
from eval_assets.analyses.comparison import COMPARISONS
from eval_assets.importers import comparisons, data_files, declaring, measures, placing, reading_back
from eval_assets.importers.addition import Addition, adding_to
from eval_assets.importers.options import Options
from eval_assets.importers.scales import drop_off_scale, find_scales
from eval_assets.importers.system_runs import SystemRun
from eval_assets.release import Config
from eval_assets.stats.interval import MIN_CLUSTERS
from eval_assets.suite import Project, Suite
from eval_assets.suite.editing import SuiteEditor
from eval_assets.suite.families import family_of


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
    with adding_to(Project(root.resolve(), Config), name) as addition:
        addition.begin(list(dict.fromkeys(run.system for run in runs)), replacing=options.replace)
        notes = list(dict.fromkeys(caveat for run in runs for caveat in run.caveats))
        if not addition.has_roles:  # There the description outlasts the run that these are about.
            _describe(addition, notes)
        notes += [note for run in runs for note in run.notes]
        names = _add_rows(addition, runs, options, notes)
        added = _declare(addition, runs, names, notes)
        measured = () if addition.has_roles else measures.declare_measures(addition, notes)
        addition.commit()
    return Imported(addition.editor.suite(), addition.changed, names, added, list(dict.fromkeys(notes)), measured)


def _describe(addition: Addition, caveats: Sequence[str]) -> None:
    description = (addition.before and addition.before.config.description) or ""
    if unsaid := [caveat for caveat in caveats if caveat not in description]:
        addition.editor.set(["description"], " ".join([description, *unsaid]).strip())


def _add_rows(addition: Addition, runs: Sequence[SystemRun], options: Options, notes: list[str]) -> dict[str, str]:
    """Gives the suite's name for each scorer."""
    before, editor = addition.before, addition.editor
    config = before.config if before else None
    declaring.check_unscored(config, runs, notes)
    known = declaring.instruments_in(config, runs)
    held = reading_back.read_held(addition.con, before, addition.earlier, runs, known, addition.replaced)
    declared = declaring.declared_scales(config, known)
    held.adopt_aliases(runs, declared)
    held.adopt_plain_inputs(runs)
    is_bare = all(run.answers and not run.scorers and (config or run.unscored) for run in runs)
    scales = {} if is_bare else find_scales(runs, options, declared, notes)
    if options.off_scale == "missing":
        drop_off_scale(runs, scales, notes)
    if not config:
        editor.set(["outputs"], placing.OUTPUTS)
    if is_bare and not config:
        declaring.declare_first_check(editor, notes)
    names = declaring.declare_instruments(editor, config, runs, scales, notes)
    data_files.add_runs(addition, runs, names, scales, held, notes)
    notes += [
        f"{system} is replaced. Its earlier files are in replaced/."
        for system in sorted(addition.replaced)
        if addition.changed
    ]
    return names


def _declare(
    addition: Addition, runs: Sequence[SystemRun], names: dict[str, str], notes: list[str]
) -> dict[str, dict[str, str]]:
    """Put the systems and their comparisons in suite.yaml, unless its roles stand for them. Gives the comparisons."""
    con, editor, config = addition.con, addition.editor, addition.before.config if addition.before else None
    scored_by = reading_back.check_ratings(con, addition.suite, addition.now, notes)
    declaring.declare_systems(editor, config, runs, names, scored_by, notes)
    if addition.has_roles:
        addition.families = {run.system: family_of(run.model) for run in runs if run.system not in addition.kept}
        return {}
    if config and addition.suite.config.named_systems != config.named_systems:
        addition.read_again()  # A file with no `system` column depends on the systems named.
    added = _declare_comparisons(addition, runs, scored_by, notes)
    if not config:
        _declare_groups(editor, runs, notes)
        editor.text += declaring.gate_example(added, scored_by)
    return added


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
    addition: Addition, runs: Sequence[SystemRun], scored_by: dict[str, list[str]], notes: list[str]
) -> dict[str, dict[str, str]]:
    con, editor, before, config = addition.con, addition.editor, addition.before, addition.suite.config
    old = list(dict.fromkeys([*(before.config.systems if before else ()), *addition.earlier.systems]))
    new = [system for system in dict.fromkeys(run.system for run in runs) if system not in old]
    related: dict[str, set[str]] = {}
    items = f"SELECT system, coalesce(asked_hash, {sql.text_hash('context')}) AS item FROM {addition.now.table}"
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
    graded = {**scored_by, **reported}
    for name, settings in comparisons.comparisons(chosen, graded):
        added[name := placing.free_name(name, [*COMPARISONS.declared(config), *added])] = settings
        editor.set(["comparisons", name], settings)
    if apart := [f"{a} and {b}" for a, b in chosen if not set(graded.get(a, ())) & set(graded.get(b, ()))]:
        notes.append(f"These are not compared, since no instrument scored both: {'; '.join(apart)}.")
    if added and not before:
        notes.append("A gate on `a` minus `b` vouches for `a`. Where `b` is the new system, swap them in suite.yaml.")
    if added and set(scored_by) - set(related):
        notes.append("There is no input to show that systems saw the same items. Declare each comparison's `design:`.")
    return added
