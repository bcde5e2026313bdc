"""What a suite holds already of the systems being imported, so that an import only adds, and never mixes two runs."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from eval_assets.causes import Cause
from eval_assets.conversations import as_item
from eval_assets.errors import InputError
from eval_assets.importers.system_runs import Answer, Mark, SystemRun
from eval_assets.readers import column_name
from eval_assets.readers.headers import squashed
from eval_assets.readers.limits import quoted
from eval_assets.readers.score_cells import ROUNDING

OutputKey = tuple[str, str]
"""A system and an item id."""
Votes = dict[str, float | Cause]
"""Rater: the score, or why there is none."""
_NOT_GIVEN = (Cause.BLANK, Cause.ABSENT)


def encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, as a cut-off emoji leaves; UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode()


def _as_read(text: str | None) -> str:
    return encodable(text).replace("\r\n", "\n").replace("\r", "\n") if text and text.strip() else ""


def loosely(text: Any) -> str:
    """What stays the same when a text is typed or saved again."""
    return " ".join(unicodedata.normalize("NFKC", encodable(str(text or ""))).casefold().split())


def _as_value(cell: Any) -> Any:
    """The same for a number or a list, whether it is given as such or as its text."""
    try:
        return json.loads(cell) if isinstance(cell, str) else cell
    except ValueError:
        return _as_read(cell).strip()


def _is_answer(score: float | Cause) -> bool:
    return score == Cause.NOT_APPLICABLE or not isinstance(score, Cause)


def _same(a: float | Cause, b: float | Cause) -> bool:
    return a == b if isinstance(a, Cause) or isinstance(b, Cause) else abs(a - b) <= ROUNDING


@dataclass
class Held:
    outputs: dict[OutputKey, Answer] = field(default_factory=dict)
    ratings: dict[str, dict[tuple[str, str, str], Votes]] = field(default_factory=dict)
    """By scorer, and then by system, item id and squashed criterion."""
    raters: dict[str, set[str]] = field(default_factory=dict)
    """By scorer, over all the suite's systems."""
    identity: Sequence[str] = ()
    used_columns: Collection[str] = ()
    """The further columns that numbers rest on, such as a latency or a reference answer."""
    inputs: Collection[str] = ()
    """Those of all the suite's systems. They are read only if some conversation is being imported."""

    def adopt_plain_inputs(self, runs: Sequence[SystemRun]) -> None:
        """Where the suite holds a conversation as plain text, so do these runs, which then pair with its systems."""
        for answer in (answer for run in runs for answer in run.answers):
            if answer.plain_input and _as_read(answer.plain_input) in self.inputs:
                answer.input = answer.plain_input

    def new_answers(self, run: SystemRun, notes: list[str]) -> list[Answer]:
        """Those that the suite lacks. Raises if any is another answer to an item that the system has answered."""
        new = []
        for answer in run.answers:
            if (old := self.outputs.get((run.system, answer.item_id))) is None:
                new.append(answer)
            elif (_as_read(old.input), _as_read(old.context)) != (_as_read(answer.input), _as_read(answer.context)):
                raise _other_results(run, f"item {quoted(answer.item_id)} has another input or context")
            elif column := self._other_column(old, answer):
                raise _other_results(run, f"item {quoted(answer.item_id)} has another {column}")
            elif old.output in [_as_read(text) for text in (answer.output, answer.plain_output) if text is not None]:
                answer.output = old.output
            else:
                raise _other_results(run, f"item {quoted(answer.item_id)} has another output")
        # A table may have grown since. A tool's log has not: one with more samples is of another run.
        if run.expected and 0 < len(new) < len(run.answers):
            raise _other_results(run, f"it has only {len(run.answers) - len(new):,} of these samples")
        if new and (earlier := [old for (system, _), old in self.outputs.items() if system == run.system]):
            self._refuse_rerun(run, new, earlier)
            notes.append(f"{run.system} had {len(earlier):,} outputs, and gains {len(new):,} for other items.")
        return new

    def _other_column(self, old: Answer, answer: Answer) -> str | None:
        cells = ((column_name(name), value) for name, value in answer.extra.items() if value is not None)
        held = ((name, value) for name, value in cells if name in self.used_columns and name in old.extra)
        return next((name for name, value in held if _as_value(old.extra[name]) != _as_value(value)), None)

    def _asked(self, answer: Answer) -> tuple[str, ...]:
        """The context is left aside, since a system that retrieves it gives the same item another on each run."""
        cells = {column_name(name): value for name, value in answer.extra.items()}
        cells |= {"item_id": answer.item_id, "input": answer.input, "context": answer.context}
        values = [cells.get(column_name(name)) for name in self.identity] or [answer.input or answer.context]
        return tuple(filter(None, (loosely(as_item(str(value)) or value) for value in values)))

    def _refuse_rerun(self, run: SystemRun, new: Sequence[Answer], earlier: Sequence[Answer]) -> None:
        """Whatever their ids, answers to one input would be averaged as repeats."""
        asked, asking = set(map(self._asked, earlier)), set(map(self._asked, new))
        # Two tasks may share a stray question. A task that was only renamed shares most.
        other_task = run.task is not None and all(old.extra.get("task") != run.task for old in earlier)
        if len(shared := asked & asking - {()}) > other_task * min(len(asked), len(asking)) / 2:
            raise _other_results(run, f"it has answered {len(shared):,} of these inputs under other ids")
        if not other_task and () in asked | asking:
            raise _other_results(run, "without inputs, nothing shows that these are other items")

    def _votes(self, run: SystemRun, scorer: str, answer: Answer, mark: Mark) -> Votes:
        return self.ratings.get(scorer, {}).get((run.system, answer.item_id, squashed(mark.criterion)), {})

    def new_rater(self, run: SystemRun, scorer: str, answer: Answer, mark: Mark) -> str | None:
        """The rater under whom the mark is added, or None if it adds nothing. Raises if it would change a rating."""
        rater, votes = encodable(run.rater(scorer, mark)), self._votes(run, scorer, answer, mark)
        if not votes:
            return rater
        own = run.scorers.get(scorer)
        # A log may name its graders more or less fully than the one that was imported.
        names = [rater, *sorted(own.judges if own and not mark.rater else ()), scorer]
        known = next((name for name in [*names, *(votes if rater == scorer else ())] if name in votes), None)
        if mark.score in _NOT_GIVEN or (known and _same(votes[known], mark.score)):
            return None
        if known and not _is_answer(votes[known]):
            return known if _is_answer(mark.score) else None
        if not known and own and own.kind == "human":
            return rater
        raise _other_results(
            run, f"item {quoted(answer.item_id)} has another {'score' if known else 'judge'} under {scorer}"
        )

    def adopt_aliases(self, runs: Sequence[SystemRun], declared: Mapping[str, Collection[str]]) -> None:
        """Use a scorer's alias where the suite has its questions and raters, or these very scores, under that name.

        `declared` gives the criteria of the suite's scorers.
        """
        users: dict[tuple[str, str], list[SystemRun]] = defaultdict(list)
        for run in runs:
            for name, scorer in run.scorers.items():
                if name not in declared and (alias := next((a for a in scorer.aliases if a in declared), None)):
                    users[name, alias].append(run)
        for (name, alias), own in users.items():
            marks = [mark for run in own for _, mark in run.marks(name)]
            same_questions = {squashed(mark.criterion) for mark in marks} == set(map(squashed, declared[alias]))
            same_raters = self.raters[alias] <= {mark.rater or alias for mark in marks}
            if (same_questions and same_raters) or all(self._has_scores(run, name, alias) for run in own):
                for run in own:
                    _rename(run, name, alias)

    def _has_scores(self, run: SystemRun, name: str, alias: str) -> bool:
        return bool(run.scores(name)) and all(
            any(_same(vote, mark.score) for vote in self._votes(run, alias, answer, _as(mark, name, alias)).values())
            for answer, mark in run.marks(name)
            if _is_answer(mark.score)
        )


def _as(mark: Mark, name: str, alias: str) -> Mark:
    return replace(mark, criterion=alias) if mark.criterion == name else mark


def _rename(run: SystemRun, name: str, alias: str) -> None:
    scorer = run.scorers.pop(name)
    run.scorers.setdefault(alias, scorer).judges |= scorer.judges
    for answer in run.answers:
        if marks := answer.marks.pop(name, None):
            answer.marks.setdefault(alias, []).extend(_as(mark, name, alias) for mark in marks)


def _other_results(run: SystemRun, evidence: str) -> InputError:
    return InputError(
        f"The suite already has other results of {run.system!r} than those in {run.source}: {evidence}. Nothing is "
        "overwritten or averaged. Import a new run as another system, with --system NAME, or with --replace in place "
        "of one that was never promoted. Import a table's further scores of the same outputs with --instrument NAME. "
        "To read the same run differently, use a new suite."
    )
