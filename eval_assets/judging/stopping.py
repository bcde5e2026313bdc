"""Growing the pinned rounds of judges that stop early, one look at a time, until their gates are settled."""

from collections.abc import Callable, Mapping, Sequence

from eval_assets.judging.spending_progress import Say
from eval_assets.judging.work import Work

OpenQuestions = Callable[[Sequence[Work]], Mapping[str, Sequence[str]]]
"""Given each judge's work, whole up to its present look, names by judge what is not settled there."""


def walk(works: Sequence[Work], ask: OpenQuestions, complete: Callable[[Sequence[Work]], bool], say: Say) -> bool:
    """Take `works` from their first look to the one at which each stops. Gives False if `complete` could not.

    It starts from the first look in every run, and shows `ask` no verdict beyond the present one. So where it stops
    does not depend on which further verdicts there happen to be.
    """
    going = list(works)
    while going := [work for work in going if work.judge.next_sample]:
        still_open = ask(works)
        going = [work for work in going if still_open[work.judge.name]]
        for work in going:
            reached = work.judge.sample
            work.turn_to(work.judge.next_sample)
            if work.estimate.calls:
                say(f"{work.judge.name}: not settled at {reached}: {', '.join(still_open[work.judge.name])}")
        if not complete(going):
            return False
    for work in works:
        if (sample := work.judge.sample) and not sample.is_everything:
            say(f"{work.judge.name}: stops at a random sample, {sample}, since no gate needs more")
    return True
