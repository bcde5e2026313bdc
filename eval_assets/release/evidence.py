"""What a look rested on, by which the next can tell whether it has more, and whether it is of the same candidate."""

from pydantic import BaseModel

from eval_assets import sql
from eval_assets.analyses.claims import Target
from eval_assets.analyses.measures import Topic
from eval_assets.dataset.frozen import OUTPUTS
from eval_assets.dataset.items import ITEMS
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Inputs
from eval_assets.release.digests import Digest, digests
from eval_assets.scoring.finding import Finding

WITNESSES = 16
DIGITS_KEPT = 9
Witnesses = dict[str, dict[str, str]]


class Evidence(BaseModel, frozen=True):
    items: int
    ratings: int
    estimate: float
    standard_error: float | None
    scores: dict[str, Digest] = {}
    """By system, those that can be taken again: a measure's, and a recorded judge's."""

    def remeasures(self, earlier: "Evidence") -> bool:
        return any(now.contradicts(earlier.scores.get(system, now)) for system, now in self.scores.items())

    def exceeds(self, earlier: "Evidence") -> bool:
        """Further repeats or raters count too, unless they are of something that this number does not read."""
        has_moved = (self.estimate, self.standard_error) != (earlier.estimate, earlier.standard_error)
        return self.items > earlier.items or (self.ratings > earlier.ratings and has_moved)

    def differs_from(self, other: "Evidence") -> bool:
        return self.exceeds(other) or other.exceeds(self) or self.scores != other.scores


def evidence_of(finding: Finding, topic: Topic, unpinned: list[str], inputs: Inputs) -> Evidence:
    """Supplying a missing score adds nothing, since the bounds allowed for any score there.

    Where a judge stopped early, the whole set counts: it is the set that grows, and the sample starts small again.
    """
    read = {"system": topic.systems, "instrument": topic.instruments}
    own = "".join(f" AND list_contains({sql.literals(names)}, {column})" for column, names in read.items() if names)
    ratings = f"""SELECT coalesce(sum(ratings), 0) FROM (
                      SELECT round(avg(greatest(raters, 1)) FILTER (covered) * count(*))::BIGINT AS ratings
                      FROM {inputs.table(ITEMS)} WHERE (covered OR risk_share IS NOT NULL){own}
                      GROUP BY system, instrument)"""
    if _reads_votes(inputs):
        systems = sql.literals(topic.systems)
        ratings = f"SELECT count(*) FROM {inputs.table(VOTES)} WHERE list_has_all({systems}, [a, b])"
    return Evidence(
        items=finding.sample_of or finding.n + (0 if finding.dropped else finding.missing),
        ratings=sql.scalar(inputs.con, ratings),
        estimate=round(finding.numbers[0], DIGITS_KEPT),
        standard_error=finding.standard_error and round(finding.standard_error, DIGITS_KEPT),
        scores=_scores(finding, topic, unpinned, own, inputs),
    )


def _scores(finding: Finding, topic: Topic, unpinned: list[str], own: str, inputs: Inputs) -> dict[str, Digest]:
    """A judge's score of a mended output is a new score. A call that is timed again may well give another text."""
    is_measure = finding.unit is not None
    if not (names := [name for name in topic.instruments if is_measure or name in unpinned]):
        return {}
    rows = f"FROM {inputs.table(ITEMS)} WHERE score IS NOT NULL AND list_contains({sql.literals(names)}, instrument)"
    key = "instrument, item_id" if is_measure else "instrument, item_id, output_hash"
    return digests(inputs.con, rows + own, "system", key, "score")


def _reads_votes(inputs: Inputs) -> bool:
    """Such a number has no per-item rows."""
    return any(VOTES.name in record.tables for record in inputs.records.values())


def _outputs(inputs: Inputs, system: str) -> str:
    rows = inputs.table(OUTPUTS if _reads_votes(inputs) else ITEMS)
    return f"SELECT DISTINCT item_id, output_hash FROM {rows} WHERE system = {sql.literal(system)}"


def witnesses_of(target: Target, inputs: Inputs) -> Witnesses:
    queries = {s: f"FROM ({_outputs(inputs, s)}) ORDER BY md5(item_id) LIMIT {WITNESSES}" for s in target.systems}
    return {system: dict(inputs.con.execute(query).fetchall()) for system, query in queries.items()}


def texts_of(target: Target, inputs: Inputs) -> dict[str, Digest]:
    """By system. Outputs that are all alike, as when their texts were not kept, tell no two systems apart."""
    found: dict[str, Digest] = {}
    for system in target.systems:
        rows = f"""SELECT {sql.literal(system)} AS system, * FROM ({_outputs(inputs, system)})
                   QUALIFY min(output_hash) OVER () < max(output_hash) OVER ()"""
        found |= digests(inputs.con, rows, "system", "item_id", "output_hash")
    return found


def are_same_outputs(witnesses: Witnesses, inputs: Inputs) -> bool:
    for system, then in witnesses.items():
        query = f"{_outputs(inputs, system)} AND list_contains({sql.literals(then)}, item_id)"
        replaced = [digest != then[item] for item, digest in inputs.con.execute(query).fetchall()]
        if 2 * sum(replaced) > len(replaced):
            return False
    return True
