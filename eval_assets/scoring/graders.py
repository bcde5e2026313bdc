"""Whether two systems were graded by the same models or people."""

from collections import defaultdict
from collections.abc import Mapping

from eval_assets import sql
from eval_assets.suite import SuiteConfig

# People are often dealt outputs at random, which resampling allows for. This is how many times the imbalance that
# chance gives on average is taken for more than chance; chance itself exceeds it about once in a hundred times.
BEYOND_CHANCE = 3
MOST_NAMED = 5


def count_graders(ratings: str) -> str:
    """A query for how many scores each grader gave each system, in outputs. A model is the one that answered."""
    return f"""SELECT system, instrument, grader, max(scores) AS outputs FROM (
                   SELECT system, instrument, coalesce(returned_model, rater) AS grader, criterion, count(*) AS scores
                   FROM {ratings} WHERE score IS NOT NULL GROUP BY ALL)
               GROUP BY ALL"""


class Graders:
    def __init__(self, con: sql.Connection, graders: str, config: SuiteConfig) -> None:
        """`graders` is a table of `count_graders`."""
        self._config = config
        self._counts: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        query = f"SELECT instrument, system, grader, outputs FROM {graders} ORDER BY outputs DESC, grader"
        for instrument, system, grader, outputs in con.execute(query).fetchall():
            self._counts[instrument, system][grader] = outputs

    def flag(self, instrument: str, a: str, b: str) -> dict[str, str]:
        """What to add to a comparison's finding: who graded each side, if that differs."""
        for member in self._config.members(instrument):
            ours, theirs = self._counts[member, a], self._counts[member, b]
            other_models = self._config.kind(member) == "model" and ours.keys() != theirs.keys()
            if ours and theirs and (other_models or _unbalanced(ours, theirs)):
                said = f"{a} had {_listed(ours)}, and {b} had {_listed(theirs)}"
                return {"mixed_graders": f"The two sides had different graders: {said}."}
        return {}


def _unbalanced(ours: Mapping[str, int], theirs: Mapping[str, int]) -> bool:
    """Graders' own leniencies move a difference in proportion to the squared differences of their shares."""
    n_a, n_b = sum(ours.values()), sum(theirs.values())
    imbalance = sum((ours.get(name, 0) / n_a - theirs.get(name, 0) / n_b) ** 2 for name in {*ours, *theirs})
    return imbalance > BEYOND_CHANCE * (1 / n_a + 1 / n_b)


def _listed(counts: Mapping[str, int]) -> str:
    named = ", ".join(f"{name} ({outputs:,})" for name, outputs in list(counts.items())[:MOST_NAMED])
    return named + (f" and {len(counts) - MOST_NAMED:,} more" if len(counts) > MOST_NAMED else "")
