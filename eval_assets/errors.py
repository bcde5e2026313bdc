"""The failures that users are told about in plain words, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class EvalAssetsError(Exception):
    """One or more problems, each a sentence that names the cause and what to do."""

    exit_code = 2

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class InputError(EvalAssetsError):
    """A file, a setting or an argument is invalid."""


class StoreError(EvalAssetsError):
    """The store cannot be read or written."""


class JudgingError(EvalAssetsError):
    """Judging could not finish: transport, quota or budget."""

    exit_code = 3


class RefusedError(EvalAssetsError):
    """A stage's inputs no longer match the source files."""

    exit_code = 1


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB turns a Ctrl-C during a query into an ordinary error, after which a run would go on to its next step."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
