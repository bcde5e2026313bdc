"""Checking the imported scores against the means that the tool recorded.

A difference is explained only by working the tool's figure out again from the rows, counted in one of the ways that
the tool is known to count, or by the log saying that its figure is no mean. Any other may be a misreading.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from itertools import combinations
from math import fsum

from eval_assets.importers.system_runs import Answer, Mark, Recorded, SystemRun
from eval_assets.readers import limits

Marks = Sequence[tuple[Answer, Mark]]
_REPEATS = "counts each output as an item, while outputs with the same input are repeats of one item here"


def reconcile(runs: Sequence[SystemRun], tool: str, *, trust_rows: bool, takes_words: bool) -> list[str]:
    """A sentence on the means that agree, and one on each that differs. Raises if a difference has no explanation."""
    agreed, differences, problems = 0, [], []
    for run in (run for run in runs if run.answers):
        for instrument, scorer in run.scorers.items():
            marks = list(run.marks(instrument))
            if (recorded := scorer.recorded) is None or (ours := _mean(marks, _item)) is None:
                continue
            if _matches(ours, recorded):
                agreed += 1
                continue
            what = f"{instrument} of {run.system}" + (f" on {run.task}" if run.task else "")
            both = f"{what} is {ours:.6g} here, and {tool} records {recorded.mean:.6g}"
            if reasons := _reasons(marks, recorded, ours):
                differences.append(f"{both}: it {'; it '.join(reasons)}.")
            elif run.partial:
                differences.append(f"{both} for the whole run.")
            else:
                run.caveats.append(f"{both}, for no known reason.")
                problems.append(f"{run.source}: {both}. Nothing in the file explains that.")
    if problems and not trust_rows:
        advice = "If the rows are right, pass --trust-rows."
        advice += " If the scores stand for other values, map them with --word." * takes_words
        limits.refuse([*problems[: limits.PROBLEMS - 1], advice])
    if not (checked := agreed + len(differences) + len(problems)):
        return []
    return [f"Checked against the means that {tool} records: {agreed} of {checked} the same.", *differences]


def replays(marks: Marks) -> Iterator[tuple[list[str], float]]:
    """The mean under each combination of the tool's ways of counting, those with the fewest recounts first."""
    known = sorted({recount.why for _, mark in marks for recount in mark.recounts})
    for size in range(len(known) + 1):
        for chosen in combinations(known, size):
            if (mean := _mean(marks, _sample, chosen)) is not None:
                yield list(chosen), mean


def _reasons(marks: Marks, recorded: Recorded, ours: float) -> list[str]:
    if recorded.otherwise:
        return [recorded.otherwise]
    regrouped = abs((_mean(marks, _sample) or 0) - ours) > recorded.precision
    for recounts, mean in replays(marks):
        if _matches(mean, recorded):
            return recounts + [_REPEATS] * (regrouped or not recounts)
    return []


def _matches(mean: float, recorded: Recorded) -> bool:
    return abs(mean - recorded.mean) <= max(recorded.precision, 1e-6 * abs(mean))


def _item(answer: Answer) -> Hashable:
    return (answer.input, answer.context) if answer.input or answer.context else answer.item_id


def _sample(answer: Answer) -> Hashable:
    return answer.sample or answer.item_id


def _mean(marks: Marks, unit: Callable[[Answer], Hashable], recounts: Collection[str] = ()) -> float | None:
    """The weighted mean of the units' means."""
    units: dict[Hashable, list[tuple[float, float]]] = defaultdict(list)
    for answer, mark in marks:
        taken = next((recount for recount in mark.recounts if recount.why in recounts), None)
        score, weight = (taken.score, taken.weight) if taken else (mark.score, 1.0)
        if isinstance(score, int | float):
            units[unit(answer)].append((score, weight))
    total = fsum(weight / len(own) for own in units.values() for _, weight in own)
    return fsum(s * weight / len(own) for own in units.values() for s, weight in own) / total if total else None
