"""A suite's graph as Dagster has loaded it, which may be older than suite.yaml."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import dagster as dg

from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.defs.keys import SUITE_FILE, Keys
from eval_assets.engine import CheckSpec, Node
from eval_assets.files import write_text
from eval_assets.report.publish import RELEASED, REPORT, Publishing
from eval_assets.runs import SuiteRun, suite_nodes
from eval_assets.suite import Project, Suite, SuiteConfig, slug

CURRENT = CheckSpec("current", "It rests on the files as they are now.", "error")
DEFINITIONS = CheckSpec("definitions_match", "Dagster has loaded the graph that suite.yaml declares.", "error")
RELOAD = "suite.yaml has changed since Dagster loaded it. Reload the definitions, under Deployment."


class Place(NamedTuple):
    """Where an asset stands in the graph."""

    name: str
    parents: tuple[dg.AssetKey, ...]
    checks: tuple[CheckSpec, ...]


def outline_settings(suite: Suite) -> str:
    """The settings as JSON. A judge's `params` shape no graph, and may hold secrets that Dagster should not keep."""
    return suite.outline.config.model_dump_json(exclude_unset=True, exclude={"instruments": {"__all__": {"params"}}})


def last_valid_file(project: Project, suite: str) -> Path:
    return project.store_dir / "graphs" / f"{slug(suite)}.json"


@dataclass(frozen=True)
class SuiteGraph:
    project: Project
    name: str
    group: str
    nodes: Mapping[str, Node]
    suite: Suite | None = None
    """None for the stand-in of a suite that has never been valid."""
    problem: str | None = None
    """What was wrong with suite.yaml, so that the graph is of an earlier one or a stand-in."""

    @classmethod
    def of(cls, suite: Suite, group: str, problem: str | None) -> Self:
        return cls(suite.project, suite.name, group, suite_nodes(suite), suite, problem)

    @classmethod
    def stand_in(cls, project: Project, name: str, group: str, problem: str) -> Self:
        report = Node(REPORT, problem, Publishing(SuiteConfig.with_only()), checks=[RELEASED])
        return cls(project, name, group, {REPORT: report}, problem=problem)

    @cached_property
    def patterns(self) -> list[str]:
        return list(dict.fromkeys([SUITE_FILE, *(p for node in self.nodes.values() for p in node.patterns)]))

    @cached_property
    def keys(self) -> Keys:
        return Keys(self.group, self.nodes, self.patterns)

    @cached_property
    def places(self) -> dict[dg.AssetKey, Place]:
        """Each stage's asset, after its parents. Each has a check, so that it turns red when it is withdrawn."""
        places = {}
        for name, node in self.nodes.items():
            is_first = name == FROZEN or not self.suite
            files = dict.fromkeys([*node.patterns, *([SUITE_FILE] if is_first else [])])
            parents = (*map(self.keys.of, sorted(self._drawn(name))), *map(self.keys.of_file, files))
            places[self.keys.of(name)] = Place(name, parents, tuple(node.checks) or (CURRENT,))
        return places

    @cached_property
    def writers(self) -> dict[str, set[dg.AssetKey]]:
        """For each file, the user's own assets that write it. One that names no files may write any but suite.yaml."""
        upstream = self.suite.config.upstream if self.suite else {}
        data = [pattern for pattern in self.patterns if pattern != SUITE_FILE]
        return {
            pattern: {
                dg.AssetKey.from_user_string(key) for key, files in upstream.items() if pattern in (files or data)
            }
            for pattern in self.patterns
        }

    def _drawn(self, name: str) -> set[str]:
        """What it reads, less two kinds of edge that repeat others and would double the graph's size.

        The outputs and ratings are not drawn again where they also come through a parent, and the report, which reads
        every asset, follows those that end a branch.
        """
        needs = self.needs(name)
        through_parents = set[str]().union(*map(self.needs, needs))
        raw = {FROZEN, *(ratings_assets(self.suite.config) if self.suite else ())}
        return needs - {need for need in through_parents if name == REPORT or need in raw}

    def needs(self, name: str) -> set[str]:
        """What it reads. An asset that is known to be blocked never materializes, so its own needs stand for it."""
        return self._needs[name]

    @cached_property
    def _needs(self) -> dict[str, set[str]]:
        needs: dict[str, set[str]] = {}
        for name, node in self.nodes.items():
            read = (need.asset for need in node.needs)
            needs[name] = {
                found for asset in read for found in (needs[asset] if self.nodes[asset].never_ok else [asset])
            }
        return needs

    def downstream(self, names: Iterable[str]) -> set[str]:
        """The assets that rest on any of these."""
        starts, found = set(names), set[str]()
        for name in self.nodes if starts else ():
            if any(need in starts or need in found for need in self.needs(name)):
                found.add(name)
        return found

    def reloaded(self, run: SuiteRun) -> "SuiteGraph":
        """The graph of suite.yaml as the run has read it, which is this one unless a reload would change it."""
        nodes = suite_nodes(run.suite.outline) if run.suite.config.roles else run.engine.nodes
        present = SuiteGraph(self.project, self.name, self.group, nodes, run.suite)
        return self if present._outline == self._outline else present

    def reload_notice(self, run: SuiteRun) -> str | None:
        return None if self.reloaded(run) is self else RELOAD

    def remember(self) -> None:
        """Keep its settings for a later load that finds suite.yaml invalid."""
        path = last_valid_file(self.project, self.name)
        with suppress(OSError):
            if self.suite and (not path.exists() or path.read_bytes() != outline_settings(self.suite).encode()):
                write_text(path, outline_settings(self.suite), durable=False)

    @cached_property
    def _outline(self) -> object:
        assets = {key: (set(p.parents), {check.name for check in p.checks}) for key, p in self.places.items()}
        return assets, self.writers, self.suite and self.suite.config.nightly
