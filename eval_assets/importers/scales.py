"""The scale of imported scores. No tool records one, and an interval depends on it, so only 0 to 1 is assumed."""

from collections import defaultdict
from collections.abc import Sequence

from eval_assets.errors import InputError
from eval_assets.importers.runs import Run
from eval_assets.suite import Scale

PASS_FAIL, UNIT = Scale(0.0, 1.0, pass_fail=True), Scale(0.0, 1.0)
Scales = dict[str, dict[str, Scale]]
"""By instrument and criterion."""


def fits(values: set[float], scale: Scale) -> bool:
    return values <= {0, 1} if scale.pass_fail else scale.low <= min(values) and max(values) <= scale.high


def setting(scale: Scale) -> str | list[float]:
    return "pass_fail" if scale.pass_fail else [int(end) if end == int(end) else end for end in scale.bounds]


def seen_values(runs: Sequence[Run]) -> dict[str, dict[str, set[float]]]:
    seen: dict[str, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
    for run in runs:
        for instrument, scorer in run.scorers.items():
            if not run.answers and scorer.mean is not None:
                seen[instrument][instrument].add(scorer.mean)
            for criterion, value in run.scores(instrument):
                seen[instrument][criterion].add(value)
    return seen


def find_scales(runs: Sequence[Run], given: Scale | None, declared: Scales, notes: list[str]) -> Scales:
    """The scale of each instrument that has one. `declared` are those that the suite has already."""
    seen, scales, unscaled = seen_values(runs), {}, []
    alone = sum(map(len, seen.values())) == 1
    for instrument in dict.fromkeys(name for run in runs for name in run.scorers):
        found = {}
        for criterion, values in seen.get(instrument, {}).items():
            had = declared.get(instrument, {}).get(criterion)
            is_verdict = any(criterion in run.scorers[instrument].verdicts for run in runs if instrument in run.scorers)
            offered = None if is_verdict and given != UNIT else given
            choices = [had, offered if alone or (offered and offered.low > 0) else None, PASS_FAIL, UNIT, offered]
            if scale := next((scale for scale in choices if scale and fits(values, scale)), None):
                found[criterion] = scale
            else:
                unscaled.append(f"{criterion} runs from {min(values):g} to {max(values):g}")
        if instrument not in seen:
            notes.append(f"{instrument} is left out: it has no per-item scores that are numbers.")
        elif len(found) == len(seen[instrument]):
            scales[instrument] = found
    advice = "Pass the lowest and highest score possible, such as --scale 1 5."
    if not scales:
        raise InputError(f"The scale is not known: {'; '.join(unscaled)}. {advice}" if unscaled else _NO_SCORES)
    notes += [f"{problem}, on no known scale, and is left out. {advice}" for problem in unscaled]
    return scales


_NO_SCORES = "There are no scores to import. Check that the run finished and was scored."
