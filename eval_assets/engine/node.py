"""What a stage declares, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic_core import to_jsonable_python

from eval_assets.errors import EvalAssetsError
from eval_assets.store import Check
from eval_assets.store.store import Rows

if TYPE_CHECKING:
    from eval_assets.engine.inputs import Inputs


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


@dataclass(frozen=True)
class Need:
    asset: str
    systems: tuple[str, ...] | None = None
    """Read only these systems' rows, so that changes to others do not matter."""
    exact: bool = False
    """Depend on the very version, and not only on its rows."""


@dataclass(frozen=True)
class CheckSpec:
    name: str
    description: str
    severity: Literal["warn", "error", "block"] = "warn"
    """`block` also stops the assets downstream."""


@dataclass(frozen=True)
class Product:
    tables: Mapping[str, Rows] = field(default_factory=dict)
    result: dict[str, Any] = field(default_factory=dict)
    """The stage's findings, as JSON."""
    checks: Sequence[Check] = ()
    blocked: str | None = None
    """Why the stage has no usable number."""
    files: Sequence[Path] = ()
    """Files that the stage wrote outside the store. It is current only while they are intact."""


@dataclass(frozen=True)
class Node:
    """One asset. `compute` may depend only on `config`, `sources` and `needs`: together they are its version."""

    name: str
    """`stage`, or `stage/NAME`."""
    description: str
    compute: Callable[["Inputs"], Product]
    config: dict[str, Any] = field(default_factory=dict)
    needs: Sequence[Need] = ()
    sources: Callable[[], Sequence[Path]] = tuple
    """The files that it reads. One that is not there counts as empty."""
    patterns: Sequence[str] = ()
    """The paths and globs of suite.yaml behind `sources`, which the graph shows as files."""
    rewrites: Sequence[Path] = ()
    """Sources that `compute` itself brings up to date."""
    checks: Sequence[CheckSpec] = ()
    prepare: Callable[["Inputs"], None] | None = None
    """Runs first, each time that the asset is materialized. It may spend money and write sources."""
    resource: str | None = None
    """The endpoint in resources/ that `prepare` calls."""
    on_demand: bool = False
    """Cheap and free of effects, so verifying may compute it, to learn whether its rows really changed."""
    never_ok: bool = False
    """Known from suite.yaml to be blocked, which is then no failure."""

    @property
    def stage(self) -> str:
        return self.name.partition("/")[0]


def settings(**parts: Any) -> dict[str, Any]:
    """Models, dataclasses and plain values as a node's JSON configuration."""
    plain: dict[str, Any] = to_jsonable_python(parts, exclude_none=True)
    return plain
