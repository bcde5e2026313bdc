"""A live judge's verdicts: its pinned round, brought up to date and then read like any other ratings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from eval_assets import judging, sql
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import FROZEN, OUTPUTS, output_column, require_column
from eval_assets.dataset.ratings import USABLE, LostVerdicts, Rated, ratings_asset
from eval_assets.engine import Facts, Inputs, Need, Node, Product, Run, Stage
from eval_assets.errors import InputError, JudgingError, RefusedError
from eval_assets.instruments.kind import Kind
from eval_assets.instruments.recorded import known_in, ratings_product
from eval_assets.instruments.unshown import unshown_columns
from eval_assets.judging.missing_scores import explain
from eval_assets.judging.spending_progress import to_stderr
from eval_assets.readers import load_outputs, load_ratings
from eval_assets.suite import Live, Suite, SuiteConfig
from eval_assets.suite.names import suggestion

ROWS_AT_A_TIME = 500


def live_nodes(suite: Suite) -> Iterator[Node]:
    """The first of these to be materialized judges for all that are in the run: they share its budget and its time."""
    config, live = suite.config, judging.live_judges(suite)
    outcomes: dict[tuple[str, str], JudgingError | None] = {}

    def prepare(name: str, inputs: Inputs) -> None:
        run = inputs.run
        if (run.id, name) not in outcomes:
            together = [
                other
                for other in live
                if (run.id, other) not in outcomes and (other == name or run.includes(ratings_asset(config, other)))
            ]
            outputs = inputs.table(OUTPUTS)
            judges = [
                replace(judge, unshown=unshown_columns(inputs.con, outputs, config, judge.name))
                for judge in judges_over(suite, together, inputs.con, outputs, run)
            ]
            try:
                errors = judging.update(
                    judges, run.id, rejudge=run.rejudge, may_spend=run.may_spend, say=run.say or to_stderr
                )
            except JudgingError as shared:
                errors = dict.fromkeys(together, shared)
            outcomes.update({(run.id, other): errors.get(other) for other in together})
        if error := outcomes[run.id, name]:
            (judge,) = judges_over(suite, [name], inputs.con, inputs.table(OUTPUTS))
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
            ReadingVerdicts(seen, name),
            [Need(FROZEN)],
            sources=partial(_sources, suite, name),
            patterns=[instrument.prompt] if instrument.prompt else (),
            checks=[USABLE],
            prepare=partial(prepare, name),
            on_demand=True,
            resource=instrument.resource,
            judge=name,
        )


def _sources(suite: Suite, name: str) -> list[Path]:
    instrument = suite.config.live(name)
    prompt = [suite.dir / instrument.prompt] if instrument.prompt else []
    pin = judging.Pin(suite, name)
    return [pin.file, pin.ledger.path, suite.project.resource_file(str(instrument.resource)), *prompt]


@dataclass(frozen=True)
class ReadingVerdicts(Stage[Rated]):
    config: SuiteConfig
    name: str

    def compute(self, inputs: Inputs) -> Product[Rated]:
        suite, name = inputs.folder.under(self.config), self.name
        (judge,) = judges_over(suite, [name], inputs.con, inputs.table(OUTPUTS))
        pin, coverage = judging.Pin(suite, name), judging.coverage(judge)
        if not coverage.is_whole:
            raise RefusedError(
                f"Judge {name!r} has not answered for the present outputs, rubric and model. Run the suite."
            )
        ratings = load_ratings(inputs.con, suite, name, [pin.file] if pin.file.exists() else [], known_in(inputs))
        if coverage.judge.is_as_released:
            _count_each_call_once(coverage.judge, inputs.con, ratings.table)
        product = ratings_product(ratings, name, [], inputs)
        lost = LostVerdicts(coverage.lost, accepted=not coverage.unaccepted) if coverage.lost else None
        result = replace(product.result, round=pin.round(), not_shown=list(coverage.judge.omitted), lost=lost)
        result = replace(result, as_json=not coverage.judge.shows_turns and bool(coverage.judge.conversations))
        said = [f"Some scores are missing. {why}"] if (why := explain(result.causes)) else []
        if result.not_shown:
            said.append(
                f"The pinned round was judged without {', '.join(result.not_shown)}, which is part of the item."
            )
        if result.as_json:
            said.append("The pinned round is shown conversations as JSON. A fresh one would be shown their turns.")
        if said:
            said.append(f"To replace the round, run with --rejudge and then `eval-assets pin {suite.name} {name}`.")
        if coverage.unaccepted:
            said.append(
                f"{pin.explain_loss(coverage.lost)} To go on without them, run `eval-assets freeze {suite.name}`."
            )
        return replace(
            product, result=result, checks=[USABLE.outcome(False, " ".join(said))] if said else product.checks
        )

    def facts(self, result: Rated) -> Facts:
        return result.facts()


def _count_each_call_once(judge: judging.Judge, con: sql.Connection, ratings: str) -> None:
    """Make the ratings missing that only repeat another item's verdict."""
    repeats = {call.slot[:2] for call in judge.calls() if call.repeat}
    update = f"""UPDATE {ratings} SET score = NULL, rationale = NULL, cause = $cause WHERE score IS NOT NULL
                AND (system, item_id) IN (SELECT (unnest($systems::VARCHAR[]), unnest($items::VARCHAR[])))"""
    values = {
        "cause": Cause.SAME_CALL,
        "systems": [pair[0] for pair in repeats],
        "items": [pair[1] for pair in repeats],
    }
    con.execute(update, values)


def stream_outputs(con: sql.Connection, outputs: str, columns: list[str]) -> Iterator[judging.OutputToJudge]:
    """`outputs` must be visible to a new cursor, as a temporary table is not."""
    cells = ", ".join(map(output_column, columns))
    with con.cursor() as cursor:
        cursor.execute(f"SELECT system, item_id, output_hash, {cells} FROM {outputs} ORDER BY system, item_id")
        while rows := cursor.fetchmany(ROWS_AT_A_TIME):
            for system, item_id, output_hash, *texts in rows:
                yield judging.OutputToJudge(system, item_id, output_hash, dict(zip(columns, texts, strict=True)))


def judges_over(
    suite: Suite, names: Iterable[str], con: sql.Connection, outputs: str, run: Run | None = None
) -> list[judging.Judge]:
    systems = [row[0] for row in con.execute(f"SELECT DISTINCT system FROM {outputs}").fetchall()]
    judges = []
    for name in names:
        instrument = suite.config.live(name)
        limits = run.limits.get(str(instrument.resource), {}) if run else {}
        resource = suite.project.resource(str(instrument.resource)).model_copy(update=limits)
        judges.append(judge := judging.Judge.of(suite, name, partial(stream_outputs, con, outputs), resource))
        if unknown := [system for system in instrument.systems or () if system not in systems]:
            raise InputError(
                f"suite.yaml: instruments.{name}.systems names {unknown[0]!r}, which has no outputs. "
                + suggestion(unknown[0], systems)
            )
        for column in set(judge.prompt.columns) - {"input", "context", "output"}:
            require_column(con, outputs, column, f"instruments.{name}.prompt" if instrument.prompt else "identity")
    return judges


def judges_from_files(suite: Suite, names: Iterable[str], con: sql.Connection) -> list[judging.Judge]:
    """Over the outputs as they are on disk, without freezing or storing them."""
    read, hashed = load_outputs(con, suite), sql.table_name()
    con.execute(f"CREATE TABLE {hashed} AS SELECT *, {sql.text_hash('output')} AS output_hash FROM {read}")
    return judges_over(suite, names, con, hashed)


LIVE = Kind(Live, live_nodes)
