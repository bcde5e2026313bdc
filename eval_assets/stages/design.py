"""The design of a pair of systems, stored before anything is resampled."""

from dataclasses import asdict
from functools import partial

from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.scoring.design import Design, Designer
from eval_assets.stages.frozen import FROZEN
from eval_assets.store import Check
from eval_assets.suite import Suite, SuiteConfig
from eval_assets.suite.claims import Contrast

LADDER_DESIGN, PROBE_DESIGN = "control_design", "probe_design"


def design_nodes(suite: Suite) -> list[Node]:
    config = suite.config
    pairs: dict[str, tuple[str, str, Contrast]] = {f"design/{n}": (c.a, c.b, c) for n, c in config.comparisons.items()}
    if config.ladder and config.ladder.control:
        pairs[LADDER_DESIGN] = config.ladder.system, config.ladder.control, config.ladder
    if config.probe:
        pairs[PROBE_DESIGN] = config.probe.original, config.probe.rewrite, config.probe
    nodes = []
    for name, (a, b, asked) in pairs.items():
        reported = [system for system in (a, b) if config.reported(system)]
        nodes.append(
            Node(
                name,
                f"Whether {a} and {b} saw the same items, judged by their content.",
                partial(_compute, config, name, a, b, asked),
                settings(
                    a=a, b=b, design=asked.design, missing=asked.missing, identity=config.identity, reported=reported
                ),
                [Need(FROZEN, (a, b))],
                checks=[CheckSpec("decided", "The items settle the design.", "warn" if reported else "error")],
            )
        )
    return nodes


def _compute(config: SuiteConfig, name: str, a: str, b: str, asked: Contrast, inputs: Inputs) -> Product:
    if reported := [system for system in (a, b) if config.reported(system)]:
        design = Design(
            a,
            b,
            f"{reported[0]} has only a reported mean. Without its per-item rows there is no interval and no claim. "
            "Add its outputs and ratings in place of `reported:`.",
        )
    else:
        designer = Designer(inputs.con, inputs.table("outputs"), identity_declared=bool(config.identity))
        design = designer.decide(a, b, asked)
    return Product(
        {"designs": [{"name": name.removeprefix("design/"), **asdict(design)}]},
        asdict(design),
        [Check(name="decided", passed=design.design is not None, message=design.reason)],
    )
