"""Bringing a suite's pinned rounds up to date, and judging a fresh round."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import NamedTuple

from filelock import FileLock, Timeout

from eval_assets.errors import InputError, JudgingError
from eval_assets.files import write_text
from eval_assets.judging.completing import Completing, finish
from eval_assets.judging.cost import Tally
from eval_assets.judging.former_names import follow_renames, locate
from eval_assets.judging.journal import Journal
from eval_assets.judging.judge import Judge
from eval_assets.judging.paying import Payer, estimates_of, from_elsewhere, without_question
from eval_assets.judging.pinned import coverage
from eval_assets.judging.round_names import is_round_name
from eval_assets.judging.rounds import Rounds, journal_dir, new_round, read_state
from eval_assets.judging.spending_progress import Say, to_stderr
from eval_assets.judging.stopping import OpenQuestions
from eval_assets.judging.work import Work
from eval_assets.suite import Suite


@contextmanager
def exclusively(suite: Suite, say: Say) -> Iterator[None]:
    """Hold the suite's journal. A second run waits, and then finds the verdicts that the first paid for."""
    lock = FileLock(journal_dir(suite) / "judging.lock")
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"{suite.name}: waiting for another run that is judging this suite")
            lock.acquire()
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise JudgingError(
            f"The verdicts of suite {suite.name!r} cannot be written: {error}. Those written so "
            "far are kept. Free some space or mend this, and the next run asks only for the rest."
        ) from None
    finally:
        lock.release()


def keep_in_journal(rounds: Rounds, *, apart_from: str) -> None:
    """Copy committed verdicts to the journal before another round replaces them: they may be the only copy."""
    for name in {rounds.pin.round_in(path) for path in (rounds.pin.file, rounds.pin.earlier_file)}:
        if name and name != apart_from:
            with Journal(rounds.file(name)) as journal:
                rounds.pin.take_into(journal, name)
                journal.sync()


def _needs_nothing(judge: Judge, rounds: Rounds, name: str) -> bool:
    """Whether the pinned round needs nothing, so that its journal need not be opened."""
    return not judge.samples and name in rounds.finished() and rounds.is_in_step(name) and coverage(judge).is_whole


def _pinned_work(judge: Judge, rounds: Rounds, name: str, journal: Journal, *, read_only: bool) -> Work:
    lock, work = rounds.pin.take_into(journal, name), Work(judge, rounds, name, journal, pins=True)
    changed = work.take_stock()
    if not read_only:
        keep_in_journal(rounds, apart_from=name)
        if lock.verdicts:
            # Those that now read differently are locked again once the pinned file has them.
            kept = {key: mark for key, mark in lock.verdicts.items() if key not in changed}
            rounds.pin.ledger.write(lock.model_copy(update={"verdicts": kept}))
        if changed:
            _read_others_again(judge, rounds, name)
        work.is_written = not (changed or judge.is_selective) and coverage(judge).is_whole
    return work


def _read_others_again(judge: Judge, rounds: Rounds, pinned: str) -> None:
    """Drift would otherwise take the better reading of the pinned round for a change in the judge."""
    for name, summary in rounds.finished().items():
        if name != pinned and summary.missing and rounds.is_intact(name, summary):
            with Journal(rounds.file(name)) as journal:
                if (work := Work(judge, rounds, name, journal)).take_stock():
                    finish(work)


def _plan(
    judges: Sequence[Judge], all_rounds: Sequence[Rounds], rejudge: str | None, stack: ExitStack, *, read_only: bool
) -> list[Work]:
    def opened(rounds: Rounds, name: str) -> Journal:
        return stack.enter_context(Journal(rounds.file(name), read_only=read_only))

    works = []
    first = rejudge or new_round(all_rounds)
    for today, rounds in zip(judges, all_rounds, strict=True):
        judge, pinned = today.spaced_as(rounds.pin.texts()), rounds.pinned() or first
        if not _needs_nothing(judge, rounds, pinned):
            works.append(_pinned_work(judge, rounds, pinned, opened(rounds, pinned), read_only=read_only))
        # Only the pinned round grows once it is finished.
        if rejudge and rejudge != pinned and rejudge not in rounds.finished():
            works.append(fresh := Work(judge, rounds, rejudge, opened(rounds, rejudge)))
            fresh.take_stock()
    rejudged = {work.judge.name for work in works if not work.pins}
    for work in works:
        work.is_replaced = work.pins and work.judge.name in rejudged
        work.plan()
    return works


class CostRange(NamedTuple):
    """By judge. The two differ only for a judge that stops early, while it is not known where."""

    least: dict[str, Tally]
    most: dict[str, Tally]


def estimate(judges: Sequence[Judge], rejudge: str | None = None) -> dict[str, Tally]:
    """What `update` would spend up to each judge's present look. Nothing is written and no key is needed."""
    with ExitStack() as stack:
        works = _plan(judges, locate(judges), rejudge, stack, read_only=True)
        return {judge.name: Tally() for judge in judges} | estimates_of(works)


def estimate_range(judges: Sequence[Judge], rejudge: str | None = None, *, stops_may_move: bool = False) -> CostRange:
    """The least and the most that `update` would spend.

    With `stops_may_move`, judges may stop elsewhere than last time, though nothing of their own has changed.
    """
    found = {judge.name: coverage(judge) for judge in judges} if any(judge.samples for judge in judges) else {}
    if not stops_may_move and all(pinned.is_whole for pinned in found.values()):
        known = estimate([judge.at(found[judge.name].judge.sample) if found else judge for judge in judges], rejudge)
        return CostRange(known, known)
    least = estimate([judge.at_first_look() for judge in judges], rejudge)
    return CostRange(least, estimate([judge.at(None) for judge in judges], rejudge))


def update(
    judges: Sequence[Judge],
    run_id: str,
    *,
    rejudge: str | None = None,
    may_spend: bool = True,
    say: Say = to_stderr,
    ask: OpenQuestions | None = None,
) -> dict[str, JudgingError]:
    """Complete the pinned round of each of one suite's judges, and the round named `rejudge`.

    Judges that stop early need `ask`. Returns, by instrument, why any could not finish.
    """
    suite = judges[0].suite
    if rejudge and not is_round_name(rejudge):
        raise InputError(f"{rejudge!r} cannot name a round. Give a time in UTC, such as 2027-01-31T02-00-00Z.")
    with exclusively(suite, say), ExitStack() as stack:
        # A run's steps may each have a process of their own, and must not each get the whole budget.
        last_stop = journal_dir(suite) / "stopped.json"
        if told := read_state(last_stop).get(run_id):
            return {name: JudgingError(message) for name, message in told.items()}
        follow_renames(judges, say)
        all_rounds = [Rounds(suite, judge.name) for judge in judges]
        for rounds in all_rounds:
            rounds.mend()
        works = _plan([judge.at_first_look() for judge in judges], all_rounds, rejudge, stack, read_only=False)
        completing = Completing(suite, Payer(suite, run_id, say), rejudge, may_spend, say)
        completing.carry_out(works, ask)
        if (errors := completing.errors) and completing.payer.has_begun:
            write_text(last_stop, json.dumps({run_id: {name: str(error) for name, error in errors.items()}}))
        for judge, rounds in zip(judges, all_rounds, strict=True):
            rounds.mend()
            for warning in _warnings(judge, rounds):
                say(f"{suite.name}: {warning}")
        return errors


def _warnings(judge: Judge, rounds: Rounds) -> Iterator[str]:
    if judge.votes and not judge.compared:
        yield f"{judge.name} was asked nothing. It votes on the two systems of each comparison that names it."
    if judge.unshown.maybe_questions:
        yield without_question(judge)
    if (lock := rounds.pin.ledger.read()) and lock.lost and (lost := coverage(judge).unaccepted):
        yield rounds.pin.explain_loss(lost)
    if from_elsewhere(judge, islice(rounds.pinned_verdicts(), 1)):
        yield (
            f"the pinned verdicts of {judge.name} came from another server than the one that "
            f"{judge.address_variable} chooses here. To replace them, run with --rejudge and then pin."
        )
