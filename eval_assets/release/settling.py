"""When a judge with `stop: when_settled` may stop. The release's own stages and gates are rehearsed on its sample."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from eval_assets.analyses.analysis import Findings
from eval_assets.analyses.claims import MeasureGate
from eval_assets.analyses.comparison import COMPARISONS, Compared
from eval_assets.dataset.frozen import FROZEN, FrozenSet
from eval_assets.dataset.items import OTHER_ITEMS
from eval_assets.dataset.ratings import DRAWN, RATINGS, SAMPLES, Rated, ratings_asset, ratings_assets
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Inputs, Node, Product
from eval_assets.engine.rehearsal import rehearsing
from eval_assets.instruments.scope import RatingsAtLook, StoppingRule
from eval_assets.release.decision import findings_of
from eval_assets.release.declared import gates_of
from eval_assets.release.gates import evaluate_gate
from eval_assets.scoring.finding import Difference
from eval_assets.store.hashing import value_hash
from eval_assets.suite import Live, Suite, SuiteConfig

_NO_RATINGS = Product(Rated([], {}, {}), {RATINGS: [], VOTES: [], SAMPLES: [], DRAWN: []})


@dataclass(frozen=True)
class _Question:
    """Something that more verdicts may settle: a gate, or else a comparison, which must not be blocked."""

    name: str
    asset: str
    graders: frozenset[str]
    gate: MeasureGate | None = None

    def is_open(self, found: Findings, frozen: FrozenSet) -> bool:
        """What is blocked whatever the verdicts say is not open: paying for more would not change it."""
        if not self.gate:
            compared = found.result(self.asset, Compared)
            return bool(compared.design) and not compared.ok
        target = self.gate.target(found.config)
        finding = found.stages[self.asset].find(found.result(self.asset, object), target.topic, target.label)
        if self.gate.weakness(found.config) or not set(target.systems) <= set(frozen.systems):
            return False
        if isinstance(finding, Difference) and not finding.design:
            return False
        return evaluate_gate(self.name, self.gate, found).status not in ("pass", "fail")


def stopping_rule(suite: Suite, nodes: Mapping[str, Node]) -> StoppingRule:
    config = suite.config
    if not (asked := [name for name, judge in config.of_kind(Live).items() if judge.stop]):
        return StoppingRule()
    questions = _questions(suite)
    judge_all = {name: why for name in asked if (why := _why_judge_all(config, name, questions))}
    judges = {name for name in asked if name not in judge_all}
    questions = [question for question in questions if question.graders & judges]
    return StoppingRule(
        {name: sorted(_deciding({name}, judges, questions)) for name in sorted(judges)},
        judge_all,
        _basis(config, questions),
        partial(_still_open, suite, nodes, questions),
    )


def _questions(suite: Suite) -> list[_Question]:
    config, questions = suite.config, []
    unknown = findings_of(suite, {})

    def graders(instruments: Iterable[str]) -> frozenset[str]:
        return frozenset(member for name in instruments for member in config.members(name))

    for name, gate in gates_of(config).items():
        if isinstance(gate, MeasureGate):
            target = gate.target(config)
            stage = unknown.stages[target.asset]
            topics = (topic for topic in stage.topics(stage.not_current("")) if topic.name == target.topic)
            questions.append(_Question(name, target.asset, graders(i for t in topics for i in t.instruments), gate))
    gated = {question.asset for question in questions}
    for name, compared in COMPARISONS.declared(config).items():
        if (asset := f"interval/{name}") not in gated:
            questions.append(_Question(name, asset, graders([compared.instrument])))
    return questions


def _basis(config: SuiteConfig, questions: list[_Question]) -> str:
    """It has no path in it, since a bundle hides those that lead out of the project."""
    graders = {name for question in questions for name in question.graders}
    scoring = config.about(name for name in config.instruments if graders.issuperset(config.members(name)))
    settings = [
        *(question.gate for question in questions if question.gate),
        *COMPARISONS.declared(config).values(),
        *(instrument.without("prompt") for instrument in scoring.instruments.values()),
        config.rubric,
        *config.systems.values(),
    ]
    return value_hash([config.confidence, [part.model_dump(mode="json", exclude_unset=True) for part in settings]])


def _why_judge_all(config: SuiteConfig, judge: str, questions: Iterable[_Question]) -> str | None:
    for use in (use for use in config.uses if not use.takes_sample):
        if any(judge in config.members(name) for name in use.instruments if name):
            return f"`{'.'.join(use.place)}` needs all its verdicts"
    is_gated = any(question.gate and judge in question.graders for question in questions)
    return None if is_gated else "no gate on a score or a comparison says when it has enough"


def _deciding(found: set[str], judges: set[str], questions: list[_Question]) -> set[str]:
    """A judge stops with the rest of its panels, and they with theirs."""
    more = found.union(*(question.graders for question in questions if question.graders & found & judges))
    return found if more == found else _deciding(more, judges, questions)


def _still_open(
    suite: Suite,
    nodes: Mapping[str, Node],
    questions: list[_Question],
    inputs: Inputs,
    ratings: Mapping[str, RatingsAtLook],
) -> dict[str, list[str]]:
    config = suite.config
    questions = [question for question in questions if question.graders & ratings.keys()]
    read = set(ratings_assets(config, {name for question in questions for name in question.graders}))
    # No gate rests on the other systems or instruments, and some of those may have no ratings yet.
    with rehearsing(inputs, nodes, left_out=[OTHER_ITEMS]) as rehearsal:
        for judge, at_look in ratings.items():
            rehearsal.give(asset := ratings_asset(config, judge), at_look(rehearsal.inputs_of(asset)))
        for asset in set(ratings_assets(config)) - read:
            rehearsal.give(asset, _NO_RATINGS)
        for question in questions:
            rehearsal.compute(question.asset)
        found, frozen = findings_of(suite, rehearsal.records), inputs.result(FROZEN, FrozenSet)
        still_open = [question for question in questions if question.is_open(found, frozen)]
    return {judge: [question.name for question in still_open if judge in question.graders] for judge in ratings}
