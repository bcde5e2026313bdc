"""Taking the rulings out of the ratings that they were read and locked with."""

from dataclasses import replace

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.ratings import Rated
from eval_assets.dataset.rulings import ANSWERED, IS_RULING, RULED_BY, RULINGS
from eval_assets.engine import Product

_RESTORE = "Rulings have vanished, and their outputs have no score until that is mended."


def take_rulings(con: sql.Connection, ratings: str) -> str | None:
    """Move the rulings from the table `ratings` to one of their own. None if there are none."""
    if not sql.scalar(con, f"SELECT count(*) FROM {ratings} WHERE {IS_RULING}"):
        return None
    rulings = sql.keep(
        con, f"SELECT * REPLACE (rater[:-{len(RULED_BY) + 1}] AS rater) FROM {ratings} WHERE {IS_RULING}"
    )
    con.execute(f"DELETE FROM {ratings} WHERE {IS_RULING}")
    return rulings


def adding_rulings(con: sql.Connection, product: Product[Rated], name: str, rulings: str) -> Product[Rated]:
    """The product with the table of rulings, and with sentences on them for the report."""
    leads = con.execute(
        f"""SELECT rater, count(*) FILTER ({ANSWERED}), count(DISTINCT (system, item_id)) FILTER ({ANSWERED}),
                   count(*) FILTER (cause = '{Cause.VANISHED}'), count(*) FROM {rulings} GROUP BY 1 ORDER BY 1"""
    )
    said, checks = [], list(product.checks)
    for lead, ruled, outputs, vanished, rows in leads.fetchall():
        if ruled:
            said.append(
                f"Rulings by {lead} take the place of the raters' answers in the score: {ruled:,}, on {outputs:,} of "
                "the outputs. Agreement among raters is measured on their own answers."
            )
        if outdated := rows - ruled - vanished:
            said.append(f"Rulings by {lead} that were of an earlier text or question, and do not count: {outdated:,}.")
        if vanished:
            said.append(f"Rulings by {lead} that have vanished, and leave their outputs with no score: {vanished:,}.")
            checks = [
                check.model_copy(update={"passed": False, "message": f"{check.message} {_RESTORE}"}) for check in checks
            ]
    return replace(
        product,
        result=replace(product.result, on_record=[*product.result.on_record, *said]),
        tables={**product.tables, RULINGS: f"SELECT {sql.literal(name)} AS instrument, * FROM {rulings}"},
        checks=checks,
    )
