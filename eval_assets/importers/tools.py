"""The formats that can be imported, and the checks that all their results pass."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eval_assets.errors import InputError
from eval_assets.importers import deepeval, inspect_ai, label_studio_tasks, lm_eval, promptfoo, tabular
from eval_assets.importers.options import Options
from eval_assets.importers.reconciling import reconcile
from eval_assets.importers.system_runs import SystemRun
from eval_assets.readers import limits


@dataclass(frozen=True)
class Tool:
    name: str
    read: Callable[[Sequence[Path], Options], Iterable[SystemRun]]
    find: Callable[[Path], list[Path]] = lambda folder: [folder]
    """The results that a folder stands for."""
    takes_words: bool = False
    """Whether its scores may be words, which `--word` maps."""


TOOLS = {
    "inspect": Tool("Inspect", inspect_ai.read, inspect_ai.find, takes_words=True),
    "promptfoo": Tool("promptfoo", promptfoo.read, promptfoo.find),
    "lm-eval": Tool("lm-eval", lm_eval.read, lm_eval.find),
    "deepeval": Tool("DeepEval", deepeval.read, deepeval.find),
    "label-studio": Tool("Label Studio", label_studio_tasks.read, takes_words=True),
    "table": Tool("the file", tabular.read, takes_words=True),
}


def read_runs(format: str, paths: Sequence[Path], options: Options) -> tuple[list[SystemRun], list[str]]:
    """The runs in files and folders of one format, and sentences on how they square with the tool's own figures."""
    tool = TOOLS[format]
    files = [file for path in paths for file in (tool.find(path) if path.is_dir() else [path])]
    runs = list(tool.read(list({file.resolve(): file for file in files}.values()), options))
    if not runs:
        raise InputError(f"There are no {format} results in {', '.join(map(str, paths))}.")
    _check_complete(runs, options)
    _tell_apart(runs)
    _rename(runs, options.systems)
    return runs, reconcile(runs, tool.name, trust_rows=options.trust_rows, takes_words=tool.takes_words)


def _check_complete(runs: Sequence[SystemRun], options: Options) -> None:
    """The samples that a run lost may be its hardest, and nothing downstream could tell that they existed."""
    by_source: dict[str, list[SystemRun]] = defaultdict(list)
    for run in (run for run in runs if run.answers):
        by_source[run.source].append(run)
    problems = []
    for source, own in by_source.items():
        for short, fault, advice in _shortfalls(own, options.expect):
            problems.append(f"{source} {fault}. {advice}, or pass --partial to use these alone.")
            for run in short:
                run.partial = True
                run.caveats.append(f"Imported in part: {Path(source).name} {fault}.")
    for run in _lost_tasks(runs):
        fault = f"has no samples of {run.task}"
        problems.append(f"{run.source} {fault}. Add them, name only the other files, or pass --partial to go without.")
        run.caveats.append(f"Imported in part: {Path(run.source).name} {fault}.")
    if not options.partial:
        limits.refuse(problems)


def _lost_tasks(runs: Sequence[SystemRun]) -> Iterable[SystemRun]:
    """A system's score is over all its tasks, so one whose samples are lacking would drop out of it."""
    sampled: dict[str, set[str | None]] = defaultdict(set)
    for run in (run for run in runs if run.answers):
        sampled[run.system].add(run.task)
    return (run for run in runs if run.system in sampled and run.task not in sampled[run.system])


def _shortfalls(runs: list[SystemRun], expect: int | None) -> Iterable[tuple[list[SystemRun], str, str]]:
    """The runs of one file that may lack samples, with the fault and the advice."""
    held, again = sum(len(run.answers) for run in runs), "Import a complete log"
    for run in runs:
        if run.expected and len(run.answers) < run.expected:
            yield [run], f"holds {len(run.answers)} samples of {run.system}, but the run had {run.expected}", again
    if expect is None and (doubt := next((run.doubt for run in runs if run.doubt), None)):
        advice = "Pass --expect with the number of results that the whole run has"
        yield runs, f"holds {held} results and {doubt}, so it may be of a run that was stopped", advice
    elif expect is not None and held < expect:
        yield runs, f"holds {held} results of the {expect} expected", again
    elif expect is not None and held > expect:
        raise InputError(f"{runs[0].source} holds {held} results, and --expect says {expect}. Is it of several runs?")


def _tell_apart(runs: Sequence[SystemRun]) -> None:
    """Two runs of one model on one task may differ in prompt or settings, so each is a system."""
    seen: dict[tuple[str, str | None], int] = {}
    for run in runs:
        seen[run.system, run.task] = count = seen.get((run.system, run.task), 0) + 1
        if count > 1:
            run.notes.append(f"{run.source} is another run of {run.system}; name the systems with --system.")
            run.system = f"{run.system} ({count})"


def _rename(runs: Sequence[SystemRun], systems: Sequence[str]) -> None:
    found = list(dict.fromkeys(run.system for run in runs))
    systems = [name.strip() for name in systems]
    if systems and (len(set(systems) - {""}) != len(found) or len(systems) != len(found)):
        raise InputError(f"Give --system once, with its own name, for each of these, in order: {', '.join(found)}.")
    names = dict(zip(found, systems, strict=False))
    for run in runs:
        run.system = names.get(run.system, run.system).strip()
