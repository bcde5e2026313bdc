"""Looks: each time that a gate's items or ratings grow after it was inconclusive, it gets a stricter interval.

A measure comes out differently each time, so taking it again after any result but a pass is a look too. So is having
another tool grade a candidate's same outputs again, since no pinned round holds those scores.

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

from pydantic import BaseModel, ValidationError

from eval_assets import stats
from eval_assets.analyses.claims import Bounds, MeasureGate, Target
from eval_assets.analyses.measures import Estimating
from eval_assets.dataset.items import items_needs
from eval_assets.engine import Facts, Inputs, Need, Node, Product, Stage
from eval_assets.release.digests import Digest
from eval_assets.release.evidence import Evidence, Witnesses, are_same_outputs, evidence_of, texts_of, witnesses_of
from eval_assets.results import IfAny
from eval_assets.scoring.finding import Finding
from eval_assets.store import Record
from eval_assets.store.ledger import Ledger, damaged
from eval_assets.suite import Recorded, Suite, SuiteConfig, SuiteFolder


class Look(BaseModel):
    """An interval that left a gate inconclusive or, if its scores can be taken again, did not pass it."""

    evidence: Evidence
    low: float
    high: float
    outputs: Witnesses = {}
    """By system, a few item ids with their output's hash. Once most of those differ, it is a new candidate."""
    texts: dict[str, Digest] = {}
    """By system, all its outputs, by which it is known under another name."""
    baseline: int | None = None
    """The number of the release before it."""
    heavy_tail: bool = False
    number: int = 1

    def renamed(self, texts: dict[str, Digest], systems: Sequence[str]) -> "Look | None":
        """The look as one at these systems, if one of them has the very same outputs as it saw under another name."""
        gone, came = self.outputs.keys() - systems, set(systems) - self.outputs.keys()
        if not len(gone) == len(came) == 1:
            return None
        (old,), (new,) = gone, came
        if not (old in self.texts and new in texts and texts[new].repeats(self.texts[old])):
            return None

        def moved(by_system: dict[str, Any]) -> dict[str, Any]:
            return {new if system == old else system: part for system, part in by_system.items()}

        evidence = self.evidence.model_copy(update={"scores": moved(self.evidence.scores)})
        return self.model_copy(update={"evidence": evidence, "outputs": moved(self.outputs)})

    def may_count(self, bounds: Bounds) -> bool:
        status = "blocked" if self.heavy_tail else bounds.status(self.low, self.high)
        return status != "pass" if self.evidence.scores else status == "inconclusive"

    def counts_against(self, now: Evidence, bounds: Bounds) -> bool:
        if self.heavy_tail:  # It let no interval decide, and more items are the cure.
            return now.remeasures(self.evidence) and now.items <= self.evidence.items
        has_grown = bounds.status(self.low, self.high) == "inconclusive" and now.exceeds(self.evidence)
        return has_grown or now.remeasures(self.evidence)


class Looks(BaseModel):
    inconclusive: list[Look] = []


@dataclass(frozen=True, kw_only=True)
class LaterLook(Finding):
    look: int
    remeasured: IfAny[bool] = False


@dataclass(frozen=True)
class LaterLooks:
    looks: dict[str, LaterLook] = field(default_factory=dict)
    """By gate, for those that are past their first."""


def _counted(looks: list[Look], now: Evidence, bounds: Bounds) -> list[Look]:
    """Going back to what an earlier look saw is that look again, so the later ones do not count."""
    again = min((look.number for look in looks if look.evidence == now), default=math.inf)
    return [look for look in looks if look.number < again and look.counts_against(now, bounds)]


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
    unpinned: list[str]
    """The instruments whose scores of a candidate can be replaced."""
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
            topic = next(topic for topic in self.inner.topics(product.result) if topic.name == target.topic)
            now = evidence_of(finding, topic, self.unpinned, inputs)
            earlier = [look for look in (*record.inconclusive, *left_behind) if look.may_count(bounds)]
            own, renamed = self._at_same_outputs(earlier, target, inputs)
            counted = _counted([*own, *renamed], now, bounds)
            if (number := 1 + max((look.number for look in counted), default=0)) > 1:
                finding = self.inner.find(stricter(number), target.topic, target.label) or finding
                remeasured = any(now.remeasures(look.evidence) for look in counted)
                later[name] = LaterLook(**finding.core(), look=number, remeasured=remeasured)
            # A quantile may have too few items for the stricter interval.
            if finding.ok and all(now.differs_from(look.evidence) for look in own):
                _, low, high = finding.numbers
                this = Look(evidence=now, low=low, high=high, heavy_tail=bool(finding.heavy_tail), number=number)
                if this.may_count(bounds):
                    of = {"outputs": witnesses_of(target, inputs), "texts": texts_of(target, inputs)}
                    record.inconclusive.append(this.model_copy(update={**of, "baseline": self.baseline}))
                    ledger.write(record)
        return replace(product, annex=LaterLooks(later)) if later else product

    def _at_same_outputs(self, looks: list[Look], target: Target, inputs: Inputs) -> tuple[list[Look], list[Look]]:
        """Those under the systems' present names, and those under an earlier name."""
        own = [look for look in looks if {*look.outputs} == {*target.systems}]
        others = [look for look in looks if {*look.outputs} != {*target.systems} and look.baseline == self.baseline]
        texts = texts_of(target, inputs) if others else {}
        renamed = filter(None, (look.renamed(texts, target.systems) for look in others))
        return (
            [look for look in own if are_same_outputs(look.outputs, inputs)],
            [look for look in renamed if are_same_outputs(look.outputs, inputs)],
        )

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
        stage, needs = (
            Looking(
                node.stage, gates, in_use, _unpinned(config), config.roles.baseline_number if config.roles else None
            ),
            _with_items(suite.config, node, own.values()),
        )
        yield replace(node, stage=stage, needs=needs, sources=sources, rewrites=[*node.rewrites, *own])


def _unpinned(config: SuiteConfig) -> list[str]:
    judges = {name for name in config.of_kind(Recorded) if config.roles and config.kind(name) == "model"}
    return [name for name in config.scorers() if judges.issuperset(config.members(name))]


def _with_items(config: SuiteConfig, node: Node, targets: Iterable[Target]) -> list[Need]:
    """A look is counted from the per-item rows, whether or not the stage itself reads them."""
    systems = {system for target in targets for system in target.systems}
    wanted = items_needs(config, sorted(systems) if systems and systems <= set(config.named_systems) else None)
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
