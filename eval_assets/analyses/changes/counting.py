"""The stage that counts each paired comparison's items, and the view that lists them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from eval_assets import sql
from eval_assets.analyses.changes.pairing import Pairing, Status, Terms, count_statuses, ranked
from eval_assets.analyses.changes.reading import contest_of
from eval_assets.analyses.comparison import Comparison
from eval_assets.analyses.measures import MOST_PLOTTED, Estimating, Topic
from eval_assets.dataset.holdout import listable_rows
from eval_assets.dataset.items import ITEMS, items_of
from eval_assets.display.phrases import good_side
from eval_assets.engine import Facts, Inputs, Product
from eval_assets.results import IfAny, IfKnown, as_row
from eval_assets.scoring.design import Design
from eval_assets.store.store import Rows
from eval_assets.store.tables import TableSpec, counts, texts
from eval_assets.suite import Scoring

CHANGES_ASSET = "changes"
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
_LISTABLE = (
    "NOT (hides_held_out IS true AND (suite, system, item_id) IN (SELECT (suite, system, item_id) FROM held_out))"
)
_RANKED = ranked(f"(FROM ({_ROWS}) WHERE {_LISTABLE})", _OF_EACH_ROW, "suite, comparison")
# Storing every comparison's items would slow a large run by a quarter, so they are paired when they are read.
PAIRINGS = TableSpec(
    "pairings",
    texts("comparison", "a", "b", "instrument", "criterion", "paired_by")
    | {"on_criteria": "VARCHAR[]", "hides_held_out": "BOOLEAN"}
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
    held_out: IfAny[dict[str, int]] = field(default_factory=dict)
    """By status, the items that are counted but never listed, since they would show people's held-out labels."""

    def count(self, status: Status) -> int:
        return getattr(self, status) or 0

    def listed(self, status: Status) -> int:
        return self.count(status) - self.held_out.get(status, 0)


def pairing_of(inputs: Inputs, name: str, asked: Comparison | Changed) -> Pairing:
    key = inputs.result(f"design/{name}", Design).key
    return Pairing(asked.a, asked.b, asked.instrument, asked.criterion, key)


def scored_rows(inputs: Inputs, config: Scoring, pairing: Pairing) -> str:
    """A per-item table with the rows of both sides."""
    if votes := contest_of(inputs, config, pairing):
        return votes.as_items()
    return items_of(inputs, pairing.a, pairing.b)


@dataclass(frozen=True)
class Counted:
    comparisons: dict[str, Changed]


def _unlisted(asked: Comparison, reason: str | None = None) -> Changed:
    return Changed(a=asked.a, b=asked.b, instrument=asked.instrument, criterion=asked.criterion, reason=reason)


@dataclass(frozen=True)
class Counting(Estimating[Counted]):
    """One asset has all the comparisons, since counting one's items costs less than a step of Dagster's."""

    comparisons: dict[str, Comparison]

    def compute(self, inputs: Inputs) -> Product[Counted]:
        config, result, pairings, votes = self.scoring, Counted({}), [], []
        for name, asked in self.comparisons.items():
            if (design := inputs.result(f"design/{name}", Design)).design != "paired":
                kind = f"is {design.design}, and only a paired one has items to list" if design.design else "is blocked"
                result.comparisons[name] = _unlisted(asked, f"The comparison {name} {kind}. {design.reason}")
                continue
            pairing = pairing_of(inputs, name, asked)
            found = count_statuses(inputs.con, rows := scored_rows(inputs, config, pairing), config, pairing)
            tallies: dict[str, Any] = {str(status): number for status, number in found.items()}
            if (shown := listable_rows(rows, inputs, config, asked.instrument, pairing.key)) != rows:
                left = count_statuses(inputs.con, shown, config, pairing)
                tallies["held_out"] = {str(s): found[s] - left[s] for s in Status if found[s] > left[s]}
            result.comparisons[name] = changed = replace(_unlisted(asked), **tallies)
            how = {"on_criteria": pairing.criteria(config), "good_side": good_side(config, asked.instrument)}
            pairings.append(
                as_row(changed, comparison=name, paired_by=pairing.key, hides_held_out=shown != rows, **how)
            )
            if asked.instrument in config.voters():
                votes.append(f"SELECT {sql.literal(name)} AS comparison, * FROM {rows}")
        tables: dict[TableSpec, Rows] = {VOTE_ITEMS: " UNION ALL ".join(votes)} if votes else {}
        return Product(result, {PAIRINGS: pairings, **tables})

    def not_current(self, reason: str) -> Counted:
        return Counted({name: _unlisted(asked, reason) for name, asked in self.comparisons.items()})

    def topics(self, result: Counted) -> Iterator[Topic]:
        yield from ()

    def facts(self, result: Counted) -> Facts:
        facts: dict[str, str | float] = {}
        for name, changed in list(result.comparisons.items())[:MOST_PLOTTED]:
            tallies = {f"{name}: {status.replace('_', ' ')}": changed.count(status) for status in Status}
            facts |= {f"{name}: no items": changed.reason} if changed.reason else tallies
        return facts
