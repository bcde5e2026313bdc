"""The filters that every list of outputs has: by text, and by the value of each column that the suite slices by."""

from dataclasses import dataclass
from typing import Self

from eval_assets import sql
from eval_assets.analyses.slices import MOST_VALUES, slice_value
from eval_assets.viewer.visit import Visit


@dataclass(frozen=True)
class Select:
    """A field of a page's form."""

    key: str
    label: str
    options: list[str]
    chosen: str | None
    blank: str | None = None
    """What to call choosing none, where that is allowed."""


@dataclass(frozen=True)
class Filters:
    text: str
    slices: list[Select]

    @classmethod
    def of(cls, visit: Visit) -> Self:
        slices = []
        for column in dict.fromkeys(column for use in visit.config.uses for column in use.columns):
            query = f"SELECT DISTINCT {slice_value(column)} AS value FROM {visit.outputs} LIMIT {MOST_VALUES + 1}"
            values = sorted(row["value"] for row in visit.inputs.rows(f"FROM {visit.memory.table(query)}"))
            if len(values) <= MOST_VALUES:
                key = f"slice.{column}"
                slices.append(Select(key, column, values, visit.choice(key, values, column), "All"))
        return cls(visit.query.get("q", "").strip(), slices)

    @property
    def _conditions(self) -> list[str]:
        found = [f"{slice_value(s.label)} = {sql.literal(s.chosen)}" for s in self.slices if s.chosen]
        if self.text:
            texts = ("item_id", "input", "context", "output")
            found.append(f"({' OR '.join(f'contains(lower({c}), lower({sql.literal(self.text)}))' for c in texts)})")
        return found

    @property
    def are_set(self) -> bool:
        return bool(self._conditions)

    def matching(self, visit: Visit) -> str:
        """A table of the outputs that pass, with their `system`, `item_id` and `item_hash`."""
        where = " AND ".join(self._conditions)
        return visit.memory.table(f"SELECT system, item_id, item_hash FROM {visit.outputs} WHERE {where}")

    def applied(self, visit: Visit, rows: str) -> str:
        """Those of `rows`, a table of outputs, that pass."""
        return f"(FROM {rows} SEMI JOIN {self.matching(visit)} USING (system, item_id))" if self.are_set else rows
