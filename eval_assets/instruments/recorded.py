"""An instrument whose ratings are in files: a judge's recorded verdicts, or people's labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import FROZEN, OUTPUTS, REMOVED_OUTPUTS
from eval_assets.dataset.ratings import RATINGS, SAMPLES, USABLE, Rated, ratings_asset
from eval_assets.engine import Facts, Inputs, Need, Node, Product, Stage
from eval_assets.errors import InputError
from eval_assets.instruments.kind import Kind
from eval_assets.instruments.questions import Loss, Questions
from eval_assets.instruments.rating_lock import RatingLock
from eval_assets.instruments.renaming import lock_files, own_files
from eval_assets.instruments.rulings import adding_rulings, take_rulings
from eval_assets.readers import ReadRatings, known_outputs
from eval_assets.store import TableSpec
from eval_assets.store.store import Rows
from eval_assets.suite import Instrument, Recorded, Suite, SuiteConfig
from eval_assets.suite.names import MOST_NAMED, first_few

_WHAT = {"model": "Recorded verdicts of the judge", "human": "Human labels of"}


def recorded_files(suite: Suite, name: str) -> list[Path]:
    """An instrument's own `ratings:`, and its imported labels."""
    own, imported = suite.files(suite.config.recorded(name).ratings or ()), suite.labels_file(name)
    return list(dict.fromkeys([*own, *([imported] if imported.exists() else [])]))


def recorded_nodes(suite: Suite) -> Iterator[Node]:
    for name, instrument in suite.config.of_kind(Recorded).items():
        if instrument.rates == "output":
            what = _WHAT.get(str(instrument.kind), "Recorded results of")
            yield recorded_node(suite, name, f"{what} {name}.", ReadingRatings)


def recorded_node(suite: Suite, name: str, description: str, stage: Callable[[SuiteConfig, str], Stage[Rated]]) -> Node:
    config, instrument = suite.config, suite.config.recorded(name)
    # Of the others it needs only the names.
    others: dict[str, Instrument] = {
        other: Recorded(kind="human") for other, i in config.instruments.items() if not i.members
    }
    seen = SuiteConfig.with_only(rubric=config.rubric, instruments=others | {name: instrument})
    locks = lock_files(suite, name)
    return Node(
        ratings_asset(config, name),
        description,
        stage(seen, name),
        [Need(FROZEN)],
        sources=partial(_sources, suite, name),
        patterns=instrument.ratings or (),
        # When it is first seen, it may take over the files that it had under another name.
        rewrites=locks if locks[-1].exists() else own_files(suite, name),
        checks=[USABLE],
        on_demand=True,
    )


def _sources(suite: Suite, name: str) -> list[Path]:
    found = own_files(suite, name)
    for pattern in suite.config.recorded(name).ratings or ():
        # Reading the files says that one is absent.
        with suppress(InputError):
            found += suite.files([pattern])
    return found


def known_in(inputs: Inputs) -> str:
    return known_outputs(inputs.table(OUTPUTS), inputs.table(REMOVED_OUTPUTS))


@dataclass(frozen=True)
class ReadingRatings(Stage[Rated]):
    config: SuiteConfig
    name: str

    def compute(self, inputs: Inputs) -> Product[Rated]:
        suite, name = inputs.folder.under(self.config), self.name
        lock = RatingLock(inputs.con, suite, name, inputs.table(OUTPUTS), inputs.table(REMOVED_OUTPUTS))
        try:
            ratings = lock.load(recorded_files(suite, name))
            lock.hold(ratings)
            notes = [
                *about_losses(suite, lock.vanished(), in_sample=bool(lock.sample)),
                *about_questions(suite, lock.questions, ratings.left_out["other_question"]),
            ]
            rulings = take_rulings(inputs.con, ratings.table)
            product = ratings_product(ratings, name, notes, inputs)
            if suite.config.recorded(name).sampling:
                product = replace(
                    product,
                    tables={**product.tables, SAMPLES: _sample(suite, name, lock.sample, ratings.table, inputs)},
                )
        except InputError as error:
            return invalid_file(self.config, error, _all_missing(suite, name, inputs))
        product = replace(product, result=replace(product.result, on_record=on_record(lock.questions)))
        return adding_rulings(inputs.con, product, name, rulings) if rulings else product

    def facts(self, result: Rated) -> Facts:
        return result.facts()


def invalid_file(config: SuiteConfig, error: InputError, tables: Mapping[TableSpec, Rows]) -> Product[Rated]:
    """It blocks this instrument's numbers and leaves those of the others. Where there are no others, it is raised."""
    if len(config.instruments) == 1:
        raise error
    return Product(Rated([], {}, {}, invalid=str(error)), tables, [USABLE.outcome(False, str(error))])


def _all_missing(suite: Suite, name: str, inputs: Inputs) -> dict[TableSpec, str]:
    outputs = f"SELECT {sql.literal(name)} AS instrument, system, item_id FROM {inputs.table(OUTPUTS)}"
    criterion = sql.literal(next(iter(suite.config.grading(name).criteria)))
    empty = ", ".join(f"NULL AS {column}" for column in ("score", "rationale", "output_hash", "prompt_version"))
    ratings = f"""SELECT *, '' AS rater, {criterion} AS criterion, '{Cause.INVALID_FILE}' AS cause, {empty},
                         NULL AS returned_model FROM ({outputs})"""
    return {RATINGS: ratings} | ({SAMPLES: outputs} if suite.config.recorded(name).sampling else {})


def on_record(questions: Questions) -> list[str]:
    accepted = [
        f"On {loss.on}, the loss of {loss.ratings:,} ratings of {loss.system} by {loss.rater} was accepted."
        for loss in questions.history.losses[-MOST_NAMED:]
    ]
    return [*questions.rewordings(), *accepted]


def about_losses(suite: Suite, losses: Sequence[Loss], *, in_sample: bool = False) -> Iterator[str]:
    if losses:
        sample = " and the sample that they are in" if in_sample else ""
        named = first_few(f"{loss.ratings:,} of {loss.system} by {loss.rater}" for loss in losses)
        yield (
            f"Ratings that were there before are gone: {named}. "
            f"Restore them{sample}, or accept the loss with `eval-assets freeze {suite.name}`."
        )


def about_questions(suite: Suite, questions: Questions, others: int) -> Iterator[str]:
    if others:
        hashes = ", ".join(f"{key} for {name}" for name, key in questions.present.items())
        yield (
            f"{others:,} were given for another text or scale of their question. If it means the "
            f"same, keep them with `eval-assets freeze {suite.name} --reworded`. Otherwise ask again with `labels "
            f"export`, or give new ratings a question_hash: {hashes}."
        )


def ratings_product(ratings: ReadRatings, name: str, notes: list[str], inputs: Inputs) -> Product[Rated]:
    """`notes` go into the check's message."""
    con, read, added = inputs.con, ratings.table, ratings.added_to_sample
    causes = dict(
        con.execute(f"SELECT cause, count(*) FROM {read} WHERE cause IS NOT NULL GROUP BY 1 ORDER BY 1").fetchall()
    )
    present = f"FROM {read} WHERE cause IS DISTINCT FROM '{Cause.OTHER_QUESTION}'"
    raters = [row[0] for row in con.execute(f"SELECT DISTINCT rater {present} ORDER BY 1").fetchall()]
    left_out = {why: count for why, count in ratings.left_out.items() if count}
    unusable = ", ".join(f"{count} {cause}" for cause, count in causes.items() if cause != Cause.NOT_APPLICABLE)
    said = [f"Ratings that count as missing: {unusable}." if unusable else "Every rating has a score."]
    if causes.keys() - {Cause.NOT_APPLICABLE, Cause.VANISHED, Cause.OTHER_QUESTION}:
        said.append("Rate these outputs again.")
    if stale := ratings.left_out["stale"]:
        said.append(f"{stale} were given for an earlier text; a new rating must carry the new output_hash.")
    if added:
        notes.append(f"The sample takes in {added} outputs added since its draw. Send them out with `labels export`.")
    check = USABLE.outcome(not (unusable or added), " ".join([*said, *notes]))
    return Product(
        Rated(raters, causes, left_out),
        {RATINGS: f"SELECT {sql.literal(name)} AS instrument, * FROM {read}"},
        [check],
    )


def _sample(suite: Suite, name: str, drawn: str | None, read: str, inputs: Inputs) -> str:
    """The outputs that were meant to be rated: those that have ratings, and those of the recorded draw."""
    instrument, fail = suite.config.recorded(name), partial(_sample_error, suite, name)
    meant = f"SELECT DISTINCT {sql.literal(name)} AS instrument, system, item_id FROM"
    if drawn:
        return f"{meant} {read} UNION {meant} {drawn}"
    sizes = f"SELECT count(DISTINCT item_id), system FROM {read} GROUP BY 2 ORDER BY 1 DESC, 2"
    largest = inputs.con.execute(sizes).fetchone()
    if instrument.sampling == "random" and largest:
        if not instrument.sample_size:
            raise fail(
                "`sampling: random` needs a `sample_size`, or the sample that `labels export` recorded, "
                "so that lost labels are noticed."
            )
        if largest[0] > instrument.sample_size:
            raise fail(
                f"{largest[0]} outputs of {largest[1]} are rated, but `sample_size` says "
                f"{instrument.sample_size} were drawn from each system."
            )
    return f"{meant} {read}"


def _sample_error(suite: Suite, name: str, problem: str) -> InputError:
    return InputError(f"{suite.project.show(suite.dir / 'suite.yaml')}: instruments.{name}: {problem}")


RECORDED = Kind(Recorded, recorded_nodes, RatingLock)
