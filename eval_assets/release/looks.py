"""Looks: each further chance that a candidate has to pass a gate gets a stricter interval.

It has one when its outputs or their scores change after any result but a pass, and when its items or ratings grow
after an inconclusive one.

A look happens when the number is computed, whether or not the run gets as far as its gates. So the stage that computes
the number keeps the record, in locks/looks.*.json, and stores the stricter bounds beside its result.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, model_validator

from eval_assets import stats
from eval_assets.analyses.claims import Bounds, MeasureGate, Status, Target
from eval_assets.analyses.measures import Estimating
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.items import items_needs
from eval_assets.engine import Facts, Inputs, Need, Node, Product, Stage
from eval_assets.release.evidence import BY_SYSTEM, Evidence, evidence_of
from eval_assets.results import IfAny
from eval_assets.scoring.finding import Finding
from eval_assets.store import Record
from eval_assets.store.ledger import Ledger, damaged
from eval_assets.suite import Suite, SuiteConfig, SuiteFolder


class Look(BaseModel):
    """An interval that did not pass a gate."""

    evidence: Evidence
    low: float
    high: float
    systems: list[str] = []
    """Those that the gate is about. Once most outputs of one differ, it is a new candidate."""
    baseline: int | None = None
    """The number of the release before it."""
    heavy_tail: bool = False
    number: int = 1

    @model_validator(mode="before")
    @classmethod
    def _from_earlier_form(cls, saved: object) -> object:
        match saved:
            case {"outputs": dict(systems), "evidence": dict(evidence), **rest}:
                return rest | {"systems": list(systems), "evidence": evidence | {"outputs": rest.get("texts", {})}}
        return saved

    def former_name(self, now: Evidence, systems: Sequence[str]) -> tuple[str, str] | None:
        """The old name and the new, if one of these systems has the very outputs that this look saw under another."""
        gone, came = set(self.systems) - set(systems), set(systems) - set(self.systems)
        if not len(gone) == len(came) == 1:
            return None
        (old,), (new,) = gone, came
        return (old, new) if now.has_outputs_of(self.renamed(old, new).evidence, new) else None

    def renamed(self, old: str, new: str) -> "Look":
        def moved(by_system: dict[str, Any]) -> dict[str, Any]:
            return {new if system == old else system: part for system, part in by_system.items()}

        parts = {part: moved(getattr(self.evidence, part)) for part in BY_SYSTEM}
        systems = [new if system == old else system for system in self.systems]
        return self.model_copy(update={"evidence": self.evidence.model_copy(update=parts), "systems": systems})

    def is_of_same_candidate(self, now: Evidence) -> bool:
        changes = now.changes(self.evidence)
        return not any(changes[system].mostly_differs for system in changes.keys() & self.systems)

    def status(self, bounds: Bounds) -> Status:
        return "blocked" if self.heavy_tail else bounds.status(self.low, self.high)

    def counts_against(self, now: Evidence, bounds: Bounds) -> bool:
        # A heavy tail let no interval decide, and more items are its cure.
        is_cure = self.heavy_tail and now.items > self.evidence.items
        has_grown = self.status(bounds) == "inconclusive" and now.exceeds(self.evidence)
        return has_grown or now.replaces(self.evidence) or (now.remeasures(self.evidence) and not is_cure)


class Looks(BaseModel):
    inconclusive: list[Look] = []


@dataclass(frozen=True, kw_only=True)
class LaterLook(Finding):
    look: int
    replaced: IfAny[bool] = False
    remeasured: IfAny[bool] = False


@dataclass(frozen=True)
class LaterLooks:
    looks: dict[str, LaterLook] = field(default_factory=dict)
    """By gate, for those that are past their first."""


def _counted(looks: list[Look], now: Evidence, bounds: Bounds) -> list[Look]:
    """Going back to what an earlier look saw is that look again, so the later ones do not count."""
    looks = [look for look in looks if look.is_of_same_candidate(now)]
    again = min((look.number for look in looks if now.repeats(look.evidence)), default=math.inf)
    return [look for look in looks if look.number < again and look.counts_against(now, bounds)]


def _passes(finding: Finding, bounds: Bounds) -> bool:
    return not finding.heavy_tail and bounds.status(*finding.numbers[1:]) == "pass"


def _ledger(folder: SuiteFolder, target: Target) -> Ledger[Looks]:
    return Ledger(folder, f"looks/{target.identity or target.subject.removeprefix('The ')}", Looks)


def _target(config: SuiteConfig, name: str, gate: MeasureGate) -> Target:
    """A gate on a role keeps one record, whichever system fills it."""
    target = gate.target(config)
    has_role = config.roles and not set(config.roles.systems.values()).isdisjoint(target.systems)
    return replace(target, identity=f"gate {name}") if has_role else target


@dataclass(frozen=True)
class Looking(Stage[Any]):
    """A stage that gates rest on."""

    inner: Estimating[Any]
    gates: dict[str, tuple[Target, Bounds]]
    in_use: list[str]
    """The file names of the records of all the suite's gates."""
    baseline: int | None
    """The number of the release before the candidate. Looks follow outputs to a new name only until the next."""

    def compute(self, inputs: Inputs) -> Product[Any]:
        @cache
        def stricter(look: int) -> Any:
            return (
                self.inner.at_confidence(stats.look_confidence(self.inner.scoring.confidence, look))
                .compute(inputs)
                .result
            )

        product, later = self.inner.compute(inputs), {}
        left_behind = [look for path in _left_behind(inputs.folder, self.in_use) for look in _read(inputs.folder, path)]
        for name, (target, bounds) in self.gates.items():
            # Written even while it is empty, so that every branch has the file and its loss means something.
            ledger = _ledger(inputs.folder, target)
            ledger.write(record := ledger.read_or_empty())
            if not (finding := self.inner.find(product.result, target.topic, target.label)) or not finding.ok:
                continue
            earlier = [look for look in (*record.inconclusive, *left_behind) if look.status(bounds) != "pass"]
            if not earlier and _passes(finding, bounds):
                continue
            topic = next(topic for topic in self.inner.topics(product.result) if topic.name == target.topic)
            now = evidence_of(finding, topic, inputs)
            own = [look for look in earlier if {*look.systems} == {*target.systems}]
            counted = _counted([*own, *self._under_former_names(earlier, now, target.systems)], now, bounds)
            if (number := 1 + max((look.number for look in counted), default=0)) > 1:
                finding = self.inner.find(stricter(number), target.topic, target.label) or finding
                replaced = any(now.replaces(look.evidence) for look in counted)
                remeasured = any(now.remeasures(look.evidence) for look in counted)
                later[name] = LaterLook(**finding.core(), look=number, replaced=replaced, remeasured=remeasured)
            # A quantile may have too few items for the stricter interval.
            if finding.ok and not _passes(finding, bounds) and all(look.evidence != now for look in own):
                _, low, high = finding.numbers
                this = Look(
                    evidence=now,
                    low=low,
                    high=high,
                    systems=list(target.systems),
                    baseline=self.baseline,
                    heavy_tail=bool(finding.heavy_tail),
                    number=number,
                )
                record.inconclusive.append(this)
                ledger.write(record)
        return replace(product, annex=LaterLooks(later)) if later else product

    def _under_former_names(self, looks: list[Look], now: Evidence, systems: Sequence[str]) -> list[Look]:
        """All the looks under such a name come along, also those from before some of its outputs were replaced."""
        looks = [look for look in looks if look.baseline == self.baseline]
        names = set(filter(None, (look.former_name(now, systems) for look in looks)))
        renamed = (look.renamed(old, new) for old, new in names for look in looks if old in look.systems)
        return [look for look in renamed if {*look.systems} == {*systems}]

    def facts(self, result: Any) -> Facts:
        return self.inner.facts(result)

    def badge(self, result: Any) -> str | None:
        return self.inner.badge(result)

    def result_of(self, record: Record) -> Any:
        return self.inner.result_of(record)


def with_looks(suite: Suite, nodes: Iterable[Node]) -> Iterator[Node]:
    config = suite.config
    targets: dict[str, dict[Path, Target]] = defaultdict(dict)
    sharing: dict[Path, dict[str, Bounds]] = defaultdict(dict)
    for name, gate in config.gates.items():
        if isinstance(gate, MeasureGate):
            lock = _ledger(suite, target := _target(config, name, gate)).path
            targets[target.asset][lock], sharing[lock][name] = target, gate.bounds(config)
    in_use = sorted(lock.name for lock in sharing)
    for node in nodes:
        if not ((own := targets.get(node.name)) and isinstance(node.stage, Estimating)):
            yield node
            continue
        # Two assets may hold the same number. They then write the same record, and neither outdates the other.
        gates = {name: (target, bounds) for lock, target in own.items() for name, bounds in sharing[lock].items()}
        sources = partial(_sources, suite, node, list(own), in_use)
        stage = Looking(node.stage, gates, in_use, config.roles.baseline_number if config.roles else None)
        needs = _with_items(config, node, own.values())
        yield replace(node, stage=stage, needs=needs, sources=sources, rewrites=[*node.rewrites, *own])


def _with_items(config: SuiteConfig, node: Node, targets: Iterable[Target]) -> list[Need]:
    """A look is counted from the outputs and per-item rows, whether or not the stage itself reads them."""
    systems = {system for target in targets for system in target.systems}
    named = tuple(sorted(systems)) if systems and systems <= set(config.named_systems) else None
    wanted = [Need(FROZEN, named), *items_needs(config, named)]
    has = {need.asset for need in node.needs}
    return [*node.needs, *(need for need in wanted if need.asset not in has)]


def _sources(folder: SuiteFolder, node: Node, locks: list[Path], in_use: list[str]) -> list[Path]:
    return [*node.sources(), *locks, *_left_behind(folder, in_use)]


def _left_behind(folder: SuiteFolder, in_use: list[str]) -> list[Path]:
    """The records that no gate has now. A setting of their gate may have changed, which starts no new count."""
    return sorted(path for path in folder.locks_dir.glob("looks.*.json") if path.name not in in_use)


def _read(folder: SuiteFolder, path: Path) -> list[Look]:
    try:
        return Looks.model_validate_json(path.read_bytes()).inconclusive
    except ValidationError:
        raise damaged(folder, path) from None
