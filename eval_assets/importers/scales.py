"""The scale of imported scores. Few tools record one, and an interval depends on it, so only 0 to 1 is assumed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.importers.options import Options
from eval_assets.importers.system_runs import Mark, SystemRun
from eval_assets.readers.score_cells import ROUNDING
from eval_assets.suite import Scale

PASS_FAIL, UNIT, COSINE = Scale(0.0, 1.0, pass_fail=True), Scale(0.0, 1.0), Scale(-1.0, 1.0)
Scales = dict[str, dict[str, Scale]]
"""By instrument and criterion."""
_NO_SCORES = "There are no scores to import. Check that the run finished and was scored."


def fits(values: Collection[float], scale: Scale) -> bool:
    if scale.pass_fail:
        return set(values) <= {0, 1}
    return all(scale.low - ROUNDING <= value <= scale.high + ROUNDING for value in values)


def setting(scale: Scale) -> str | list[float]:
    return "pass_fail" if scale.pass_fail else [int(end) if end == int(end) else end for end in scale.bounds]


def _seen_values(runs: Sequence[SystemRun]) -> dict[str, dict[str, set[float]]]:
    seen: dict[str, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
    for run in runs:
        for instrument, scorer in run.scorers.items():
            if not run.answers and scorer.mean is not None:
                seen[instrument][instrument].add(scorer.mean)
            for _, mark in run.marks(instrument):
                if not isinstance(mark.score, Cause):
                    seen[instrument][mark.criterion].add(mark.score)
                elif mark.criterion in scorer.verdicts:  # Its scale is known without any score.
                    seen[instrument].setdefault(mark.criterion, set())
    return seen


def find_scales(runs: Sequence[SystemRun], options: Options, declared: Scales, notes: list[str]) -> Scales:
    """The scale of each instrument that has one. `declared` are those that the suite has already."""
    seen, scales, unscaled, given = _seen_values(runs), {}, [], options.scale
    alone = sum(map(len, seen.values())) == 1
    in_use = {scale.bounds for criteria in declared.values() for scale in criteria.values()}
    for instrument in dict.fromkeys(name for run in runs for name in run.scorers):
        scorers = [run.scorers[instrument] for run in runs if instrument in run.scorers]
        known = max((s.scale for s in scorers if s.scale), key=lambda scale: scale.high - scale.low, default=None)
        found = {}
        criteria = dict.fromkeys(mark.criterion for run in runs for _, mark in run.marks(instrument))
        empty = [name for name in criteria if name not in seen.get(instrument, ())]
        for criterion, values in seen.get(instrument, {}).items():
            had = declared.get(instrument, {}).get(criterion)
            is_verdict = any(criterion in scorer.verdicts for scorer in scorers)
            offered = None if given != UNIT and is_verdict else given
            if had and is_verdict and had.bounds != UNIT.bounds and fits(values, UNIT):
                raise other_scale(criterion, had, PASS_FAIL)
            if had and offered and not known and offered.bounds not in in_use and (alone or had.bounds != UNIT.bounds):
                raise other_scale(criterion, had, offered)
            first = [had, offered if alone else None, known, offered if offered and offered.low > 0 else None]
            scale = next((s for s in [*first, PASS_FAIL, UNIT, offered] if s and fits(values, s)), None)
            if stated := next(filter(None, [*first, offered]), None):
                # Scores such as 0 and 1 under --scale 1 5 fit 0 to 1, and yet only the 0 is at fault.
                keeps = options.off_scale == "missing" and not stated.pass_fail
                scale = stated if keeps and (scale is None or stated in first) else scale
            if scale:
                found[criterion] = scale
            else:
                unscaled.append(_off_scale(criterion, values, stated))
        if instrument not in seen and instrument in declared and criteria:
            scales[instrument] = {name: declared[instrument].get(name, UNIT) for name in criteria}
        elif instrument not in seen:
            why = "every score is missing" if criteria else "the file has no per-item scores of it"
            notes.append(f"{instrument} is left out: {why}.")
        elif len(found) == len(seen[instrument]):
            scales[instrument] = found | {name: _of_empty(name, declared.get(instrument, {})) for name in empty}
    if not scales:
        raise InputError(*unscaled or [_NO_SCORES, *dict.fromkeys(notes)])
    notes += [f"{problem} Until then it is left out." for problem in unscaled]
    return scales


def other_scale(criterion: str, had: Scale, needed: Scale) -> InputError:
    """Scores may fit a scale that is not theirs, as 4 out of 10 fits 1 to 5, and as a pass fits its bottom."""
    return InputError(
        f"{criterion} is {had} in suite.yaml, but these scores are {needed}, so the two cannot be compared. Import "
        "them into a new suite, or a table's with --instrument NAME. If suite.yaml has the wrong scale, correct it."
    )


def _off_scale(criterion: str, values: Collection[float], stated: Scale | None) -> str:
    span = f"{criterion} runs from {min(values):.8g} to {max(values):.8g}"
    if stated and not stated.pass_fail:
        return (
            f"{span}, off the scale of {stated}. Correct --scale, or pass --off-scale missing to count such as missing."
        )
    return f"{span}, and its scale is not known. Pass the lowest and highest score possible, such as --scale 1 5."


def _of_empty(criterion: str, declared: dict[str, Scale]) -> Scale:
    """Without it, the other criteria would pass for the whole score."""
    if criterion not in declared:
        raise InputError(
            f"The criterion {criterion!r} has no score in any row. Score it again, or leave it out by naming the "
            "others with --criterion."
        )
    return declared[criterion]


def drop_off_scale(runs: Sequence[SystemRun], scales: Scales, notes: list[str]) -> None:
    """Make a missing score of each that is off its scale, which `find_scales` allows only if the user asked."""

    def checked(mark: Mark, scale: Scale) -> Mark:
        if isinstance(mark.score, Cause) or fits([mark.score], scale):
            return mark
        return replace(mark, score=Cause.UNPARSEABLE, rationale=f"The score {mark.score:g} is off the scale.")

    for run in runs:
        for instrument, criteria in scales.items():
            before = len(run.scores(instrument))
            for answer in (answer for answer in run.answers if instrument in answer.marks):
                answer.marks[instrument] = [checked(m, criteria[m.criterion]) for m in answer.marks[instrument]]
            if dropped := before - len(run.scores(instrument)):
                notes.append(f"{instrument} of {run.system}: scores off the scale count as missing: {dropped:,}.")
