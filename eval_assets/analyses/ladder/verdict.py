"""Whether a swap of judges shows a family preference, a fault of the other judge, or nothing that can be told."""

from dataclasses import dataclass, field

from eval_assets.analyses.ladder.model import Conclusion, Departure, Step
from eval_assets.digits import TIE
from eval_assets.scoring.finding import Finding
from eval_assets.suite import Scoring


@dataclass(frozen=True)
class Swap:
    """A step of the ladder in which the judge changes."""

    config: Scoring
    system: str
    control: str
    step: Step

    @property
    def own_side(self) -> int:
        """1 if only the step's first judge is of the system's family, -1 if only the second is, else 0."""
        family = self.config.system_family(self.system)
        first, second = (family in self.config.judge_families(end) for end in self.step.ends)
        return first - second

    @property
    def own(self) -> str:
        """The judge of the system's family, or the first if that does not single one out."""
        return self.step.ends[self.own_side < 0]

    @property
    def other(self) -> str:
        return self.step.ends[self.own_side >= 0]

    @property
    def good_side(self) -> int:
        return 1 if self.config.grading(self.own).better == "higher" else -1


@dataclass(frozen=True)
class Evidence:
    """What people's scores of both systems add."""

    own: Departure
    other: Departure
    stands_alone: bool = False
    """The own judge favours the system against people, and against the other judge too."""
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    """By grader and system."""
    plain_gaps: dict[str, Finding] = field(default_factory=dict)
    """By judge: the system's lead under it minus its lead under people, whatever the cause."""


def conclude(swap: Swap, effect: Finding, evidence: Evidence | None) -> tuple[Conclusion, str]:
    """The conclusion, and a sentence or two that say it."""
    if not effect.ok:
        return "not_tested", "There is no interval for the control, so the swap of judges is not explained."
    if effect.targeted:
        chosen = "The outputs were chosen for review and not at random, which can produce such an effect by itself."
        return "not_tested", chosen
    obstacle = _obstacle(swap)
    if not obstacle and evidence and (departs := _who_departs(swap, effect, evidence)):
        return departs
    if not effect.side:
        return (
            "not_shown",
            f"The swap of judges is not shown to move {swap.system} more than the control, {swap.control}.",
        )
    if obstacle:
        return "not_tested", obstacle
    if effect.side != swap.own_side * swap.good_side:
        return "not_shown", "The effect goes against the judge's own family."
    return "cannot_tell", (
        f"The data cannot tell. Set beside {swap.control}, {swap.system} does better under “{swap.own}” than under "
        f"“{swap.other}”. But judges that only differ in how lenient they are, or in how often they err, can do that, "
        "above all if one system has more borderline outputs. " + _what_would_tell(swap, evidence)
    )


def _obstacle(swap: Swap) -> str | None:
    """What in suite.yaml keeps the swap from being a test of family."""
    config = swap.config
    involved = {config.system_family(swap.system), *config.judge_families(swap.own), *config.judge_families(swap.other)}
    if not swap.own_side:
        return f"Exactly one of the two judges must be declared of {swap.system}'s family to test for a preference."
    if config.system_family(swap.control) in {None, *involved}:
        return f"The control, {swap.control}, is not declared to be of a third family."
    if swap.step.confounded:
        return "More than the judge changes in this step, so the effect may have another cause."
    return None


def _who_departs(swap: Swap, effect: Finding, evidence: Evidence) -> tuple[Conclusion, str] | None:
    own, other = f"“{swap.own}”", f"“{swap.other}”"
    against = swap.step.against_people
    beyond = "by more than leniency or the graders' error rates can explain"
    if evidence.own.side == swap.good_side:
        favours = f"{own} favours {swap.system} over {swap.control} more than people do, {beyond}."
        if not (evidence.stands_alone and effect.side == swap.own_side * swap.good_side):
            return "cannot_tell", f"{favours} But {other} may do the same, so the data cannot tell if family is why."
        worse = f" Even so, {other} agrees less with people." if against and against.closer == swap.own else ""
        return "preference", f"The judge favours its own family: {favours}{worse}"
    departure: Finding
    if evidence.other.side:
        departure, cause = evidence.other, f", {beyond}"
    elif effect.side and _other_alone_differs(swap, evidence):
        departure, cause = evidence.plain_gaps[swap.other], ", whether from a bias, its leniency or its errors"
    else:
        return None
    lifted, passed = (swap.system, swap.control)[:: 1 if departure.side == swap.good_side else -1]
    return "other_judge_departs", (
        f"It is {other} that departs from people: it favours {lifted} over {passed} more than they do{cause}. "
        f"{own} is not shown to favour its own family."
    )


def _other_alone_differs(swap: Swap, evidence: Evidence) -> bool:
    """Whether only the other judge's gap between the systems differs from people's, and it is no nearer to them."""
    gaps, against = evidence.plain_gaps, swap.step.against_people
    distances = against.distances if against else {}
    if not gaps or not distances or not gaps[swap.own].ok:
        return False
    further = distances[swap.other] >= distances[swap.own]
    return further and bool(gaps[swap.other].side) and not gaps[swap.own].side


def _what_would_tell(swap: Swap, evidence: Evidence | None) -> str:
    if evidence is None:
        return f"To find out, have people score {swap.control} too."
    if not evidence.own.ok:
        return str(evidence.own.reason)
    if evidence.own.numbers[0] * swap.good_side > TIE:
        return "More labelled items may settle it."
    return (
        f"The test is sharpest with a control as good and as steady as {swap.system}, and a judge as strict as people."
    )
