"""locks/ratings.NAME.csv of an instrument of pairs: who has voted on which two outputs, and on which question.

A row counts one rater's votes on one version of each output, in one order, for one question. Its `place` numbers the
questions that this rater was asked about them. Only rows of the present outputs and question are held to.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.files import replacing
from eval_assets.instruments.questions import Loss, Questions, Rewording
from eval_assets.instruments.renaming import follow_rename, lock_files
from eval_assets.instruments.votes.sample import PAIR, add_unanswered, drawn_pairs, drop_outside, require_whole_frame
from eval_assets.readers import known_outputs
from eval_assets.readers.text import person
from eval_assets.readers.votes import ReadVotes, left_out_of, load_votes
from eval_assets.store import ledger
from eval_assets.suite import OVERALL, Suite

_VOTER = "item_id, b_item_id, a, b, rater"
_KEY = f"{_VOTER}, a_hash, b_hash"
_COLUMNS = dict.fromkeys([*_KEY.split(", "), "question"], "VARCHAR") | {"place": "BIGINT", "votes": "BIGINT"}


class VoteLock:
    """One recorded instrument's votes against its lock. `outputs` and `removed` are tables of the frozen set."""

    def __init__(self, con: sql.Connection, suite: Suite, instrument: str, outputs: str, removed: str) -> None:
        follow_rename(suite, instrument)
        self._con, self._suite, self._instrument = con, suite, instrument
        self.outputs, self._known = outputs, known_outputs(outputs, removed)
        self._path, self._locked, self._differing = lock_files(suite, instrument)[0], sql.table_name(), sql.table_name()
        self._drawn: str | None = None
        self.questions = Questions.of(suite, instrument)
        con.execute(f"CREATE TEMP TABLE {self._locked} ({', '.join(f'{c} {t} NOT NULL' for c, t in _COLUMNS.items())})")
        if ledger.exists(suite, self._path):
            self._read()
        self._asked = {key for (key,) in con.execute(f"SELECT DISTINCT question FROM {self._locked}").fetchall()}
        if self._asked - self.questions.history.wordings.keys():
            raise ledger.damaged(suite, self._path, self.questions.ledger.path)

    def _read(self) -> None:
        with self._path.open("rb") as file:
            if file.readline(100).startswith(b"system,"):
                raise InputError(f"{self._instrument!r} has given scores until now. Give its votes another name.")
        try:
            self._con.execute(f"INSERT INTO {self._locked} FROM {sql.own_csv(self._path, _COLUMNS)}")
        except sql.BAD_CSV:
            raise ledger.damaged(self._suite, self._path) from None
        ledger.remember(self._suite, self._path)

    @property
    def _accepted(self) -> str:
        return f"list_contains({sql.literals(self.questions.accepted(OVERALL))}, question)"

    def _present_rows(self) -> str:
        versions = f"(SELECT (system, item_id, output_hash) FROM {self.outputs})"
        return f"""(FROM {self._locked}
                    WHERE (a, item_id, a_hash) IN {versions} AND (b, b_item_id, b_hash) IN {versions})"""

    def first_questions(self) -> str:
        """A table of the `first_question` that each rater was asked about two texts in one order."""
        return f"(SELECT {_KEY}, arg_min(question, place) AS first_question FROM {self._locked} GROUP BY ALL)"

    def load(self, files: Sequence[Path]) -> ReadVotes:
        """A vote that names no question, or no texts, is of those that it first had."""
        votes = load_votes(self._con, self._suite, self._instrument, files, self._known)
        present = sql.literal(self.questions.present[OVERALL])
        people = f"SELECT rater AS spelling, {person('rater')} AS rater FROM (SELECT DISTINCT rater FROM {votes.table})"
        spelt = f"(SELECT * EXCLUDE (rater), rater AS spelling FROM {votes.table}) JOIN ({people}) USING (spelling)"
        # The outputs' own lock can call a text unchanged although it is not, as after that lock has lost rows.
        is_other_text = "NOT has_hashes AND first_question IS NULL AND has_voted"
        table = sql.keep(
            self._con,
            f"""SELECT * REPLACE (if(outdated IS NULL, winner, NULL) AS winner, coalesce(outdated, cause) AS cause,
                                  if(outdated IS NULL, rationale, NULL) AS rationale)
                FROM (SELECT *, coalesce(question_hash, first_question, {present}) AS question,
                             CASE WHEN cause = '{Cause.EARLIER_TEXT}' OR ({is_other_text}) THEN '{Cause.EARLIER_TEXT}'
                                  WHEN NOT {self._accepted} THEN '{Cause.OTHER_QUESTION}' END AS outdated
                      FROM {spelt} LEFT JOIN {self.first_questions()} USING ({_KEY})
                      LEFT JOIN (SELECT DISTINCT {_VOTER}, true AS has_voted FROM {self._locked}) USING ({_VOTER}))""",
        )
        self._con.execute(f"DROP TABLE {votes.table}")
        self._drawn = drawn_pairs(self._con, self._suite, self._instrument, self.outputs)
        if not self._drawn and self._suite.config.recorded(self._instrument).sampling == "random":
            require_whole_frame(self._con, self._instrument, table, self.outputs)
        # These go before the lock is held to, so that a sample which has shrunk is noticed as a loss.
        outside = {"outside_sample": drop_outside(self._con, table, self._drawn)} if self._drawn else {}
        return ReadVotes(table, left_out_of(self._con, table, votes.left_out["removed"]) | outside)

    def hold(self, votes: ReadVotes) -> None:
        """Lock the new ones among the votes that `load` gave, and add a row for each that vanished or is still due."""
        con, writes = self._con, self._suite.project.writes_locks
        if self._asked or writes:
            con.execute(
                f"""CREATE TEMP TABLE {self._differing} AS
                    SELECT {_KEY}, coalesce(has, 0) AS has, coalesce(had, 0) AS had
                    FROM (SELECT {_KEY}, count(*) AS has FROM {votes.table} WHERE winner IS NOT NULL GROUP BY ALL)
                    FULL JOIN (SELECT {_KEY}, sum(votes)::BIGINT AS had FROM {self._present_rows()}
                               WHERE {self._accepted} GROUP BY ALL) USING ({_KEY})
                    WHERE has IS DISTINCT FROM had"""
            )
            self.questions.save()
            if writes and sql.scalar(con, f"SELECT count(*) FROM {self._differing} WHERE has > had"):
                self._write("has > had")
            con.execute(
                f"""INSERT INTO {votes.table} BY NAME
                    SELECT {_KEY}, coalesce(spelling, rater) AS spelling, '{Cause.VANISHED}' AS cause
                    FROM (SELECT *, unnest(range(had - has)) FROM {self._differing} WHERE had > has)
                    LEFT JOIN (SELECT DISTINCT rater, spelling FROM {votes.table}) USING (rater)"""
            )
        con.execute(f"ALTER TABLE {votes.table} DROP rater; ALTER TABLE {votes.table} RENAME spelling TO rater")
        if self._drawn:
            add_unanswered(con, votes.table, self._drawn)

    def _write(self, condition: str) -> None:
        """Give the differing rows that meet `condition` the count that they have now."""
        changed = f"(FROM {self._differing} WHERE {condition})"
        replaced = f"{self._accepted} AND ({_KEY}) IN (SELECT ({_KEY}) FROM {changed})"
        places = f"""SELECT {_KEY}, coalesce(min(place) FILTER ({self._accepted}), max(place) + 1) AS place
                     FROM {self._locked} GROUP BY ALL"""
        self._con.execute(
            f"""CREATE OR REPLACE TEMP TABLE {self._locked} AS FROM {self._locked} WHERE NOT ({replaced})
                UNION ALL SELECT {_KEY}, '{self.questions.present[OVERALL]}', coalesce(place, 1), has
                FROM {changed} LEFT JOIN ({places}) USING ({_KEY}) WHERE has > 0"""
        )
        with replacing(self._path) as scratch:
            sql.write_csv(self._con, f"FROM {self._locked} ORDER BY {_KEY}, place", scratch)
        ledger.remember(self._suite, self._path)

    def vanished(self) -> list[Loss]:
        """After `hold`, by pair of systems and rater."""
        if not self._asked:
            return []
        query = f"""SELECT least(a, b) || ' against ' || greatest(a, b) AS system, rater, sum(had - has) AS ratings
                    FROM {self._differing} WHERE had > has GROUP BY ALL ORDER BY ALL"""
        return [Loss(**row, on=datetime.now(UTC).date()) for row in sql.rows(self._con, query)]

    def accept_losses(self) -> list[Loss]:
        """After `hold`, stop waiting for the vanished votes, and put that on the record."""
        if losses := self.vanished():
            self.questions.history.losses += losses
            self.questions.save()
            self._write("had > has")
        return losses

    def reword(self) -> list[Rewording]:
        return self.questions.reword(self._asked, self._asked_twice)

    def _asked_twice(self, old: str, new: Sequence[str]) -> bool:
        twice = f"""FROM {self._present_rows()} SELECT {PAIR} GROUP BY ALL
                    HAVING bool_or(question = '{old}') AND bool_or(list_contains({sql.literals(new)}, question))"""
        return bool(self._con.execute(f"{twice} LIMIT 1").fetchall())
