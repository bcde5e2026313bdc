"""Looks: each time that a gate's items or ratings grow after it was inconclusive, it gets a stricter interval.

A measure comes out differently each time, so taking it again after any result but a pass is a look too.

A look happens when the number is computed, whether or not the run gets as far as its gates. So the stage that computes
the number keeps the record, in locks/looks.*.json, and stores the stricter bounds beside its result.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from eval_assets import sql, stats
from eval_assets.analyses.claims import Bounds, MeasureGate, Target
from eval_assets.analyses.measures import Estimating, Topic
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.items import ITEMS, items_needs
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Facts, Inputs, Need, Node, Product, Stage
from eval_assets.results import IfAny
from eval_assets.scoring.finding import Finding
from eval_assets.store import Record
from eval_assets.store.ledger import Ledger, damaged
from eval_assets.suite import Suite, SuiteConfig, SuiteFolder

WITNESSES = 16
DIGITS_KEPT = 9
Witnesses = dict[str, dict[str, str]]


class Evidence(BaseModel, frozen=True):
    items: int
    ratings: int
    estimate: float
    standard_error: float | None
    measured: dict[str, str] = {}
    """By measure, a hash of its values."""

    def remeasures(self, earlier: "Evidence") -> bool:
        return any(earlier.measured.get(name, values) != values for name, values in self.measured.items())

    def exceeds(self, earlier: "Evidence") -> bool:
        """Further repeats or raters count too, unless they are of something that this number does not read."""
        has_moved = (self.estimate, self.standard_error) != (earlier.estimate, earlier.standard_error)
        return self.items > earlier.items or (self.ratings > earlier.ratings and has_moved)

    def differs_from(self, other: "Evidence") -> bool:
        return self.exceeds(other) or other.exceeds(self) or self.measured != other.measured


class Look(BaseModel):
    """An interval that left a gate inconclusive or, if it is of a measure, did not pass it."""

    evidence: Evidence
    low: float
    high: float
    outputs: Witnesses = {}
    """By system, a few item ids with their output's hash. Once most of those differ, it is a new candidate."""
    heavy_tail: bool = False

    def may_count(self, bounds: Bounds) -> bool:
        status = "blocked" if self.heavy_tail else bounds.status(self.low, self.high)
        return status != "pass" if self.evidence.measured else status == "inconclusive"

    def counts_against(self, now: Evidence) -> bool:
        if not self.evidence.measured:
            return now.exceeds(self.evidence)
        # More items are the cure for a heavy tail, which let no interval decide.
        return now.remeasures(self.evidence) and not (self.heavy_tail and now.items > self.evidence.items)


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
            now = _evidence(finding, topic, inputs)
            earlier = [look for look in (*record.inconclusive, *left_behind) if {*look.outputs} == {*target.systems}]
            before = [look for look in earlier if look.may_count(bounds) and _is_same_candidate(look, inputs)]
            if counted := [look.evidence for look in before if look.counts_against(now)]:
                number = 1 + len({(then.items, then.ratings, *then.measured.values()) for then in counted})
                finding = self.inner.find(stricter(number), target.topic, target.label) or finding
                later[name] = LaterLook(**finding.core(), look=number, remeasured=any(map(now.remeasures, counted)))
            # A quantile may have too few items for the stricter interval.
            if finding.ok and all(now.differs_from(look.evidence) for look in before):
                _, low, high = finding.numbers
                this = Look(evidence=now, low=low, high=high, heavy_tail=bool(finding.heavy_tail))
                if this.may_count(bounds):
                    record.inconclusive.append(this.model_copy(update={"outputs": _witnesses(target, inputs)}))
                    ledger.write(record)
        return replace(product, annex=LaterLooks(later)) if later else product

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
        stage, needs = Looking(node.stage, gates, in_use), _with_items(suite.config, node, own.values())
        yield replace(node, stage=stage, needs=needs, sources=sources, rewrites=[*node.rewrites, *own])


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


def _evidence(finding: Finding, topic: Topic, inputs: Inputs) -> Evidence:
    """Supplying a missing score adds nothing, since the bounds allowed for any score there.

    Where a judge stopped early, the whole set counts: it is the set that grows, and the sample starts small again.
    """
    read = {"system": topic.systems, "instrument": topic.instruments}
    own = "".join(f" AND list_contains({sql.literals(names)}, {column})" for column, names in read.items() if names)
    ratings = f"""SELECT coalesce(sum(ratings), 0) FROM (
                      SELECT round(avg(greatest(raters, 1)) FILTER (covered) * count(*))::BIGINT AS ratings
                      FROM {inputs.table(ITEMS)} WHERE (covered OR risk_share IS NOT NULL){own}
                      GROUP BY system, instrument)"""
    if _reads_votes(inputs):
        systems = sql.literals(topic.systems)
        ratings = f"SELECT count(*) FROM {inputs.table(VOTES)} WHERE list_has_all({systems}, [a, b])"
    values = f"""SELECT instrument, hex(bit_xor(md5_number_lower(json_array(system, item_id, score))))
                 FROM {inputs.table(ITEMS)} WHERE score IS NOT NULL{own} GROUP BY 1 ORDER BY 1"""
    return Evidence(
        items=finding.sample_of or finding.n + (0 if finding.dropped else finding.missing),
        ratings=sql.scalar(inputs.con, ratings),
        estimate=round(finding.numbers[0], DIGITS_KEPT),
        standard_error=finding.standard_error and round(finding.standard_error, DIGITS_KEPT),
        measured={} if finding.unit is None else dict(inputs.con.execute(values).fetchall()),
    )


def _reads_votes(inputs: Inputs) -> bool:
    """Such a number has no per-item rows."""
    return any(VOTES.name in record.tables for record in inputs.records.values())


def _outputs(inputs: Inputs, system: str) -> str:
    rows = inputs.table(OUTPUTS if _reads_votes(inputs) else ITEMS)
    return f"SELECT DISTINCT item_id, output_hash FROM {rows} WHERE system = {sql.literal(system)}"


def _witnesses(target: Target, inputs: Inputs) -> Witnesses:
    queries = {s: f"FROM ({_outputs(inputs, s)}) ORDER BY md5(item_id) LIMIT {WITNESSES}" for s in target.systems}
    return {system: dict(inputs.con.execute(query).fetchall()) for system, query in queries.items()}


def _is_same_candidate(look: Look, inputs: Inputs) -> bool:
    for system, then in look.outputs.items():
        query = f"{_outputs(inputs, system)} AND list_contains({sql.literals(then)}, item_id)"
        replaced = [digest != then[item] for item, digest in inputs.con.execute(query).fetchall()]
        if 2 * sum(replaced) > len(replaced):
            return False
    return True
