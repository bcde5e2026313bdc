"""The design of a pair of systems, stored before anything is resampled. Several analyses have one."""

from dataclasses import dataclass
from functools import cache

from eval_assets import sql
from eval_assets.dataset.candidates import promoted_file, promoted_outputs
from eval_assets.dataset.frozen import FROZEN, OUTPUTS
from eval_assets.engine import CheckSpec, Facts, Inputs, Need, Node, Product, Stage
from eval_assets.results import as_row
from eval_assets.scoring.design import Design, Designer, ItemSet
from eval_assets.store.tables import TableSpec, counts, texts
from eval_assets.suite import Contrast, Suite

DESIGNS = TableSpec(
    "designs",
    texts("name", "a", "b", "design", "basis", "content_says")
    | counts("shared", "only_a", "only_b")
    | texts("reason")
    | counts("not_compared"),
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
    baseline: tuple[str, int] | None
    """Where the two are the candidate and the last release: the latter's name and number."""

    def compute(self, inputs: Inputs) -> Product[Design]:
        if self.reported:
            reason = (
                f"{self.reported} has only a reported mean. Without its per-item rows there is no interval and no "
                "claim. Add its outputs and ratings in place of `reported:`."
            )
            design = Design(self.a, self.b, reason)
        else:
            designer = designer_of(inputs, identity_declared=self.identity_declared)
            design = designer.decide(self.a, self.b, self.asked, derived=self.derived)
            may_pair = design.shared and design.only_a + design.only_b and self.asked.design in (None, "paired")
            if self.baseline and may_pair and _both_have_release(design, *self.baseline, inputs):
                design = design.since_release(self.baseline[0])
        check = DECIDED.outcome(design.design is not None, design.reason)
        return Product(design, {DESIGNS: [as_row(design, name=self.name)]}, [check])

    def facts(self, result: Design) -> Facts:
        return {key: getattr(result, key) for key in ("design", "basis", "reason", "shared", "only_a", "only_b")}


def designer_of(inputs: Inputs, *, identity_declared: bool) -> Designer:
    def asked(system: str) -> ItemSet:
        return inputs.read_once(ItemSet.read, inputs.of_system(OUTPUTS, system))

    return Designer(cache(asked), identity_declared=identity_declared)


def _both_have_release(design: Design, baseline: str, release: int, inputs: Inputs) -> bool:
    """Whether both sides have each item that the baseline was promoted with, or its correction under the same id."""
    promoted, outputs = promoted_outputs(inputs.con, inputs.folder, release), inputs.table(OUTPUTS)
    own, theirs = (f"(FROM {outputs} WHERE system {sign} {sql.literal(baseline)})" for sign in ("=", "<>"))

    def is_among(rows: str) -> str:
        return f"(item_hash IN (SELECT item_hash FROM {rows}) OR item_id IN (SELECT item_id FROM {rows}))"

    lost = f"SELECT count(*) FROM {promoted} WHERE NOT {is_among(own)}"
    lacking = f"SELECT count(*) FROM (FROM {own} WHERE {is_among(promoted)}) ANTI JOIN {theirs} USING ({design.key})"
    return not sql.scalar(inputs.con, f"SELECT ({lost}) + ({lacking})")


def design_node(suite: Suite, asset: str, a: str, b: str, asked: Contrast, *, derived: bool = False) -> Node:
    """With `derived`, b's outputs were made from some of a's."""
    config, baseline = suite.config, None
    if (roles := config.roles) and roles.released and roles.baseline_number and {a, b} == {*roles.systems.values()}:
        baseline = roles.released, roles.baseline_number
    reported = next(filter(config.reported, (a, b)), None)
    contrast = Contrast(design=asked.design, missing=asked.missing)
    return Node(
        asset,
        f"Design: Whether {a} and {b} saw the same items, judged by their content.",
        Designing(asset.removeprefix("design/"), a, b, contrast, derived, bool(config.identity), reported, baseline),
        [Need(FROZEN, (a, b))],
        sources=lambda: [promoted_file(suite, baseline[1])] if baseline else [],
        checks=[CheckSpec(DECIDED.name, DECIDED.description, "warn") if reported else DECIDED],
    )
