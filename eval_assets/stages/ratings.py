"""One instrument's ratings, checked against the frozen set."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from eval_assets import sql
from eval_assets.engine import CheckSpec, Inputs, Need, Node, Product, settings
from eval_assets.errors import InputError
from eval_assets.readers import known_outputs, load_ratings, load_sample
from eval_assets.scoring.scores import NOT_APPLICABLE
from eval_assets.stages.frozen import FROZEN
from eval_assets.store import Check
from eval_assets.suite import Suite, SuiteConfig

USABLE = CheckSpec("all_usable", "Every rating has a score, given for the output's present text.")


def ratings_asset(config: SuiteConfig, instrument: str) -> str:
    return f"{'judge' if config.kind(instrument) == 'model' else 'labels'}/{instrument}"


def ratings_assets(config: SuiteConfig, instruments: Sequence[str] | None = None) -> list[str]:
    """The assets that hold the ratings of `instruments`, or of all."""
    members = (member for name in instruments or config.instruments for member in config.members(name))
    return [ratings_asset(config, member) for member in dict.fromkeys(members)]


def recorded_files(suite: Suite, name: str) -> list[Path]:
    """An instrument's own `ratings:`, and its imported labels."""
    own, imported = suite.files(suite.config.instruments[name].ratings or ()), suite.labels_file(name)
    return list(dict.fromkeys([*own, *([imported] if imported.exists() else [])]))


def recorded_node(suite: Suite, name: str) -> Node:
    config, instrument = suite.config, suite.config.instruments[name]
    files = partial(recorded_files, suite, name)
    return Node(
        ratings_asset(config, name),
        f"{'Recorded verdicts of the judge' if instrument.kind == 'model' else 'Human labels of'} {name}.",
        lambda inputs: read_ratings(suite, name, files(), inputs),
        settings(instrument=instrument, grading=config.grading(name)),
        [Need(FROZEN)],
        sources=lambda: [*files(), suite.sample_file(name)],
        patterns=instrument.ratings or (),
        checks=[USABLE],
        on_demand=True,
    )


def read_ratings(suite: Suite, name: str, files: Sequence[Path], inputs: Inputs) -> Product:
    con = inputs.con
    known = known_outputs(inputs.table("outputs"), inputs.table("removed_outputs"))
    counts = load_ratings(con, suite, name, files, known)
    tables = {"ratings": f"SELECT {sql.literal(name)} AS instrument, * FROM read_ratings"}
    added = 0
    if suite.config.instruments[name].sampling:
        counts["outside_sample"], added = _settle_sample(suite, name, inputs)
        tables["samples"] = f"SELECT {sql.literal(name)} AS instrument, system, item_id FROM read_sample"
    causes = dict(
        con.execute("SELECT cause, count(*) FROM read_ratings WHERE cause IS NOT NULL GROUP BY 1 ORDER BY 1").fetchall()
    )
    raters = [row[0] for row in con.execute("SELECT DISTINCT rater FROM read_ratings ORDER BY 1").fetchall()]
    # A repeated row is not content, so it is not counted where it would change this asset's hash.
    left_out = {why: count for why, count in counts.items() if count and why not in ("rows", "duplicates")}
    unusable = ", ".join(f"{count} {cause}" for cause, count in causes.items() if cause != NOT_APPLICABLE)
    message = (
        f"Ratings that count as missing: {unusable}. Rate these outputs again."
        if unusable
        else "Every rating has a score."
    )
    if counts["stale"]:
        message += f" {counts['stale']} were given for an earlier text; a new rating must carry the new output_hash."
    if added:
        message += f" The sample takes in {added} outputs added since its draw. Send them out with `labels export`."
    return Product(
        tables,
        {"raters": raters, "causes": causes, "left_out": left_out},
        [Check(name=USABLE.name, passed=not (unusable or added), message=message)],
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
