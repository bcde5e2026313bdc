"""The outputs with their scores under one instrument, worst first."""

from collections.abc import Sequence
from dataclasses import dataclass

from eval_assets import sql
from eval_assets.analyses.changes.pairing import Pairing
from eval_assets.causes import Cause
from eval_assets.display.phrases import good_side
from eval_assets.errors import InputError
from eval_assets.viewer.filters import Filters, Select
from eval_assets.viewer.verdicts import Row, mark, with_texts
from eval_assets.viewer.visit import Visit

ROWS = 50


def grading_selects(visit: Visit, offered: list[str], default: str | None = None) -> tuple[Select, Select]:
    """The instrument and the criterion that the address asks for."""
    if not offered:
        raise InputError("This suite has no instrument.")
    instrument = visit.choice("instrument", offered) or default or offered[0]
    criteria = list(visit.config.grading(instrument).criteria)
    # On a change of instrument the form still sends the last one's criterion, which this one may not have.
    criterion = visit.choice("criterion", {name for each in offered for name in visit.config.grading(each).criteria})
    return (
        Select("instrument", "Scored by", offered, instrument),
        Select("criterion", "Criterion", criteria, criterion if criterion in criteria else None, "All"),
    )


@dataclass(frozen=True)
class ScoredOutputs:
    visit: Visit
    systems: Sequence[str]
    instrument: str
    criterion: str | None = None

    @property
    def table(self) -> str:
        """The outputs that the instrument was meant to rate."""
        graded = Pairing("", "", self.instrument, self.criterion).terms(self.visit.config)
        return f"""(
            SELECT system, item_id, {graded.score} AS value,
                   CASE WHEN {graded.is_not_applicable} THEN '{Cause.NOT_APPLICABLE}' ELSE cause END AS why
            FROM {self.visit.listable(self.systems, self.instrument)}
            WHERE covered AND instrument = {sql.literal(self.instrument)}
                AND system IN ({", ".join(map(sql.literal, self.systems))}))"""

    def read(self, table: str, limit: str, *, best_first: bool = False) -> list[Row]:
        """Some rows of `table`, each with its texts and its `mark`."""
        config = self.visit.config
        side = good_side(config, self.instrument) * (-1 if best_first else 1)
        rows = self.visit.inputs.rows(f"FROM {table} ORDER BY {side} * value NULLS LAST, item_id, system {limit}")
        marked = [
            row | {"mark": mark(config, self.instrument, self.criterion, row["value"], row["why"])} for row in rows
        ]
        return with_texts(self.visit, marked)


def outputs_page(visit: Visit) -> str:
    system, filters = visit.choice("system", visit.systems), Filters.of(visit)
    systems = Select("system", "System", visit.systems, system, "All")
    if not visit.config.scorers():
        return _unscored_page(visit, systems, filters)
    instrument, criterion = grading_selects(visit, visit.config.scorers())
    scored = ScoredOutputs(visit, [system] if system else visit.systems, str(instrument.chosen), criterion.chosen)
    table, shown = filters.applied(visit, scored.table), visit.choice("show", ["best", "missing"], "tab")
    total, missing = visit.inputs.con.execute(f"SELECT count(*), count(*) - count(value) FROM {table}").fetchall()[0]
    paging = visit.paging(missing if shown == "missing" else total, ROWS)
    table = f"(FROM {table} WHERE value IS NULL)" if shown == "missing" else table
    return visit.render(
        "outputs",
        selects=[systems, instrument, criterion],
        filters=filters,
        scored=scored,
        total=total,
        missing=missing,
        shown=shown,
        paging=paging,
        rows=scored.read(table, paging.limit, best_first=shown == "best"),
    )


def _unscored_page(visit: Visit, systems: Select, filters: Filters) -> str:
    """For a suite that has only votes."""
    where = f"system = {sql.literal(systems.chosen)}" if systems.chosen else "true"
    table = filters.applied(visit, f"(SELECT system, item_id FROM {visit.outputs} WHERE {where})")
    paging = visit.paging(sql.scalar(visit.inputs.con, f"SELECT count(*) FROM {table}"), ROWS)
    rows = with_texts(visit, visit.inputs.rows(f"FROM {table} ORDER BY item_id, system {paging.limit}"))
    return visit.render("outputs", selects=[systems], filters=filters, scored=None, paging=paging, rows=rows)
