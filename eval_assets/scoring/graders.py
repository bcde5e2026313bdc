"""Whether the outputs behind a number were graded alike: by the same models or people, and with the same rulings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.scoring.finding import Finding
from eval_assets.scoring.grid import Grid
from eval_assets.scoring.scored_rows import Cell
from eval_assets.stats.arrays import Mask
from eval_assets.suite import Rater, Scoring
from eval_assets.suite.names import first_few

# People are often dealt outputs at random, which resampling allows for. This is how many times the imbalance that
# chance gives on average is taken for more than chance; chance itself exceeds it about once in a hundred times.
BEYOND_CHANCE = 3


def count_graders(ratings: str, criteria: int) -> str:
    """A query for how many outputs of each system each grader scored: on each criterion, and on all of them.

    `ratings` are one instrument's, with `is_lead` true on its rulings. A model is the one that answered.
    """
    named = f"(SELECT *, coalesce(returned_model, rater) AS grader FROM {ratings})"
    return f"""
        SELECT system, instrument, criterion, grader, count(*) AS outputs, is_lead
        FROM {named} WHERE score IS NOT NULL GROUP BY ALL
        UNION ALL SELECT system, instrument, NULL, grader, count(*), is_lead FROM (
            SELECT system, instrument, max(grader) AS grader, is_lead
            FROM {named} GROUP BY system, instrument, item_id, rater, is_lead
            HAVING count(score) > 0
                AND count(score) + count_if(cause IS NOT DISTINCT FROM '{Cause.NOT_APPLICABLE}') = {criteria})
        GROUP BY ALL"""


def partly_ruled(grid: Grid, counted: Sequence[tuple[Cell, Mask]]) -> str | None:
    """As `some_ruled`, for these items."""
    counts = {}
    for cell, items in counted:
        column = grid.columns[cell]
        # A ruling of n/a takes its item out of those that count.
        counts[cell] = int(column.ruled[items | (column.skipped > 0)].sum()), int(column.disputed[items].sum())
    return some_ruled(counts)


def some_ruled(counts: Mapping[Cell, tuple[int, int]]) -> str | None:
    """A sentence, if a lead has ruled on some disputes and others are open. `counts` has how many of each.

    An open dispute counts as the raters' mean, so whoever chooses which to rule on can move the number. Equal counts on
    two sides are no safeguard: they may be the rulings that help one and those that harm the other.
    """
    if not (any(ruled for ruled, _ in counts.values()) and any(still_open for _, still_open in counts.values())):
        return None
    several = len({instrument for _, instrument in counts}) > 1
    parts = (
        f"{system}{f' under {instrument}' * several} has {ruled:,} ruled and {still_open:,} open"
        for (system, instrument), (ruled, still_open) in counts.items()
    )
    each = first_few(parts, separator="; ")
    return (
        f"A lead has ruled on only some of the raters' disputes, and the others count as the raters' mean: {each}. "
        "Export the open ones with `labels export --disagreements`, and have them ruled."
    )


class Graders:
    def __init__(self, con: sql.Connection, graders: str, config: Scoring) -> None:
        """`graders` is a table of `count_graders`."""
        self._config = config
        self._counts: dict[tuple[str, str, str | None, bool], dict[str, int]] = defaultdict(dict)
        for instrument, system, criterion, is_lead, grader, outputs in con.execute(
            f"""SELECT instrument, system, criterion, is_lead, grader, outputs
                FROM {graders} ORDER BY outputs DESC, grader"""
        ).fetchall():
            self._counts[instrument, system, criterion, is_lead][grader] = outputs

    def flagged(self, difference: Finding, instrument: str, a: str, b: str, criterion: str | None = None) -> Finding:
        """`a` minus `b`, saying also who graded each side if that differs."""
        said = filter(None, [self._mixed(instrument, a, b, criterion), difference.mixed_graders])
        return replace(difference, mixed_graders=" ".join(said) or None)

    def _mixed(self, instrument: str, a: str, b: str, criterion: str | None) -> str | None:
        """A sentence on who graded each side, if that differs on the criterion; without one, on any or on the whole."""
        # Recorded results of code have graders too: another tool may have run it with two thresholds.
        if not isinstance(self._config.lead(instrument), Rater):
            return None
        parts = [criterion] if criterion else [None, *self._config.grading(instrument).criteria]
        for member, part, is_lead in product(self._config.members(instrument), parts, (False, True)):
            ours, theirs = self._counts[member, a, part, is_lead], self._counts[member, b, part, is_lead]
            other_models = self._config.kind(member) != "human" and ours.keys() != theirs.keys()
            if ours and theirs and ours != theirs and (other_models or _unbalanced(ours, theirs)):
                said = f"The two sides had different graders: {a} had {_listed(ours)}, and {b} had {_listed(theirs)}."
                said += " Each model graded itself." * (ours.keys() == {a} and theirs.keys() == {b})
                how = " (for a live judge, re-judge and pin)" * (self._config.kind(member) != "human")
                return f"{said} The difference may be the graders' own, so have both sides graded alike{how}."
        return None


def _unbalanced(ours: Mapping[str, int], theirs: Mapping[str, int]) -> bool:
    """Graders' own leniencies move a difference in proportion to the squared differences of their shares."""
    n_a, n_b = sum(ours.values()), sum(theirs.values())
    imbalance = sum((ours.get(name, 0) / n_a - theirs.get(name, 0) / n_b) ** 2 for name in {*ours, *theirs})
    return imbalance > BEYOND_CHANCE * (1 / n_a + 1 / n_b)


def _listed(counts: Mapping[str, int]) -> str:
    return first_few((f"{name} ({outputs:,})" for name, outputs in counts.items()), 5)
