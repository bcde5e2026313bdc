"""The probe's settings, its result, and the stage between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from eval_assets import sql
from eval_assets.analyses.measures import INTERVALS, Estimating, Measure, Topic, has_interval, interval_facts
from eval_assets.analyses.probe.originals import stale_rewrites
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.items import ITEMS
from eval_assets.display import phrases
from eval_assets.engine import Facts, Inputs, Product
from eval_assets.results import as_row
from eval_assets.scoring.design import Design
from eval_assets.scoring.finding import Finding, blocked
from eval_assets.scoring.grid import load_grid
from eval_assets.scoring.measurer import Measurer
from eval_assets.suite import Contrast
from eval_assets.suite.base import Name

PROBE_DESIGN = "probe_design"


class Probe(Contrast):
    design: Literal["paired"] | None = None
    """Needed only where the outputs have no input or context; rewrites then pair by id."""
    original: Name
    rewrite: Name
    """The system that holds the originals, restyled."""
    judge: Name
    control: Name
    """A second judge, whose drop is subtracted."""

    @property
    def systems(self) -> tuple[str, str]:
        return self.original, self.rewrite

    @property
    def judges(self) -> tuple[str, str]:
        return self.judge, self.control


@dataclass(frozen=True)
class Drop:
    original: Finding
    rewrite: Finding
    drop: Finding


@dataclass(frozen=True, kw_only=True)
class Probed(Finding):
    original: str
    rewrite: str
    judge: str
    control: str
    design: str | None = None
    basis: str | None = None
    established: bool = False
    judges: dict[str, Drop] = field(default_factory=dict)


@dataclass(frozen=True)
class Probing(Estimating[Probed]):
    asked: Probe

    def compute(self, inputs: Inputs) -> Product[Probed]:
        probe, design = self.asked, inputs.result(PROBE_DESIGN, Design)
        finding, drops = self._measure(design, inputs)
        result = Probed(
            **finding.core() | probe.model_dump(exclude=set(Contrast.model_fields)),
            design=design.design,
            basis=design.basis,
            established=bool(finding.side),
            judges=drops,
        )
        row = as_row(result, kind="probe", name="probe", a=probe.original, b=probe.rewrite, instrument=probe.judge)
        return Product(result, {INTERVALS: [row]}, [has_interval(result)], result.reason)

    def _measure(self, design: Design, inputs: Inputs) -> tuple[Finding, dict[str, Drop]]:
        probe = self.asked
        if stale := stale_rewrites(inputs.con, inputs.table(OUTPUTS), inputs.folder, probe.systems):
            return blocked(
                f"The originals of {len(stale):,} of the rewrites have changed or gone, first that of item "
                f"{stale[0].item_id!r}. Run `eval-assets rewrite` again, or replace the rewrites that you supplied."
            ), {}
        if not design.design:
            return blocked(design.reason), {}
        if not self.scoring.share_scale(probe.judges):
            return blocked(
                "The two judges are on different scales, so their drops cannot be compared. Put them on one."
            ), {}
        if not (only := _rewritten(probe, design, inputs)):
            return blocked("Only some repeats of an item were rewritten. Give each rewrite its original's item_id."), {}
        cells = [(system, judge) for system in probe.systems for judge in probe.judges]
        grid = load_grid(
            inputs.con, inputs.table(ITEMS), self.scoring, cells, key=design.key, only=only, same_outputs=True
        )
        measurer = Measurer(self.scoring, grid, drop=probe.missing == "drop")

        def measure(*weights: float) -> Finding:
            return measurer.paired(dict(zip(cells, weights, strict=True)))

        return measure(1, -1, -1, 1), {
            probe.judge: Drop(measure(1, 0, 0, 0), measure(0, 0, 1, 0), measure(1, 0, -1, 0)),
            probe.control: Drop(measure(0, 1, 0, 0), measure(0, 0, 0, 1), measure(0, 1, 0, -1)),
        }

    def not_current(self, reason: str) -> Probed:
        return Probed(**blocked(reason).core(), **self.asked.model_dump(exclude=set(Contrast.model_fields)))

    def topics(self, result: Probed) -> Iterator[Topic]:
        measure = Measure("Effect", result, phrases.scale_of(self.scoring, result.judge), signed=True)
        yield Topic("probe", "The probe", [measure], self.asked.systems, self.asked.judges)

    def facts(self, result: Probed) -> Facts:
        unit = phrases.unit(phrases.scale_of(self.scoring, result.judge))
        return {**interval_facts(result, unit), "design": result.design, "basis": result.basis}


def _rewritten(probe: Probe, design: Design, inputs: Inputs) -> str | None:
    """A condition for the outputs that were rewritten: by id within an item, or else all of them. None if unknown."""
    originals, rewrites = (
        f"(SELECT DISTINCT {design.key} AS item, item_id FROM {inputs.table(ITEMS, f'items/{system}')})"
        for system in probe.systems
    )
    same_ids = sql.keep(inputs.con, f"SELECT item_id FROM {originals} JOIN {rewrites} USING (item, item_id)")
    items = sql.keep(
        inputs.con,
        f"""SELECT item, bool_and(item_id IN (FROM {same_ids})) AS by_id, count(*) < any_value(repeats) AS partly
            FROM {rewrites} LEFT JOIN (SELECT item, count(*) AS repeats FROM {originals} GROUP BY 1) USING (item)
            GROUP BY item""",
    )
    if inputs.rows(f"FROM {items} WHERE partly AND NOT by_id LIMIT 1"):
        return None
    return f"{design.key} IN (SELECT item FROM {items} WHERE NOT by_id) OR item_id IN (FROM {same_ids})"
