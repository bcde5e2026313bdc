"""Each system's score under each instrument that rated it."""

from functools import partial

from eval_assets.engine import CheckSpec, Inputs, Node, Product, settings
from eval_assets.errors import InputError
from eval_assets.scoring.grid import Cell, load_grid
from eval_assets.scoring.measure import Finding, Measurer, blocked, measuring_settings
from eval_assets.stages.items import items_needs, rated_cells
from eval_assets.store import Check
from eval_assets.suite import Suite, SuiteConfig

SCORES = "scores"


def scores_node(suite: Suite) -> Node:
    config = suite.config
    reported = {name: system.reported for name, system in config.systems.items() if system.reported}
    gated = sorted({(g.system, g.instrument, g.criterion) for g in config.gates.values() if g.system and g.criterion})
    return Node(
        SCORES,
        "Each system's mean score under each instrument, with its interval.",
        partial(_compute, config),
        settings(
            reported=reported,
            asked=sorted(config.asked()),
            gated=gated,
            **measuring_settings(config, config.instruments),
        ),
        items_needs(config),
        checks=[CheckSpec("all_have_intervals", "Every system that has per-item rows has an interval.")],
    )


def _compute(config: SuiteConfig, inputs: Inputs) -> Product:
    def score(cell: Cell, criterion: str | None = None) -> Finding:
        grid = load_grid(inputs.con, inputs.table("items"), config, [cell], criterion=criterion)
        return Measurer(config, grid).paired({cell: 1})

    found = {cell: score(cell) for cell in sorted({*rated_cells(inputs), *config.asked()})}
    problems = [f"{system} under {name}: {f['reason']}" for (system, name), f in found.items() if f["status"] != "ok"]
    for gate in config.gates.values():
        if gate.criterion and (cell := (str(gate.system), str(gate.instrument))) in found:
            found[cell].setdefault("criteria", {})[gate.criterion] = score(cell, gate.criterion)
    for system in config.systems:
        if reported := config.reported(system):
            finding = blocked(f"{system} has only a reported mean, so it has no interval.", reported.mean)
            if (system, reported.instrument) in found:
                raise InputError(f"suite.yaml: {system} has per-item ratings now. Remove its `reported` mean.")
            found[system, reported.instrument] = finding | {"n": reported.n or 0, "reported": True}
    result: dict[str, dict[str, Finding]] = {}
    for (system, name), finding in found.items():
        result.setdefault(system, {})[name] = finding
    rows = [{"kind": "score", "name": f"{s}/{i}", "system": s, "instrument": i, **f} for (s, i), f in found.items()]
    check = Check(
        name="all_have_intervals", passed=not problems, message=" ".join(problems) or "Every score has an interval."
    )
    return Product({"intervals": rows}, {SCORES: result}, [check])
