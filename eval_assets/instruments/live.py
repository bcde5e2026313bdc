"""A live judge's asset, which brings its pinned round up to date before it is read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from eval_assets import judging
from eval_assets.dataset.frozen import FROZEN, OUTPUTS
from eval_assets.dataset.ratings import USABLE, ratings_asset
from eval_assets.engine import Inputs, Need, Node
from eval_assets.errors import JudgingError
from eval_assets.instruments.judges import judges_over
from eval_assets.instruments.kind import Kind
from eval_assets.instruments.scope import Scope, StoppingRule
from eval_assets.instruments.unshown import unshown_columns
from eval_assets.instruments.verdicts import ReadingVerdicts, ratings_so_far
from eval_assets.judging.spending_progress import to_stderr
from eval_assets.suite import Live, Suite, SuiteConfig

_NO_RULE = StoppingRule()


def live_nodes(suite: Suite, rule: StoppingRule = _NO_RULE) -> Iterator[Node]:
    """The first of these to be materialized judges for all that are in the run: they share its budget and its time."""
    config, live = suite.config, judging.live_judges(suite)
    outcomes: dict[tuple[str, str], JudgingError | None] = {}
    scopes = {name: Scope.of(config, name, rule) for name in live}

    def prepare(name: str, inputs: Inputs) -> None:
        run = inputs.run
        if (run.id, name) not in outcomes:
            chosen = [other for other in live if other == name or run.includes(ratings_asset(config, other))]
            needed = {*chosen, *(partner for other in chosen for partner in rule.judges.get(other, ()))}
            together = {other: scopes[other] for other in live if other in needed and (run.id, other) not in outcomes}
            errors = _judge(suite, together, rule, inputs)
            outcomes.update({(run.id, other): errors.get(other) for other in together})
        if error := outcomes[run.id, name]:
            (judge,) = judges_over(suite, {name: scopes[name]}, inputs.con, inputs.table(OUTPUTS))
            # A fresh round that did not finish matters only to a drift gate, which must not pass without it.
            if any(use.fresh_round_of == name for use in config.uses) or not judging.coverage(judge).is_whole:
                raise error
            run.trouble(error)

    for name in live:
        instrument = config.live(name)
        asking = {name: instrument.without("batch", "price")}
        seen = SuiteConfig.with_only(rubric=config.rubric, identity=config.identity, instruments=asking)
        yield Node(
            ratings_asset(config, name),
            f"The pinned verdicts of {instrument.model}, judging live as {name}.",
            ReadingVerdicts(seen, name, scopes[name]),
            [Need(FROZEN)],
            sources=partial(_sources, suite, name),
            patterns=[instrument.prompt] if instrument.prompt else (),
            checks=[USABLE],
            prepare=partial(prepare, name),
            on_demand=True,
            resource=instrument.resource,
            judge=name,
        )


def _judge(suite: Suite, scopes: Mapping[str, Scope], rule: StoppingRule, inputs: Inputs) -> dict[str, JudgingError]:
    run, outputs, say = inputs.run, inputs.table(OUTPUTS), inputs.run.say or to_stderr
    judges = [
        replace(judge, unshown=unshown_columns(inputs.con, outputs, suite.config, judge.name))
        for judge in judges_over(suite, scopes, inputs.con, outputs, run)
    ]
    for name in sorted(scopes.keys() & rule.judge_all.keys()):
        say(f"{suite.name}: {name} judges everything, since {rule.judge_all[name]}")

    def ask(works: Sequence[judging.Work]) -> Mapping[str, Sequence[str]]:
        return rule.still_open(inputs, {work.judge.name: partial(ratings_so_far, work) for work in works})

    try:
        return judging.update(judges, run.id, rejudge=run.rejudge, may_spend=run.may_spend, say=say, ask=ask)
    except JudgingError as shared:
        return dict.fromkeys(scopes, shared)


def _sources(suite: Suite, name: str) -> list[Path]:
    instrument = suite.config.live(name)
    prompt = [suite.dir / instrument.prompt] if instrument.prompt else []
    pin = judging.Pin(suite, name)
    return [pin.file, pin.ledger.path, suite.project.resource_file(str(instrument.resource)), *prompt]


LIVE = Kind(Live, live_nodes)
