"""Drift: whether a live judge still judges as it did in its pinned round."""

from collections.abc import Iterator
from functools import partial

from eval_assets.analyses.analysis import Analysis, Findings
from eval_assets.analyses.claims import OutcomeGate, Status
from eval_assets.analyses.drift.chart import trend_marks
from eval_assets.analyses.drift.comparing import DRIFT_FLIPS, STABLE, ComparingRounds, sources
from eval_assets.analyses.drift.model import Drifted
from eval_assets.analyses.lists import Opinion, TwoOpinions
from eval_assets.dataset.holdout import holdout_needs
from eval_assets.dataset.ratings import ratings_asset
from eval_assets.display.phrases import grader
from eval_assets.display.pieces import Line, Remark, Section
from eval_assets.engine import Inputs, Need, Node
from eval_assets.instruments.scope import judged_systems
from eval_assets.judging import Rounds, compared_by, live_judges
from eval_assets.suite import Place, Suite, SuiteConfig, Use
from eval_assets.suite.base import Name


class DriftGate(OutcomeGate):
    key = "drift"

    drift: Name
    """The live judge that must not have drifted."""

    def use(self, place: Place) -> Use:
        return Use(place, [self.drift], fresh_round_of=self.drift, takes_votes=True, takes_sample=True)

    def problems(self, config: SuiteConfig) -> Iterator[str]:
        if not config.instruments[self.drift].is_live:
            yield f"{self.drift!r} is not a live judge, so it cannot drift."

    def tested(self) -> tuple[str, str]:
        return f"drift/{self.drift}", f"drift/{self.drift}"

    def outcome(self, result: Drifted) -> tuple[Status, str]:
        return result.status, result.reason

    def says(self, config: SuiteConfig, status: Status) -> str:
        # A test that finds no change does not show that there is none.
        tested = {"pass": "No drift of {} was detected.", "fail": "Drift of {} was detected."}
        return tested.get(status, "Drift of {} could not be checked.").format(grader(config, self.drift))


class JudgeDrift(Analysis[None, dict[str, Drifted]]):
    key, title = "drift", "Drift"
    tables, gates = (DRIFT_FLIPS,), (DriftGate,)

    def nodes(self, suite: Suite) -> Iterator[Node]:
        for name in live_judges(suite):
            yield Node(
                f"drift/{name}",
                f"Whether {name} still judges as it did in its pinned round.",
                ComparingRounds(
                    suite.config.about([name]).without("confidence", "cluster"),
                    name,
                    judged_systems(suite.config, name),
                    compared_by(suite.config, name),
                ),
                [Need(ratings_asset(suite.config, name)), *holdout_needs(suite.config)],
                sources=partial(sources, Rounds(suite, name)),
                checks=[STABLE],
                judge=name,
                on_demand=True,
            )

    def result(self, found: Findings) -> dict[str, Drifted]:
        return {str(node.judge): found.result(node.name, Drifted) for node in found.nodes[self.key]}

    def lines(self, found: Findings) -> Iterator[Line]:
        # A judge that awaits its second round has not failed. Where that stops a release, its gate says so.
        for judge, drift in found.of(self).items():
            yield Line(judge, "not checked" if drift.status == "blocked" else drift.status, drift.reason)

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        values = {"drift": found.of(self), "trend_marks": trend_marks, "voters": found.config.voters()}
        if found.of(self):
            yield Section(self.key, self.title, "analyses/drift/section.html", values)
        yield Section("cost", "Cost", "analyses/drift/cost.html", values)

    def lists(self, found: Findings) -> Iterator[TwoOpinions]:
        for judge, drift in ((judge, drift) for judge, drift in found.of(self).items() if drift.round):
            yield TwoOpinions(
                name=(asset := f"drift/{judge}"),
                title=f"The drift of {judge}: the pinned round to the latest",
                asset=asset,
                topics=[asset],
                first=Opinion(judge, "pinned round"),
                second=Opinion(judge, "latest round"),
                note=f"The pinned round is {drift.baseline}, and the latest is {drift.round}.",
                rows=partial(_flips, asset),
            )

    def remarks(self, found: Findings) -> Iterator[Remark]:
        for judge in (judge for judge, drift in found.of(self).items() if drift.status == "fail"):
            lead = f"Since the round that the scores rest on, {grader(found.config, judge)} has drifted."
            yield Remark(lead, found.of(self)[judge].reason, is_alarm=True)


def _flips(asset: str, inputs: Inputs) -> str:
    # A vote's rationale speaks of places, so it comes with the order.
    order = "coalesce('As output_a, against ' || b || ': ', '')"
    return f"""SELECT system, item_id, criterion, from_score AS first_score, to_score AS second_score,
                      {order} || from_rationale AS first_reason, {order} || to_rationale AS second_reason
               FROM {inputs.table(DRIFT_FLIPS, asset)}"""


DRIFT = JudgeDrift()
