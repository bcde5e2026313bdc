"""The stage that counts a paired comparison's items, and the view that lists them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eval_assets import sql
from eval_assets.analyses.changes.pairing import Pairing, Status, Terms, count_statuses, ranked
from eval_assets.analyses.changes.reading import contest_of
from eval_assets.analyses.comparison import Comparison
from eval_assets.analyses.measures import Estimating, Topic
from eval_assets.dataset.items import ITEMS
from eval_assets.display.phrases import good_side
from eval_assets.engine import Facts, Inputs, Product
from eval_assets.results import IfKnown, as_row
from eval_assets.scoring.design import Design
from eval_assets.store.store import Rows
from eval_assets.store.tables import TableSpec, counts, texts

_OF_EACH_ROW = Terms(
    "a", "b", "CASE WHEN paired_by = 'item_id' THEN item_id ELSE item_hash END", "criterion", "on_criteria", "good_side"
)
_SCORED = ("system", "item_id", "item_hash", "score", "covered", "cause", "criteria", "not_applicable")
VOTE_ITEMS = TableSpec("vote_items", texts("comparison") | {name: ITEMS.columns[name] for name in _SCORED})
"""Under an instrument of votes, an output's score is the share that it won, and so belongs to one comparison."""
_ROWS = " UNION ALL ".join(
    f"SELECT p.*, {', '.join(_SCORED)} FROM pairings p JOIN {table} USING (suite, {key})"
    for table, key in (("items", "instrument"), (VOTE_ITEMS.name, "comparison"))
)
_RANKED = ranked(f"({_ROWS})", _OF_EACH_ROW, "suite, comparison")
# Storing every comparison's items would slow a large run by a quarter, so they are paired when they are read.
PAIRINGS = TableSpec(
    "pairings",
    texts("comparison", "a", "b", "instrument", "criterion", "paired_by")
    | {"on_criteria": "VARCHAR[]"}
    | counts("good_side", *map(str, Status)),
    views={
        "changes": f"""
            SELECT c.*, p.a, p.b, coalesce(x.input, y.input) AS input, x.output AS a_output, y.output AS b_output,
                   p.version, p.run_id, p.as_of
            FROM ({_RANKED}) c JOIN pairings p USING (suite, comparison)
            LEFT JOIN outputs x ON x.suite = c.suite AND x.system = p.a AND x.item_id = c.a_item_id
            LEFT JOIN outputs y ON y.suite = c.suite AND y.system = p.b AND y.item_id = c.b_item_id
            ORDER BY c.suite, c.comparison, c.place"""
    },
)


@dataclass(frozen=True, kw_only=True)
class Changed:
    """How many items have each `Status`. The counts are None where there is a `reason`."""

    a: str
    b: str
    instrument: str
    criterion: str | None
    worse: int | None = None
    better: int | None = None
    same: int | None = None
    missing: int | None = None
    not_compared: int | None = None
    not_rated: int | None = None
    reason: IfKnown[str] = None
    """Why the items cannot be listed."""

    def count(self, status: Status) -> int:
        return getattr(self, status) or 0


def pairing_of(inputs: Inputs, name: str, asked: Comparison | Changed) -> Pairing:
    key = inputs.result(f"design/{name}", Design).key
    return Pairing(asked.a, asked.b, asked.instrument, asked.criterion, key)


@dataclass(frozen=True)
class Counting(Estimating[Changed]):
    name: str
    asked: Comparison

    def compute(self, inputs: Inputs) -> Product[Changed]:
        asked, design = self.asked, inputs.result(f"design/{self.name}", Design)
        if design.design != "paired":
            kind = f"is {design.design}, and only a paired one has items to list" if design.design else "is blocked"
            return Product(self.not_current(f"The comparison {self.name} {kind}. {design.reason}"), {PAIRINGS: []})
        pairing = pairing_of(inputs, self.name, asked)
        votes = contest_of(inputs, self.scoring, pairing)
        found = count_statuses(inputs.con, votes.as_items() if votes else inputs.table(ITEMS), self.scoring, pairing)
        tallies: dict[str, Any] = {str(status): number for status, number in found.items()}
        result = Changed(**self._about(), **tallies)
        how = {"on_criteria": pairing.criteria(self.scoring), "good_side": good_side(self.scoring, asked.instrument)}
        tables: dict[TableSpec, Rows] = {PAIRINGS: [as_row(result, comparison=self.name, paired_by=pairing.key, **how)]}
        if votes:
            tables[VOTE_ITEMS] = f"SELECT {sql.literal(self.name)} AS comparison, * FROM {votes.as_items()}"
        return Product(result, tables)

    def _about(self) -> dict[str, Any]:
        return self.asked.model_dump(include={"a", "b", "instrument", "criterion"})

    def not_current(self, reason: str) -> Changed:
        return Changed(**self._about(), reason=reason)

    def topics(self, result: Changed) -> Iterator[Topic]:
        yield from ()

    def facts(self, result: Changed) -> Facts:
        if result.reason:
            return {"no items": result.reason}
        return {status.replace("_", " "): result.count(status) for status in Status}
