"""A live judge's pinned round, read like any other ratings or votes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_assets import judging, sql
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import FROZEN, OUTPUTS, FrozenSet
from eval_assets.dataset.ratings import DRAWN, SAMPLES, USABLE, Drawn, LostVerdicts, Rated
from eval_assets.engine import Facts, Inputs, Product, Stage
from eval_assets.errors import RefusedError
from eval_assets.instruments.judges import judges_over
from eval_assets.instruments.recorded import known_in, ratings_product
from eval_assets.instruments.scope import Scope
from eval_assets.instruments.votes.live import live_votes
from eval_assets.judging.journal import encode
from eval_assets.judging.missing_scores import explain
from eval_assets.readers import load_ratings
from eval_assets.results import as_row
from eval_assets.suite import SuiteConfig


@dataclass(frozen=True)
class ReadingVerdicts(Stage[Rated]):
    config: SuiteConfig
    name: str
    scope: Scope

    def compute(self, inputs: Inputs) -> Product[Rated]:
        suite, name = inputs.folder.under(self.config), self.name
        (judge,) = judges_over(suite, {name: self.scope}, inputs.con, inputs.table(OUTPUTS))
        pin, coverage = judging.Pin(suite, name), judging.coverage(judge)
        if not coverage.is_whole:
            raise RefusedError(
                f"Judge {name!r} has not answered for the present outputs, rubric and model. Run the suite."
            )
        product = _read(coverage.judge, [pin.file] if pin.file.exists() else [], coverage.systems, inputs)
        lost = LostVerdicts(coverage.lost, accepted=not coverage.unaccepted) if coverage.lost else None
        result = replace(product.result, round=pin.round(), not_shown=list(coverage.judge.omitted), lost=lost)
        result = replace(result, as_json=not coverage.judge.shows_turns and bool(coverage.judge.conversations))
        what = "votes" if judge.votes else "scores"
        said = [f"Some {what} are missing. {why}"] if (why := explain(result.causes)) else []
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


def ratings_so_far(work: judging.Work, inputs: Inputs) -> Product[Rated]:
    """What the asset would hold if the judge stopped at its present look."""
    judge = work.judge
    systems = [system for system in inputs.result(FROZEN, FrozenSet).systems if judge.wants(system)]
    with TemporaryDirectory(prefix="eval-assets-") as scratch:
        with (path := Path(scratch, "verdicts.jsonl")).open("wb") as file:
            file.writelines(map(encode, work.verdicts()))
        listed = set(judge.settings.systems or systems).intersection(systems)
        return _read(judge, [path] if path.stat().st_size else [], listed, inputs)


def _read(judge: judging.Judge, files: Sequence[Path], systems: Collection[str], inputs: Inputs) -> Product[Rated]:
    """The verdicts in `files` as ratings or as votes, with where the judge stopped if it may stop early."""
    if judge.votes:
        product, systems = live_votes(judge, files, inputs), {system for pair in judge.compared for system in pair}
    else:
        product = _ratings(judge, files, systems, inputs)
    if not judge.settings.stop:
        return product
    sample = judge.sample
    drawn = Drawn(sample.look, len(judge.samples), sample.items, sample.of_items, sample.risk_share) if sample else None
    rows = [as_row(drawn, instrument=judge.name, system=system) for system in sorted(systems) if drawn]
    return replace(product, result=replace(product.result, drawn=drawn), tables={**product.tables, DRAWN: rows})


def _ratings(judge: judging.Judge, files: Sequence[Path], systems: Collection[str], inputs: Inputs) -> Product[Rated]:
    """The verdicts in `files` that count: those of `systems`, on the items of the judge's sample."""
    con, name, sample = inputs.con, judge.name, judge.sample
    ratings = load_ratings(con, judge.suite, name, files, known_in(inputs))
    due = f"FROM {inputs.table(OUTPUTS)} WHERE list_contains({sql.literals(sorted(systems))}, system)"
    if sample and not sample.is_everything:
        items = sql.literal(" ".join(item for item in sample.places if item in sample))
        due += f" AND item_hash IN (SELECT unnest(string_split({items}, ' ')))"
    due = sql.keep(con, f"SELECT {sql.literal(name)} AS instrument, system, item_id {due}")
    if judge.is_selective:
        con.execute(f"DELETE FROM {ratings.table} WHERE (system, item_id) NOT IN (SELECT (system, item_id) FROM {due})")
    if judge.is_as_released:
        _count_each_call_once(judge, con, ratings.table)
    product = ratings_product(ratings, name, [], inputs)
    return replace(product, tables={**product.tables, SAMPLES: f"FROM {due}"}) if judge.settings.stop else product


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
