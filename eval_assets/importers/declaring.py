"""What an import adds to suite.yaml."""

from collections.abc import Mapping, Sequence
from typing import Any

from eval_assets.errors import InputError
from eval_assets.importers.measures import as_measure
from eval_assets.importers.placing import free_name, open_glob, ratings_pattern
from eval_assets.importers.row_files import ENDINGS
from eval_assets.importers.scales import COSINE, UNIT, Scales, other_scale, setting
from eval_assets.importers.system_runs import ASSERTIONS, SystemRun
from eval_assets.readers.headers import squashed
from eval_assets.readers.limits import quoted
from eval_assets.suite import Recorded, Scale, SuiteConfig
from eval_assets.suite.editing import SuiteEditor, flow
from eval_assets.suite.families import family_of
from eval_assets.suite.roles import CANDIDATE, RELEASED


def instruments_in(config: SuiteConfig | None, runs: Sequence[SystemRun]) -> dict[str, str]:
    """The suite's name for each scorer that it has.

    One that an import declared is known by its files, since users may have renamed it. One that was written by hand is
    known by its name, if its `ratings` take a new file.
    """
    declared = config.of_kind(Recorded) if config else {}
    scorers = {name for run in runs for own, scorer in run.scorers.items() for name in (own, *scorer.aliases)}
    by_name = {s: s for s in scorers if s in declared and open_glob(declared[s].ratings or (), "", ENDINGS)}
    by_files = {s: n for s in scorers for n, i in reversed(declared.items()) if ratings_pattern(s) in (i.ratings or ())}
    return by_name | by_files


def check_unscored(config: SuiteConfig | None, runs: Sequence[SystemRun], notes: list[str]) -> None:
    """A table needs no scores. But a column may be meant for them: one named like the suite's, or any in a new one."""
    recorded = config.of_kind(Recorded) if config else {}
    scores = {squashed(s) for name in recorded if config for s in (name, *config.grading(name).criteria)}
    for run, unscored in ((run, run.unscored) for run in runs if run.unscored):
        doubtful = [c for c in unscored.columns if (squashed(c) in scores if config else not as_measure(c))]
        if doubtful:
            raise InputError(unscored.question)
        if unscored.columns and any(instrument.ratings for instrument in recorded.values()):
            notes.append(
                f"{run.system} comes without scores. If some are in {', '.join(map(quoted, unscored.columns))}, "
                "import it again and name their columns with --criterion, --rater or --metric."
            )


def declare_first_check(editor: SuiteEditor, notes: list[str]) -> None:
    """A suite needs an instrument, and this is all that can be asked of outputs without knowing their task."""
    editor.set(["instruments", "checks"], {"kind": "code", "checks": {"not_blank": {"regex": r"\S"}}})
    notes.append(
        "There are no scores, so the suite only checks that no output is blank. To grade the outputs, add further "
        "checks or a live judge under `instruments` in suite.yaml. If a column has scores in words, import the table "
        "again with --criterion and --word."
    )


def declared_scales(config: SuiteConfig | None, names: Mapping[str, str]) -> Scales:
    gradings = {scorer: config.grading(name) for scorer, name in names.items()} if config else {}
    return {scorer: {name: c.scale for name, c in grading.criteria.items()} for scorer, grading in gradings.items()}


def _rubric(criteria: Mapping[str, Scale], better: str) -> dict[str, Any]:
    scale = max(criteria.values(), key=lambda scale: (not scale.pass_fail, scale.high - scale.low))
    own = {name: {"scale": setting(s)} if s != scale else None for name, s in criteria.items()}
    return {"scale": setting(scale), "criteria": own if any(own.values()) else list(own), "better": better}


def declare_instruments(
    editor: SuiteEditor, config: SuiteConfig | None, runs: Sequence[SystemRun], scales: Scales, notes: list[str]
) -> dict[str, str]:
    """Gives the suite's name for each scorer."""
    names = instruments_in(config, runs)
    had = declared_scales(config, names)
    shared = {"better": config.rubric.better} if config else {}
    for scorer_name, criteria in scales.items():
        scorers = [run.scorers[scorer_name] for run in runs if scorer_name in run.scorers]
        earlier = config.grading(names[scorer_name]).better if config and scorer_name in names else None
        rubric = _rubric(criteria, _direction(scorer_name, [earlier, *(scorer.better for scorer in scorers)]))
        families = {family for scorer in scorers for judge in scorer.judges if (family := family_of(judge))}
        methods = {scorer.method for scorer in scorers}
        if config and scorer_name in names:
            method = config.recorded(names[scorer_name]).method
            if method not in (None, ASSERTIONS) and any(scorer.judges for scorer in scorers):
                editor.set(["instruments", names[scorer_name], "method"], None)
            if config.kind(names[scorer_name]) == "code" and any(scorer.judges for scorer in scorers):
                editor.set(["instruments", names[scorer_name], "kind"], "model")
            _declare_families(editor, config, names[scorer_name], families, runs)
            _check_criteria(names[scorer_name], had[scorer_name], criteria, notes)
            _widen(editor, names[scorer_name], had[scorer_name], criteria, notes)
            continue
        if not shared:
            shared = rubric
            for key, value in rubric.items():
                editor.set(["rubric", key], value)
        own = {key: value for key, value in rubric.items() if shared.get(key) != value}
        # The tool's own verdicts stay the scores, since it may clean a text in ways that our checks do not.
        is_code = not (methods & {None, ASSERTIONS} or any(s.judges or s.kind == "human" for s in scorers))
        instrument = {
            "kind": "code" if is_code else scorers[0].kind,
            "family": ", ".join(sorted(families)),
            "method": None if None in methods else " or ".join(sorted(filter(None, methods))),
            "ratings": ratings_pattern(scorer_name),
            "rubric": own,
        }
        names[scorer_name] = free_name(scorer_name, [*(config.instruments if config else ()), *names.values()])
        editor.set(["instruments", names[scorer_name]], {key: value for key, value in instrument.items() if value})
    return {scorer: names[scorer] for scorer in scales}


def _declare_families(
    editor: SuiteEditor, config: SuiteConfig, name: str, families: set[str], runs: Sequence[SystemRun]
) -> None:
    """A suite with roles is not edited from week to week, unless a judge would grade its own family unnoticed."""
    stated = config.judge_families(name)
    graded = {*map(config.system_family, config.systems), *(family_of(run.model) for run in runs)}
    if (unstated := families - stated) and (not config.roles or unstated & graded):
        editor.set(["instruments", name, "family"], ", ".join(sorted(stated | families)))


def _direction(name: str, stated: Sequence[str | None]) -> str:
    if len(directions := set(filter(None, stated))) > 1:
        raise InputError(
            f"Higher scores of {name} are better in some of these results or in suite.yaml, and lower ones in others. "
            "The metric may have changed between versions of the tool. Import them into separate suites."
        )
    return next(iter(directions), "higher")


def _check_criteria(name: str, had: Mapping[str, Scale], given: Mapping[str, Scale], notes: list[str]) -> None:
    """Scores of a criterion that the rubric does not name are left out."""
    if unknown := [criterion for criterion in given if squashed(criterion) not in map(squashed, had)]:
        problem = f"{name} has the criteria {', '.join(had)} in suite.yaml, and not {', '.join(unknown)}."
        if len(unknown) == len(given):
            raise InputError(f"{problem} Name them alike, or import these scores with --instrument NAME.")
        notes.append(f"{problem} Those scores count only once you add them to its rubric.")
    if lacking := [criterion for criterion in had if squashed(criterion) not in map(squashed, given)]:
        notes.append(f"These results lack {', '.join(lacking)}. Under {name}, an output needs that too for a score.")


def _widen(
    editor: SuiteEditor, name: str, had: Mapping[str, Scale], needed: Mapping[str, Scale], notes: list[str]
) -> None:
    """Partial credit, or a cosine below zero, may first appear in a later system."""
    for criterion, scale in needed.items():
        if had.get(criterion, scale) == scale:
            continue
        if len(had) > 1 or had[criterion].bounds != UNIT.bounds or scale not in (UNIT, COSINE):
            raise other_scale(criterion, had[criterion], scale)
        editor.set(["instruments", name, "rubric", "scale"], setting(scale))
        notes.append(f"{name} now has the scale {scale}, since these scores do not fit {had[criterion]}.")


def declare_systems(
    editor: SuiteEditor,
    config: SuiteConfig | None,
    runs: Sequence[SystemRun],
    names: Mapping[str, str],
    with_rows: Mapping[str, Sequence[str]],
    notes: list[str],
) -> None:
    """`with_rows` gives the instruments that scored each system that has per-item rows."""
    for system in dict.fromkeys(run.system for run in runs):
        own = [run for run in runs if run.system == system]
        known = config.systems.get(system) if config else None
        settings: dict[str, Any] = {"family": family} if (family := family_of(own[0].model)) else {}
        if system not in with_rows:
            settings["reported"] = _reported(own, names, {i for used in with_rows.values() for i in used})
            notes.append(f"{system} has only a reported mean, and so no interval. Import a log with its samples.")
        else:
            notes += [f"{r.source} has no samples of {r.task}, which is left out." for r in own if not r.answers]
        if not known and not (config and config.roles and system in with_rows):
            editor.set(["systems", system], settings)
        elif known and known.reported and system in with_rows:
            editor.set(["systems", system, "reported"], None)
            notes.append(f"{system} now has per-item rows, which replace its reported mean.")
        elif (
            known
            and system not in with_rows
            and (known.reported and known.reported.model_dump()) != settings["reported"]
        ):
            raise InputError(f"The suite has the system {system!r} already. Give this one a name with --system.")


def gate_example(comparisons: Mapping[str, Mapping[str, str]], scored_by: Mapping[str, Sequence[str]]) -> str:
    """A comment for a new suite.yaml. An import cannot know which system is the new one, so it spells out the claim."""
    lines = ["Nothing is checked until there is a gate."]
    if name := next(iter(comparisons), None):
        a, b = (repr(comparisons[name][side]) for side in "ab")
        lines += [
            f"This one shows that {a} is no more than 0.03 worse than {b}.",
            f"If {b} is the one to be released, first swap `a` and `b` above.",
        ]
        gate = f"no_regression: {{comparison: {name}, non_inferior: 0.03}}"
    elif len(scored_by) == 1:
        instrument = next(iter(*scored_by.values()), "INSTRUMENT")
        lines += [
            "This one shows that the version added last is no more than 0.03 worse than the one last promoted.",
            "Uncomment it, and run `eval-assets promote` to make this version the first release. For each later",
            "version, import it under a new name, run, and promote. This file then needs no further edit.",
            "comparisons:",
            f"  regression: {{a: {CANDIDATE}, b: {RELEASED}, instrument: {flow(instrument)}}}",
        ]
        gate = "no_regression: {comparison: regression, non_inferior: 0.03}"
    else:
        gate = "good_enough: {system: SYSTEM, instrument: INSTRUMENT, at_least: 0.8}"
    return "\n" + "".join(f"# {line}\n" for line in [*lines, "gates:", f"  {gate}"])


def _reported(runs: Sequence[SystemRun], names: Mapping[str, str], in_use: set[str]) -> dict[str, Any]:
    """The mean over the items of all the tasks, as per-item rows would give it."""
    means = {s: [(r.scorers[s].mean, r.items) for r in runs if s in r.scorers] for s in names}
    means = {scorer: found for scorer, found in means.items() if found and all(m is not None for m, _ in found)}
    if not means:
        raise InputError(f"{runs[0].source} has neither samples nor a mean score. Check that the run finished.")
    scorer = max(means, key=lambda scorer: names[scorer] in in_use)
    sizes = [size or 1 for _, size in means[scorer]]
    mean = sum((mean or 0) * size for (mean, _), size in zip(means[scorer], sizes, strict=True)) / sum(sizes)
    return {"instrument": names[scorer], "mean": round(mean, 12), "n": sum(n or 0 for _, n in means[scorer]) or None}
