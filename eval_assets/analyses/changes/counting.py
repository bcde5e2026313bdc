"""The stage that stores a paired comparison's items, worst first, and counts them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from eval_assets import sql
from eval_assets.analyses.changes.pairing import PAIR_COLUMNS, Pairing, Status, paired_items
from eval_assets.analyses.comparison import Comparison
from eval_assets.analyses.measures import Estimating, Topic
from eval_assets.dataset.items import ITEMS
from eval_assets.engine import Facts, Inputs, Product
from eval_assets.results import IfKnown
from eval_assets.scoring.design import Design
from eval_assets.store.tables import TableSpec, texts

WORST_NAMED = 3
CHANGE_ROWS = TableSpec(
    "changes",
    texts("comparison", "a", "b") | PAIR_COLUMNS,
    preview="place, item_id, status, change, a_score, b_score, criteria_worse",
    # The texts are stored once, however many comparisons there are.
    view="""SELECT c.*, coalesce(x.input, y.input) AS input, x.output AS a_output, y.output AS b_output FROM {rows} c
            LEFT JOIN outputs x ON x.suite = c.suite AND x.system = c.a AND x.item_id = c.a_item_id
            LEFT JOIN outputs y ON y.suite = c.suite AND y.system = c.b AND y.item_id = c.b_item_id""",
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
    worst: list[str] = field(default_factory=list)
    """The ids of the few items that got worse by most."""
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
            return Product(self.not_current(f"The comparison {self.name} {kind}. {design.reason}"), {CHANGE_ROWS: []})
        pairing = pairing_of(inputs, self.name, asked)
        pairs = sql.keep(inputs.con, paired_items(inputs.table(ITEMS), self.scoring, pairing))
        found = dict(inputs.con.execute(f"SELECT status, count(*) FROM {pairs} GROUP BY 1").fetchall())
        worst = inputs.rows(
            f"SELECT item_id FROM {pairs} WHERE status = '{Status.WORSE}' AND place <= {WORST_NAMED} ORDER BY place"
        )
        result = Changed(
            **self._about(),
            **{status.value: found.get(status, 0) for status in Status},
            worst=[row["item_id"] for row in worst],
        )
        names = f"{sql.literal(self.name)} AS comparison, {sql.literal(asked.a)} AS a, {sql.literal(asked.b)} AS b"
        return Product(result, {CHANGE_ROWS: f"SELECT {names}, * FROM {pairs}"})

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
