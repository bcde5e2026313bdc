"""`labels import`: check what raters sent back, and merge it into the labels file, all or nothing."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from eval_assets.dataset.rulings import RULED_BY
from eval_assets.errors import InputError
from eval_assets.files import restoring_on_error
from eval_assets.instruments.questions import Questions
from eval_assets.labelling import blinding, disputes, label_studio, page
from eval_assets.labelling.blinding import KEY_LENGTH
from eval_assets.labelling.desk import AnyDesk
from eval_assets.labelling.form import LABEL_ID, Question
from eval_assets.labelling.opening import opened
from eval_assets.labelling.records import Label, Unit, Vote
from eval_assets.labelling.returned import Returned, read_sheet
from eval_assets.readers import limits
from eval_assets.readers.documents import read_json
from eval_assets.readers.limits import quoted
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
    outside_sample: int = 0
    """The labels that are kept, but count only if the sample grows."""


def import_labels(
    suite: Suite,
    name: str,
    paths: Sequence[Path],
    *,
    rater: str | None = None,
    overwrite: bool = False,
    final: bool = False,
) -> Delivery:
    """`rater` says who filled in these files. `overwrite` lets their answers replace those imported before.

    With `final`, they are a lead's rulings.
    """
    delivery, problems, files = Delivery(), list[str](), dict[Path, Returned]()
    with opened(suite, name) as desk:
        rulable = disputes.rulable(disputes.for_rulings(desk)) if final else None
        labels = desk.labels_file.read(desk.con, suite, name)
        for path in paths:
            try:
                files[path] = _signed(path, _read(desk, path), rater, final=final)
            except InputError as error:
                problems += error.problems
        _keep_last_saved(list(files.values()))
        delivered = _gather(desk, files, labels, delivery, problems, rulable)
        problems += _merge(labels, delivered, delivery, overwrite=overwrite)
        if final and not problems:
            problems += disputes.rival_rulings(desk, labels, ((place, vote) for vote, (place, _) in delivered.items()))
        limits.refuse(problems)
        if labels:
            desk.lock.questions.save()
            with restoring_on_error(suite.labels_file(name)):
                desk.labels_file.write(suite, name, labels)
                desk.load()  # They may conflict with the instrument's own ratings.
    return delivery


def _gather(
    desk: AnyDesk,
    files: Mapping[Path, Returned],
    labels: Mapping[Vote, Label],
    delivery: Delivery,
    problems: list[str],
    rulable: Container[tuple[Unit, str]] | None,
) -> dict[Vote, tuple[str, Label]]:
    """Each vote in the files, with its place. What does not count goes into `delivery` or `problems`.

    For a lead's files, `rulable` holds the questions that count, since a sheet has a column for the others too.
    """
    spelling, sample = {same_person(vote.rater): vote.rater for vote in labels}, desk.sample()
    delivered: dict[Vote, tuple[str, Label]] = {}
    for path, returned in files.items():
        try:
            for place, unit, vote, label in _labels(desk, path, returned):
                if rulable is not None and (unit, vote.criterion) not in rulable:
                    returned.left_out["answers to questions on which the raters do not differ, so take no ruling"] += 1
                    continue
                vote = vote._replace(rater=spelling.setdefault(same_person(vote.rater), vote.rater))
                vote = _as_before(vote, (delivered, labels), desk.lock.questions)
                delivery.outside_sample += bool(sample) and unit not in sample and vote not in delivered
                first_place, first = delivered.setdefault(vote, (place, label))
                if first.score != label.score:
                    fix = "Keep one; if two people shared a sheet, import each copy with --rater NAME."
                    problems.append(f"{_conflict(place, vote, label, first)} in {first_place}. {fix}")
            problems += returned.problems
            delivery.left_out += returned.left_out
        except InputError as error:
            problems += error.problems
    return delivered


def _as_before(vote: Vote, earlier: Sequence[Container[Vote]], wordings: Questions) -> Vote:
    """The same person's vote on an earlier wording of the same question, if there is one."""
    hashes = wordings.accepted(vote.criterion)
    hashes += [""] * (wordings.first(vote.criterion) in hashes)
    alike = (vote._replace(question_hash=key) for key in hashes)
    return next((other for other in alike if any(other in votes for votes in earlier)), vote)


def _read(desk: AnyDesk, path: Path) -> Returned:
    if path.suffix.lower() == ".html":
        raise InputError(f"{path} is the labelling page, which holds no answers. Import the file that it saves.")
    if path.suffix.lower() != ".json":
        return read_sheet(desk.con, path, desk.form.questions)
    read = page.read_saved if page.is_saved_from_page(document := read_json(path)) else label_studio.read_export
    return read(path, document, desk.form.questions)


def _signed(path: Path, returned: Returned, rater: str | None, *, final: bool) -> Returned:
    """The responses under the name that the labels file is to give their rater."""
    if rater and len(people := {same_person(response.rater) for response in returned.responses} - {""}) > 1:
        raise InputError(f"{path} holds the answers of {len(people)} people, so --rater cannot name them.")
    if (not final) in {r.label_id.endswith(blinding.FOR_RULING) for r in returned.responses if r.label_id}:
        raise InputError(
            f"{path} is a rater's file, not a lead's. Import it without --final; `labels export --disagreements` "
            "writes the file for rulings."
            if final
            else f"{path} holds a lead's rulings. Import it by itself, with --final."
        )
    names = [(rater or response.rater).strip() for response in returned.responses]
    if any(name.lower().endswith(RULED_BY) for name in names):
        raise InputError(f"{path}: a name that ends in {RULED_BY.strip()} is kept for rulings. Pass --rater NAME.")
    signed = (name + RULED_BY if final and name else name for name in names)
    return replace(returned, responses=[replace(r, rater=n) for r, n in zip(returned.responses, signed, strict=True)])


def _keep_last_saved(files: Sequence[Returned]) -> None:
    """Of several files that one person saved from a page, the one with an answer's latest change speaks for it."""
    latest: dict[tuple[str, str, str], int] = {}
    for response in (response for returned in files for response in returned.responses):
        if response.revision:
            key = (same_person(response.rater), response.label_id, response.revision[0])
            latest[key] = max(latest.get(key, 0), response.revision[1])
    for returned in files:
        kept = [
            r
            for r in returned.responses
            if not r.revision or r.revision[1] == latest[same_person(r.rater), r.label_id, r.revision[0]]
        ]
        returned.left_out["tasks that a later save has changed"] += len(returned.responses) - len(kept)
        returned.responses = kept


def _asked(desk: AnyDesk, path: Path, returned: Returned) -> list[Question]:
    """The questions that have a column. A criterion that was added after the export never had one."""
    asked, forms = desk.form.questions, {blinding.parts(response.label_id)[1] for response in returned.responses}
    lacking = [q for q in asked if any(q.criterion not in response.cells for response in returned.responses)]
    on_form = desk.lock.questions.on_form
    if cut := [q for q in lacking if lacking == asked or any(on_form(form, q.criterion) for form in forms)]:
        raise InputError(
            *(f"{path} has no column {q.header!r}. Restore it, or name the sheet's own instrument." for q in cut)
        )
    return [q for q in asked if q not in lacking]


def _labels(desk: AnyDesk, path: Path, returned: Returned) -> Iterator[tuple[str, Unit, Vote, Label]]:
    """The answers that count. What does not is noted in `returned`."""
    suite, wordings, responses = desk.suite, desk.lock.questions, returned.responses
    keys = {response.label_id[:KEY_LENGTH] for response in responses}
    if not (known := desk.resolve(keys, desk.name)) and responses:
        owner = next((other for other in suite.config.instruments if desk.resolve(keys, other)), None)
        hint = f"It was exported for {owner!r}." if owner else "Check the suite and the instrument."
        raise InputError(f"{path}: no {LABEL_ID} in it belongs to {desk.name!r} of {suite.name}. {hint}")
    values = {q: desk.read_cells([r.cells[q.criterion] for r in responses], q) for q in _asked(desk, path, returned)}
    for response in responses:
        shown, form = blinding.parts(response.label_id)
        answers = {q: said for q, read in values.items() if (said := read[response.cells[q.criterion]]) != ""}
        if not answers:
            returned.left_out["comments without a score"] += bool(response.comment.strip())
        elif not response.label_id or not response.rater:
            fault = "it has no rater. Pass --rater NAME" if response.label_id else f"restore its {LABEL_ID}"
            returned.problems.append(f"{response.place}: {fault}.")
        elif not (found := known.get(response.label_id[:KEY_LENGTH])):
            returned.left_out["tasks of another suite or instrument, or of removed outputs"] += 1
        elif found.shown != shown:
            returned.left_out["tasks whose output has changed since the export"] += 1
        else:
            comment = response.comment.replace("\r\n", "\n").replace("\r", "\n").strip()
            for question, value in answers.items():
                criterion = question.criterion
                if (wording := wordings.on_form(form, criterion)) not in wordings.accepted(criterion):
                    returned.left_out[_OTHER_QUESTION.format(suite=suite.name)] += 1
                elif value is None:
                    fault = desk.not_an_answer(response.cells[criterion] or "", question)
                    returned.problems.append(f"{response.place}: {fault}")
                else:
                    vote = Vote(found.subject, response.rater, criterion, wording)
                    yield response.place, found.unit, vote, Label(value, comment)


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
