"""The lists of outputs that an analysis offers. The viewer gives each a page, and links to it from its numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.dataset.items import ITEMS
from eval_assets.engine import Inputs


@dataclass(frozen=True, kw_only=True)
class OutputList:
    name: str
    """Its address, which no other list of the suite has. Start it with the analysis's key."""
    title: str
    asset: str
    """The list is shown only while this asset is current, so its rows may rest on all that the asset needs."""
    topics: Sequence[str] = ()
    """The topics whose numbers it explains. Their pages and their gates link to it."""


@dataclass(frozen=True, kw_only=True)
class TwoSystems(OutputList):
    """The items on which a did worse or better than b. The asset `design` says how they pair."""

    a: str
    b: str
    instrument: str
    criterion: str | None
    design: str


@dataclass(frozen=True)
class Opinion:
    """One side of a `TwoOpinions`."""

    instrument: str
    label: str = ""
    """What to call it, if not by the instrument's name."""


@dataclass(frozen=True, kw_only=True)
class TwoOpinions(OutputList):
    """The outputs that were scored twice on one scale, and got different scores."""

    first: Opinion
    second: Opinion
    note: str = ""
    """A sentence to stand above the list."""
    rows: Callable[[Inputs], str] | None = None
    """Gives a query with `system`, `item_id`, `first_score` and `second_score`. The default is `scored_by_both`.

    The page leaves out the rows whose scores are equal, and adds the texts and each instrument's ratings. Where the
    reasons are not in those ratings, the query also gives `criterion`, `first_reason` and `second_reason`.
    """


def scored_by_both(inputs: Inputs, first: str, second: str) -> str:
    """A query for `TwoOpinions.rows`, which also has `item_hash` and `cluster` to filter by."""

    def scored(instrument: str) -> str:
        return f"(FROM {inputs.table(ITEMS)} WHERE instrument = {sql.literal(instrument)} AND score IS NOT NULL)"

    return f"""SELECT system, item_id, a.item_hash, a.cluster, a.score AS first_score, b.score AS second_score
               FROM {scored(first)} a JOIN {scored(second)} b USING (system, item_id)"""
