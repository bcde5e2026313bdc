"""All that one run of a suite pays for. It may come in several waves, which share one budget."""

from collections.abc import Iterable, Sequence
from itertools import chain

from eval_assets.errors import InputError, JudgingError
from eval_assets.judging.budget import refusal, refusal_to_go_on
from eval_assets.judging.cost import Tally
from eval_assets.judging.journal import JournalRow, read_journal
from eval_assets.judging.judge import Judge
from eval_assets.judging.purse import Purse
from eval_assets.judging.spending_progress import Say, SpendingProgress
from eval_assets.judging.spent import note_spent
from eval_assets.judging.work import Work
from eval_assets.suite import Suite


class Payer:
    def __init__(self, suite: Suite, run_id: str, say: Say) -> None:
        self._suite, self._run_id, self._say = suite, run_id, say
        self._progress, self._purse = SpendingProgress(suite.name, say), Purse(suite.config.budget.dollars)
        self._sizes_before: dict[Work, int] = {}
        self._ended_by: JudgingError | None = None

    @property
    def has_begun(self) -> bool:
        return bool(self._sizes_before)

    def pay(self, works: Sequence[Work]) -> dict[str, JudgingError]:
        """Make the calls that `works` lack. Returns, by instrument, why any is unfinished."""
        if self._ended_by:
            raise self._ended_by
        self._check_budget(estimates_of(works))
        for work in works:
            self._check_work(work)
        for work in works:
            work.run_id = self._run_id
            work.rounds.begin(work.round)
            if work.pins:
                work.rounds.remember_pinned(work.round)
        self._name_unshown(works)
        # Only a run that makes calls pays for importing the HTTP stack.
        from eval_assets.judging.runner import Shared
        from eval_assets.judging.spending import spend

        self._sizes_before = {work: work.journal.size for work in works} | self._sizes_before
        shared = Shared(self._progress, self._purse)
        try:
            errors = spend(works, shared)
        finally:
            self._note_spent()
        if shared.stopped.is_set():
            self._ended_by = next(iter(errors.values()), None)
        return errors

    def _check_budget(self, estimates: dict[str, Tally]) -> None:
        if self.has_begun:
            reason = refusal_to_go_on(self._suite, estimates, self._progress.spent.calls, self._purse.spent)
        else:
            reason = refusal(self._suite, estimates)
        if reason:
            raise JudgingError(reason)

    def _check_work(self, work: Work) -> None:
        judge, nothing_spent = work.judge, "" if self.has_begun else " Nothing was spent."
        if judge.unshown.maybe_questions and work.estimate.calls:
            raise InputError(f"{without_question(judge)}{nothing_spent}")
        if from_elsewhere(judge, chain(work.witnesses, work.verdicts())):
            raise InputError(
                f"Round {work.round} of judge {judge.name!r} has verdicts from one server, and the rest would come "
                f"from another.{nothing_spent} Set {judge.address_variable} as it was; or, to ask for them all "
                f"again, give resource {judge.settings.resource!r} a `base_url` and an `api_key_env`."
            )

    def _name_unshown(self, works: Sequence[Work]) -> None:
        told = {work.judge.name for work in self._sizes_before}
        for name, judge in {work.judge.name: work.judge for work in works}.items():
            if judge.unshown.prose and name not in told:
                self._progress.say(
                    f"judge {name} is not shown {', '.join(judge.unshown.prose)}. If it needs that, list the columns "
                    "that make an item under `identity`, or write a `prompt`."
                )

    def _note_spent(self) -> None:
        sizes = self._sizes_before
        for rounds in {work.rounds.dir: work.rounds for work in sizes}.values():
            added = (read_journal(work.journal.path, size) for work, size in sizes.items() if work.rounds is rounds)
            note_spent(rounds, self._run_id, chain.from_iterable(added))


def estimates_of(works: Iterable[Work]) -> dict[str, Tally]:
    """By judge."""
    estimates: dict[str, Tally] = {}
    for work in works:
        estimates[work.judge.name] = estimates.get(work.judge.name, Tally()) + work.estimate
    return estimates


def without_question(judge: Judge) -> str:
    names = judge.unshown.maybe_questions
    return (
        f"Some outputs have no `input`, and judge {judge.name!r} is not shown their {', '.join(names)}. In "
        f"{judge.suite.project.show(judge.suite.dir / 'suite.yaml')}, list the columns that make an item, as in "
        f"`identity: [{names[0]}]`, and the judge will see them. If none of these does, write `identity: context` or "
        "`identity: item_id`."
    )


def from_elsewhere(judge: Judge, verdicts: Iterable[JournalRow]) -> bool:
    """Whether the environment now chooses another server than the one that gave any of these verdicts."""
    return not judge.resource.base_url and any(row.get("server", judge.server) != judge.server for row in verdicts)
