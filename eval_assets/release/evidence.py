"""What a look rested on, by which the next can tell what has changed, and whether it is of the same candidate."""

from typing import Any

from pydantic import BaseModel

from eval_assets import sql
from eval_assets.analyses.measures import Topic
from eval_assets.causes import Cause
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Inputs
from eval_assets.release.digests import Change, Digest, digests
from eval_assets.scoring.finding import Finding

DIGITS_KEPT = 9
BY_SYSTEM = ("ids", "outputs", "scores", "criteria")


class Evidence(BaseModel, frozen=True):
    items: int
    ratings: int
    estimate: float
    standard_error: float | None
    ids: dict[str, Digest] = {}
    """The item that each id stands for. Ids that count the rows move when a row comes or goes."""
    outputs: dict[str, Digest] = {}
    scores: dict[str, Digest] = {}
    criteria: dict[str, Digest] = {}
    instruments: list[str] = []
    stops_early: bool = False

    def changes(self, earlier: "Evidence", part: str = "outputs") -> dict[str, Change]:
        """In one of the parts `BY_SYSTEM`, for each system that both have."""
        ids = {system: own.since(earlier.ids.get(system, own)) for system, own in self.ids.items()}
        moved = {system for system, change in ids.items() if change.contradicts or not change.kept}
        now, then = getattr(self, part), getattr(earlier, part)
        return {system: now[system].since(then[system], ids_moved=system in moved) for system in now.keys() & then}

    def has_outputs_of(self, earlier: "Evidence", system: str) -> bool:
        """Outputs that are all alike, as when their texts were not kept, tell no two systems apart."""
        change = self.changes(earlier).get(system)
        return bool(change and change.kept and not change.contradicts and not self.outputs[system].all_alike)

    def replaces(self, earlier: "Evidence") -> bool:
        """Whether some of the earlier outputs were replaced or removed."""
        return any(change.edits for change in self.changes(earlier).values())

    def remeasures(self, earlier: "Evidence") -> bool:
        """Scores that this number does not read, such as those of another criterion, may change freely."""
        changes = [change for part in ("scores", "criteria") for change in self.changes(earlier, part).values()]
        has_lost = any(change.loses for change in changes) and self._is_due_all_scores_of(earlier)
        differ = has_lost or any(change.contradicts for change in changes)
        # Without a standard error, as for a quantile, the bounds can move while the estimate stays.
        return differ and (self._has_moved(earlier) or self.standard_error is None)

    def exceeds(self, earlier: "Evidence") -> bool:
        """Further repeats or raters count too, unless they are of something that this number does not read."""
        return self.items > earlier.items or (self.ratings > earlier.ratings and self._has_moved(earlier))

    def repeats(self, earlier: "Evidence") -> bool:
        has_changed = self._has_moved(earlier) or self.replaces(earlier) or self.remeasures(earlier)
        return self.items == earlier.items and not has_changed

    def _is_due_all_scores_of(self, earlier: "Evidence") -> bool:
        """Scores go with their outputs, and a judge that stops early takes a sample of its own each time."""
        has_outputs = not any(change.contradicts or change.loses for change in self.changes(earlier).values())
        return has_outputs and self.instruments == earlier.instruments and not self.stops_early

    def _has_moved(self, earlier: "Evidence") -> bool:
        return (self.estimate, self.standard_error) != (earlier.estimate, earlier.standard_error)


def evidence_of(finding: Finding, topic: Topic, inputs: Inputs) -> Evidence:
    """Supplying a missing score adds nothing, since the bounds allowed for any score there.

    Where a judge stopped early, the whole set counts: it is the set that grows, and the sample starts small again.
    """
    if any(VOTES.name in record.tables for record in inputs.records.values()):
        rows = _of_votes(topic, inputs)
    else:
        rows = _of_items(topic, inputs, is_measure=finding.unit is not None)
    return Evidence(
        items=finding.sample_of or finding.n + (0 if finding.dropped else finding.missing),
        estimate=round(finding.numbers[0], DIGITS_KEPT),
        standard_error=finding.standard_error and round(finding.standard_error, DIGITS_KEPT),
        instruments=sorted(topic.instruments),
        stops_early=finding.risk_share is not None,
        **rows,
    )


def _of_items(topic: Topic, inputs: Inputs, *, is_measure: bool) -> dict[str, Any]:
    """The fields of `Evidence` that are read from the rows."""
    read = {"system": topic.systems, "instrument": topic.instruments}
    own = "".join(f" AND list_contains({sql.literals(names)}, {column})" for column, names in read.items() if names)
    items = f"(FROM {inputs.table(ITEMS)} WHERE true{own})"
    ratings = f"""SELECT coalesce(sum(ratings), 0) FROM (
                      SELECT round(avg(greatest(raters, 1)) FILTER (covered) * count(*))::BIGINT AS ratings
                      FROM {items} WHERE covered OR risk_share IS NOT NULL GROUP BY system, instrument)"""
    outputs = f"""SELECT DISTINCT system, item_id, output_hash FROM {items}
                  WHERE system IN (SELECT system FROM {items} WHERE covered)"""
    scored = f"FROM {items} WHERE score IS NOT NULL OR cause = '{Cause.NOT_APPLICABLE}'"
    # Each criterion is a row, since one may have its score while another is still missing.
    answered = f"""
        SELECT *, list_contains(disputed, criterion) AS is_disputed FROM (
            SELECT *, unnest(map_keys(criteria)) AS criterion, unnest(map_values(criteria)) AS answer FROM {items})
        WHERE answer IS NOT NULL OR list_contains(not_applicable, criterion)"""
    # A grader's score of another text is a new score. A call that is timed again may well give another text.
    key = "instrument, item_id" if is_measure else "instrument, item_id, output_hash"
    contents = _Contents(topic, inputs)
    return {
        "ratings": sql.scalar(inputs.con, ratings),
        "ids": contents.ids(),
        "outputs": contents.digests(outputs, "item_id", "output_hash"),
        "scores": contents.digests(scored, key, "score"),
        "criteria": contents.digests(answered, f"{key}, criterion", "answer, is_disputed"),
    }


def _of_votes(topic: Topic, inputs: Inputs) -> dict[str, Any]:
    """The same for a number that has no per-item rows. A pair's votes go under the system that was shown first."""
    systems = sql.literals(topic.systems)
    votes = f"FROM {inputs.table(VOTES)} WHERE list_has_all({systems}, [a, b])"
    outputs = f"FROM {inputs.table(OUTPUTS)} WHERE list_contains({systems}, system)"
    key = "instrument, item_id, a_hash, b_hash"
    cast = f"SELECT a, {key}, list_sort(list(winner)) AS winners {votes} AND winner IS NOT NULL GROUP BY ALL"
    contents = _Contents(topic, inputs)
    return {
        "ratings": sql.scalar(inputs.con, f"SELECT count(*) {votes}"),
        "ids": contents.ids(),
        "outputs": contents.digests(outputs, "item_id", "output_hash"),
        "scores": digests(inputs.con, cast, "a", key, "winners"),
    }


class _Contents:
    """Knows each output by its item, by which repeat of that it is, and by its text.

    Its `output_hash` would not do, since that changes when its id has passed from one item to another.
    """

    def __init__(self, topic: Topic, inputs: Inputs) -> None:
        own = f"list_contains({sql.literals(topic.systems)}, system)" if topic.systems else "true"
        repeat = "row_number() OVER (PARTITION BY system, item_hash ORDER BY length(item_id), item_id)"
        self._con = inputs.con
        self._table = sql.keep(
            inputs.con,
            f"""SELECT *, item_hash || {repeat} AS item FROM (
                    SELECT system, item_id, item_hash, {sql.text_hash("output")} AS text_hash
                    FROM {inputs.table(OUTPUTS)} WHERE {own})""",
        )

    def ids(self) -> dict[str, Digest]:
        return digests(self._con, f"FROM {self._table}", "system", "item_id", "item_hash")

    def digests(self, rows: str, key: str, value: str) -> dict[str, Digest]:
        """By system, each with its counterpart by content."""
        renamed = f"""SELECT r.* REPLACE (item AS item_id, text_hash AS output_hash)
                      FROM ({rows}) r JOIN {self._table} USING (system, item_id)"""
        by_id, by_content = (digests(self._con, query, "system", key, value) for query in (rows, renamed))
        return {system: own.model_copy(update={"by_content": by_content.get(system)}) for system, own in by_id.items()}
