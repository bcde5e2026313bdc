"""The tools whose results can be imported."""

from collections.abc import Sequence
from pathlib import Path

from eval_assets.errors import InputError
from eval_assets.importers import inspect_ai, lm_eval, promptfoo
from eval_assets.importers.runs import Run
from eval_assets.readers import limits

TOOLS = {
    "inspect": (inspect_ai.find, inspect_ai.read),
    "promptfoo": (promptfoo.find, promptfoo.read),
    "lm-eval": (lm_eval.find, lm_eval.read),
}


def read_runs(tool: str, paths: Sequence[Path], systems: Sequence[str] = (), *, partial: bool = False) -> list[Run]:
    """The runs in files and folders of one tool. `systems` renames them, in order."""
    find, read = TOOLS[tool]
    files = [file for path in paths for file in (find(path) if path.is_dir() else [path])]
    runs = list(read({file.resolve(): file for file in files}.values()))
    if not runs:
        raise InputError(f"There are no {tool} results in {', '.join(map(str, paths))}.")
    _check_complete(runs, partial=partial)
    _tell_apart(runs)
    rename(runs, systems)
    return runs


def _check_complete(runs: Sequence[Run], *, partial: bool) -> None:
    """The samples that a run lost may be its hardest, and nothing downstream could tell that they existed."""
    problems = []
    for run in runs:
        if run.answers and run.expected and len(run.answers) < run.expected:
            count = f"holds {len(run.answers)} samples of {run.system}, but the run had {run.expected}"
            run.shortfall = f"{Path(run.source).name} {count}."
            problems.append(f"{run.source} {count}. Import a complete log, or pass --partial to use these alone.")
    if not partial:
        limits.refuse(problems)


def _tell_apart(runs: Sequence[Run]) -> None:
    """Two runs of one model on one task may differ in prompt or settings, so each is a system."""
    seen: dict[tuple[str, str | None], int] = {}
    for run in runs:
        seen[run.system, run.task] = count = seen.get((run.system, run.task), 0) + 1
        if count > 1:
            run.notes.append(f"{run.source} is another run of {run.system}; name the systems with --system.")
            run.system = f"{run.system} ({count})"


def rename(runs: Sequence[Run], systems: Sequence[str]) -> None:
    found = list(dict.fromkeys(run.system for run in runs))
    systems = [name.strip() for name in systems]
    if systems and (len(set(systems) - {""}) != len(found) or len(systems) != len(found)):
        raise InputError(f"Give --system once, with its own name, for each of these, in order: {', '.join(found)}.")
    names = dict(zip(found, systems, strict=False))
    for run in runs:
        run.system = names.get(run.system, run.system).strip()
