"""Whether two systems were graded by the same models or people."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.suite import Rater, Scoring

# People are often dealt outputs at random, which resampling allows for. This is how many times the imbalance that
# chance gives on average is taken for more than chance; chance itself exceeds it about once in a hundred times.
BEYOND_CHANCE = 3
MOST_NAMED = 5


def count_graders(ratings: str, criteria: int) -> str:
    """A query for how many outputs of each system each grader scored: on each criterion, and on all of them.

    `ratings` are one instrument's. A model is the one that answered.
    """
    named = f"(SELECT *, coalesce(returned_model, rater) AS grader FROM {ratings})"
    return f"""
        SELECT system, instrument, criterion, grader, count(*) AS outputs
        FROM {named} WHERE score IS NOT NULL GROUP BY ALL
        UNION ALL SELECT system, instrument, NULL, grader, count(*) FROM (
            SELECT system, instrument, max(grader) AS grader FROM {named} GROUP BY system, instrument, item_id, rater
            HAVING count(score) > 0
                AND count(score) + count_if(cause IS NOT DISTINCT FROM '{Cause.NOT_APPLICABLE}') = {criteria})
        GROUP BY ALL"""


class Graders:
    def __init__(self, con: sql.Connection, graders: str, config: Scoring) -> None:
        """`graders` is a table of `count_graders`."""
        self._config = config
        self._counts: dict[tuple[str, str, str | None], dict[str, int]] = defaultdict(dict)
        query = f"SELECT instrument, system, criterion, grader, outputs FROM {graders} ORDER BY outputs DESC, grader"
        for instrument, system, criterion, grader, outputs in con.execute(query).fetchall():
            self._counts[instrument, system, criterion][grader] = outputs

    def mixed(self, instrument: str, a: str, b: str, criterion: str | None = None) -> str | None:
        """A sentence on who graded each side, if that differs on the criterion; without one, on any or on the whole."""
        # Recorded results of code have graders too: another tool may have run it with two thresholds.
        if not isinstance(self._config.lead(instrument), Rater):
            return None
        parts = [criterion] if criterion else [None, *self._config.grading(instrument).criteria]
        for member, part in product(self._config.members(instrument), parts):
            ours, theirs = self._counts[member, a, part], self._counts[member, b, part]
            other_models = self._config.kind(member) != "human" and ours.keys() != theirs.keys()
            if ours and theirs and ours != theirs and (other_models or _unbalanced(ours, theirs)):
                said = f"The two sides had different graders: {a} had {_listed(ours)}, and {b} had {_listed(theirs)}."
                return said + " Each model graded itself." * (ours.keys() == {a} and theirs.keys() == {b})
        return None


def _unbalanced(ours: Mapping[str, int], theirs: Mapping[str, int]) -> bool:
    """Graders' own leniencies move a difference in proportion to the squared differences of their shares."""
    n_a, n_b = sum(ours.values()), sum(theirs.values())
    imbalance = sum((ours.get(name, 0) / n_a - theirs.get(name, 0) / n_b) ** 2 for name in {*ours, *theirs})
    return imbalance > BEYOND_CHANCE * (1 / n_a + 1 / n_b)


def _listed(counts: Mapping[str, int]) -> str:
    named = ", ".join(f"{name} ({outputs:,})" for name, outputs in list(counts.items())[:MOST_NAMED])
    return named + (f" and {len(counts) - MOST_NAMED:,} more" if len(counts) > MOST_NAMED else "")
