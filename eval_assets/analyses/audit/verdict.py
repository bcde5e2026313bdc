"""The sentence that the audit ends in."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from eval_assets import stats
from eval_assets.analyses.audit.model import Audit, AuditedJudge, Verdict
from eval_assets.digits import TIE
from eval_assets.display.units import COEFFICIENT, count
from eval_assets.stats.audit import FEWEST_UNITS, Differences
from eval_assets.suite.names import first_few

# A lead in kappa that is worth labelling for. Planning for a smaller one would ask for labels without end.
WORTHWHILE_LEAD = 0.05
# Below this kappa, agreement is commonly called no better than fair.
WEAK_KAPPA = 0.4


@dataclass(frozen=True)
class Chooser:
    audit: Audit
    judges: Mapping[str, AuditedJudge]
    differences: Differences
    """On the outputs that both scored, with no allowance for those that either left out."""
    outputs_per_item: float
    labels_vary: bool
    """False if people gave every output the same score, which makes every kappa 0."""

    def verdict(self) -> Verdict:
        judges, people = self.judges, f"“{self.audit.people}”"
        if not (rivals := [name for name, judge in judges.items() if judge.kappa.ok]):
            return self._without_kappas()
        contenders = [name for name in rivals if judges[name].versus_best.side >= 0] or rivals
        contenders.sort(key=lambda name: -(judges[name].versus_best.estimate or 0))
        leader, best = contenders[0], judges[contenders[0]]
        if any(judges[name].kappa.targeted for name in contenders):
            why = "a targeted sample describes only its own outputs: label a random one"
            return _cannot_tell(f"which judge to use, since {why}")
        if any(judges[name].kappa.mixed_graders for name in rivals):
            why = "a lead has ruled on only some of the raters' disputes: have the others ruled too"
            return _cannot_tell(f"which judge to use, since {why}")
        if not self.labels_vary:
            why = f"{people} gave every output the same score: label some of a worse or a better system"
            return _cannot_tell(f"which judge to use, since {why}")
        kappas = (judges[name].kappa.numbers for name in rivals)
        if all(estimate <= TIE and high < WEAK_KAPPA for estimate, _, high in kappas):
            return Verdict("none_agrees", f"Use no judge: none is shown to agree with {people} more than by chance.")
        if self._may_owe_lead_to_gaps(leader):
            question = self._which(contenders, rivals) if rivals[1:] else f"whether “{leader}” agrees with {people}"
            return _cannot_tell(f"{question}, since “{leader}” {lacks(best)}: have it score them", contenders)
        if len(rivals) > 1 and best.versus_best.side <= 0:
            return self._without_winner(contenders, rivals)
        if best.kappa.side <= 0:
            question, more = f"whether “{leader}” agrees with {people} more than by chance", _items_for(best.kappa)
            return self._asking_for(max(more, 1), question, "would probably settle it", [leader])

        kappa = f"a kappa of {COEFFICIENT.interval(best.kappa)}"
        others = "the other judge" if len(rivals) == 2 else f"each of the other {len(rivals) - 1} judges"
        why = f"it agrees with {people} better than {others}, with {kappa}"
        if len(rivals) == 1:
            why = f"it is the only judge that could be measured against {people}, and has {kappa}"
        cautions = "; ".join(_cautions(best, [name for name in judges if name not in rivals]))
        return Verdict("use", f"Use “{leader}”: {why}{f', but {cautions}' if cautions else ''}.", leader, [leader])

    def _may_owe_lead_to_gaps(self, name: str) -> bool:
        """It left much unscored, or is ahead of all others only until what it left counts against it."""
        judge = self.judges[name]
        if judge.unmeasured or stats.too_many_missing(judge.unscored, judge.unscored + judge.outputs):
            return True
        lows = [lead.low or 0 for (a, _), lead in self.differences.items() if a == name]
        return min(lows, default=0) > TIE and judge.versus_best.side <= 0

    def _which(self, contenders: list[str], rivals: list[str]) -> str:
        return f"which of {_named(contenders if contenders[1:] else rivals)} agrees best with “{self.audit.people}”"

    def _without_kappas(self) -> Verdict:
        name, judge = max(self.judges.items(), key=lambda pair: (pair[1].kappa.n, pair[1].differs is not None))
        units = judge.kappa.clusters or judge.kappa.n
        if judge.differs is None or units >= FEWEST_UNITS:
            why = str(judge.kappa.reason).removesuffix(".")
            return _cannot_tell(f"which judge to use, since none has a kappa (for “{name}”: {why[0].lower()}{why[1:]})")
        if judge.kappa.dropped and judge.kappa.missing:
            lacking = count(judge.kappa.missing, "output")
            return _cannot_tell(f"which judge to use while scores are missing: supply them, for {lacking}")
        more = math.ceil((FEWEST_UNITS - units) * (judge.kappa.n / units if units else 1))
        where = " in new clusters" if judge.kappa.clusters else ""
        where += ", and that were never open for tuning," if self.audit.holdout else ""
        then = f"that the judges have scored{where} would give the first intervals"
        return self._asking_for(more, "which judge to use", then, [])

    def _without_winner(self, contenders: list[str], rivals: list[str]) -> Verdict:
        leader, question = contenders[0], self._which(contenders, rivals)
        leads = {other: self.differences[leader, other] for other in rivals if other != leader}
        if apart := [other for other, lead in leads.items() if lead.status != "ok"]:
            why = f"“{leader}” and “{apart[0]}” share too few labelled outputs: have both score the same ones"
            return _cannot_tell(f"{question}, since {why}", contenders)
        if not (more := max(map(_items_for, leads.values()))):
            why = f"any lead in kappa is about {WORTHWHILE_LEAD} or less, which is not worth more labels"
            return _cannot_tell(f"{question}, and {why}: choose by cost", contenders, more_items=0, more_labels=0)
        then = f"would probably settle it, if the lead of “{leader}” is real"
        if (self.judges[leader].versus_best.estimate or 0) < WORTHWHILE_LEAD:
            then = f"would probably show a lead of {WORTHWHILE_LEAD} in kappa, if there is one"
        return self._asking_for(more, question, then, contenders)

    def _asking_for(self, more: int, question: str, then: str, contenders: list[str]) -> Verdict:
        """`more` counts the items that the figures rest on, and only a share of new labels is held out."""
        items = math.ceil(more / (self.audit.holdout or 1))
        labels = math.ceil(items * max(self.outputs_per_item, 1))
        amount = count(items, "more labelled item") + (f" ({count(labels, 'output')})" if labels > items else "")
        return _cannot_tell(f"{question}; about {amount} {then}", contenders, more_items=items, more_labels=labels)


def lacks(judge: AuditedJudge) -> str:
    """What it left unscored, to follow its name."""
    systems = f", which include all those of {_named(judge.unmeasured)}" if judge.unmeasured else ""
    return f"has no score for {count(judge.unscored, 'labelled output')}{systems or ', which may be the hard ones'}"


def _cannot_tell(what: str, contenders: Sequence[str] = (), **more: int) -> Verdict:
    return Verdict("cannot_tell", f"The data cannot tell {what}.", None, list(contenders), **more)


def _items_for(lead: stats.Interval) -> int:
    """How many more items would show this lead, or a worthwhile one if it is smaller."""
    return stats.items_needed(lead, min((lead.estimate or 0) - WORTHWHILE_LEAD, 0)) or 0


def _cautions(best: AuditedJudge, unranked: Sequence[str]) -> Iterator[str]:
    if best.kappa.numbers[0] < WEAK_KAPPA:
        yield "that agreement is weak"
    if best.family_effect.family_preference:
        yield "it favours its own family, so compare that family's systems with others on people's labels"
    if best.alt_test.passed is False:
        yield "it is not shown to stand in for a rater"
    if best.kappa.dropped or best.versus_best.dropped:
        yield "outputs that lack a score were left out, and they may be the hard ones"
    if unranked:
        yield f"{_named(unranked)} could not be compared with it"


def _named(judges: Sequence[str]) -> str:
    names = [f"“{name}”" for name in judges]
    return first_few(names, 4) if names[5:] else " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
