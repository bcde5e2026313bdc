"""What is said about the items that an interval lacks: those whose scores are missing, and those marked n/a."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from eval_assets import stats
from eval_assets.causes import Cause
from eval_assets.judging.missing_scores import explain
from eval_assets.scoring.grid import Column
from eval_assets.scoring.scored_rows import Cell
from eval_assets.suite import Scoring

_CURES = {
    Cause.VANISHED: "Restore the ratings that vanished, or accept their loss with `eval-assets freeze`",
    Cause.OTHER_QUESTION: "The question has changed since it was rated: ask it again, or keep the ratings with "
    "`eval-assets freeze --reworded` if it means the same",
    Cause.EARLIER_TEXT: "Any scores of the changed outputs are of their earlier text. Rate the changed outputs again, "
    "giving each rating the output_hash that is in frozen.lock, or add them under a new system name",
    Cause.INVALID_FILE: "Mend the instrument's file, as its error says",
}


def causes_of(column: Column) -> str:
    """Such as ` (3 refused, 1 absent)`; nothing where the system simply lacks the items."""
    listed = ", ".join(f"{count:,} {cause}" for cause, count in column.causes.items())
    return f" ({listed})" if listed else ""


def cure(scoring: Scoring, columns: Mapping[Cell, Column], otherwise: str) -> str:
    """What to do about the missing scores of these columns, with no full stop."""
    return cure_of(scoring, [(name, column.causes) for (_, name), column in columns.items()], otherwise)


def cure_of(scoring: Scoring, gaps: Sequence[tuple[str, Mapping[str, int]]], otherwise: str) -> str:
    """Each of `gaps` is an instrument, and how many ratings it lacks for each cause."""
    causes = {cause for _, own in gaps for cause in own}
    live = sum((Counter(own) for name, own in gaps if scoring.lead(name).is_live), Counter[str]())
    sentences = [*(sentence for cause, sentence in _CURES.items() if cause in causes), explain(live).removesuffix(".")]
    sentences += dict.fromkeys(scoring.lead(name).cure(own.keys()) or "" for name, own in gaps)
    return ". ".join(filter(None, sentences)) or otherwise


def not_applicable(columns: Mapping[Cell, Column]) -> tuple[int, bool]:
    """How many items have an output marked n/a, and whether leaving those out could tilt the result.

    It could where they make up over 5% of a system's items, or where one system has it on an item and
    another does not.
    """
    if not any(np.count_nonzero(column.skipped) for column in columns.values()):
        return 0, False
    marked = np.any([column.skipped > 0 for column in columns.values()], axis=0)
    many = any(
        stats.too_many_missing(float(column.share(column.skipped).sum()), int(np.count_nonzero(column.meant)))
        for column in columns.values()
    )
    one_sided = any(
        ((a.share(a.skipped) != b.share(b.skipped)) & (a.meant > 0) & (b.meant > 0)).any()
        for ((system_a, _), a), ((system_b, _), b) in combinations(columns.items(), 2)
        if system_a != system_b
    )
    return int(marked.sum()), many or one_sided
