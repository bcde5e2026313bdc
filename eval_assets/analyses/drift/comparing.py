"""A live judge's latest round against its pinned one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path

from eval_assets import sql
from eval_assets.analyses.drift.model import Drifted, Night
from eval_assets.analyses.drift.verdicts import REJUDGE, compare, verdicts_in
from eval_assets.analyses.measures import Estimating, Topic
from eval_assets.dataset.holdout import is_held_out
from eval_assets.dataset.ratings import RATINGS, Rated
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import CheckSpec, Facts, Inputs, Product
from eval_assets.judging import Rounds
from eval_assets.stats.drift import MOST_REPEATS
from eval_assets.store.store import Rows
from eval_assets.store.tables import TableSpec, numbers, texts
from eval_assets.suite import SuiteConfig

STABLE = CheckSpec("judge_stable", "The latest round differs from the pinned one by no more than the judge's noise.")
DRIFT_FLIPS = TableSpec(
    "drift_flips",
    texts("instrument", "round", "system", "item_id", "criterion")
    | numbers("from_score", "to_score")
    | texts("from_rationale", "to_rationale", "b"),
    preview="system, item_id, criterion, from_score, to_score",
)


@dataclass(frozen=True)
class ComparingRounds(Estimating[Drifted]):
    judge: str
    systems: list[str] | None = None
    """Those that a fresh round judges, if not all."""
    duels: Sequence[tuple[str, str]] = ()
    """The systems that a judge of pairs sets against each other."""

    @property
    def _votes(self) -> bool:
        return self.judge in self.scoring.voters()

    def compute(self, inputs: Inputs) -> Product[Drifted]:
        rounds = Rounds(inputs.folder.under(SuiteConfig.with_only(**dict(self.scoring))), self.judge)
        pinned, compared, alike, finished = rounds.pinned(), _compared(rounds), _alike(rounds), rounds.finished()
        flips: Rows = []
        (rated,) = inputs.results_with(VOTES if self._votes else RATINGS, Rated)
        if lacking := _lacking_evidence(rounds, compared, rated):
            result = Drifted("blocked", lacking)
        elif self._votes and not (
            rated.lost or sql.scalar(inputs.con, f"SELECT count(prompt_version) FROM {inputs.table(VOTES)}")
        ):
            result = Drifted("pass", "The judge has no two outputs to choose between, so nothing rests on it.")
        elif compared:
            repeats = [name for name in compared[:-1] if rounds.is_intact(name, finished[name])]
            grading, due = self.scoring.grading(self.judge), self._due(rounds, inputs)
            listed = f"(FROM {due} WHERE NOT {is_held_out(inputs)})"
            result, flipped = compare(rounds, grading, self.duels, due, listed, [*repeats, compared[-1]], inputs.con)
            flips = f"SELECT {sql.literal(self.judge)} AS instrument, * FROM {flipped}"
        elif len(alike) > 1 and alike[-1] == pinned:
            result = Drifted("pass", f"The pin was moved to the latest round, {pinned}.")
        else:
            result = Drifted("blocked", f"No round has finished since the pinned one, {pinned}. {REJUDGE}")
        comparable = set(alike)
        trend = [
            Night(
                name, name == pinned, name in comparable, past.verdicts, past.missing, past.mean, past.cost, past.models
            )
            for name, past in finished.items()
        ]
        check = STABLE.outcome(result.status != "fail", result.reason)
        return Product(replace(result, baseline=pinned, trend=trend), {DRIFT_FLIPS: flips}, [check])

    def _due(self, rounds: Rounds, inputs: Inputs) -> str:
        """The pinned verdicts that a fresh round repeats: not those of earlier systems, or beyond the sample."""
        if self._votes:
            asked = f"SELECT a AS system, item_id, b, b_item_id FROM {inputs.table(VOTES)}"
            return f"(FROM {verdicts_in(rounds.pinned_file)} SEMI JOIN ({asked}) USING (system, item_id, b, b_item_id))"
        mine = f"list_contains({sql.literals(self.systems)}, system)" if self.systems else "true"
        return f"""(FROM {verdicts_in(rounds.pinned_file)}
                    SEMI JOIN (FROM {inputs.table(RATINGS)} WHERE {mine}) USING (system, item_id))"""

    def not_current(self, reason: str) -> Drifted:
        return Drifted("blocked", reason)

    def topics(self, result: Drifted) -> Iterator[Topic]:
        note = "Drift", f"{result.status}. {result.reason}"
        yield Topic(f"drift/{self.judge}", f"The drift of {self.judge}", [], (), [self.judge], note=note)

    def facts(self, result: Drifted) -> Facts:
        return {key: getattr(result, key) for key in ("status", "reason", "baseline", "round", "shift", "up", "down")}


def _alike(rounds: Rounds) -> list[str]:
    """The finished rounds with the pinned round's model, endpoint and prompt, in the order that they ran."""
    finished = rounds.finished()
    pinned = finished.get(rounds.pinned() or "")
    return [name for name, summary in finished.items() if pinned and summary.setup == pinned.setup]


def _compared(rounds: Rounds) -> list[str]:
    """The first rounds after the pinned one, which show the judge's noise, and then the latest."""
    pinned = rounds.pinned()
    later = list(dropwhile(lambda name: name != pinned, _alike(rounds)))[1:]
    return later[:-1][:MOST_REPEATS] + later[-1:]


def sources(rounds: Rounds) -> list[Path]:
    unrecorded = [path for name in rounds.unrecorded() for path in (rounds.file(name), rounds.note_file(name))]
    # With every verdict lost, only the lock names the pinned round.
    pinned = rounds.pinned_file if rounds.pinned_file.exists() else rounds.pin.ledger.path
    return [pinned, rounds.index_file, *map(rounds.file, _compared(rounds)), *unrecorded]


def _lacking_evidence(rounds: Rounds, compared: list[str], ratings: Rated) -> str | None:
    """Why the latest round cannot be set against the pinned one. An older round is never used in its place."""
    if (lost := ratings.lost) and not (lost.accepted and rounds.pinned_file.exists()):
        return f"The pinned round has lost {lost.verdicts:,} verdicts. Restore them, or judge again and pin."
    if (omitted := ratings.not_shown) and next(reversed(rounds.finished()), None) not in _alike(rounds):
        return f"The latest round was shown {', '.join(omitted)}, and the pinned one was not. Pin the latest."
    if ratings.as_json and compared and rounds.finished()[compared[-1]].as_turns:
        return "The latest round was shown conversations as turns, and the pinned one as JSON. Pin the latest."
    if unrecorded := rounds.unrecorded():
        shown = rounds.suite.project.show(rounds.index_file)
        return f"Round {unrecorded[-1]} is in the journal, but {shown} does not say how it ended. {REJUDGE}"
    if compared and not rounds.is_intact(latest := compared[-1], rounds.finished()[latest]):
        shown = rounds.suite.project.show(rounds.file(latest))
        return f"The latest round has lost verdicts: {shown} is gone, cut short or edited. {REJUDGE}"
    return None
