"""Code checks: exact matches, patterns, JSON, tool calls and Python functions. They are free, so no verdict is kept."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.ratings import USABLE, ratings_asset
from eval_assets.engine import Need, Node
from eval_assets.errors import InputError
from eval_assets.instruments.code.checking import Checking
from eval_assets.instruments.code.functions import with_local_imports
from eval_assets.instruments.code.settings import Code, RecordedCode
from eval_assets.instruments.kind import Kind
from eval_assets.suite import Suite


def code_nodes(suite: Suite) -> Iterator[Node]:
    for name, code in suite.config.of_kind(Code).items():
        runs_python = any(check.python for check in code.checks.values())
        yield Node(
            ratings_asset(suite.config, name),
            f"The results of the code checks {', '.join(code.checks)}.",
            Checking(name, code),
            # The rows' hash overlooks the spaces around an input, and a Python check need not.
            [Need(FROZEN, exact=runs_python)],
            sources=partial(_sources, suite, code),
            patterns=_patterns(code),
            checks=[USABLE],
            # Only a run may start the user's code. A command that reads never does.
            on_demand=not runs_python,
            runs_users_code=runs_python,
        )


def _patterns(code: Code) -> list[str]:
    named = (path for check in code.checks.values() for path in (check.file, *(check.files or ())))
    return list(dict.fromkeys(filter(None, named)))


def _sources(suite: Suite, code: Code) -> list[Path]:
    found: list[Path] = []
    for pattern in _patterns(code):
        # Running the check says that a file is absent.
        with suppress(InputError):
            for path in suite.files([pattern]):
                found += with_local_imports(path.resolve()) if path.suffix == ".py" else [path]
    return found


CODE = Kind(Code, code_nodes)
RECORDED_CODE = Kind(RecordedCode)
"""Its assets are made with those of the other recorded ratings."""
