"""Finding a recorded instrument's labels and locks after it was given a new name in suite.yaml."""

from pathlib import Path

from pydantic import ValidationError

from eval_assets.errors import RefusedError
from eval_assets.instruments.questions import History, history_of, origin_of
from eval_assets.store import Store, ledger
from eval_assets.suite import Suite, SuiteFolder, slug


def lock_files(folder: SuiteFolder, instrument: str) -> list[Path]:
    return [folder.locks_dir / f"ratings.{slug(instrument)}.csv", history_of(folder, instrument).path]


def own_files(folder: SuiteFolder, instrument: str) -> list[Path]:
    """The history comes last, so that a move which is cut short is taken up again."""
    return [folder.labels_file(instrument), folder.sample_file(instrument), *lock_files(folder, instrument)]


def follow_rename(suite: Suite, name: str) -> None:
    """An instrument with no history takes over the files of one that is gone and that read the very same ratings."""
    origin = origin_of(suite.config.recorded(name))
    if not origin or history_of(suite, name).path.exists():
        return
    if _orphaned(suite):
        # Instruments are read side by side, and two new ones may have the same origin.
        with Store(suite.project).lock(suite.name, "taking over"):
            _take_over(suite, name, origin)


def _orphaned(suite: Suite) -> list[Path]:
    taken = {history_of(suite, other).path for other in suite.config.instruments}
    return sorted(set(suite.locks_dir.glob("questions.*.json")) - taken)


def _take_over(suite: Suite, name: str, origin: str) -> None:
    for path in _orphaned(suite):
        try:
            history = History.model_validate_json(path.read_bytes())
        except ValidationError:
            raise ledger.damaged(suite, path) from None
        if history.origin == origin:
            if not suite.project.writes_locks:
                raise RefusedError(f"{name} was called {history.instrument} in the last run. Run `eval-assets run`.")
            for old, new in zip(own_files(suite, history.instrument), own_files(suite, name), strict=True):
                if old.exists() and not new.exists():
                    old.rename(new)
                ledger.forget(suite, old)
            return
