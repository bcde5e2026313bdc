"""A live judge's verdicts on pairs, as votes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_assets import judging, sql
from eval_assets.causes import Cause
from eval_assets.dataset.ratings import USABLE, Rated
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Inputs, Product
from eval_assets.instruments.kind import Kind
from eval_assets.judging.journal import encode
from eval_assets.judging.pairs import SHARE_OF_FIRST
from eval_assets.scoring.votes import SAME_TEXT
from eval_assets.store.verdicts import read_verdicts
from eval_assets.suite import OVERALL, LiveVotes

_PLACE = ("system", "item_id", "b", "b_item_id")
_DUE = dict.fromkeys([*_PLACE, "output_hash", "b_hash"], "VARCHAR") | {"is_asked": "BOOLEAN"}


def live_votes(judge: judging.Judge, files: Sequence[Path], inputs: Inputs) -> Product[Rated]:
    """A row for each vote that is due, from the verdicts in `files`. One that they lack is there as missing."""
    con = inputs.con
    winner = " ".join(f"WHEN {share} THEN '{name}'" for name, share in SHARE_OF_FIRST.items())
    with TemporaryDirectory(prefix="eval-assets-") as scratch:
        with (due := Path(scratch, "due.jsonl")).open("wb") as file:
            file.writelines(_due(judge))
        (nothing := Path(scratch, "none.jsonl")).touch()
        verdicts = read_verdicts(f"[{', '.join(map(sql.path_literal, files or [nothing]))}]")
        votes = sql.keep(
            con,
            f"""SELECT {sql.literal(judge.name)} AS instrument, item_id, system AS a, b,
                       {sql.literal(judge.model)} AS rater,
                       if(is_asked, CASE score {winner} END, 'tie') AS winner,
                       if(is_asked AND score IS NULL, coalesce(cause, '{Cause.ABSENT}'), NULL) AS cause,
                       if(is_asked, rationale, {sql.literal(SAME_TEXT)}) AS rationale,
                       due.output_hash AS a_hash, due.b_hash, prompt_version, returned_model, b_item_id
                FROM {sql.json_lines(sql.path_literal(due), _DUE)} due
                LEFT JOIN {verdicts} USING ({", ".join(_PLACE)})""",
        )
    counts = f"SELECT cause, count(*) FROM {votes} WHERE cause IS NOT NULL GROUP BY 1 ORDER BY 1"
    causes = dict(con.execute(counts).fetchall())
    check = USABLE.outcome(not causes, "Some votes are missing." if causes else "Every vote has a winner.")
    return Product(Rated([judge.model], causes, {}), {VOTES: f"FROM {votes}"}, [check])


def _due(judge: judging.Judge) -> Iterator[bytes]:
    for subjects in judge.subjects(only_due=True):
        for subject in subjects:
            if judge.draws(subject.item.item_hash):
                yield encode(subject.slot(OVERALL, "").as_row() | {"is_asked": subject.is_asked})


# Its assets come from `live_nodes`, since all of a suite's live judges share one budget.
LIVE_VOTES = Kind(LiveVotes)
