"""Where a project keeps its files."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from eval_assets.errors import InputError
from eval_assets.suite.execution import Execution
from eval_assets.suite.judge_resource import Resource
from eval_assets.suite.loading import load_model
from eval_assets.suite.model import SuiteConfig
from eval_assets.suite.names import slug, suggestion
from eval_assets.suite.pending import stand_ins
from eval_assets.suite.references import written_problems
from eval_assets.suite.roles import Arrivals, Promotions

M = TypeVar("M", bound=BaseModel)
_SIGN_OF_A_SUITE = re.compile(r"suites?\.(ya?ml|json|toml)(\.txt|\.ya?ml)?\s*|frozen\.lock", re.IGNORECASE)


@dataclass(frozen=True)
class Project:
    root: Path
    schema: type[SuiteConfig]
    """The model of suite.yaml, with the keys of every analysis. `eval_assets.release.project_at` supplies it."""
    writes_locks: bool = True

    def for_reading(self) -> "Project":
        """The same project, in which stages are held to the locks in frozen/ but do not bring them up to date."""
        return replace(self, writes_locks=False)

    @cached_property
    def store_dir(self) -> Path:
        return self.root / "store"

    def suite_dir(self, suite: str) -> Path:
        return self.root / "frozen" / suite

    def reports_dir(self, suite: str) -> Path:
        return self.root / "reports" / suite

    def show(self, path: Path) -> str:
        """A path as messages and lineage give it: relative, so that it survives a move."""
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def suite_names(self) -> list[str]:
        """Also the folders whose suite.yaml is misnamed or lost, so that no suite is passed over in silence."""
        paths = self.root.glob("frozen/*/*")
        return sorted({path.parent.name for path in paths if _SIGN_OF_A_SUITE.fullmatch(path.name)})

    def suite(self, name: str) -> "Suite":
        path = self.suite_dir(name) / "suite.yaml"
        if Path(name).name != name or name == ".." or not path.exists():
            if name not in (names := self.suite_names()):
                raise InputError(f"There is no suite {name!r} in frozen/. {suggestion(name, names)}")
            near = sorted(p.name for p in path.parent.iterdir() if p.name.lower().startswith("suite") and p != path)
            cure = f"Rename {near[0]} to suite.yaml" if near else "Restore it"
            raise InputError(f"{self.show(path)} does not exist. {cure}, or move the folder out of frozen/.")
        return SuiteFolder(self, name).as_written(load_model(path, self.show(path), self.schema, written_problems))

    def execution(self) -> Execution:
        path = self.root / "execution.yaml"
        return load_model(path, path.name, Execution) if path.exists() else Execution()

    def resource_names(self) -> list[str]:
        return sorted(path.stem for path in self.root.glob("resources/*.yaml"))

    def resource_file(self, name: str) -> Path:
        return self.root / "resources" / f"{name}.yaml"

    def resource(self, name: str) -> Resource:
        if name not in (names := self.resource_names()):
            raise InputError(f"There is no resources/{name}.yaml. {suggestion(name, names)}")
        path = self.resource_file(name)
        return load_model(path, self.show(path), Resource)


@dataclass(frozen=True)
class SuiteFolder:
    """Where a suite's files are, with none of its settings."""

    project: Project
    name: str

    @cached_property
    def dir(self) -> Path:
        return self.project.suite_dir(self.name)

    @property
    def lock_file(self) -> Path:
        return self.dir / "frozen.lock"

    @cached_property
    def locks_dir(self) -> Path:
        return self.dir / "locks"

    @property
    def arrivals_file(self) -> Path:
        return self.locks_dir / "candidates.json"

    @property
    def promotions_file(self) -> Path:
        return self.locks_dir / "releases.json"

    def lock_files(self) -> list[Path]:
        """The files that stages bring up to date themselves."""
        return [self.lock_file, *sorted(self.locks_dir.glob("[!.]*"))]

    @property
    def reports_dir(self) -> Path:
        return self.project.reports_dir(self.name)

    def verdicts_file(self, instrument: str) -> Path:
        """The pinned round of a live judge."""
        return self.dir / "verdicts" / f"{slug(instrument)}.jsonl"

    def labels_file(self, instrument: str) -> Path:
        """Imported human labels, as a ratings table."""
        return self.dir / "labels" / f"{slug(instrument)}.csv"

    def sample_file(self, instrument: str) -> Path:
        """The outputs drawn for labelling, as a table with `system` and `item_id`."""
        return self.dir / "labels" / f"{slug(instrument)}.sample.csv"

    def under(self, config: SuiteConfig) -> "Suite":
        return Suite(self.project, self.name, config)

    def as_written(self, written: SuiteConfig) -> "Suite":
        """The suite of these settings, with today's systems in place of `$candidate` and `$released`."""
        suite = Suite(self.project, self.name, uncast := written.with_roles(), uncast=uncast)
        return suite.recast(_record(self.arrivals_file, Arrivals)) if uncast.roles else suite


def _record(path: Path, model: type[M]) -> M:
    """Empty if it is lost or damaged. The stage that keeps the file then stops the run, and says how to mend it."""
    try:
        return model.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return model()


@dataclass(frozen=True)
class Suite(SuiteFolder):
    config: SuiteConfig
    with_pending: bool = False
    """Whether the files of an import that is not finished count, as they do for that import's own checks."""
    uncast: SuiteConfig | None = None
    """The settings before the roles were filled."""

    @property
    def outline(self) -> "Suite":
        """The suite with no role filled. Its graph is the one that Dagster loads, and is the same every week."""
        return replace(self, config=self.uncast or self.config)

    def recast(self, arrivals: Arrivals) -> "Suite":
        return replace(self, config=self.outline.config.cast(arrivals, _record(self.promotions_file, Promotions)))

    def files(self, patterns: Iterable[str]) -> list[Path]:
        """The files that paths and globs of suite.yaml stand for. Each must match at least one."""
        found: list[Path] = []
        instead = stand_ins(self.dir, with_pending=self.with_pending)
        for pattern in patterns:
            if (literal := self.dir / pattern).is_dir():
                inside = Path(pattern) / f"*{literal.suffix}"
                raise InputError(f"{self.project.show(literal)} is a folder. Name its files, as in {inside}.")
            matches = [pattern] if literal.is_file() else glob.glob(pattern, root_dir=self.dir, recursive=True)  # noqa: PTH207
            paths = [path for match in sorted(matches) if (path := instead.get(self.dir / match, self.dir / match))]
            # Excel keeps a ~$ lock file beside a workbook that is open.
            if not (paths := [path for path in paths if path.is_file() and not path.name.startswith("~$")]):
                raise InputError(f"{self.project.show(literal)} does not exist. Restore it, or correct suite.yaml.")
            found += paths
        return list(dict.fromkeys(found))
