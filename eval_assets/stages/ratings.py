"""One instrument's ratings, checked against the frozen set."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from eval_assets import sql
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.errors import InputError
from eval_assets.readers import known_outputs, load_ratings, load_sample
from eval_assets.readers.rating_rows import OTHER_QUESTION
from eval_assets.scoring.scores import INVALID_FILE, NOT_APPLICABLE, VANISHED
from eval_assets.stages.frozen import FROZEN
from eval_assets.stages.rating_lock import RatingLock, lock_files
from eval_assets.store import Check
from eval_assets.suite import Suite, SuiteConfig

USABLE = CheckSpec("all_usable", "Every rating has a score, given for the present output and question.")
MOST_NAMED = 10
INVALID = "invalid"
"""The key of a result that says why the instrument's files cannot be read."""


def ratings_asset(config: SuiteConfig, instrument: str) -> str:
    return f"{'judge' if config.kind(instrument) == 'model' else 'labels'}/{instrument}"


def ratings_assets(config: SuiteConfig, instruments: Sequence[str] | None = None) -> list[str]:
    """The assets that hold the ratings of `instruments`, or of all."""
    members = (member for name in instruments or config.instruments for member in config.members(name))
    return [ratings_asset(config, member) for member in dict.fromkeys(members)]


def recorded_instruments(config: SuiteConfig) -> list[str]:
    return [name for name, instrument in config.instruments.items() if not (instrument.panel or instrument.is_live)]


def recorded_files(suite: Suite, name: str) -> list[Path]:
    """An instrument's own `ratings:`, and its imported labels."""
    own, imported = suite.files(suite.config.instruments[name].ratings or ()), suite.labels_file(name)
    return list(dict.fromkeys([*own, *([imported] if imported.exists() else [])]))


def recorded_node(suite: Suite, name: str) -> Node:
    config, instrument = suite.config, suite.config.instruments[name]
    has_others = len(ratings_assets(config)) > 1
    return Node(
        ratings_asset(config, name),
        f"{'Recorded verdicts of the judge' if instrument.kind == 'model' else 'Human labels of'} {name}.",
        partial(_compute, suite, name, has_others),
        settings(instrument=instrument, grading=config.grading(name), has_others=has_others),
        [Need(FROZEN)],
        sources=partial(_sources, suite, name),
        patterns=instrument.ratings or (),
        rewrites=lock_files(suite, name),
        checks=[USABLE],
        on_demand=True,
    )


def _sources(suite: Suite, name: str) -> list[Path]:
    found = [suite.labels_file(name), suite.sample_file(name), *lock_files(suite, name)]
    for pattern in suite.config.instruments[name].ratings or ():
        # Reading the files says that one is absent.
        with suppress(InputError):
            found += suite.files([pattern])
    return found


def _known(inputs: Inputs) -> str:
    return known_outputs(inputs.table("outputs"), inputs.table("removed_outputs"))


def _compute(suite: Suite, name: str, has_others: bool, inputs: Inputs) -> Product:
    lock = RatingLock(inputs.con, suite, name, _known(inputs))
    try:
        counts = lock.load(recorded_files(suite, name))
        lock.hold()
        notes = [*_about_losses(suite, lock), *_about_questions(suite, lock, counts)]
        product = _product(suite, name, counts, notes, inputs)
    except InputError as error:
        if not has_others:
            raise
        return _unreadable(suite, name, error, inputs)
    accepted = [
        f"On {loss.on}, the loss of {loss.ratings:,} ratings of {loss.system} by {loss.rater} was accepted."
        for loss in lock.questions.history.losses[-MOST_NAMED:]
    ]
    product.result["on_record"] = [*lock.questions.rewordings(), *accepted]
    return product


def _unreadable(suite: Suite, name: str, error: InputError, inputs: Inputs) -> Product:
    """Every output lacks its score, which blocks this instrument's numbers and leaves those of the others."""
    outputs = f"SELECT {sql.literal(name)} AS instrument, system, item_id FROM {inputs.table('outputs')}"
    criterion = sql.literal(next(iter(suite.config.grading(name).criteria)))
    empty = ", ".join(f"NULL AS {column}" for column in ("score", "rationale", "output_hash", "prompt_version"))
    ratings = f"""SELECT *, '' AS rater, {criterion} AS criterion, '{INVALID_FILE}' AS cause, {empty},
                         NULL AS returned_model FROM ({outputs})"""
    return Product(
        {"ratings": ratings} | ({"samples": outputs} if suite.config.instruments[name].sampling else {}),
        {"raters": [], "causes": {}, "left_out": {}, INVALID: str(error)},
        [Check(name=USABLE.name, passed=False, message=str(error))],
    )


def _about_losses(suite: Suite, lock: RatingLock) -> Iterator[str]:
    if losses := lock.vanished():
        named = ", ".join(f"{loss.ratings:,} of {loss.system} by {loss.rater}" for loss in losses[:MOST_NAMED])
        yield (
            f"Ratings that were there before are gone: {named}{', and more' if losses[MOST_NAMED:] else ''}. "
            f"Restore them, or accept the loss with `eval-assets freeze {suite.name}`."
        )


def _about_questions(suite: Suite, lock: RatingLock, counts: Mapping[str, int]) -> Iterator[str]:
    if counts["other_question"]:
        hashes = ", ".join(f"{key} for {name}" for name, key in lock.questions.present.items())
        yield (
            f"{counts['other_question']:,} were given for another text or scale of their question. If it means the "
            f"same, keep them with `eval-assets freeze {suite.name} --reworded`. Otherwise ask again with `labels "
            f"export`, or give new ratings a question_hash: {hashes}."
        )


def read_ratings(suite: Suite, name: str, files: Sequence[Path], inputs: Inputs) -> Product:
    """For ratings whose completeness and question are seen to elsewhere."""
    return _product(suite, name, load_ratings(inputs.con, suite, name, files, _known(inputs)), [], inputs)


def _product(suite: Suite, name: str, counts: dict[str, int], notes: list[str], inputs: Inputs) -> Product:
    con = inputs.con
    tables = {"ratings": f"SELECT {sql.literal(name)} AS instrument, * FROM read_ratings"}
    added = 0
    if suite.config.instruments[name].sampling:
        counts["outside_sample"], added = _settle_sample(suite, name, inputs)
        tables["samples"] = f"SELECT {sql.literal(name)} AS instrument, system, item_id FROM read_sample"
    causes = dict(
        con.execute("SELECT cause, count(*) FROM read_ratings WHERE cause IS NOT NULL GROUP BY 1 ORDER BY 1").fetchall()
    )
    present = f"FROM read_ratings WHERE cause IS DISTINCT FROM '{OTHER_QUESTION}'"
    raters = [row[0] for row in con.execute(f"SELECT DISTINCT rater {present} ORDER BY 1").fetchall()]
    # A repeated row is not content, so it is not counted where it would change this asset's hash.
    left_out = {why: count for why, count in counts.items() if count and why not in ("rows", "duplicates")}
    unusable = ", ".join(f"{count} {cause}" for cause, count in causes.items() if cause != NOT_APPLICABLE)
    said = [f"Ratings that count as missing: {unusable}." if unusable else "Every rating has a score."]
    if causes.keys() - {NOT_APPLICABLE, VANISHED, OTHER_QUESTION}:
        said.append("Rate these outputs again.")
    if counts["stale"]:
        said.append(f"{counts['stale']} were given for an earlier text; a new rating must carry the new output_hash.")
    if added:
        notes.append(f"The sample takes in {added} outputs added since its draw. Send them out with `labels export`.")
    return Product(
        tables,
        {"raters": raters, "causes": causes, "left_out": left_out},
        [Check(name=USABLE.name, passed=not (unusable or added), message=" ".join([*said, *notes]))],
    )


def _settle_sample(suite: Suite, name: str, inputs: Inputs) -> tuple[int, int]:
    """Make `read_sample` the outputs that were meant to be rated.

    Gives the number of ratings outside it, and of its outputs that were added after the draw.
    """
    con, instrument = inputs.con, suite.config.instruments[name]
    fail = partial(_sample_error, suite, name)
    if instrument.sampling == "random" and suite.sample_file(name).exists():
        added = load_sample(con, suite, name, inputs.table("outputs"))
        outside = "DELETE FROM read_ratings WHERE (system, item_id) NOT IN (SELECT (system, item_id) FROM read_sample)"
        return int(sql.scalar(con, outside)), added
    con.execute("CREATE OR REPLACE TEMP TABLE read_sample AS SELECT DISTINCT system, item_id FROM read_ratings")
    largest = con.execute("SELECT count(*), system FROM read_sample GROUP BY 2 ORDER BY 1 DESC, 2").fetchone()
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
    return 0, 0


def _sample_error(suite: Suite, name: str, problem: str) -> InputError:
    return InputError(f"{suite.project.show(suite.dir / 'suite.yaml')}: instruments.{name}: {problem}")
