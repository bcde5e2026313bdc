"""The decision to release: every gate's status, and whatever else is in the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from eval_assets.analyses import ANALYSES
from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.measures import Estimating
from eval_assets.dataset.ratings import RATINGS, Rated
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, Stage, Standing
from eval_assets.release.declared import GATE_ROWS, gates_of
from eval_assets.release.gates import GateResult, evaluate_gate
from eval_assets.results import Json, as_row, dump, load
from eval_assets.store import Record
from eval_assets.suite import OPERATING_KEYS, Suite, SuiteConfig, slug

GATES = "gates"
NO_GATES = "no gates: nothing was checked"
RELEASABLE = CheckSpec("nothing_blocked", "No analysis that suite.yaml declares is blocked.", "block")


@dataclass(frozen=True)
class Decision:
    gates: dict[str, GateResult] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)
    """The reasons to withhold that are no gate's."""

    @property
    def unmet(self) -> dict[str, GateResult]:
        return {name: gate for name, gate in self.gates.items() if gate.status != "pass"}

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

    def to_json(self) -> Json:
        """The suite's part of `run --json`."""
        decision = {"release": self.release, "withheld_because": self.withheld_because}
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
    return Decision(
        gates, [reason for analysis in ANALYSES if analysis.decides for reason in analysis.obstacles(found)]
    )


def invalid_inputs(standings: Mapping[str, Standing]) -> list[str]:
    """What is wrong with each ratings file that could not be read. It is stored as empty, so other numbers stay."""
    ratings = (record for record in standings.values() if isinstance(record, Record) and RATINGS.name in record.tables)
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
        checks = [
            gate_check(n).outcome(g.status == "pass", f"{g.status}: {g.reason}") for n, g in decision.gates.items()
        ]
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
