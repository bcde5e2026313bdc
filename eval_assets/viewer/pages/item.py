"""One item in full: its input, every system's output, and every grader's verdict."""

from functools import partial

from eval_assets import sql
from eval_assets.dataset.holdout import HELD_OUT, HOLDOUT
from eval_assets.dataset.ratings import ratings_assets
from eval_assets.dataset.votes import VOTES
from eval_assets.errors import InputError
from eval_assets.viewer.verdicts import Row, among, mark, read_verdicts
from eval_assets.viewer.visit import Visit

OUTPUTS_ON_PAGE = 20


def item_page(visit: Visit) -> str:
    config, inputs = visit.config, visit.inputs
    system, item_id = visit.choice("system", visit.systems) or visit.systems[0], visit.query.get("id", "")
    is_asked = f"system = {sql.literal(system)} AND item_id = {sql.literal(item_id)}"
    if not (asked := inputs.rows(f"SELECT item_hash FROM {visit.outputs} WHERE {is_asked}")):
        raise InputError(f"{system} has no output with the id {item_id!r}.")
    # The same item may have another id in another system, and the same id may be another item.
    same_item = f"{visit.outputs} WHERE item_hash = {sql.literal(asked[0]['item_hash'])}"
    ids = inputs.rows(f"SELECT system, item_id FROM {same_item} ORDER BY ({is_asked}) DESC, system, item_id")
    paging = visit.paging(len(ids), OUTPUTS_ON_PAGE)
    outputs = inputs.rows(
        f"""SELECT system, item_id, input, context, output, output_hash, item_hash, has_content, extra
            FROM {same_item} AND {among(ids[paging.start :][: paging.size])}
            ORDER BY ({is_asked}) DESC, system, item_id"""
    )
    assets = [*ratings_assets(config), *(visit.items_asset(row["system"]) for row in outputs)]
    hidden = _hidden(visit, outputs)
    return visit.render(
        "item",
        system=system,
        item_id=item_id,
        outputs=outputs,
        paging=paging,
        scores={key: score for key, score in _scores(visit, outputs).items() if key[2] not in hidden},
        verdicts=read_verdicts(visit, outputs, [name for name in config.scorers() if name not in hidden]),
        hidden=hidden,
        votes=_votes(visit, system, item_id),
        outdated=next((why for asset in assets if isinstance(why := visit.snapshot.standings[asset], str)), None),
        mark=partial(mark, config),
    )


def _hidden(visit: Visit, outputs: list[dict[str, str]]) -> list[str]:
    """The instruments with people's labels, unless the item is known to be open for tuning."""
    inputs = visit.inputs
    is_open = HOLDOUT in inputs.records and not inputs.rows(f"FROM {inputs.table(HELD_OUT)} WHERE {among(outputs)}")
    return [] if is_open else [name for name in visit.config.scorers() if visit.withholds(name)]


def _votes(visit: Visit, system: str, item_id: str) -> list[dict[str, str]]:
    """The current votes between one output and any other."""
    if not any(VOTES.name in record.tables for record in visit.inputs.records.values()):
        return []
    own = f"({sql.literal(system)}, {sql.literal(item_id)})"
    return visit.inputs.rows(
        f"""SELECT instrument, rater, a, b, winner, cause, rationale FROM {visit.inputs.table(VOTES)}
            WHERE (a, item_id) = {own} OR (b, coalesce(b_item_id, item_id)) = {own} ORDER BY ALL"""
    )


def _scores(visit: Visit, outputs: list[dict[str, str]]) -> dict[tuple[str, str, str], Row]:
    """By system, item id and instrument, those that are current."""
    if not (systems := {row["system"] for row in outputs if visit.items_asset(row["system"]) in visit.inputs.records}):
        return {}
    rows = visit.inputs.rows(
        f"""SELECT system, item_id, instrument, score, cause, covered FROM {visit.items(sorted(systems))}
            WHERE {among(outputs)} AND (covered OR score IS NOT NULL)"""
    )
    return {(row["system"], row["item_id"], row["instrument"]): row for row in rows}
