"""The page of a list that an analysis declares: the outputs on which two opinions differ."""

from dataclasses import dataclass
from functools import partial

from eval_assets import sql
from eval_assets.analyses import ANALYSES
from eval_assets.analyses.lists import OutputList, TwoOpinions, TwoSystems, scored_by_both
from eval_assets.dataset.frozen import FROZEN
from eval_assets.dataset.holdout import holdout_needs
from eval_assets.digits import TIE
from eval_assets.errors import InputError
from eval_assets.viewer.filters import Filters, Select
from eval_assets.viewer.verdicts import mark, read_verdicts, with_texts
from eval_assets.viewer.visit import Visit

ROWS = 20


@dataclass(frozen=True)
class Link:
    text: str
    address: str


def link_to(visit: Visit, listed: OutputList) -> Link:
    if isinstance(listed, TwoSystems):
        pair = {key: getattr(listed, key) for key in ("a", "b", "instrument", "criterion")}
        return Link(f"The items of {listed.title}", visit.link("compare", **pair))
    return Link(listed.title, visit.link("list", name=listed.name))


def list_page(visit: Visit) -> str:
    offered = {name: found for name, found in visit.declared_lists.items() if isinstance(found, TwoOpinions)}
    if visit.query.get("name") not in offered:
        # An analysis may know its lists only from its result, and so offer none while that is not current.
        visit.require(FROZEN, *visit.snapshot.findings.stages)
    if not (name := visit.choice("name", offered, "list")):
        raise InputError("The address names no list.")
    listed = offered[name]
    visit.require(listed.asset, *(need.asset for need in holdout_needs(visit.config)))
    instruments, filters = [listed.first.instrument, listed.second.instrument], Filters.of(visit)
    held = [query for a in ANALYSES if (query := a.held_back(visit.snapshot.findings, visit.inputs, instruments))]
    differing = visit.memory.table(_differing(visit, listed, held))
    systems = [row["system"] for row in visit.inputs.rows(f"SELECT DISTINCT system FROM {differing} ORDER BY 1")]
    system = visit.choice("system", visit.systems)
    rows = f"(FROM {filters.applied(visit, differing)} WHERE {f'system = {sql.literal(system)}' if system else 'true'})"
    counts = dict(visit.inputs.con.execute(f"SELECT second_is, count(*) FROM {rows} GROUP BY 1").fetchall())
    shown = visit.choice("show", ["lower", "higher", "missing"], "tab")
    paging = visit.paging(counts.get(shown, 0) if shown else sum(counts.values()), ROWS)
    where = f"second_is = '{shown}'" if shown else "true"
    page = with_texts(visit, visit.inputs.rows(f"FROM {rows} WHERE {where} ORDER BY place {paging.limit}"))
    return visit.render(
        "list",
        listed=listed,
        is_partial=bool(held),
        selects=[Select("system", "System", systems, system, "All")] if systems[1:] else [],
        filters=filters,
        counts=counts,
        shown=shown,
        paging=paging,
        rows=page,
        verdicts=read_verdicts(visit, page, [m for name in instruments for m in visit.config.members(name)]),
        mark=partial(mark, visit.config),
    )


def _differing(visit: Visit, listed: TwoOpinions, held_back: list[str]) -> str:
    """A query for the list's rows, in which `place` counts from the widest gap."""
    rows = listed.rows or partial(scored_by_both, first=listed.first.instrument, second=listed.second.instrument)
    without = "".join(f" ANTI JOIN ({query}) USING (system, item_id)" for query in held_back)
    return f"""
        SELECT *, CASE WHEN second_score < first_score THEN 'lower' WHEN second_score > first_score THEN 'higher'
                       ELSE 'missing' END AS second_is,
               row_number() OVER (ORDER BY abs(first_score - second_score) DESC NULLS LAST, system, item_id) AS place
        FROM ({rows(visit.inputs)}) {without}
        WHERE coalesce(abs(first_score - second_score) > {TIE}, first_score IS DISTINCT FROM second_score)"""
