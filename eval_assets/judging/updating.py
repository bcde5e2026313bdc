"""Bringing a suite's pinned rounds up to date, judging a fresh round, and moving the pin."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice, zip_longest

from filelock import FileLock, Timeout

from eval_assets.errors import InputError, JudgingError
from eval_assets.files import write_text
from eval_assets.judging.budget import refusal
from eval_assets.judging.cost import Tally
from eval_assets.judging.journal import Journal, Verdict, slot_of
from eval_assets.judging.judge import Judge
from eval_assets.judging.progress import Say, to_stderr
from eval_assets.judging.rounds import Rounds, begin_rejudging, is_round_name, journal_dir, new_round, read_state
from eval_assets.judging.work import Summary, Work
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


def is_pinned_in_full(judge: Judge) -> bool:
    """Whether the pinned file answers exactly the calls that the suite asks today."""
    rounds = Rounds(judge.suite, judge.name)
    pairs = zip_longest(judge.calls(), rounds.pinned_verdicts())
    return rounds.pinned_file.exists() and all(call and row and call.slot == slot_of(row) for call, row in pairs)


def _plan(judges: Sequence[Judge], rejudge: str | None, stack: ExitStack, *, read_only: bool) -> list[Work]:
    works = []
    all_rounds = [Rounds(judge.suite, judge.name) for judge in judges]
    first = rejudge or new_round(all_rounds)
    for judge, rounds in zip(judges, all_rounds, strict=True):
        pinned = rounds.pinned() or first
        is_whole = is_pinned_in_full(judge)
        is_known = is_whole and pinned in rounds.finished()
        if not read_only and is_known:
            rounds.remember_pinned(pinned)
        for name in dict.fromkeys(filter(None, [pinned, rejudge])):
            if name == pinned and is_known:
                continue
            journal = stack.enter_context(Journal(rounds.file(name), read_only=read_only))
            if name == pinned:
                journal.adopt(rounds.pinned_verdicts())
            works.append(work := Work(judge, rounds, name, journal, pins=name == pinned, is_written=is_whole))
            work.plan()
    return works


def _by_judge(judges: Sequence[Judge], works: Sequence[Work]) -> dict[str, Tally]:
    return {judge.name: sum((work.estimate for work in works if work.judge is judge), Tally()) for judge in judges}


def estimate(judges: Sequence[Judge], rejudge: str | None = None) -> dict[str, Tally]:
    """What `update` would spend, by judge. Nothing is written and no key is needed."""
    with ExitStack() as stack:
        return _by_judge(judges, _plan(judges, rejudge, stack, read_only=True))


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
        works = _plan(judges, rejudge, stack, read_only=False)
        errors = {}
        if unpaid := [work for work in works if work.needs_endpoint]:
            try:
                if not may_spend:
                    raise JudgingError(
                        f"Suite {suite.name!r} needs judge calls, which a run started by a changed file may not make. "
                        "Run `eval-assets run`, or set `budget: {on_change: true}` in suite.yaml."
                    )
                if rejudge:
                    begin_rejudging(suite, rejudge)
                if errors := pay(unpaid, run_id, say):
                    write_text(last_stop, json.dumps({run_id: {name: str(error) for name, error in errors.items()}}))
            except JudgingError as error:
                errors = {work.judge.name: error for work in unpaid}
        for work in works:
            if work.judge.name not in errors or not next(work.pending(), None):
                _finish(work)
        for judge in judges:
            if _from_elsewhere(judge, islice(Rounds(suite, judge.name).pinned_verdicts(), 1)):
                say(
                    f"{suite.name}: the pinned verdicts of {judge.name} came from another server than the one that "
                    f"{judge.address_variable} chooses here. To replace them, run with --rejudge and then pin."
                )
        return errors


def _from_elsewhere(judge: Judge, verdicts: Iterable[Verdict]) -> bool:
    """Whether the environment now chooses another server than the one that gave any of these verdicts."""
    return not judge.resource.base_url and any(row.get("server", judge.server) != judge.server for row in verdicts)


def pay(works: Sequence[Work], run_id: str, say: Say) -> dict[str, JudgingError]:
    judges = list({work.judge.name: work.judge for work in works}.values())
    if reason := refusal(judges[0].suite, _by_judge(judges, works)):
        raise JudgingError(reason)
    for work in works:
        if _from_elsewhere(judge := work.judge, work.verdicts()):
            raise InputError(
                f"Round {work.round} of judge {judge.name!r} has verdicts from one server, and the rest would come "
                f"from another. Nothing was spent. Set {judge.address_variable} as it was; or, to ask for them all "
                f"again, give resource {judge.settings.resource!r} a `base_url` and an `api_key_env`."
            )
        work.run_id = run_id
        if work.pins:
            work.rounds.remember_pinned(work.round)
    # Only a run that makes calls pays for importing the HTTP stack.
    from eval_assets.judging.spending import spend

    return spend(works, say)


def _finish(work: Work) -> None:
    summary = Summary(work.judge)
    verdicts = summary.counting(work.verdicts())
    if work.pins and not work.is_written:
        work.rounds.write_pinned(verdicts)
    else:
        deque(verdicts, maxlen=0)
    work.journal.sync()
    work.rounds.finish(work.round, summary.as_dict())
    if work.pins:
        work.rounds.remember_pinned(work.round)


def _finished_round(rounds: Rounds, start: str | None) -> str:
    finished = sorted(rounds.finished())
    matches = [name for name in finished if name.startswith(start)] if start else finished[-1:]
    if len(matches) != 1:
        count, which = "more than one" if matches else "no", f" named {start!r}" if start else ""
        known = f"The latest are: {', '.join((matches or finished)[-10:])}." if finished else "Run the suite first."
        raise InputError(f"Judge {rounds.instrument!r} has {count} finished round{which}. {known}")
    return matches[0]


def pin(judges: Sequence[Judge], start: str | None = None, say: Say = to_stderr) -> dict[str, tuple[str, int]]:
    """Make a finished round, by default the latest, the one that gates rest on: for all these judges or for none.

    Gives each judge's round, and how many calls it lacks because the suite has changed since.
    """
    with exclusively(judges[0].suite, say), ExitStack() as stack:
        works = []
        for judge in judges:
            rounds = Rounds(judge.suite, judge.name)
            name = _finished_round(rounds, start)
            if before := rounds.pinned():
                # After a fresh clone or a pull, the outgoing file may be the only copy.
                with Journal(rounds.file(before)) as journal:
                    journal.adopt(rounds.pinned_verdicts())
                    journal.sync()
            works.append(work := Work(judge, rounds, name, stack.enter_context(Journal(rounds.file(name))), pins=True))
            if not any(work.journal.has(call.slot.key) for call in judge.calls()):
                raise InputError(
                    f"Round {name} of {judge.name!r} had another model, prompt or rubric, so none of its verdicts "
                    "applies now. Choose another, or make one with `eval-assets run --rejudge`."
                )
        for work in works:
            work.plan()
            work.rounds.write_pinned(work.verdicts())
            work.rounds.remember_pinned(work.round)
        return {work.judge.name: (work.round, work.estimate.calls) for work in works}
