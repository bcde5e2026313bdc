"""Carrying out a run's planned work: paying for what it lacks, and committing each round that is then whole."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from eval_assets.errors import JudgingError
from eval_assets.judging.paying import Payer
from eval_assets.judging.rounds import begin_rejudging, give_up_rejudging
from eval_assets.judging.spending_progress import Say
from eval_assets.judging.stopping import OpenQuestions, walk
from eval_assets.judging.work import RoundCounter, Work
from eval_assets.suite import Suite


@dataclass
class Completing:
    suite: Suite
    payer: Payer
    rejudge: str | None
    may_spend: bool
    say: Say
    errors: dict[str, JudgingError] = field(default_factory=dict)
    """By instrument, why it could not finish."""

    def carry_out(self, works: Sequence[Work], ask: OpenQuestions | None) -> None:
        """A fresh round of a judge that stops early comes last, since it repeats the sample of the pinned round."""
        whole = [work for work in works if not work.judge.samples]
        growing = [work for work in works if work.judge.samples and work.pins]
        repeats = [work for work in works if work.judge.samples and not work.pins]
        can_go_on = self._pay([*whole, *growing])
        self._finish_those_whole(whole)
        if not growing:
            return
        assert ask, "a judge that stops early needs to know when"
        if can_go_on and walk(growing, ask, self._pay, lambda message: self.say(f"{self.suite.name}: {message}")):
            self._finish_those_whole(growing)
        else:
            self.errors = dict.fromkeys((work.judge.name for work in growing), self._first_error) | self.errors
        reached = {work.judge.name: work.judge.sample for work in growing}
        for work in repeats:
            work.turn_to(reached[work.judge.name])
        self._pay(repeats)
        self._finish_those_whole(repeats)

    @property
    def _first_error(self) -> JudgingError:
        return next(iter(self.errors.values()))

    def _pay(self, works: Sequence[Work]) -> bool:
        """Gives whether the pinned rounds among them now have all that is due."""
        blind = [work for work in works if work.estimate.calls and work.judge.omitted]
        self.errors |= {work.judge.name: _blind_round(work) for work in blind}
        if unpaid := [work for work in works if work.needs_endpoint and work not in blind]:
            try:
                if not self.may_spend:
                    raise JudgingError(
                        f"Suite {self.suite.name!r} needs judge calls, which a run started by a changed file may not "
                        "make. Run `eval-assets run`, or set `budget: {on_change: true}` in suite.yaml."
                    )
                if self.rejudge:
                    begin_rejudging(self.suite, self.rejudge)
                self.errors |= self.payer.pay(unpaid)
            except JudgingError as error:
                self.errors = {work.judge.name: error for work in unpaid} | self.errors
        return all(self._is_whole(work) for work in works if work.pins)

    def _is_whole(self, work: Work) -> bool:
        return work.judge.name not in self.errors or not next(work.pending(), None)

    def _finish_those_whole(self, works: Sequence[Work]) -> None:
        for work in filter(self._is_whole, works):
            finish(work)


def _blind_round(work: Work) -> JudgingError:
    give_up_rejudging(work.judge.suite, work.round)
    return JudgingError(
        f"Judge {work.judge.name!r} was not shown {', '.join(work.judge.omitted)} in round {work.round}, though "
        "`identity` makes that part of the item. It is shown now, and two prompts' verdicts do not compare, so that "
        f"round takes no more. {work.how_to_replace()}"
    )


def finish(work: Work) -> None:
    judge, rounds, counter, lost = work.judge, work.rounds, RoundCounter(work.judge), 0
    verdicts = counter.counting(work.verdicts())
    if judge.is_selective or not work.pins:
        deque(verdicts, maxlen=0)
        verdicts = work.verdicts_to_pin()
    if work.pins:
        mark = judge.sample.mark if judge.sample else None
        lock = rounds.pin.write(judge, work.round, verdicts, work.journal, is_written=work.is_written, stopped_at=mark)
        lost = len(lock.lost)
    work.journal.sync()
    rounds.finish(work.round, counter.summary(lost), is_pinned=work.pins)
    if work.pins:
        rounds.remember_pinned(work.round, in_step=True)
