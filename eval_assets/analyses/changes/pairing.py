"""Two systems' scores side by side, with a row for each item. It needs no comparison in suite.yaml."""

from dataclasses import dataclass
from enum import StrEnum

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.digits import TIE
from eval_assets.display.phrases import good_side
from eval_assets.scoring.combining import exact_mean
from eval_assets.scoring.design import Key
from eval_assets.store.tables import counts, numbers, texts
from eval_assets.suite import Scoring


class Status(StrEnum):
    """How a did on one item, beside b."""

    WORSE = "worse"
    SAME = "same"
    BETTER = "better"
    MISSING = "missing"
    """A score that was due is absent."""
    NOT_COMPARED = "not_compared"
    """Only one of the two has the item."""
    NOT_RATED = "not_rated"
    """It is outside the sample that was rated, or was marked n/a."""


COMPARED = (Status.WORSE, Status.SAME, Status.BETTER)
PAIR_COLUMNS = (
    texts("item_id", "status")
    | numbers("change", "a_score", "b_score")
    | counts("criteria_worse", "criteria_better", "place")
    | texts("a_item_id", "b_item_id", "item_key")
)


@dataclass(frozen=True)
class Pairing:
    a: str
    b: str
    instrument: str
    criterion: str | None = None
    key: Key = "item_hash"
    """The column by which two outputs are of the same item, as the pair's `Design` gives it."""

    def criteria(self, config: Scoring) -> list[str]:
        return [self.criterion] if self.criterion else list(config.grading(self.instrument).criteria)

    @property
    def score(self) -> str:
        """The SQL for an output's score, in the per-item table."""
        return criterion_score(self.criterion) if self.criterion else "score"

    @property
    def is_not_applicable(self) -> str:
        if self.criterion:
            return f"list_contains(not_applicable, {sql.literal(self.criterion)})"
        return f"cause IS NOT DISTINCT FROM {sql.literal(Cause.NOT_APPLICABLE)}"


def criterion_score(name: str) -> str:
    return f"criteria[{sql.literal(name)}]"


def paired_items(items: str, config: Scoring, pairing: Pairing) -> str:
    """A query with `PAIR_COLUMNS` for each item that either system has in `items`, a per-item table.

    `change` is a minus b, and an item's score is the mean of its repeats. `place` counts from 1 for the worst item.
    Equal changes are ordered by how many criteria got worse, and then by id. Items with no change to give come last.
    `a_item_id` and `b_item_id` name the repeats that show the change best.
    """
    good, criteria = good_side(config, pairing.instrument), range(len(pairing.criteria(config)))

    def moved(side: int) -> str:
        return " + ".join(f"coalesce({side * good} * (a.c{i} - b.c{i}) > {TIE}, false)::INT" for i in criteria)

    gain = f"{good} * (a.score - b.score)"
    # A repeat that lacks its score could hide a change, so its item is never called the same.
    status = f"""CASE WHEN a.item_key IS NULL OR b.item_key IS NULL THEN '{Status.NOT_COMPARED}'
                      WHEN {gain} < -{TIE} THEN '{Status.WORSE}' WHEN {gain} > {TIE} THEN '{Status.BETTER}'
                      WHEN NOT (a.due AND b.due) THEN '{Status.NOT_RATED}'
                      WHEN a.lacking OR b.lacking THEN '{Status.MISSING}' ELSE '{Status.SAME}' END"""
    a, b = (_scored_items(items, config, pairing, system) for system in (pairing.a, pairing.b))
    return f"""
        SELECT *, row_number() OVER (ORDER BY {good} * change NULLS LAST, status, criteria_worse DESC, criteria_better,
                                              item_id, item_key) AS place
        FROM (
            SELECT {status} AS status, coalesce(a.item_key, b.item_key) AS item_key,
                   CASE WHEN status = '{Status.BETTER}' THEN a.best ELSE a.worst END AS a_item_id,
                   CASE WHEN status = '{Status.WORSE}' THEN b.best ELSE b.worst END AS b_item_id,
                   coalesce(a_item_id, b_item_id) AS item_id, a.score AS a_score, b.score AS b_score,
                   CASE WHEN status = '{Status.SAME}' THEN 0
                        WHEN status IN ('{Status.WORSE}', '{Status.BETTER}') THEN round(a.score - b.score, 10)
                   END AS change,
                   {moved(-1)} AS criteria_worse, {moved(1)} AS criteria_better
            FROM ({a}) a FULL JOIN ({b}) b ON a.item_key = b.item_key)"""


def _scored_items(items: str, config: Scoring, pairing: Pairing, system: str) -> str:
    """One system's items, each with its means over repeats, and the ids of its worst and its best repeat."""
    grading, good = config.grading(pairing.instrument), good_side(config, pairing.instrument)
    criteria = dict(enumerate(pairing.criteria(config)))
    values = "".join(f", CASE WHEN covered THEN {criterion_score(c)} END AS c{i}" for i, c in criteria.items())
    means = "".join(f", {exact_mean(f'c{i}', grading.scale_of(c))} AS c{i}" for i, c in criteria.items())

    def first_by(side: int) -> str:
        return f"arg_min(item_id, (coalesce({side * good} * value, 'Infinity'::DOUBLE), item_id))"

    return f"""
        SELECT item_key, {exact_mean("value", grading.scale_of(pairing.criterion))} AS score, bool_or(due) AS due,
               bool_or(due AND value IS NULL) AS lacking, {first_by(1)} AS worst, {first_by(-1)} AS best {means}
        FROM (
            SELECT {pairing.key} AS item_key, item_id, CASE WHEN covered THEN {pairing.score} END AS value,
                   covered AND (value IS NOT NULL OR NOT ({pairing.is_not_applicable})) AS due {values}
            FROM {items} WHERE system = {sql.literal(system)} AND instrument = {sql.literal(pairing.instrument)})
        GROUP BY item_key"""
