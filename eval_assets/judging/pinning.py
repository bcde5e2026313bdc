"""What commands do to a pinned round: moving the pin, and accepting that verdicts are lost."""

from collections.abc import Sequence
from contextlib import ExitStack

from eval_assets.errors import InputError
from eval_assets.judging.former_names import follow_renames
from eval_assets.judging.journal import Journal
from eval_assets.judging.judge import Judge
from eval_assets.judging.pinned import Pin
from eval_assets.judging.rounds import Rounds, live_judges
from eval_assets.judging.spending_progress import Say, to_stderr
from eval_assets.judging.updating import exclusively, keep_in_journal
from eval_assets.judging.work import Work
from eval_assets.suite import Suite


def pin(judges: Sequence[Judge], start: str | None = None, say: Say = to_stderr) -> dict[str, tuple[str, int]]:
    """Make a finished round, by default the latest, the one that gates rest on: for all these judges or for none.

    Gives each judge's round, and how many calls it lacks because the suite has changed since.
    """
    with exclusively(judges[0].suite, say), ExitStack() as stack:
        follow_renames(judges, say)
        works = []
        for judge in judges:
            rounds = Rounds(judge.suite, judge.name)
            rounds.mend()
            name = _finished_round(rounds, start)
            keep_in_journal(rounds, apart_from=name)
            journal = stack.enter_context(Journal(rounds.file(name)))
            if name == rounds.pinned():
                is_intact = not rounds.pin.take_into(journal, name).lost
            else:
                is_intact = rounds.is_intact(name, rounds.finished()[name])
            if not is_intact:
                raise InputError(
                    f"Round {name} of {judge.name!r} has lost verdicts, so it cannot be pinned. Choose another, or "
                    "make one with `eval-assets run --rejudge`."
                )
            # Where a judge that stops early will stop in this round is for the next run to find.
            at_first = judge.spaced_as(rounds.pin.texts()).at_first_look()
            works.append(work := Work(at_first, rounds, name, journal, pins=True))
            work.take_stock()
            if not any(journal.has(call.slot.key) for call in work.judge.calls()):
                raise InputError(
                    f"Round {name} of {judge.name!r} had another model, prompt or rubric, so none of its verdicts "
                    "applies now. Choose another, or make one with `eval-assets run --rejudge`."
                )
        for work in works:
            work.plan()
            work.rounds.pin.write(work.judge, work.round, work.verdicts_to_pin(), work.journal)
            work.rounds.remember_pinned(work.round)
        return {work.judge.name: (work.round, work.estimate.calls) for work in works}


def _finished_round(rounds: Rounds, start: str | None) -> str:
    finished = list(rounds.finished())
    matches = [name for name in finished if name.startswith(start)] if start else finished[-1:]
    if len(matches) != 1:
        count, which = "more than one" if matches else "no", f" named {start!r}" if start else ""
        known = f"The latest are: {', '.join((matches or finished)[-10:])}." if finished else "Run the suite first."
        raise InputError(f"Judge {rounds.instrument!r} has {count} finished round{which}. {known}")
    return matches[0]


def accept_lost_verdicts(suite: Suite, say: Say = to_stderr) -> list[str]:
    """Record that the pinned verdicts which are in no file any more are gone. Gives a sentence for each judge."""
    sentences = []
    for pinned in (Pin(suite, judge) for judge in live_judges(suite)):
        with exclusively(suite, say):
            if not (name := pinned.round()):
                continue
            with Journal(Rounds(suite, pinned.instrument).file(name), read_only=True) as journal:
                lock = pinned.take_into(journal, name)
            if count := list(lock.lost.values()).count("noticed"):
                sentences.append(f"Accepted a loss. {pinned.explain_loss(count)}")
            pinned.ledger.write(lock.model_copy(update={"lost": dict.fromkeys(lock.lost, "accepted")}))
    return sentences
