"""What the store remembers about each materialization, and about which of them are current."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Check(BaseModel, frozen=True):
    name: str
    passed: bool
    message: str
    """For a failed check: why, and what to do."""


class Record(BaseModel, frozen=True):
    suite: str
    asset: str
    version: str
    """The hash of all that went in: code, configuration, source files and inputs."""
    content_hash: str
    """The hash of all that came out, as canonical rows."""
    system_hashes: dict[str, str]
    """The same for each system's rows, so that a change to one system leaves the others current."""
    code_hash: str
    config: dict[str, Any]
    sources: dict[str, str]
    """Path in the project: hash of its bytes."""
    inputs: dict[str, str]
    """Upstream asset: hash of the rows that were read."""
    tables: dict[str, int]
    """Table: rows."""
    files: dict[str, str]
    """Path in the project of each file written: hash of its bytes."""
    result: dict[str, Any]
    checks: list[Check]
    blocked: str | None
    run_id: str
    created_at: str


class State(BaseModel, frozen=True):
    """The versions of a suite's assets that were last verified against the source files."""

    suite: str
    as_of: str
    code_hash: str
    settings: str | None = None
    """The hash of suite.yaml. Release 0.1.0 did not record it."""
    versions: dict[str, str]
    earlier: dict[str, str] = {}
    """The last version of each asset that is no longer current, so that a refusal can say what changed since."""
