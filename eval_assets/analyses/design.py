"""The design of a pair of systems, stored before anything is resampled. Several analyses have one."""

from dataclasses import dataclass

from eval_assets.dataset.frozen import FROZEN, OUTPUTS
from eval_assets.engine import CheckSpec, Facts, Inputs, Need, Node, Product, Stage
from eval_assets.results import as_row
from eval_assets.scoring.design import Design, Designer
from eval_assets.store.tables import TableSpec, counts, texts
from eval_assets.suite import Contrast, SuiteConfig

DESIGNS = TableSpec(
    "designs",
    texts("name", "a", "b", "design", "basis", "content_says") | counts("shared", "only_a", "only_b") | texts("reason"),
)
DECIDED = CheckSpec("decided", "The items settle the design.", "error")


@dataclass(frozen=True)
class Designing(Stage[Design]):
    name: str
    a: str
    b: str
    asked: Contrast
    derived: bool
    identity_declared: bool
    reported: str | None
    """One of the two that has only a reported mean."""

    def compute(self, inputs: Inputs) -> Product[Design]:
        if self.reported:
            reason = (
                f"{self.reported} has only a reported mean. Without its per-item rows there is no interval and no "
                "claim. Add its outputs and ratings in place of `reported:`."
            )
            design = Design(self.a, self.b, reason)
        else:
            designer = Designer(inputs.con, inputs.table(OUTPUTS), identity_declared=self.identity_declared)
            design = designer.decide(self.a, self.b, self.asked, derived=self.derived)
        check = DECIDED.outcome(design.design is not None, design.reason)
        return Product(design, {DESIGNS: [as_row(design, name=self.name)]}, [check])

    def facts(self, result: Design) -> Facts:
        return {key: getattr(result, key) for key in ("design", "basis", "reason", "shared", "only_a", "only_b")}


def design_node(config: SuiteConfig, asset: str, a: str, b: str, asked: Contrast, *, derived: bool = False) -> Node:
    """With `derived`, b's outputs were made from some of a's."""
    reported = next(filter(config.reported, (a, b)), None)
    contrast = Contrast(design=asked.design, missing=asked.missing)
    return Node(
        asset,
        f"Design: Whether {a} and {b} saw the same items, judged by their content.",
        Designing(asset.removeprefix("design/"), a, b, contrast, derived, bool(config.identity), reported),
        [Need(FROZEN, (a, b))],
        checks=[CheckSpec(DECIDED.name, DECIDED.description, "warn") if reported else DECIDED],
    )
