"""The votes that an instrument has already, so that an import counts none twice and drops none that is new."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from eval_assets.errors import InputError
from eval_assets.importers.addition import Addition
from eval_assets.importers.votes.voters import files_of
from eval_assets.instruments.questions import Questions
from eval_assets.instruments.votes.lock import VoteLock
from eval_assets.readers import limits
from eval_assets.readers.limits import quoted
from eval_assets.readers.ratings import UNNAMED_RATER
from eval_assets.readers.text import same_person
from eval_assets.readers.votes import Stated, load_votes, stated_in
from eval_assets.suite import OVERALL


class _Cast(NamedTuple):
    """What makes two rows the same vote."""

    person: str
    about: tuple[str | None, ...]
    """The two outputs in their order, the version of their texts, and the question."""
    winner: str | None


class HeldVotes:
    def __init__(self, addition: Addition, instrument: str) -> None:
        con, suite, outputs = addition.con, addition.suite, addition.now
        self._accepted = Questions.of(suite, instrument).accepted(OVERALL)
        self._first_asked: dict[tuple[str, ...], str] = {}
        self._batches: list[tuple[str, Counter[_Cast]]] = []
        """Each file's name and votes."""
        if not (addition.before and instrument in addition.before.config.instruments):
            return
        lock = VoteLock(con, suite, instrument, outputs.table, f"(FROM {outputs.table} WHERE false)")
        self._first_asked = {row[:-1]: row[-1] for row in con.execute(f"FROM {lock.first_questions()}").fetchall()}
        for path in files_of(suite, instrument):
            votes = load_votes(con, suite, instrument, [path], outputs.known).table
            self._batches.append((suite.project.show(path), Counter(map(self._cast, stated_in(con, votes)))))

    def _cast(self, vote: Stated) -> _Cast:
        person, outputs = same_person(vote.rater), (vote.item_id, vote.b_item_id, vote.a, vote.b)
        question = vote.question_hash or self._first_asked.get((*outputs, person, vote.a_hash, vote.b_hash))
        earlier_question = None if question in self._accepted else question
        return _Cast(person, (*outputs, vote.earlier_texts, earlier_question), vote.winner)

    def take(self, source: str, votes: Sequence[Stated], places: Sequence[str]) -> list[int]:
        """The positions of the new ones among one file's votes, which are held from then on."""
        casts, nobody = list(map(self._cast, votes)), same_person(UNNAMED_RATER)
        unnamed = Counter(cast for cast in casts if cast.person == nobody)
        had, unrepeated = Counter[_Cast](), dict[_Cast, str]()
        for shown, batch in self._batches:
            # Unnamed votes are known again only as a whole file, since two people may well vote alike.
            earlier = Counter({cast: n for cast, n in batch.items() if cast.person == nobody and cast.winner})
            if is_repeated := earlier <= unnamed:
                unnamed -= earlier
            else:
                unrepeated |= dict.fromkeys(earlier, shown)
            had.update({cast: n for cast, n in batch.items() if is_repeated or cast.person != nobody})
        new = []
        for position, cast in enumerate(casts):
            if had[cast]:
                had[cast] -= 1
            else:
                new.append(position)
        if alike := [unrepeated[casts[at]] for at in new if casts[at] in unrepeated]:
            raise _anonymous(source, alike)
        # A rater's new answer is a further vote only if the file also repeats their earlier ones.
        answers = {cast[:2]: cast for cast in +had if cast.winner and cast.person != nobody}
        changed = [(at, answers[casts[at][:2]]) for at in new if casts[at].winner and casts[at][:2] in answers]
        limits.refuse([self._conflict(places[at], votes[at], old, len(changed)) for at, old in changed[:1]])
        self._batches.append((source, Counter(casts[at] for at in new)))
        return new

    def _conflict(self, place: str, vote: Stated, earlier: _Cast, conflicts: int) -> str:
        source = next(shown for shown, batch in self._batches if earlier in batch)
        more = f" The same goes for {conflicts - 1:,} more." if conflicts > 1 else ""
        return (
            f"{place}: {quoted(vote.rater)} gave another answer on this pair in {source}.{more} If they changed their "
            "mind, take the earlier votes out of that file, or remove it, and import again. If both count, give both "
            "in one file. A vote on a changed question must carry its question_hash, and one on a changed output its "
            "a_hash and b_hash."
        )


def _anonymous(source: str, alike: Sequence[str]) -> InputError:
    return InputError(
        f"{source} has votes with no rater, and {len(alike):,} of them read the same as votes in {alike[0]}, which it "
        "does not repeat whole. They may be the same votes, or other people's. If it is a separate batch, import it "
        "with --rater NAME, under a name of its own. Otherwise import an export that has all the votes so far."
    )
