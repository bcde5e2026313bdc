"""People score one output at a time."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from eval_assets import sql
from eval_assets.analyses.ladder import LADDER
from eval_assets.causes import Cause
from eval_assets.dataset.rulings import ANSWERED, IS_RULING
from eval_assets.instruments.rating_lock import RatingLock
from eval_assets.instruments.recorded import recorded_files
from eval_assets.labelling.blinding import KEY_LENGTH, label_id, output_id
from eval_assets.labelling.desk import Answered, Desk, Resolved, Standing, listed
from eval_assets.labelling.form import Form, Question, Task, form_of
from eval_assets.labelling.records import LabelsFile, Unit, has_sample
from eval_assets.readers import ReadRatings, load_sample
from eval_assets.readers.sample import BY_TURNS
from eval_assets.readers.score_cells import not_a_score, parse_scores


class Singles(Desk[RatingLock]):
    groups_are = "systems"
    labels_file = LabelsFile(
        ("system", "item_id", "rater", "criterion", "score", "output_hash", "rationale", "question_hash"),
        subject=("system", "item_id", "output_hash"),
        answer="score",
    )

    @cached_property
    def form(self) -> Form:
        return form_of(self.suite, self.name)

    def units(self, groups: Collection[str]) -> str:
        return f"(FROM {self.lock.outputs} WHERE list_contains({sql.literals(groups)}, system))"

    def groups(self, systems: Sequence[str] = ()) -> set[str]:
        self.require_systems(systems)
        return set(systems or self.systems)

    def wanted(self) -> set[str]:
        config = self.this_week.config
        systems = {s for s, names in config.asked.items() if any(self.name in config.members(n) for n in names)}
        if (ladder := LADDER.declared(config)) and self.name in self._rungs():
            systems.update(ladder.systems)
        return systems or (set(config.roles.systems.values()) if config.roles else set())

    def _rungs(self) -> list[str]:
        ladder = LADDER.declared(config := self.suite.config)
        return [member for rung in (ladder.rungs if ladder else ()) for member in config.members(rung)]

    def sample(self) -> set[Unit]:
        return self._sample_of(self.name)

    def shared_sample(self) -> set[Unit]:
        rungs = self._rungs()
        return set[Unit]().union(*(self._sample_of(rung) for rung in rungs if self.name in rungs and rung != self.name))

    def _sample_of(self, instrument: str) -> set[Unit]:
        if not has_sample(self.suite, instrument):
            return set()
        drawn, _ = load_sample(self.con, self.suite, instrument, self.lock.outputs)
        return set(self.con.execute(f"SELECT system, item_id FROM {drawn}").fetchall())

    def drawn_as_written(self) -> list[str]:
        if not self.suite.sample_file(self.name).exists():
            return []
        drawn, _ = load_sample(self.con, self.suite, self.name, self.lock.outputs)
        query = f"""SELECT system FROM {drawn} JOIN {self.lock.outputs} USING (system, item_id) GROUP BY 1
                    HAVING count(written_hash) > 0 AND NOT ends_with(coalesce(max(reach), ''), '{BY_TURNS}')"""
        return [system for (system,) in self.con.execute(query).fetchall()]

    def tasks(self, units: Collection[Unit], show: Sequence[str]) -> dict[Unit, list[Task]]:
        texts, form = self.texts(units, show), self.lock.questions.form
        rows = self.con.execute(
            f"""SELECT system, item_id, {output_id(self.suite.name, self.name)}
                FROM {self.lock.outputs} SEMI JOIN {listed(self.con, units)} USING (system, item_id)"""
        ).fetchall()
        return {(system, item): [Task(label_id(shown, form), texts[system, item])] for system, item, shown in rows}

    def resolve(self, keys: Collection[str], instrument: str) -> dict[str, Resolved]:
        query = f"""SELECT {output_id(self.suite.name, instrument)} AS id, system, item_id, output_hash
                    FROM {self.lock.outputs} WHERE left(id, {KEY_LENGTH}) IN (SELECT unnest($1::VARCHAR[]))"""
        rows = self.con.execute(query, [list(keys)]).fetchall()
        return {row[0][:KEY_LENGTH]: Resolved(row[0], row[1:], row[1:3]) for row in rows}

    def read_cells(self, cells: Iterable[str | None], question: Question) -> dict[str | None, str | None]:
        scores = parse_scores(self.con, cells, question.scale)
        return {
            cell: "" if s == Cause.BLANK else None if s is None else question.spelt(s) for cell, s in scores.items()
        }

    def not_an_answer(self, cell: str, question: Question) -> str:
        return not_a_score(cell, question.criterion, question.scale)

    def load(self) -> ReadRatings:
        return self.lock.load(recorded_files(self.suite, self.name))

    @cached_property
    def ratings(self) -> str:
        """A table of the ratings and the rulings."""
        self.lock.hold(ratings := self.load())
        return ratings.table

    @cached_property
    def standing(self) -> Standing:
        answered = self.con.execute(
            f"""SELECT rater, (system, item_id), count(*) = {len(self.form.questions)} FROM {self.ratings}
                WHERE {ANSWERED} AND NOT {IS_RULING} GROUP BY ALL ORDER BY ALL"""
        ).fetchall()
        labelled = self.con.execute(f"SELECT DISTINCT system FROM {self.ratings}").fetchall()
        vanished = [(rater, (system, item)) for rater, system, item in self.lock.vanished_outputs()]
        return Standing([Answered(*row) for row in answered], vanished, {system for (system,) in labelled})
