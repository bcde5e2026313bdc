"""How a stage declares a table. Every stored file also has `suite`, `version` and `run_id`."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class TableSpec:
    name: str
    """Also the name of its view."""
    columns: dict[str, str]
    """Name: DuckDB type."""
    by_system: bool = False
    """Whether each system's rows get a hash of their own."""
    unhashed: tuple[str, ...] = ()
    """Long texts whose hash is in another column."""
    preview: str = ""
    """The columns that Dagster shows the first rows of, as SQL."""
    views: Mapping[str, str] = field(default_factory=dict)
    """Further views by name, each a query over this table's view and those of the tables before it."""


def texts(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "VARCHAR")


def numbers(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "DOUBLE")


def counts(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "BIGINT")


STAMP = texts("suite", "version", "run_id")
