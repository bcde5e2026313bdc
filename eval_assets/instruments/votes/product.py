"""From the votes that were read to what an instrument of pairs stores."""

from collections.abc import Sequence

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.dataset.ratings import USABLE, Rated
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Inputs, Product
from eval_assets.instruments.votes.sample import PAIR
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.readers.votes import ReadVotes

_OUTDATED = f"coalesce(cause IN ('{Cause.EARLIER_TEXT}', '{Cause.OTHER_QUESTION}'), false)"


def votes_product(votes: ReadVotes, name: str, notes: Sequence[str], inputs: Inputs) -> Product[Rated]:
    """`notes` go into the check's message."""
    con, read, left_out = inputs.con, votes.table, votes.left_out
    if sql.scalar(con, f"SELECT count(cause) FROM {read}"):
        _drop_answered_gaps(con, read)
    causes = dict(
        con.execute(f"SELECT cause, count(*) FROM {read} WHERE cause IS NOT NULL GROUP BY 1 ORDER BY 1").fetchall()
    )
    raters = con.execute(f"SELECT DISTINCT rater FROM {read} WHERE NOT {_OUTDATED} ORDER BY 1").fetchall()
    unusable = ", ".join(f"{count:,} {cause}" for cause, count in causes.items())
    said = [f"Votes that count as missing: {unusable}." if unusable else "Every vote has a winner."]
    if stale := left_out["stale"]:
        said.append(f"{stale:,} were given for an earlier text; a new vote must carry a_hash and b_hash.")
    columns = ", ".join(column for column in VOTES.columns if column != "instrument")
    return Product(
        Rated([rater for (rater,) in raters], causes, {why: count for why, count in left_out.items() if count}),
        {VOTES: f"SELECT {sql.literal(name)} AS instrument, {columns} FROM {read}"},
        [USABLE.outcome(not unusable, " ".join([*said, *notes]))],
    )


def _drop_answered_gaps(con: sql.Connection, read: str) -> None:
    """An outdated vote is not missing once its pair has a new one, and nor is a blank that its rater has filled."""
    cast, voter = f"FROM {read} WHERE winner IS NOT NULL", "(item_id, b_item_id, a, b, rater)"
    con.execute(
        f"""DELETE FROM {read} WHERE {_OUTDATED} AND {PAIR} IN (SELECT {PAIR} {cast});
            DELETE FROM {read} WHERE cause <> '{Cause.VANISHED}' AND rater <> '{UNNAMED_RATER}'
                AND {voter} IN (SELECT {voter} {cast} OR cause = '{Cause.VANISHED}')"""
    )
