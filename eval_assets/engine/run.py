"""What a run is asked to do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from eval_assets.errors import EvalAssetsError


@dataclass(frozen=True)
class Run:
    id: str
    rejudge: str | None = None
    """The name of a fresh judging round. The same name resumes that round."""
    may_spend: bool = True
    includes: Callable[[str], bool] = lambda asset: True
    """Whether the run is to materialize this asset."""
    limits: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By judge resource, limits that replace those of its file."""
    say: Callable[[str], None] | None = None
    """Where the judges' progress goes. Default: standard error."""
    troubles: list[EvalAssetsError] = field(default_factory=list)

    def trouble(self, error: EvalAssetsError) -> None:
        """Note an error that sets the exit code, though it leaves every asset as current as it was."""
        self.troubles.append(error)
