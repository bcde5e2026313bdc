"""The ladder's stage: the steps between its rungs, which sum to the gap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from eval_assets import sql, stats
from eval_assets.analyses.agreement import AGREEMENT
from eval_assets.analyses.agreement.measuring import Agreed
from eval_assets.analyses.ladder.changes import changes
from eval_assets.analyses.ladder.closer import compare_judges
from eval_assets.analyses.ladder.family import family_effect
from eval_assets.analyses.ladder.figures import waterfall
from eval_assets.analyses.ladder.flips import FLIPS, flips_query, load_pairs
from eval_assets.analyses.ladder.markers import form_markers
from eval_assets.analyses.ladder.model import GAP, Breakdown, Decomposed, Ladder, Span, Step
from eval_assets.analyses.ladder.reference import reliability, with_reference
from eval_assets.analyses.measures import Estimating, Measure, Topic, bounds_facts, has_interval
from eval_assets.dataset.grids import whole_grid
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.ratings import RATINGS, ratings_assets
from eval_assets.digits import TIE
from eval_assets.display.phrases import scale_of
from eval_assets.engine import Facts, Inputs, Picture, Product
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.results import Json, as_row
from eval_assets.scoring.finding import FINDING_COLUMNS, Finding, blocked
from eval_assets.scoring.grid import load_grid
from eval_assets.scoring.measurer import Measurer
from eval_assets.store.store import Rows
from eval_assets.store.tables import TableSpec, counts, numbers, texts

# The preview shows these rows as `Span.move` does. Adding 0 takes the minus sign off a zero.
_IS_SPAN = "kind IN ('gap', 'step')"
LADDER_ROWS = TableSpec(
    "ladder",
    texts("kind", "criterion", "from", "to")
    | {"changes": "VARCHAR[]", "established": "BOOLEAN"}
    | counts("down", "up", "more_items")
    | FINDING_COLUMNS,
    preview=f"""kind, "from", "to", changes, if({_IS_SPAN}, -estimate, estimate) + 0 AS change,
                if({_IS_SPAN}, -high, low) + 0 AS low, if({_IS_SPAN}, -low, high) + 0 AS high, down, up, established""",
)
MARKERS = TableSpec("markers", texts("from", "to", "marker") | numbers("flipped", "others") | FINDING_COLUMNS)


@dataclass(frozen=True)
class Decomposing(Estimating[Decomposed]):
    ladder: Ladder

    def compute(self, inputs: Inputs) -> Product[Decomposed]:
        config, ladder = self.scoring, self.ladder
        # The rungs are compared on the very same outputs, also where people labelled only some.
        rated_by_all = sql.keep(
            inputs.con,
            f"""SELECT item_id FROM {inputs.table(ITEMS)}
                WHERE system = {sql.literal(ladder.system)} AND covered
                    AND list_contains({sql.literals(ladder.rungs)}, instrument)
                GROUP BY 1 HAVING count(*) = {len(ladder.rungs)}""",
        )
        common = f"system <> {sql.literal(ladder.system)} OR item_id IN (FROM {rated_by_all})"
        whole, rungs = self._break_down(ladder.rungs, None, common, inputs)
        agreement = inputs.result(AGREEMENT.key, Agreed)
        steps = [with_reference(config, step, agreement) for step in self._explained(whole.steps, common, inputs)]
        flips: Rows = []
        if whole.gap.ok:
            pairs = load_pairs(ladder, inputs)
            flips = flips_query(config, ladder, pairs, inputs)
            steps = [
                replace(step, markers=form_markers(config, ladder, pairs, i, inputs)) for i, step in enumerate(steps)
            ]
        result = Decomposed(
            ladder.system,
            with_reference(config, whole.gap, agreement),
            steps,
            rungs,
            {name: self._break_down(scored, name, common, inputs)[0] for name, scored in self._by_criterion().items()},
            family_effect(config, ladder, steps, common, inputs),
            self._sampling_effect(common, inputs),
        )
        markers = [as_row(marker, **{"from": step.from_, "to": step.to}) for step in steps for marker in step.markers]
        return Product(
            result,
            {LADDER_ROWS: list(_rows(result)), MARKERS: markers, FLIPS: flips},
            [has_interval(result.weakest), reliability([result.gap, *steps])],
            result.weakest.reason,
        )

    def _explained(self, spans: list[Span], common: str, inputs: Inputs) -> Iterator[Step]:
        """Each step with what changes in it, and with which judge is nearer to people where that is the change."""
        raters = {rung: self._raters(rung, inputs) for rung in self.ladder.rungs}
        for span in spans:
            changed = changes(self.scoring, *span.ends, raters)
            is_swap = "judge" in changed and span.ok
            against = compare_judges(self.scoring, self.ladder, span, common, inputs) if is_swap else None
            yield Step(**vars(span), changes=changed, confounded=len(changed) > 1, against_people=against)

    def _raters(self, rung: str, inputs: Inputs) -> set[str]:
        ratings = inputs.table(RATINGS, *ratings_assets(self.scoring, [rung]))
        rows = inputs.rows(f"SELECT DISTINCT rater FROM {ratings} WHERE system = {sql.literal(self.ladder.system)}")
        return {row["rater"] for row in rows} - {UNNAMED_RATER}

    def _by_criterion(self) -> dict[str, list[str]]:
        """For each criterion, the rungs that score it on one scale."""
        config, asked = self.scoring, dict[str, list[str]]()
        for rung in (rung for rung in self.ladder.rungs if config.rater(rung).question == "criteria"):
            for name, criterion in config.grading(rung).criteria.items():
                if name not in asked or config.grading(asked[name][0]).scale_of(name) == criterion.scale:
                    asked.setdefault(name, []).append(rung)
        return {name: rungs for name, rungs in asked.items() if len(rungs) > 1}

    def _break_down(
        self, rungs: list[str], criterion: str | None, common: str, inputs: Inputs
    ) -> tuple[Breakdown, dict[str, Finding]]:
        """The gap and the steps. For the whole score, also each rung's own."""
        config, cells = self.scoring, [(self.ladder.system, rung) for rung in rungs]
        grid = load_grid(
            inputs.con, inputs.table(ITEMS), config, cells, criterion=criterion, only=common, same_outputs=True
        )
        measurer = Measurer(config, grid, drop=self.ladder.missing == "drop")
        scores = np.array([grid.columns[cell].score for cell in cells])
        scores = scores[:, measurer.meant(cells) & ~np.isnan(scores).any(axis=0)]

        def measure(weights: dict[str, float]) -> Finding:
            if not config.share_scale(rungs, criterion):
                return blocked("The rungs are on different scales, so their differences mean nothing. Put them on one.")
            # Every step uses the items that are complete on all rungs, so that the steps sum to the gap.
            return measurer.paired({(system, rung): weights.get(rung, 0) for system, rung in cells})

        def span(upper: str, lower: str) -> Span:
            finding, shift = measure({upper: 1, lower: -1}), scores[rungs.index(upper)] - scores[rungs.index(lower)]
            more = stats.more_items(finding, 0)
            return Span(
                **finding.core(),
                from_=upper,
                to=lower,
                down=int((shift > TIE).sum()),
                up=int((shift < -TIE).sum()),
                established=bool(finding.side),
                more_items=more.likely or None if more else None,
                more_items_range=(more.fewest, more.most) if more and more.likely else None,
            )

        breakdown = Breakdown(span(rungs[0], rungs[-1]), [span(*pair) for pair in pairwise(rungs)])
        return breakdown, {} if criterion else {rung: measure({rung: 1}) for rung in rungs}

    def _sampling_effect(self, common: str, inputs: Inputs) -> Finding | None:
        """The judge's score of the whole suite minus its score of a targeted sample: the gap that choosing it made."""
        config, ladder = self.scoring, self.ladder
        cell = ladder.system, ladder.rungs[0]
        if config.sampling(cell[1]) or all(config.sampling(rung) != "targeted" for rung in ladder.rungs):
            return None
        whole = whole_grid(inputs, config, [cell])
        chosen = load_grid(inputs.con, inputs.table(ITEMS), config, [cell], only=common)
        masks = [whole.columns[cell].due, chosen.columns[cell].due]
        return Measurer(config, whole, drop=ladder.missing == "drop").of_sides([{cell: 1}, {cell: -1}], masks=masks)

    def not_current(self, reason: str) -> Decomposed:
        none, rungs = blocked(reason).core(), self.ladder.rungs
        steps = [Step(**none, from_=upper, to=lower) for upper, lower in pairwise(rungs)]
        return Decomposed(self.ladder.system, Span(**none, from_=rungs[0], to=rungs[-1]), steps)

    def topics(self, result: Decomposed) -> Iterator[Topic]:
        spans = {GAP: result.gap, **{f"{step.from_} to {step.to}": step for step in result.steps}}
        effects = [
            ("Family effect", result.family_effect, "How much more the swap of judges lowers it than the control."),
            ("Sampling effect", result.sampling_effect, "The whole suite's score minus the targeted sample's."),
        ]
        scale = scale_of(self.scoring, result.gap.from_)
        measures = [
            Measure(label, span.move, scale, True, f"It is the score under {span.to} minus that under {span.from_}.")
            for label, span in spans.items()
        ]
        measures += [Measure(label, effect, scale, True, meaning) for label, effect, meaning in effects if effect]
        yield Topic("ladder", f"The ladder of {result.system}", measures, self.ladder.systems, self.ladder.rungs)

    def find(self, result: Decomposed, topic: str, label: str) -> Finding | None:
        """A gate's result has the gap as the ladder's own does, and not as it is shown."""
        return result.gap if label == GAP else super().find(result, topic, label)

    def facts(self, result: Decomposed) -> Facts:
        family = result.family_effect
        return {
            **bounds_facts(result.gap.move, "whole change "),
            **{f"change from {step.from_} to {step.to}": step.move.estimate for step in result.steps},
            **(bounds_facts(family, "family effect ") if family else {}),
            "family preference": family.verdict if family else None,
            "chart": Picture(waterfall(result, scale_of(self.scoring, result.gap.from_)).svg()),
        }


def _rows(result: Decomposed) -> Iterator[Json]:
    for criterion, part in [(None, Breakdown(result.gap, [*result.steps])), *result.criteria.items()]:
        yield as_row(part.gap, kind="gap", criterion=criterion)
        yield from (as_row(step, kind="step", criterion=criterion) for step in part.steps)
    if family := result.family_effect:
        yield as_row(family, kind="family_effect")
        for kind, found in (("matched_family_effect", family.matched), ("matched_other_judge", family.other_matched)):
            if found:
                yield as_row(found, kind=kind, **{"from": found.judge, "to": found.people})
    if result.sampling_effect:
        yield as_row(result.sampling_effect, kind="sampling_effect")
