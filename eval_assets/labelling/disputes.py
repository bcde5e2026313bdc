"""What raters differ on, for a lead to rule on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from eval_assets.causes import Cause
from eval_assets.dataset.rulings import ANSWERED, IS_RULING, RULED_BY, disputes
from eval_assets.errors import InputError
from eval_assets.labelling import blinding
from eval_assets.labelling.desk import AnyDesk, listed
from eval_assets.labelling.form import RATERS_SAID, Task
from eval_assets.labelling.records import Label, Unit, Vote
from eval_assets.labelling.singles import Singles
from eval_assets.readers.limits import quoted


def for_rulings(desk: AnyDesk) -> Singles:
    if not isinstance(desk, Singles):
        raise InputError(f"{desk.name} is an instrument of pairs. Its votes are averaged, and take no rulings.")
    return desk


def open_disputes(desk: Singles) -> dict[Unit, list[str]]:
    """The criteria on which two raters' answers differ, and no lead has ruled."""
    query = f"SELECT system, item_id, list(criterion) FROM ({disputes(desk.ratings)}) WHERE NOT is_ruled GROUP BY ALL"
    rows = desk.con.execute(query).fetchall()
    asked = [question.criterion for question in desk.form.questions]
    return {(system, item_id): sorted(criteria, key=asked.index) for system, item_id, criteria in rows}


def rulable(desk: Singles) -> set[tuple[Unit, str]]:
    """The outputs and criteria on which a lead may rule, or change a ruling."""
    return set(desk.con.execute(f"SELECT (system, item_id), criterion FROM ({disputes(desk.ratings)})").fetchall())


def count_rulings(desk: Singles) -> dict[str, int]:
    query = f"SELECT rater, count(*) FROM {desk.ratings} WHERE {IS_RULING} AND {ANSWERED} GROUP BY 1 ORDER BY 1"
    return {rater[: -len(RULED_BY)]: count for rater, count in desk.con.execute(query).fetchall()}


def tasks(desk: Singles, asked: Mapping[Unit, Sequence[str]], show: Sequence[str]) -> dict[Unit, list[Task]]:
    """Each shows the answers and comments that were given, but not by whom."""
    questions = {question.criterion: question for question in desk.form.questions}
    answers, comments = defaultdict[tuple[Unit, str], list[str]](list), defaultdict[Unit, set[str]](set)
    for unit, criterion, score, comment in desk.con.execute(
        f"""SELECT (system, item_id), criterion, score, rationale
            FROM {desk.ratings} SEMI JOIN {listed(desk.con, asked)} USING (system, item_id)
            WHERE {ANSWERED} AND NOT {IS_RULING} ORDER BY score"""
    ).fetchall():
        if criterion in asked[unit]:
            answers[unit, criterion].append(
                questions[criterion].spelt(Cause.NOT_APPLICABLE if score is None else score)
            )
            comments[unit].update([f"Comment: {comment}"] if comment else [])

    def disputed(unit: Unit, task: Task) -> Task:
        lines = [*(f"{name}: {', '.join(answers[unit, name])}" for name in asked[unit]), *sorted(comments[unit])]
        texts = task.texts | {RATERS_SAID: "\n".join(lines)}
        return replace(task, label_id=task.label_id + blinding.FOR_RULING, texts=texts, only=asked[unit])

    return {unit: [disputed(unit, task) for task in ways] for unit, ways in desk.tasks(asked, show).items()}


def rival_rulings(desk: AnyDesk, labels: Mapping[Vote, Label], new: Iterable[tuple[str, Vote]]) -> Iterator[str]:
    """A problem for each new ruling that differs from another lead's. `labels` holds them both."""
    ruled = defaultdict(list)
    for vote in labels:
        if vote.rater.endswith(RULED_BY):
            ruled[vote.subject, vote.criterion].append(vote)
    for place, vote in new:
        wordings = desk.lock.questions.accepted(vote.criterion)
        for other in ruled[vote.subject, vote.criterion]:
            if other.question_hash in wordings and labels[other].score != labels[vote].score:
                lead = quoted(other.rater.removesuffix(RULED_BY))
                yield (
                    f"{place}: {lead} has ruled {labels[other].score} on {vote.criterion!r}, and only they can change "
                    "that. Clear this answer, or import their new ruling with --replace."
                )
