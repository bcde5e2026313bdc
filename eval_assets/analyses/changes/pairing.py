"""Two systems' scores side by side, with a row for each item. It needs no comparison in suite.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.digits import TIE
from eval_assets.display.phrases import good_side
from eval_assets.scoring.design import Key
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
# What one side has of an item: the mean over its repeats; then their scores by criterion, and the worst and the best.
_MEANS = """bool_or({own}) AS {side}_has, bool_or({own} AND due) AS {side}_due,
            round(avg(CASE WHEN {own} THEN value END), 10) AS {side}_score"""
_REPEATS = """list(criteria) FILTER ({own} AND covered) AS {side}_criteria,
              arg_min(item_id, (coalesce(sign * value, 'inf'::DOUBLE), item_id)) FILTER ({own}) AS {side}_worst,
              arg_min(item_id, (coalesce(-sign * value, 'inf'::DOUBLE), item_id)) FILTER ({own}) AS {side}_best"""


class Terms(NamedTuple):
    """A pairing as SQL over the per-item table: constants for one pair, or columns for many at once."""

    a: str
    b: str
    key: str
    criterion: str
    criteria: str
    good_side: str

    @property
    def score(self) -> str:
        on_one = _criterion_score("criteria", self.criterion)
        return f"CASE WHEN NOT covered THEN NULL WHEN {self.criterion} IS NULL THEN score ELSE {on_one} END"

    @property
    def is_not_applicable(self) -> str:
        return f"""CASE WHEN {self.criterion} IS NULL THEN cause IS NOT DISTINCT FROM '{Cause.NOT_APPLICABLE}'
                        ELSE list_contains(not_applicable, {self.criterion}) END"""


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

    def terms(self, config: Scoring) -> Terms:
        a, b, criterion = map(sql.literal, (self.a, self.b, self.criterion))
        criteria, good = sql.literals(self.criteria(config)), good_side(config, self.instrument)
        return Terms(a, b, self.key, f"{criterion}::VARCHAR", criteria, f"({good})")


def paired_items(items: str, config: Scoring, pairing: Pairing) -> str:
    """A query with a row for each item that either system has in `items`, a per-item table.

    Its columns are `item_id`, `item_key`, `status`, `change` (a minus b), `a_score` and `b_score` (means over repeats),
    `criteria_worse`, `criteria_better`, `a_item_id` and `b_item_id` (the repeats that show the change best), and
    `place`, which is 1 for the worst item. Equal changes are ordered by how many criteria got worse, and then by id.
    """
    return ranked(_rows_of(items, pairing), pairing.terms(config))


def leading_items(items: str, config: Scoring, pairing: Pairing, most: Mapping[Status, int]) -> str:
    """That many of each status from `paired_items`. Comparing criteria is slow, so only these and their ties get it."""
    limit = f"""CASE status {" ".join(f"WHEN '{status}' THEN {number}" for status, number in most.items())} END"""
    near = f"""SELECT item_key FROM ({_paired(_rows_of(items, pairing), pairing.terms(config), "")})
               QUALIFY rank() OVER (PARTITION BY status ORDER BY gain) <= {limit}"""
    return f"""FROM ({paired_items(f"(FROM {items} WHERE {pairing.key} IN ({near}))", config, pairing)})
               QUALIFY row_number() OVER (PARTITION BY status ORDER BY place) <= {limit}"""


def count_statuses(con: sql.Connection, items: str, config: Scoring, pairing: Pairing) -> dict[Status, int]:
    pairs = _with_status(_by_item(_rows_of(items, pairing), pairing.terms(config)))
    found = dict(con.execute(f"SELECT status, count(*) FROM ({pairs}) GROUP BY 1").fetchall())
    return {status: found.get(status, 0) for status in Status}


def ranked(rows: str, terms: Terms, apart_by: str = "") -> str:
    """`paired_items` for each value of the columns `apart_by`. `rows` are those of the pairing's instrument."""
    order = "gain NULLS LAST, status, criteria_worse DESC, criteria_better, item_id, item_key"
    window = f"PARTITION BY {apart_by}" if apart_by else ""
    return f"""SELECT * EXCLUDE (gain), row_number() OVER ({window} ORDER BY {order}) AS place
               FROM ({_paired(rows, terms, f"{apart_by}, " if apart_by else "")})"""


def _rows_of(items: str, pairing: Pairing) -> str:
    return f"(FROM {items} WHERE instrument = {sql.literal(pairing.instrument)})"


def _criterion_score(scores: str, name: str) -> str:
    # A subscript would mean something else to older releases of DuckDB, which read the store's views too.
    return f"map_extract({scores}, {name})[1]"


def _paired(rows: str, terms: Terms, apart: str) -> str:
    def mean(side: str) -> str:
        return f"list_avg([{_criterion_score('scores', 'name')} FOR scores IN {side}_criteria])"

    return f"""
        SELECT {apart} coalesce(a_item_id, b_item_id) AS item_id, status,
               CASE WHEN status = '{Status.SAME}' THEN 0
                    WHEN status IN ('{Status.WORSE}', '{Status.BETTER}') THEN difference END AS change,
               a_score, b_score, good * change AS gain,
               len([move FOR move IN moves IF move < -{TIE}]) AS criteria_worse,
               len([move FOR move IN moves IF move > {TIE}]) AS criteria_better, a_item_id, b_item_id, item_key
        FROM (
            SELECT *, CASE WHEN status = '{Status.BETTER}' THEN a_best ELSE a_worst END AS a_item_id,
                   CASE WHEN status = '{Status.WORSE}' THEN b_best ELSE b_worst END AS b_item_id,
                   [good * ({mean("a")} - {mean("b")}) FOR name IN names] AS moves
            FROM ({_with_status(_by_item(rows, terms, apart, _MEANS + ", " + _REPEATS))}))"""


def _with_status(by_item: str) -> str:
    # A repeat that lacks its score could hide a change, so its item is never called the same.
    return f"""SELECT *, round(a_score - b_score, 10) AS difference,
                      CASE WHEN NOT (a_has AND b_has) THEN '{Status.NOT_COMPARED}'
                           WHEN good * difference < -{TIE} THEN '{Status.WORSE}'
                           WHEN good * difference > {TIE} THEN '{Status.BETTER}'
                           WHEN NOT (a_due AND b_due) THEN '{Status.NOT_RATED}'
                           WHEN lacking THEN '{Status.MISSING}' ELSE '{Status.SAME}' END AS status
               FROM ({by_item})"""


def _by_item(rows: str, terms: Terms, apart: str = "", of_each_side: str = _MEANS) -> str:
    sides = ", ".join(of_each_side.format(side=side, own=own) for side, own in (("a", "is_a"), ("b", "NOT is_a")))
    return f"""
        SELECT {apart} item_key, any_value(sign) AS good, any_value(compared) AS names,
               bool_or(due AND value IS NULL) AS lacking, {sides}
        FROM (
            SELECT {apart} {terms.key} AS item_key, item_id, system = {terms.a} AS is_a, covered, criteria,
                   {terms.score} AS value, covered AND (value IS NOT NULL OR NOT ({terms.is_not_applicable})) AS due,
                   {terms.good_side} AS sign, {terms.criteria} AS compared
            FROM {rows} WHERE system IN ({terms.a}, {terms.b}))
        GROUP BY {apart} item_key"""
