"""Bringing a suite's pinned rounds up to date, and judging a fresh round."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice

from filelock import FileLock, Timeout

from eval_assets.errors import InputError, JudgingError
from eval_assets.files import write_text
from eval_assets.judging.budget import refusal
from eval_assets.judging.cost import Tally
from eval_assets.judging.former_names import follow_renames, locate
from eval_assets.judging.journal import Journal, JournalRow, read_journal
from eval_assets.judging.judge import Judge
from eval_assets.judging.pinned import coverage
from eval_assets.judging.round_names import is_round_name
from eval_assets.judging.rounds import Rounds, begin_rejudging, give_up_rejudging, journal_dir, new_round, read_state
from eval_assets.judging.spending_progress import Say, to_stderr
from eval_assets.judging.spent import note_spent
from eval_assets.judging.work import RoundCounter, Work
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


def _is_settled(judge: Judge, rounds: Rounds, name: str) -> bool:
    """Whether the pinned round needs nothing, so that its journal need not be opened."""
    return name in rounds.finished() and rounds.is_in_step(name) and coverage(judge).is_whole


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
        work.is_written = not changed and coverage(judge).is_whole
    return work


def _read_others_again(judge: Judge, rounds: Rounds, pinned: str) -> None:
    """Drift would otherwise take the better reading of the pinned round for a change in the judge."""
    for name, summary in rounds.finished().items():
        if name != pinned and summary.missing and rounds.is_intact(name, summary):
            with Journal(rounds.file(name)) as journal:
                if (work := Work(judge, rounds, name, journal)).take_stock():
                    _finish(work)


def _plan(
    judges: Sequence[Judge], all_rounds: Sequence[Rounds], rejudge: str | None, stack: ExitStack, *, read_only: bool
) -> list[Work]:
    def opened(rounds: Rounds, name: str) -> Journal:
        return stack.enter_context(Journal(rounds.file(name), read_only=read_only))

    works = []
    first = rejudge or new_round(all_rounds)
    for today, rounds in zip(judges, all_rounds, strict=True):
        judge, pinned = today.spaced_as(rounds.pin.texts()), rounds.pinned() or first
        if not _is_settled(judge, rounds, pinned):
            works.append(_pinned_work(judge, rounds, pinned, opened(rounds, pinned), read_only=read_only))
        # Only the pinned round grows once it is finished.
        if rejudge and rejudge != pinned and rejudge not in rounds.finished():
            works.append(fresh := Work(judge, rounds, rejudge, opened(rounds, rejudge)))
            fresh.take_stock()
    for work in works:
        work.plan()
    return works


def _by_judge(judges: Sequence[Judge], works: Sequence[Work]) -> dict[str, Tally]:
    return {
        judge.name: sum((work.estimate for work in works if work.judge.name == judge.name), Tally()) for judge in judges
    }


def estimate(judges: Sequence[Judge], rejudge: str | None = None) -> dict[str, Tally]:
    """What `update` would spend, by judge. Nothing is written and no key is needed."""
    with ExitStack() as stack:
        return _by_judge(judges, _plan(judges, locate(judges), rejudge, stack, read_only=True))


def update(
    judges: Sequence[Judge], run_id: str, *, rejudge: str | None = None, may_spend: bool = True, say: Say = to_stderr
) -> dict[str, JudgingError]:
    """Complete the pinned round of each of one suite's judges, and the round named `rejudge`.

    Returns, by instrument, why any could not finish.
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
        works = _plan(judges, all_rounds, rejudge, stack, read_only=False)
        blind = [work for work in works if work.estimate.calls and work.judge.omitted]
        errors = {work.judge.name: _blind_round(work) for work in blind}
        if unpaid := [work for work in works if work.needs_endpoint and work not in blind]:
            try:
                if not may_spend:
                    raise JudgingError(
                        f"Suite {suite.name!r} needs judge calls, which a run started by a changed file may not make. "
                        "Run `eval-assets run`, or set `budget: {on_change: true}` in suite.yaml."
                    )
                if rejudge:
                    begin_rejudging(suite, rejudge)
                errors |= pay(unpaid, run_id, say)
                if errors:
                    write_text(last_stop, json.dumps({run_id: {name: str(error) for name, error in errors.items()}}))
            except JudgingError as error:
                errors |= {work.judge.name: error for work in unpaid}
        for work in works:
            if work.judge.name not in errors or not next(work.pending(), None):
                _finish(work)
        for judge, rounds in zip(judges, all_rounds, strict=True):
            rounds.mend()
            if judge.unshown.maybe_questions:
                say(f"{suite.name}: {_without_question(judge)}")
            if (lock := rounds.pin.ledger.read()) and lock.lost and (lost := coverage(judge).unaccepted):
                say(f"{suite.name}: {rounds.pin.explain_loss(lost)}")
            if _from_elsewhere(judge, islice(rounds.pinned_verdicts(), 1)):
                say(
                    f"{suite.name}: the pinned verdicts of {judge.name} came from another server than the one that "
                    f"{judge.address_variable} chooses here. To replace them, run with --rejudge and then pin."
                )
        return errors


def _blind_round(work: Work) -> JudgingError:
    give_up_rejudging(work.judge.suite, work.round)
    return JudgingError(
        f"Judge {work.judge.name!r} was not shown {', '.join(work.judge.omitted)} in round {work.round}, though "
        "`identity` makes that part of the item. It is shown now, and two prompts' verdicts do not compare, so that "
        f"round takes no more. {work.how_to_replace()}"
    )


def _without_question(judge: Judge) -> str:
    names = judge.unshown.maybe_questions
    return (
        f"Some outputs have no `input`, and judge {judge.name!r} is not shown their {', '.join(names)}. In "
        f"{judge.suite.project.show(judge.suite.dir / 'suite.yaml')}, list the columns that make an item, as in "
        f"`identity: [{names[0]}]`, and the judge will see them. If none of these does, write `identity: context` or "
        "`identity: item_id`."
    )


def _from_elsewhere(judge: Judge, verdicts: Iterable[JournalRow]) -> bool:
    """Whether the environment now chooses another server than the one that gave any of these verdicts."""
    return not judge.resource.base_url and any(row.get("server", judge.server) != judge.server for row in verdicts)


def pay(works: Sequence[Work], run_id: str, say: Say) -> dict[str, JudgingError]:
    judges = list({work.judge.name: work.judge for work in works}.values())
    if reason := refusal(judges[0].suite, _by_judge(judges, works)):
        raise JudgingError(reason)
    for judge in judges:
        if judge.unshown.maybe_questions and any(
            work.estimate.calls for work in works if work.judge.name == judge.name
        ):
            raise InputError(f"{_without_question(judge)} Nothing was spent.")
        if names := judge.unshown.prose:
            say(
                f"{judge.suite.name}: judge {judge.name} is not shown {', '.join(names)}. If it needs that, list "
                "the columns that make an item under `identity`, or write a `prompt`."
            )
    for work in works:
        if _from_elsewhere(judge := work.judge, work.verdicts()):
            raise InputError(
                f"Round {work.round} of judge {judge.name!r} has verdicts from one server, and the rest would come "
                f"from another. Nothing was spent. Set {judge.address_variable} as it was; or, to ask for them all "
                f"again, give resource {judge.settings.resource!r} a `base_url` and an `api_key_env`."
            )
        work.run_id = run_id
        work.rounds.begin(work.round)
        if work.pins:
            work.rounds.remember_pinned(work.round)
    # Only a run that makes calls pays for importing the HTTP stack.
    from eval_assets.judging.spending import spend

    sizes = [(work, work.journal.size) for work in works]
    try:
        return spend(works, say)
    finally:
        for rounds in {work.rounds.dir: work.rounds for work in works}.values():
            added = (read_journal(work.journal.path, size) for work, size in sizes if work.rounds is rounds)
            note_spent(rounds, run_id, chain.from_iterable(added))


def _finish(work: Work) -> None:
    rounds, counter, lost = work.rounds, RoundCounter(work.judge), 0
    verdicts = counter.counting(work.verdicts())
    if work.pins:
        lost = len(rounds.pin.write(work.judge, work.round, verdicts, work.journal, is_written=work.is_written).lost)
    else:
        deque(verdicts, maxlen=0)
    work.journal.sync()
    rounds.finish(work.round, counter.summary(lost), is_pinned=work.pins)
    if work.pins:
        rounds.remember_pinned(work.round, in_step=True)
