"""`labels import`: check what raters sent back, and merge it into the labels file, all or nothing."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from eval_assets import sql
from eval_assets.causes import Cause
from eval_assets.errors import InputError
from eval_assets.files import restoring_on_error
from eval_assets.instruments.questions import Questions
from eval_assets.instruments.rating_lock import RatingLock
from eval_assets.instruments.recorded import recorded_files
from eval_assets.labelling import blinding, label_studio, records
from eval_assets.labelling.blinding import KEY_LENGTH, output_id
from eval_assets.labelling.form import LABEL_ID, Question, questions
from eval_assets.labelling.records import Label, Vote
from eval_assets.labelling.votes import Response, Returned, read_sheet
from eval_assets.readers import limits
from eval_assets.readers.limits import quoted
from eval_assets.readers.score_cells import not_a_score, parse_scores
from eval_assets.readers.text import same_person
from eval_assets.suite import Suite

_OTHER_QUESTION = (
    "answers to a question that has changed since the export (if it means the same, run `eval-assets freeze {suite} "
    "--reworded` and import again)"
)


@dataclass
class Delivery:
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    left_out: Counter[str] = field(default_factory=Counter)


def import_labels(
    suite: Suite, name: str, paths: Sequence[Path], *, rater: str | None = None, overwrite: bool = False
) -> Delivery:
    """`rater` says who filled in these files. `overwrite` lets their answers replace those imported before."""
    records.human_instrument(suite, name)
    asked, delivery, problems = questions(suite.config.grading(name)), Delivery(), []
    with records.opened(suite, name) as (con, lock):
        labels = records.read_labels(con, suite, name)
        spelling = {same_person(vote.rater): vote.rater for vote in labels}
        delivered: dict[Vote, tuple[str, Label]] = {}
        for path in paths:
            try:
                returned = _read(con, path, asked, rater)
                for place, vote, label in _labels(con, suite, name, path, returned, lock):
                    vote = vote._replace(rater=spelling.setdefault(same_person(vote.rater), vote.rater))
                    vote = _as_before(vote, (delivered, labels), lock.questions)
                    first_place, first = delivered.setdefault(vote, (place, label))
                    if first.score != label.score:
                        fix = "Keep one; if two people shared a sheet, import each copy with --rater NAME."
                        problems.append(f"{_conflict(place, vote, label, first)} in {first_place}. {fix}")
                problems += returned.problems
                delivery.left_out += returned.left_out
            except InputError as error:
                problems += error.problems
        problems += _merge(labels, delivered, delivery, overwrite=overwrite)
        limits.refuse(problems)
        if labels:
            lock.questions.save()
            with restoring_on_error(suite.labels_file(name)):
                records.write_labels(suite, name, labels)
                lock.load(recorded_files(suite, name))  # They may conflict with the instrument's own ratings.
    return delivery


def _as_before(vote: Vote, earlier: Sequence[Container[Vote]], wordings: Questions) -> Vote:
    """The same person's vote on an earlier wording of the same question, if there is one."""
    hashes = wordings.accepted(vote.criterion)
    hashes += [""] * (wordings.first(vote.criterion) in hashes)
    alike = (vote._replace(question_hash=key) for key in hashes)
    return next((other for other in alike if any(other in votes for votes in earlier)), vote)


def _read(con: sql.Connection, path: Path, asked: list[Question], rater: str | None) -> Returned:
    returned = label_studio.read_export(path, asked) if path.suffix.lower() == ".json" else read_sheet(con, path, asked)
    if rater:
        if len(people := {same_person(response.rater) for response in returned.responses} - {""}) > 1:
            raise InputError(f"{path} holds the answers of {len(people)} people, so --rater cannot name them.")
        returned.responses = [replace(response, rater=rater) for response in returned.responses]
    return returned


def _resolve(
    con: sql.Connection, frozen: str, suite: Suite, name: str, responses: Sequence[Response]
) -> dict[str, tuple[str, ...]]:
    """By the key in its label id: an output's present id, system, item id and hash."""
    keys = [response.label_id[:KEY_LENGTH] for response in responses]
    query = f"""SELECT {output_id(suite.name, name)} AS id, system, item_id, output_hash FROM {frozen}
                WHERE left(id, {KEY_LENGTH}) IN (SELECT unnest($1::VARCHAR[]))"""
    return {row[0][:KEY_LENGTH]: row for row in con.execute(query, [keys]).fetchall()}


def _labels(
    con: sql.Connection, suite: Suite, name: str, path: Path, returned: Returned, lock: RatingLock
) -> Iterator[tuple[str, Vote, Label]]:
    """The answers that count. What does not is noted in `returned`."""
    asked = questions(suite.config.grading(name))
    outputs, responses = _resolve(con, lock.outputs, suite, name, returned.responses), returned.responses
    if responses and not outputs:
        owners = [other for other in suite.config.instruments if _resolve(con, lock.outputs, suite, other, responses)]
        owner = f"It was exported for {owners[0]!r}." if owners else "Check the suite and the instrument."
        raise InputError(f"{path}: no {LABEL_ID} in it belongs to {name!r} of {suite.name}. {owner}")
    forms = {blinding.parts(response.label_id)[1] for response in responses}
    lacking = [q for q in asked if any(q.criterion not in response.cells for response in responses)]
    # A criterion that was added after the export never had a column.
    if cut := [
        q for q in lacking if lacking == asked or any(lock.questions.on_form(form, q.criterion) for form in forms)
    ]:
        raise InputError(
            *(f"{path} has no column {q.header!r}. Restore it, or name the sheet's own instrument." for q in cut)
        )
    asked = [q for q in asked if q not in lacking]
    values = {q.criterion: parse_scores(con, (r.cells[q.criterion] for r in responses), q.scale) for q in asked}
    for response in responses:
        shown, form = blinding.parts(response.label_id)
        answers = {q: said for q in asked if (said := values[q.criterion][response.cells[q.criterion]]) != Cause.BLANK}
        if not answers:
            returned.left_out["comments without a score"] += bool(response.comment.strip())
        elif not response.label_id or not response.rater.strip():
            fault = "it has no rater. Pass --rater NAME" if response.label_id else f"restore its {LABEL_ID}"
            returned.problems.append(f"{response.place}: {fault}.")
        elif not (output := outputs.get(response.label_id[:KEY_LENGTH])):
            returned.left_out["tasks of another suite or instrument, or of removed outputs"] += 1
        elif output[0] != shown:
            returned.left_out["tasks whose output has changed since the export"] += 1
        else:
            comment = response.comment.replace("\r\n", "\n").replace("\r", "\n").strip()
            for question, value in answers.items():
                if (wording := lock.questions.on_form(form, question.criterion)) not in lock.questions.accepted(
                    question.criterion
                ):
                    returned.left_out[_OTHER_QUESTION.format(suite=suite.name)] += 1
                elif value is None:
                    fault = not_a_score(response.cells[question.criterion] or "", question.criterion, question.scale)
                    returned.problems.append(f"{response.place}: {fault}")
                else:
                    vote = Vote(output[1], output[2], response.rater.strip(), question.criterion, output[3], wording)
                    yield response.place, vote, Label(_spelt(value, question), comment)


def _spelt(value: float | str, question: Question) -> str:
    if isinstance(value, str):
        return value
    return ("fail", "pass")[int(value)] if question.scale.pass_fail else repr(value).removesuffix(".0")


def _conflict(place: str, vote: Vote, label: Label, other: Label) -> str:
    return f"{place}: {quoted(vote.rater)} scores {vote.criterion!r} as {label.score}, but as {other.score}"


def _merge(
    labels: dict[Vote, Label], delivered: Mapping[Vote, tuple[str, Label]], delivery: Delivery, *, overwrite: bool
) -> list[str]:
    """Add `delivered` to `labels`. Gives the conflicts."""
    conflicts = []
    for vote, (place, label) in delivered.items():
        earlier = labels.get(vote)
        if earlier is None:
            delivery.added += 1
        elif earlier.score == label.score:
            delivery.unchanged += 1
            label = label if label.rationale else earlier
        elif overwrite:
            delivery.replaced += 1
        else:
            fix = "Pass --replace if they changed their mind, or --rater NAME if this is someone else."
            conflicts.append(f"{_conflict(place, vote, label, earlier)} in an earlier import. {fix}")
        labels[vote] = label
    return conflicts
