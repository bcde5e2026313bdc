"""People see two outputs of one item, and say which they prefer."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from eval_assets.analyses.comparison import COMPARISONS
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.instruments.recorded import recorded_files
from eval_assets.instruments.votes.lock import VoteLock
from eval_assets.instruments.votes.sample import PAIR_ID, drawn_pairs, pair_name, paired_outputs, systems_of
from eval_assets.labelling.blinding import KEY_LENGTH, label_id, output_id
from eval_assets.labelling.desk import Answered, Desk, Resolved, Standing, listed
from eval_assets.labelling.form import Form, Question, Task, plain
from eval_assets.labelling.records import LabelsFile, Unit
from eval_assets.readers import winners
from eval_assets.readers.limits import quoted
from eval_assets.readers.votes import ReadVotes
from eval_assets.suite import OVERALL
from eval_assets.suite.roles import ROLES, absence

SIDES = ("A", "B")
# A system may be named a, b or tie, so the labels file has other words.
_STORED = {"a": "first", "b": "second", "tie": "draw", "blank": ""}


@dataclass(frozen=True)
class Preference(Question):
    @property
    def header(self) -> str:
        return "preferred"

    @property
    def choices(self) -> list[str]:
        return [*SIDES, "tie"]

    def ends(self, better: str) -> str:
        return ""

    def wording(self, better: str) -> str:
        return f"{self.header} (A, B or tie): {self.text}"


class Pairs(Desk[VoteLock]):
    groups_are = "comparisons"
    labels_file = LabelsFile(
        ("item_id", "b_item_id", "a", "b", "rater", "winner", "a_hash", "b_hash", "rationale", "question_hash"),
        subject=("item_id", "b_item_id", "a", "b", "a_hash", "b_hash"),
        answer="winner",
    )

    @cached_property
    def form(self) -> Form:
        asked = self.suite.config.grading(self.name).criteria[OVERALL]
        question = Preference(OVERALL, asked.text or "Which output is better, all things considered?", asked.scale)
        return Form("preference", [question], "higher", "pair", [f"output {side}" for side in SIDES])

    def title(self, group: str) -> str:
        return " against ".join(systems_of(group))

    def units(self, groups: Collection[str]) -> str:
        return paired_outputs(self.con, self.lock.outputs, groups)

    def groups(self, systems: Sequence[str] = ()) -> set[str]:
        self.require_systems(systems)
        if len(names := set(systems or self.systems)) < 2 or (not systems and len(names) > 2):
            raise InputError(
                f"{self.name} needs two systems to show side by side. Add a comparison with `instrument: {self.name}` "
                "to suite.yaml, or name them with --system A --system B."
            )
        return {pair_name(a, b) for a, b in combinations(names, 2)}

    def wanted(self) -> set[str]:
        config = self.this_week.config
        named = [(c.a, c.b) for c in COMPARISONS.declared(config).values() if c.instrument == self.name]
        if not named and config.roles:
            named = [(config.roles.systems[ROLES[0]], config.roles.systems[ROLES[1]])]
        pairs = {pair_name(a, b) for a, b in named if a != b and a in self.systems and b in self.systems}
        if not pairs and (absent := [system for pair in named for system in pair if system not in self.systems]):
            raise InputError(absence(absent[0]))
        return pairs

    def sample(self) -> set[Unit]:
        drawn = drawn_pairs(self.con, self.suite, self.name, self.lock.outputs)
        return set(self.con.execute(f"SELECT system, {PAIR_ID} FROM {drawn}").fetchall()) if drawn else set()

    def _both_orders(self, units: str, instrument: str) -> str:
        """Each order has an id of its own, from which the import knows what the rater saw."""
        shown = output_id(self.suite.name, instrument, "a, b", "a_hash, b_hash")
        swapped = "b AS a, a AS b, b_id AS a_id, a_id AS b_id, b_hash AS a_hash, a_hash AS b_hash"
        return f"""(SELECT {shown} AS id, system, item_id, a_id, b_id, a, b, a_hash, b_hash
                    FROM (FROM {units} UNION ALL SELECT * REPLACE ({swapped}) FROM {units}))"""

    def tasks(self, units: Collection[Unit], show: Sequence[str]) -> dict[Unit, list[Task]]:
        paired = self.units({pair for pair, _ in units})
        due = f"(FROM {paired} SEMI JOIN {listed(self.con, units)} USING (system, item_id))"
        query = f"SELECT id, system, item_id, (a, a_id), (b, b_id) FROM {self._both_orders(due, self.name)}"
        rows = self.con.execute(query).fetchall()
        texts, form = self.texts({first for *_, first, _ in rows}, show), self.lock.questions.form
        sides = [(texts[first], texts[second]) for *_, first, second in rows]
        apart = {"output", *(h for a, b in sides for h in a if a[h] != b[h] and plain(a[h]) != plain(b[h]))}
        tasks: dict[Unit, list[Task]] = {}
        for (shown, pair, item, *_), both in zip(rows, sides, strict=True):
            tasks.setdefault((pair, item), []).append(Task(label_id(shown, form), _side_by_side(both, apart)))
        return tasks

    def resolve(self, keys: Collection[str], instrument: str) -> dict[str, Resolved]:
        found = self._resolve_among({pair for pair, _ in self.sample()}, keys, instrument)
        # A file that is still out may be of two systems that are in no sample, and no longer compared.
        if rest := set(keys) - found.keys():
            found |= self._resolve_among({pair_name(a, b) for a, b in combinations(self.systems, 2)}, rest, instrument)
        return found

    def _resolve_among(self, pairs: Collection[str], keys: Collection[str], instrument: str) -> dict[str, Resolved]:
        query = f"""FROM {self._both_orders(self.units(pairs), instrument)}
                    WHERE left(id, {KEY_LENGTH}) IN (SELECT unnest($1::VARCHAR[]))"""
        rows = self.con.execute(query, [list(keys)]).fetchall()
        return {row[0][:KEY_LENGTH]: Resolved(row[0], row[3:], row[1:3]) for row in rows}

    def read_cells(self, cells: Iterable[str | None], question: Question) -> dict[str | None, str | None]:
        meanings = {cell: winners.as_word(cell.strip()) if cell and cell.strip() else "blank" for cell in set(cells)}
        return {cell: meaning and _STORED[meaning] for cell, meaning in meanings.items()}

    def not_an_answer(self, cell: str, question: Question) -> str:
        return f"{quoted(cell)} does not say which output is preferred. Write A, B or tie, or nothing."

    def load(self) -> ReadVotes:
        return self.lock.load(recorded_files(self.suite, self.name))

    @cached_property
    def standing(self) -> Standing:
        self.lock.hold(votes := self.load())
        rows = self.con.execute(
            f"""SELECT DISTINCT rater, least(a, b), greatest(a, b), {PAIR_ID}, cause FROM {votes.table}
                WHERE cause IS DISTINCT FROM '{Cause.ABSENT}' ORDER BY ALL"""
        ).fetchall()
        cast = [(rater, (pair_name(a, b), item), cause) for rater, a, b, item, cause in rows]
        return Standing(
            [Answered(rater, unit, whole=True) for rater, unit, cause in cast if cause is None],
            [(rater, unit) for rater, unit, cause in cast if cause == Cause.VANISHED],
            {unit[0] for _, unit, _ in cast},
        )


def _side_by_side(both: Sequence[Mapping[str, str]], apart: Collection[str]) -> dict[str, str]:
    """What the two share comes once. The rest, such as a context that each retrieved for itself, comes for each."""
    shared = {heading: text for heading, text in both[0].items() if heading not in apart}
    own = (heading for heading in both[0] if heading in apart)
    return shared | {f"{h} {side}": texts[h] for h in own for side, texts in zip(SIDES, both, strict=True)}
