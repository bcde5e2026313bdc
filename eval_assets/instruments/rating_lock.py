"""locks/ratings.NAME.csv: who has rated which output, and for which questions, so that no rating vanishes unnoticed.

A row is of one rater and one version of an output. Its `questions` are hashes, in the order in which they were first
rated. Only the rows of an output's present version, and the questions that suite.yaml asks now, are held to.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.files import replacing
from eval_assets.instruments.questions import Loss, Questions, Rewording
from eval_assets.instruments.renaming import follow_rename, lock_files
from eval_assets.readers import Asked, ReadRatings, known_outputs, load_ratings, load_sample
from eval_assets.readers.text import person
from eval_assets.store import ledger
from eval_assets.suite import Suite

_KEY = "system, item_id, rater, output_hash"
_COLUMNS = dict.fromkeys([*_KEY.split(", "), "questions"], "VARCHAR")


def _mapping(pairs: dict[str, str]) -> str:
    return f"map({sql.literals(pairs)}, {sql.literals(pairs.values())})"


class RatingLock:
    """One recorded instrument's ratings against its lock. `outputs` and `removed` are tables of the frozen set."""

    def __init__(self, con: sql.Connection, suite: Suite, instrument: str, outputs: str, removed: str) -> None:
        follow_rename(suite, instrument)
        self._con, self._suite, self._instrument = con, suite, instrument
        self.outputs, self._known = outputs, known_outputs(outputs, removed)
        self._locked, self._differing, self._vanished = (sql.table_name() for _ in range(3))
        self.sample: str | None = None
        """After `load`, a table of the outputs that were drawn for labelling, if a draw was recorded."""
        self._path = lock_files(suite, instrument)[0]
        self.questions = Questions.of(suite, instrument)
        self._read()

    def _read(self) -> None:
        con, shape = self._con, ", ".join(f"{name} VARCHAR NOT NULL" for name in _COLUMNS)
        con.execute(f"CREATE TEMP TABLE {self._locked} ({shape})")
        if ledger.exists(self._suite, self._path):
            try:
                con.execute(f"INSERT INTO {self._locked} FROM {sql.own_csv(self._path, _COLUMNS)}")
            except sql.BAD_CSV:
                raise ledger.damaged(self._suite, self._path) from None
            ledger.remember(self._suite, self._path)
            # A lock of an earlier release has names outside ASCII in a less plain form.
            con.execute(f"UPDATE {self._locked} SET rater = {person('rater')} WHERE strlen(rater) > length(rater)")
        cells = con.execute(f"SELECT DISTINCT questions FROM {self._locked}").fetchall()
        self._rated = {key for (cell,) in cells for key in cell.split()}
        if self._rated - self.questions.history.wordings.keys():
            raise ledger.damaged(self._suite, self._path, self.questions.ledger.path)

    def _present_rows(self) -> str:
        return f"(FROM {self._locked} SEMI JOIN {self._known} USING (system, item_id, output_hash))"

    def _each_question(self) -> str:
        """A row for each question that a present output was rated for, with its criterion and place in the order."""
        criteria = {key: wording.criterion for key, wording in self.questions.history.wordings.items()}
        return f"""(SELECT *, {_mapping(criteria)}[question] AS criterion FROM (
                       SELECT {_KEY}, unnest(string_split(questions, ' ')) AS question,
                              generate_subscripts(string_split(questions, ' '), 1) AS place
                       FROM {self._present_rows()}))"""

    def load(self, files: Sequence[Path]) -> ReadRatings:
        """A rating that names no question is of the one it first had."""
        questions = self.questions
        accepted = {name: questions.accepted(name) for name in questions.present}
        outdated = [key for name in accepted for key in questions.all_of(name) if key not in accepted[name]]
        earlier = None
        if self._rated.intersection(outdated):
            earlier = f"""(SELECT system, item_id, rater, criterion FROM {self._each_question()} GROUP BY ALL
                           HAVING list_contains({sql.literals(outdated)}, arg_min(question, place)))"""
        asked = Asked(accepted, {name: questions.first(name) for name in accepted}, earlier, self._of_other_text())
        ratings = load_ratings(self._con, self._suite, self._instrument, files, self._known, asked)
        settings = self._suite.config.recorded(self._instrument)
        if settings.sampling == "random" and self._suite.sample_file(self._instrument).exists():
            # These go before the lock is held to, so that a sample which has shrunk is noticed as a loss.
            self.sample, added = load_sample(self._con, self._suite, self._instrument, self.outputs)
            drawn = f"SELECT (system, item_id) FROM {self.sample}"
            outside = f"DELETE FROM {ratings.table} WHERE (system, item_id) NOT IN ({drawn})"
            left_out = ratings.left_out | {"outside_sample": sql.scalar(self._con, outside)}
            return replace(ratings, left_out=left_out, added_to_sample=added)
        return ratings

    def _of_other_text(self) -> str | None:
        """Who has rated only another text of an output that frozen.lock calls unchanged, as after that lost rows."""
        found = f"""(SELECT system, item_id, rater FROM {self._locked} l JOIN {self._known} k USING (system, item_id)
                     WHERE NOT changed GROUP BY ALL HAVING bool_and(l.output_hash <> k.output_hash))"""
        return found if self._rated and self._con.execute(f"FROM {found} LIMIT 1").fetchall() else None

    def hold(self, ratings: ReadRatings) -> None:
        """Lock the new ones among `ratings`, and add a row to its table for each that vanished."""
        con, writes = self._con, self._suite.project.writes_locks
        if not (self._rated or writes):
            return
        self._compare(ratings)
        self.questions.save()
        if writes and sql.scalar(con, f"SELECT count(*) FROM {self._differing} WHERE added <> []"):
            self._write("concat_ws(' ', questions, nullif(array_to_string(added, ' '), ''))")
        if sql.scalar(con, f"SELECT count(*) FROM {self._vanished}"):
            con.execute(
                f"""DELETE FROM {ratings.table} WHERE (system, item_id, rater, criterion) IN (
                        SELECT (system, item_id, rater, criterion) FROM {self._vanished});
                    INSERT INTO {ratings.table} BY NAME
                    SELECT *, {sql.literal(Cause.VANISHED)} AS cause FROM {self._vanished}"""
            )

    def _compare(self, ratings: ReadRatings) -> None:
        """Find the rows in which the lock and the ratings differ, and among them the ratings that vanished."""
        present, spelt = self.questions.present, f"(SELECT DISTINCT rater FROM {ratings.table})"
        people = sql.keep(self._con, f"SELECT rater AS spelling, {person('rater')} AS rater FROM {spelt}")
        # One cell for each rater and output, spelt as the lock spells it, so that most rows compare as plain text.
        cell = ", ".join(
            f"CASE WHEN bool_or(criterion = {sql.literal(name)}) THEN '{key}' END" for name, key in present.items()
        )
        as_present = _mapping({key: present[name] for name in present for key in self.questions.accepted(name)})
        self._con.execute(
            f"""CREATE OR REPLACE TEMP TABLE {self._differing} AS
                WITH answered AS (
                    SELECT system, item_id, rater AS spelling, output_hash, concat_ws(' ', {cell}) AS answers
                    FROM {ratings.table} WHERE score IS NOT NULL OR cause = '{Cause.NOT_APPLICABLE}' GROUP BY ALL
                ), lists AS (
                    SELECT {_KEY}, questions, coalesce(string_split(answers, ' '), []) AS has,
                           coalesce([{as_present}[q] FOR q IN string_split(questions, ' ')], []) AS had
                    FROM (FROM answered JOIN {people} USING (spelling)) FULL JOIN {self._present_rows()} USING ({_KEY})
                    WHERE answers IS DISTINCT FROM questions)
                SELECT {_KEY}, questions, [q FOR q IN has IF NOT list_contains(had, q)] AS added,
                       list_distinct([q FOR q IN had IF NOT list_contains(has, q)]) AS lost,
                       [q FOR q IN string_split(questions, ' ')
                        IF {as_present}[q] IS NULL OR list_contains(has, {as_present}[q])] AS kept
                FROM lists;
                CREATE OR REPLACE TEMP TABLE {self._vanished} AS
                SELECT system, item_id, coalesce(spelling, rater) AS rater, output_hash,
                       {_mapping({key: name for name, key in present.items()})}[question] AS criterion
                FROM (SELECT {_KEY}, unnest(lost) AS question FROM {self._differing})
                LEFT JOIN {people} USING (rater)"""
        )

    def _write(self, questions: str) -> None:
        """`questions` is the new cell of each row that differs."""
        rows = f"""(FROM {self._locked} ANTI JOIN {self._differing} USING ({_KEY}))
                   UNION ALL SELECT {_KEY}, {questions} FROM {self._differing}"""
        with replacing(self._path) as scratch:
            sql.write_csv(self._con, f"FROM ({rows}) WHERE questions <> '' ORDER BY {_KEY}", scratch)
        ledger.remember(self._suite, self._path)

    def vanished(self) -> list[Loss]:
        """After `hold`, by system and rater."""
        if not self._rated:
            return []
        rows = sql.rows(
            self._con, f"SELECT system, rater, count(*) AS ratings FROM {self._vanished} GROUP BY ALL ORDER BY ALL"
        )
        return [Loss(**row, on=datetime.now(UTC).date()) for row in rows]

    def vanished_outputs(self) -> list[tuple[str, str, str]]:
        """After `hold`, the rater, system and item of each."""
        return self._con.execute(f"SELECT rater, system, item_id FROM {self._vanished}").fetchall()

    def accept_losses(self) -> list[Loss]:
        """After `hold`, stop waiting for the vanished ratings, and put that on the record."""
        if losses := self.vanished():
            self.questions.history.losses += losses
            self.questions.save()
            self._write("array_to_string(list_concat(kept, added), ' ')")
        return losses

    def reword(self) -> list[Rewording]:
        return self.questions.reword(self._rated, self._rated_twice)

    def _rated_twice(self, old: str, new: Sequence[str]) -> bool:
        twice = f"""FROM {self._each_question()} SELECT system, item_id GROUP BY ALL
                    HAVING bool_or(question = '{old}') AND bool_or(list_contains({sql.literals(new)}, question))"""
        return bool(self._con.execute(f"{twice} LIMIT 1").fetchall())
