"""A table of ratings, long or wide, as one row for each score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from eval_assets import sql
from eval_assets.errors import InputError
from eval_assets.readers import limits
from eval_assets.readers.headers import squashed
from eval_assets.readers.table import Table
from eval_assets.readers.text import prose, trimmed, without_formula_guard
from eval_assets.suite.names import suggestion

NAMES = ("system", "item_id", "rater", "criterion", "score", "cause", "output_hash", "prompt_version")
COLUMNS = (*NAMES, "question_hash", "returned_model", "rationale")


@dataclass(frozen=True)
class Layout:
    table: Table
    columns: dict[str, int]
    wide: dict[str, int]
    """Criterion: its column. Empty in a long table."""
    defaults: dict[str, str]
    where: dict[int, list[str]] = field(default_factory=dict)
    guarded: bool = False
    """Whether `labels import` wrote the table, with an apostrophe before what looks like a formula."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """For each rater whose name is spelt in several ways, the one to use."""

    def query(self, *, numbered: bool) -> str:
        """COLUMNS and `record`, of the rows that `where` keeps."""
        wanted = self.columns | {f"c{column}": column for column in (*self.wide.values(), *self.where)}
        cells = {name: self._cell(name) for name in COLUMNS}
        rows = f"({self.table.select(wanted, numbered=numbered)})"
        if self.spellings:
            cases = " ".join(
                f"WHEN {sql.literal(one)} THEN {sql.literal(used)}" for one, used in self.spellings.items()
            )
            cells["rater"] = f"CASE {cells['rater']} {cases} ELSE {cells['rater']} END"
        if self.where:
            rows = f"(FROM {rows} WHERE {self.condition})"
        if self.wide:
            scores = ", ".join(f"c{column}" for column in self.wide.values())
            pairs = f"unnest({sql.literals(self.wide)}) AS criterion, unnest([{scores}]) AS score"
            rows = f"(SELECT *, {pairs} FROM {rows})"
            cells |= {"criterion": "criterion", "score": "score"}
        return f"SELECT {', '.join(f'{cell} AS {name}' for name, cell in cells.items())}, record FROM {rows}"

    @property
    def condition(self) -> str:
        return " AND ".join(
            f"lower({trimmed(f'c{column}')}) IN ({', '.join(f'lower({sql.literal(v.strip())})' for v in values)})"
            for column, values in self.where.items()
        )

    def _cell(self, name: str) -> str:
        if name not in self.columns:
            return f"{sql.literal(self.defaults.get(name))}::VARCHAR"
        cell = without_formula_guard(name) if self.guarded else name
        if name in ("criterion", "score"):  # trimmed only where they are not understood as they stand
            return cell
        return prose(cell) if name == "rationale" else trimmed(cell)


def find_layout(
    table: Table,
    criteria: Sequence[str],
    defaults: Mapping[str, str],
    mapping: Mapping[str, str],
    where: Mapping[str, list[str]],
    *,
    guarded: bool = False,
) -> Layout:
    """`defaults` gives the value of each column that may be left out."""
    columns = table.find_all(COLUMNS, mapping)
    is_long = {"criterion", "score"} <= set(columns) or any(squashed(name) == "score" for name in mapping)
    wide = {} if is_long else table.find_all(criteria, mapping)
    if wide:
        columns = {n: c for n, c in columns.items() if n not in ("criterion", "score") and c not in wide.values()}
    required = ["item_id", "system", *([] if wide else ["score", "criterion"])]
    lacking = [name for name in required if name not in columns and name not in defaults]
    if "score" in lacking:
        lacking = [name for name in lacking if name != "criterion"]
    why = {
        "system": " to tell the suite's systems apart",
        "score": f", nor one for each criterion ({', '.join(criteria)})",
        "criterion": f" to tell {', '.join(criteria)} apart",
    }
    limits.refuse([table.lacks(name, why.get(name, "")) for name in lacking])
    return Layout(table, columns, wide, dict(defaults), find_filters(table, where, mapping), guarded)


def find_filters(table: Table, where: Mapping[str, list[str]], mapping: Mapping[str, str]) -> dict[int, list[str]]:
    filters = table.find_all(where, mapping)
    if absent := [name for name in where if name not in filters]:
        hint = suggestion(absent[0], table.headers)
        raise InputError(f"{table.shown} has no column {absent[0]!r}, which `where:` names. {hint}")
    return {filters[name]: where[name] for name in where}
