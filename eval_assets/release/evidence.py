"""What a look rested on, by which the next can tell what has changed, and whether it is of the same candidate."""

from pydantic import BaseModel

from eval_assets import sql
from eval_assets.analyses.measures import Topic
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Inputs
from eval_assets.release.digests import Digest, digests
from eval_assets.scoring.finding import Finding

DIGITS_KEPT = 9


class Evidence(BaseModel, frozen=True):
    items: int
    ratings: int
    estimate: float
    standard_error: float | None
    outputs: dict[str, Digest] = {}
    scores: dict[str, Digest] = {}
    """These two are by system."""

    def replaces(self, earlier: "Evidence") -> bool:
        """Whether some of the earlier outputs were replaced or removed."""
        return any(now.edits(earlier.outputs.get(system, now)) for system, now in self.outputs.items())

    def remeasures(self, earlier: "Evidence") -> bool:
        """Scores that this number does not read, such as those of another criterion, may change freely."""
        differ = any(now.contradicts(earlier.scores.get(system, now)) for system, now in self.scores.items())
        # Without a standard error, as for a quantile, the bounds can move while the estimate stays.
        return differ and (self._has_moved(earlier) or self.standard_error is None)

    def exceeds(self, earlier: "Evidence") -> bool:
        """Further repeats or raters count too, unless they are of something that this number does not read."""
        return self.items > earlier.items or (self.ratings > earlier.ratings and self._has_moved(earlier))

    def repeats(self, earlier: "Evidence") -> bool:
        has_changed = self._has_moved(earlier) or self.replaces(earlier) or self.remeasures(earlier)
        return self.items == earlier.items and not has_changed

    def _has_moved(self, earlier: "Evidence") -> bool:
        return (self.estimate, self.standard_error) != (earlier.estimate, earlier.standard_error)


def evidence_of(finding: Finding, topic: Topic, inputs: Inputs) -> Evidence:
    """Supplying a missing score adds nothing, since the bounds allowed for any score there.

    Where a judge stopped early, the whole set counts: it is the set that grows, and the sample starts small again.
    """
    if any(VOTES.name in record.tables for record in inputs.records.values()):
        ratings, outputs, scores = _of_votes(topic, inputs)
    else:
        ratings, outputs, scores = _of_items(topic, inputs, is_measure=finding.unit is not None)
    return Evidence(
        items=finding.sample_of or finding.n + (0 if finding.dropped else finding.missing),
        ratings=ratings,
        estimate=round(finding.numbers[0], DIGITS_KEPT),
        standard_error=finding.standard_error and round(finding.standard_error, DIGITS_KEPT),
        outputs=digests(inputs.con, outputs, "system", "item_id", "output_hash"),
        scores=scores,
    )


def _of_items(topic: Topic, inputs: Inputs, *, is_measure: bool) -> tuple[int, str, dict[str, Digest]]:
    """The number of ratings, a query for the outputs, and the scores."""
    read = {"system": topic.systems, "instrument": topic.instruments}
    own = "".join(f" AND list_contains({sql.literals(names)}, {column})" for column, names in read.items() if names)
    rows = f"FROM {inputs.table(ITEMS)} WHERE true{own}"
    ratings = f"""SELECT coalesce(sum(ratings), 0) FROM (
                      SELECT round(avg(greatest(raters, 1)) FILTER (covered) * count(*))::BIGINT AS ratings
                      {rows} AND (covered OR risk_share IS NOT NULL) GROUP BY system, instrument)"""
    outputs = f"SELECT DISTINCT system, item_id, output_hash {rows} AND system IN (SELECT system {rows} AND covered)"
    scored = f"{rows} AND (score IS NOT NULL OR cause = '{Cause.NOT_APPLICABLE}')"
    # A grader's score of another text is a new score. A call that is timed again may well give another text.
    key, value = ("item_id", "score") if is_measure else ("item_id, output_hash", "score, criteria")
    return sql.scalar(inputs.con, ratings), outputs, digests(inputs.con, scored, "system", f"instrument, {key}", value)


def _of_votes(topic: Topic, inputs: Inputs) -> tuple[int, str, dict[str, Digest]]:
    """The same for a number that has no per-item rows. A pair's votes go under the system that was shown first."""
    systems = sql.literals(topic.systems)
    votes = f"FROM {inputs.table(VOTES)} WHERE list_has_all({systems}, [a, b])"
    outputs = f"FROM {inputs.table(OUTPUTS)} WHERE list_contains({systems}, system)"
    key = "instrument, item_id, a_hash, b_hash"
    cast = f"SELECT a, {key}, list_sort(list(winner)) AS winners {votes} AND winner IS NOT NULL GROUP BY ALL"
    return sql.scalar(inputs.con, f"SELECT count(*) {votes}"), outputs, digests(inputs.con, cast, "a", key, "winners")
