"""What a stage declares, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import TypeAdapter

from eval_assets.engine.inputs import Inputs, Need
from eval_assets.results import Json, load
from eval_assets.store import Check, Record, TableSpec
from eval_assets.store.store import Rows

R = TypeVar("R")
_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)


@dataclass(frozen=True)
class Picture:
    svg: str


Facts = Mapping[str, str | float | Picture | None]


@dataclass(frozen=True)
class CheckSpec:
    name: str
    description: str
    severity: Literal["warn", "error", "block"] = "warn"
    """`block` also stops the assets downstream."""

    def outcome(self, passed: bool, message: str) -> Check:
        return Check(name=self.name, passed=passed, message=message)


@dataclass(frozen=True)
class Product(Generic[R]):
    result: R
    tables: Mapping[TableSpec, Rows] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    blocked: str | None = None
    """Why the stage has no usable number."""
    files: Sequence[Path] = ()
    """Files that the stage wrote outside the store. It is current only while they are intact."""
    annex: object = None
    """A second result, from a stage that wraps another. Its fields are stored beside those of the first."""


class Stage(ABC, Generic[R]):
    """A computation with a result of type R, written as a frozen dataclass.

    Its fields are the only settings that `compute` can see, and they are also its cache key. So no setting can change
    a result and leave a stored one counting.
    """

    @abstractmethod
    def compute(self, inputs: Inputs) -> Product[R]: ...

    def is_unfinished(self, record: Record) -> bool:
        """Whether it met faults that may pass. The record counts, but each later run has the stage `resume` it."""
        return False

    def resume(self, inputs: Inputs, unfinished: Record) -> Product[R]:
        return self.compute(inputs)

    def facts(self, result: R) -> Facts:
        """What Dagster shows on the asset's page. It plots each number over time."""
        return {}

    def badge(self, result: R) -> str | None:
        """One word for the asset's card in Dagster's graph."""
        return None

    def settings(self) -> Json:
        dumped: Json = _ANYTHING.dump_python(self, mode="json", exclude_unset=True)
        return dumped

    def result_of(self, record: Record) -> R:
        shape: type[R] = get_args(type(self).__orig_bases__[0])[0]  # type: ignore[attr-defined]
        return load(shape, record.result)


@dataclass(frozen=True)
class Node:
    """One asset: a stage and its place in the graph. Its version covers the settings, `sources` and `needs`."""

    name: str
    """`KIND`, or `KIND/NAME`."""
    description: str
    stage: Stage[Any]
    needs: Sequence[Need] = ()
    sources: Callable[[], Sequence[Path]] = tuple
    """The files that it reads. One that is not there counts as empty."""
    patterns: Sequence[str] = ()
    """The paths and globs of suite.yaml behind `sources`, which the graph shows as files."""
    rewrites: Sequence[Path] = ()
    """The sources that the stage itself brings up to date, such as its locks."""
    checks: Sequence[CheckSpec] = ()
    prepare: Callable[[Inputs], None] | None = None
    """Runs first, each time that the asset is materialized. It may spend money and write sources."""
    resource: str | None = None
    """The endpoint in resources/ that `prepare` calls."""
    judge: str | None = None
    """The live judge whose cost is shown with the asset."""
    on_demand: bool = False
    """True if the stage is cheap. Verification may then run it to see whether a changed file changed any rows."""
    runs_users_code: bool = False
    """Such code may take any time and have any effect. So it is never run ahead, where it could not be stopped."""
    never_ok: bool = False
    """True when suite.yaml already shows that this asset will be blocked. Its step is then skipped, not failed."""
    excused: bool = False
    """True when the release goes ahead without it. If it has no number, its result says so and its step succeeds."""

    @property
    def kind(self) -> str:
        return self.name.partition("/")[0]

    def lets_run_go_on(self, record: Record) -> bool:
        """Whether a step that ends with this record lets those after it start."""
        if record.blocked:
            return self.never_ok
        blocking = {check.name for check in self.checks if check.severity == "block"}
        return all(check.passed for check in record.checks if check.name in blocking)

    @cached_property
    def config(self) -> Json:
        return self.stage.settings() | ({"excused": True} if self.excused else {})
