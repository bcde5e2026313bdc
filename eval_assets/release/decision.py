"""The decision to release: every gate's status, and whatever else is in the way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from eval_assets.analyses import ANALYSES
from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.claims import MeasureGate
from eval_assets.analyses.measures import Estimating
from eval_assets.analyses.releases import RELEASES
from eval_assets.dataset.frozen import FROZEN, FrozenSet
from eval_assets.dataset.ratings import Rated, rated_table
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, Stage, Standing
from eval_assets.release.declared import GATE_ROWS, gates_of
from eval_assets.release.evidence import DIGITS_KEPT
from eval_assets.release.gates import GateResult, evaluate_gate
from eval_assets.results import Json, as_row, dump, load
from eval_assets.store import Record
from eval_assets.suite import OPERATING_KEYS, Suite, SuiteConfig, slug
from eval_assets.suite.names import first_few
from eval_assets.suite.roles import GateState, Waivers

GATES = "gates"
NO_GATES = "no gates: nothing was checked"
FIRST_RELEASE = "This is the first release, so there is nothing to compare it with."
RELEASABLE = CheckSpec("nothing_blocked", "No analysis that suite.yaml declares is blocked.", "block")


@dataclass(frozen=True)
class Decision:
    gates: dict[str, GateResult] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)
    """The reasons to withhold that are no gate's."""

    @property
    def unmet(self) -> dict[str, GateResult]:
        return {name: gate for name, gate in self.gates.items() if not gate.lets_release}

    @property
    def released(self) -> bool:
        return not (self.unmet or self.obstacles)

    @property
    def release(self) -> str:
        return "released" if self.released else "withheld"

    @property
    def withheld_because(self) -> list[str]:
        return [*(f"Gate {name}: {gate.status}. {gate.reason}" for name, gate in self.unmet.items()), *self.obstacles]


@dataclass(frozen=True)
class Summary(Decision):
    """All that a run found of one suite."""

    findings: Findings | None = None
    """None for a suite that could not be read."""

    @property
    def unchecked(self) -> list[str]:
        """The systems that no gate covers, other than earlier releases and those made from another's outputs."""
        found = self.findings
        if not (found and self.gates and isinstance(frozen := found.standings[FROZEN], Record)):
            return []
        config = found.config
        targets = (gate.target(config) for gate in config.gates.values() if isinstance(gate, MeasureGate))
        covered = {system for target in targets for system in target.systems}
        exempt = {*(release.system for release in found.of(RELEASES)), *(s for use in config.uses for s in use.derived)}
        return sorted(set(load(FrozenSet, frozen.result).systems) - covered - exempt)

    def standing(self) -> Iterator[str]:
        """What the decision is about, and what it leaves out. Every summary says this."""
        if (roles := self.findings and self.findings.config.roles) and roles.candidate:
            if roles.promoted:
                against = f"It was compared with {roles.released}." if roles.released else "It is the first."
                yield f"{roles.candidate} is the latest release, and there is no newer candidate. {against}"
                if roles.promoted.override:
                    yield f"It was promoted by override: {roles.promoted.override}"
            else:
                baseline = f"the last release is {roles.released}" if roles.released else "nothing is promoted yet"
                yield f"The candidate is {roles.candidate}, and {baseline}."
        if unchecked := self.unchecked:
            yield f"No gate covers {first_few(unchecked)}."

    def to_json(self) -> Json:
        """The suite's part of `run --json`."""
        roles = self.findings and self.findings.config.roles
        decision = {
            "release": self.release,
            "withheld_because": self.withheld_because,
            "candidate": roles and roles.candidate,
            "baseline": roles and roles.released,
            "unchecked": self.unchecked,
        }
        if not self.findings:
            return decision | {
                GATES: {},
                "scores": {},
                "comparisons": {},
                "agreement": {},
                "ladder": None,
                "probe": None,
            }
        sections = {analysis.key: dump(self.findings.of(analysis)) for analysis in ANALYSES}
        return {**decision, "note": None if self.gates else NO_GATES, **sections, GATES: dump(self.gates)}


def findings_of(suite: Suite, standings: Mapping[str, Standing]) -> Findings:
    return Findings(suite.config, {analysis.key: list(analysis.nodes(suite)) for analysis in ANALYSES}, standings)


def _decide(found: Findings) -> Decision:
    gates = {name: evaluate_gate(name, gate, found) for name, gate in gates_of(found.config).items()}
    obstacles = [reason for analysis in ANALYSES if analysis.decides for reason in analysis.obstacles(found)]
    waivers = found.config.roles and found.config.roles.promoted
    return _waived(gates, obstacles, waivers) if waivers else Decision(gates, obstacles)


def state_of(gate: GateResult) -> GateState:
    """What a waiver is of. The bounds are left out, since an upgrade may move them."""
    estimate = None if gate.estimate is None else round(gate.estimate, DIGITS_KEPT)
    return GateState(status=gate.status, estimate=estimate, floor=gate.floor, ceiling=gate.ceiling)


def _waived(gates: Mapping[str, GateResult], obstacles: Sequence[str], waivers: Waivers) -> Decision:
    """A promotion excuses what was known on its day. Whatever has gone wrong since still withholds the report."""
    why = f"It was overridden: {waivers.override}" if waivers.override else FIRST_RELEASE
    return Decision(
        {n: replace(g, waived=why) if waivers.gates.get(n) == state_of(g) else g for n, g in gates.items()},
        [reason for reason in obstacles if reason not in waivers.obstacles],
    )


def invalid_inputs(standings: Mapping[str, Standing]) -> list[str]:
    """What is wrong with each ratings file that could not be read. It is stored as empty, so other numbers stay."""
    ratings = (record for record in standings.values() if isinstance(record, Record) and rated_table(record))
    return list(dict.fromkeys(filter(None, (load(Rated, record.result).invalid for record in ratings))))


def summarize(suite: Suite, standings: Mapping[str, Standing], failure: str | None = None) -> Summary:
    """`failure` withholds a release that nothing else does."""
    found = findings_of(suite, standings)
    decision = _decide(found)
    last_resort = invalid_inputs(standings) or ([failure] if failure else [])
    return Summary(decision.gates, decision.obstacles or (last_resort if decision.released else []), found)


def gate_check(name: str) -> CheckSpec:
    return CheckSpec(f"gate_{slug(name)}", f"The gate {name} passes.", "block")


@dataclass(frozen=True)
class Deciding(Stage[Decision]):
    config: SuiteConfig

    def compute(self, inputs: Inputs) -> Product[Decision]:
        decision = _decide(findings_of(inputs.folder.under(self.config), inputs.records))
        checks = [gate_check(n).outcome(g.lets_release, g.says) for n, g in decision.gates.items()]
        checks.append(RELEASABLE.outcome(not decision.obstacles, " ".join(decision.obstacles) or "Nothing is blocked."))
        return Product(
            decision, {GATE_ROWS: [as_row(gate, name=name) for name, gate in decision.gates.items()]}, checks
        )


def gates_node(suite: Suite, analysed: Mapping[str, Sequence[Node]]) -> Node:
    deciding = (node for analysis in ANALYSES if analysis.decides for node in analysed[analysis.key])
    return Node(
        GATES,
        "The claims that must hold for a release.",
        Deciding(suite.config.without("description", *OPERATING_KEYS)),
        [Need(node.name) for node in deciding if isinstance(node.stage, Estimating)],
        checks=[*map(gate_check, suite.config.gates), RELEASABLE],
        on_demand=True,
    )
