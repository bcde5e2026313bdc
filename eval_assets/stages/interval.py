"""A comparison's interval, resampled as its design says."""

from functools import partial

from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.scoring.design import Design
from eval_assets.scoring.graders import Graders
from eval_assets.scoring.grid import load_grid
from eval_assets.scoring.measure import Finding, Measurer, blocked, measuring_settings
from eval_assets.stages.items import items_needs
from eval_assets.store import Check
from eval_assets.suite import Comparison, Suite, SuiteConfig

HAS_INTERVAL = "has_interval"


def has_interval(finding: Finding) -> Check:
    if finding["status"] != "ok":
        return Check(name=HAS_INTERVAL, passed=False, message=finding["reason"])
    return Check(
        name=HAS_INTERVAL, passed=True, message=f"{finding['n']} complete items, {finding['missing']} missing."
    )


def interval_check(*, expected: bool = True) -> CheckSpec:
    return CheckSpec(HAS_INTERVAL, "The per-item rows are there to resample.", "error" if expected else "warn")


def interval_nodes(suite: Suite) -> list[Node]:
    config, nodes = suite.config, []
    for name, comparison in suite.config.comparisons.items():
        reported = {system: mean for system in (comparison.a, comparison.b) if (mean := config.reported(system))}
        nodes.append(
            Node(
                f"interval/{name}",
                f"{comparison.a} minus {comparison.b}, as scored by {comparison.instrument}.",
                partial(_compute, config, name),
                settings(
                    comparison=comparison, reported=reported, **measuring_settings(config, [comparison.instrument])
                ),
                [Need(f"design/{name}"), *items_needs(config, [comparison.a, comparison.b])],
                checks=[interval_check(expected=not reported)],
                on_demand=bool(reported),
                never_ok=bool(reported),
            )
        )
    return nodes


def _compute(config: SuiteConfig, name: str, inputs: Inputs) -> Product:
    comparison = config.comparisons[name]
    design = Design(**inputs.results[f"design/{name}"])
    a, b = (comparison.a, comparison.instrument), (comparison.b, comparison.instrument)
    if design.design:
        grid = load_grid(
            inputs.con, inputs.table("items"), config, [a, b], criterion=comparison.criterion, key=design.key
        )
        finding = Measurer(config, grid, drop=comparison.missing == "drop").between(design, {a: 1}, {b: 1})
        graders = Graders(inputs.con, inputs.table("graders"), config)
        finding |= graders.flag(comparison.instrument, comparison.a, comparison.b)
    else:
        finding = blocked(design.reason, _difference_of_means(config, comparison, inputs))
    result = {
        **comparison.model_dump(include={"a", "b", "instrument", "criterion"}),
        **{key: getattr(design, key) for key in ("design", "basis", "content_says")},
        "design_reason": design.reason,
        **finding,
    }
    return Product(
        {"intervals": [{"kind": "comparison", "name": name, **result}]},
        result,
        [has_interval(finding)],
        finding["reason"],
    )


def _difference_of_means(config: SuiteConfig, comparison: Comparison, inputs: Inputs) -> float | None:
    """Shown only beside a reported mean, and only if that is a mean of the same thing."""
    if comparison.criterion or not (config.reported(comparison.a) or config.reported(comparison.b)):
        return None

    def mean(system: str) -> float | None:
        if reported := config.reported(system):
            return reported.mean if reported.instrument == comparison.instrument else None
        cell = system, comparison.instrument
        grid = load_grid(inputs.con, inputs.table("items"), config, [cell])
        estimate: float | None = Measurer(config, grid, drop=comparison.missing == "drop").paired({cell: 1})["estimate"]
        return estimate

    a, b = mean(comparison.a), mean(comparison.b)
    return None if a is None or b is None else a - b
