"""The ladder: the gap between a judge and people, split into steps that each change one thing."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Literal

from eval_assets.analyses.agreement import AGREEMENT, is_mean
from eval_assets.analyses.analysis import Analysis, Findings, Setting
from eval_assets.analyses.audit import AUDIT
from eval_assets.analyses.audit.wording import citation
from eval_assets.analyses.claims import Bounds, MeasureGate, Target
from eval_assets.analyses.design import DESIGNS, design_node
from eval_assets.analyses.ladder import advice, figures
from eval_assets.analyses.ladder.decomposition import LADDER_ROWS, MARKERS, Decomposing
from eval_assets.analyses.ladder.flips import FLIPS, largest_flips, step_rows
from eval_assets.analyses.ladder.model import ASSET, DESIGN_ASSET, GAP, Decomposed, Ladder, Span
from eval_assets.analyses.ladder.reference import RELIABLE
from eval_assets.analyses.lists import Opinion, TwoOpinions
from eval_assets.analyses.measures import HAS_INTERVAL
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.holdout import holdout_needs
from eval_assets.dataset.items import items_needs
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.display import phrases
from eval_assets.display.pieces import Line, Remark, Section
from eval_assets.engine import Inputs, Need, Node
from eval_assets.suite import Problem, Suite, SuiteConfig, Use


class GapGate(MeasureGate):
    key = "gap"

    gap: Literal["ladder"]
    """Gate the size of the ladder's gap, in either direction."""
    at_most: float

    def problems(self, config: SuiteConfig) -> Iterator[str]:
        if not LADDER.declared(config):
            yield "a gap gate needs a `ladder`."
        elif not 0 <= self.at_most <= (widest := self.target(config).span[1]):
            yield f"the threshold {self.at_most:g} is outside 0 to {widest:g}."

    def target(self, config: SuiteConfig) -> Target:
        system, first, last = _ends(config)
        low, high = phrases.scale_of(config, first).bounds
        units, identity = phrases.units_of(config, first, signed=True), f"gap {system} {first} {last}"
        span = low - high, high - low
        return Target(ASSET, LADDER.key, GAP, "The ladder's gap", units, span, (system,), identity, is_reversed=True)

    def bounds(self, config: SuiteConfig) -> Bounds:
        return Bounds(-self.at_most, self.at_most)

    def claim(self, config: SuiteConfig, *, holds: bool) -> str:
        first, last = (phrases.grader(config, rung) for rung in _ends(config)[1:])
        size = self.target(config).units.size(self.at_most)
        return f"{first} and {last} differ by {'less' if holds else 'more'} than {size}"


def _ends(config: SuiteConfig) -> tuple[str, str, str]:
    """The ladder's system, and its first and last rung."""
    ladder = LADDER.declared(config)
    assert ladder, "A gap gate without a ladder is refused when suite.yaml is read."
    return ladder.system, ladder.rungs[0], ladder.rungs[-1]


class LadderOfInstruments(Analysis[Ladder | None, Decomposed | None]):
    key, title = "ladder", "Judge versus people"
    setting = Setting(Ladder | None, None, "Why a judge and people score a system differently.")
    tables, gates = (DESIGNS, LADDER_ROWS, MARKERS, FLIPS), (GapGate,)

    def uses(self, config: SuiteConfig) -> Iterator[Use]:
        if ladder := self.declared(config):
            yield Use((self.key,), ladder.rungs, [ladder.system], further_systems=ladder.systems[1:])

    def problems(self, config: SuiteConfig) -> Iterator[Problem]:
        ladder = self.declared(config)
        if ladder and (len(set(ladder.rungs)) < len(ladder.rungs) or ladder.control == ladder.system):
            yield (self.key,), "the rungs must be distinct, and the control another system."
        for rung in (rung for rung in (ladder.rungs if ladder else ()) if not config.has_raters(rung)):
            yield (self.key,), f"the rungs must be judges or people, and {rung!r} is neither. Take it off the ladder."

    def nodes(self, suite: Suite) -> Iterator[Node]:
        if not (ladder := self.declared(config := suite.config)):
            return
        if ladder.control:
            yield design_node(suite, DESIGN_ASSET, ladder.system, ladder.control, ladder)
        labels = {
            asset for rung in ladder.rungs if config.kind(rung) == "human" for asset in ratings_assets(config, [rung])
        }
        own = (ladder.system,)
        yield Node(
            ASSET,
            f"Why {ladder.rungs[0]} and {ladder.rungs[-1]} score {ladder.system} differently, one change at a time.",
            Decomposing(config.about(ladder.rungs, ladder.systems), ladder),
            [
                Need(FROZEN, own),
                *holdout_needs(config),
                *(
                    Need(asset, ladder.systems if asset in labels else own)
                    for asset in ratings_assets(config, ladder.rungs)
                ),
                *items_needs(config, ladder.systems),
                *([Need(DESIGN_ASSET)] if ladder.control else []),
                Need(AGREEMENT.key),
            ],
            checks=[HAS_INTERVAL, RELIABLE],
        )

    def result(self, found: Findings) -> Decomposed | None:
        if not self.declared(found.config):
            return None
        ladder, audit = found.result(ASSET, Decomposed), found.of(AUDIT)
        return replace(ladder, audit=citation(audit)) if audit and audit.judges else ladder

    def obstacles(self, found: Findings) -> Iterator[str]:
        if (ladder := found.of(self)) and not ladder.weakest.ok:
            yield f"The ladder is blocked. {ladder.weakest.reason}"

    def lines(self, found: Findings) -> Iterator[Line]:
        def noise(span: Span) -> str:
            return "established" if span.established else "within noise"

        if not (ladder := found.of(self)):
            return
        yield Line.of("gap", ladder.gap.move, noise(ladder.gap), signed=True)
        for step in ladder.steps if ladder.gap.ok else ():
            changes = " and ".join(step.changes) + (" (confounded)" if step.confounded else "")
            facts = f"{changes or 'no change'}: {step.down} down, {step.up} up, {noise(step)}"
            yield Line.of(f"{step.from_} to {step.to}", step.move, signed=True)._replace(detail=facts)
        if family := ladder.family_effect:
            line = Line.of("family effect", family, signed=True)
            yield line._replace(detail=family.verdict) if family.ok else line
        if ladder.sampling_effect:
            detail = "the judge on the whole suite, minus on the targeted sample"
            yield Line.of("due to sampling", ladder.sampling_effect, signed=True)._replace(detail=detail)
        if people := ladder.gap.reference:
            of_mean = is_mean(found.config, people.instrument)
            what, agreed = ("alpha", people.alpha) if of_mean else ("pairwise agreement", people.pairwise)
            yield Line.of(f"{what}, {people.instrument}", agreed)._replace(detail=people.warning or "")

    def headlines(self, found: Findings) -> Iterator[Remark]:
        if (ladder := found.of(self)) and ladder.gap.established:
            first, last = (phrases.grader(found.config, rung) for rung in ladder.gap.ends)
            size = advice.change_units(found.config, ladder.gap).amount(ladder.gap)
            way = "lower" if ladder.gap.side > 0 else "higher"
            lead = f"{ladder.system} scores {size} {way} with {last} than with {first}."
            fixes = [f"First fix: {fix.title.lower()}." for fix in advice.advice(found.config, ladder)[:1]]
            interval = advice.change_units(found.config, ladder.gap).interval(ladder.gap.move)
            said = f"The change is {interval}, on {phrases.size(ladder.gap)}."
            yield Remark(lead, " ".join([said, *fixes]), flags=phrases.flags(ladder.gap))

    def sections(self, found: Findings, inputs: Inputs) -> Iterator[Section]:
        if ladder := found.of(self):
            flips = largest_flips(found.config, ladder, inputs) if ASSET in inputs.records else {}
            values = {"ladder": ladder, "flipped": flips, "advice": advice, "figures": figures, "is_mean": is_mean}
            yield Section(self.key, "Ladder", "analyses/ladder/section.html", values)

    def lists(self, found: Findings) -> Iterator[TwoOpinions]:
        if ladder := self.declared(found.config):
            for step, (first, second) in enumerate(pairwise(ladder.rungs), 1):
                yield TwoOpinions(
                    name=f"{self.key}/{step}",
                    title=f"Step {step} of the ladder: {first} to {second}",
                    asset=ASSET,
                    topics=[self.key],
                    first=Opinion(first),
                    second=Opinion(second),
                    note=f"The ladder rests on the outputs of {ladder.system} that every rung scored.",
                    rows=partial(step_rows, first),
                )

    def remarks(self, found: Findings) -> Iterator[Remark]:
        if ladder := found.of(self):
            fixes = [(fix.title, f"{fix.amount}. {fix.text}") for fix in advice.advice(found.config, ladder)]
            cited = ["In choosing a judge, go by the audit, which takes all systems at once."] if ladder.audit else []
            said = [advice.gap_says(found.config, ladder), *phrases.flags(ladder.gap), *cited]
            yield Remark("The ladder.", " ".join(said), fixes)


LADDER = LadderOfInstruments()
