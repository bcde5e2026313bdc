"""Label Studio: tasks and their labelling config out, its JSON export in."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from eval_assets.errors import InputError
from eval_assets.labelling.form import COMMENT, LABEL_ID, RATER, RATERS_SAID, Form, Question, Task
from eval_assets.labelling.returned import Response, Returned
from eval_assets.readers.documents import expecting
from eval_assets.suite import slug

Json = dict[str, Any]


def _control(question: Question) -> str:
    return f"score_{slug(question.criterion)}"


def _variable(heading: str) -> str:
    return heading if heading in ("input", "context", "output") else f"shown_{slug(heading)}"


def _title(heading: str, form: Form) -> str:
    """Only our own headings are sure to hold no `$`."""
    words = heading if heading in (*form.judged, RATERS_SAID) else slug(heading)
    return words[:1].upper() + words[1:]


def config(form: Form, headings: Sequence[str]) -> str:
    """Users' text reaches the page through each task's data, since Label Studio expands `$` in a config."""
    view = ElementTree.Element("View")

    def add(tag: str, parent: ElementTree.Element = view, **attributes: str) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, attributes)

    target = _variable(form.judged[0])
    add("Text", name="instructions", value="$instructions")
    for heading in headings:
        add("Header", value=_title(heading, form))
        add("Text", name=_variable(heading), value=f"${_variable(heading)}")
    for number, question in enumerate(form.questions, 1):
        add("Text", name=f"question_{number}", value=f"$question_{number}")
        if question.choices:
            choices = add("Choices", name=_control(question), toName=target, choice="single-radio", showInline="true")
            for choice in question.choices:
                add("Choice", choices, value=choice)
        else:
            low, high = (f"{end:.15g}" for end in question.scale.bounds)
            add("Number", name=_control(question), toName=target, min=low, max=high, step="any")
    add("TextArea", name=COMMENT, toName=target, placeholder="Comment (optional)", maxSubmissions="1")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def write_tasks(path: Path, form: Form, tasks: Sequence[Task], rater: str) -> None:
    """Without a `rater`, each Label Studio account is one."""
    asked = {f"question_{number}": q.wording(form.better) for number, q in enumerate(form.questions, 1)}
    shared = {"instructions": " ".join(form.guidance), **asked}
    shared |= {RATER: rater} if rater else {}
    data = (
        {LABEL_ID: t.label_id, **{_variable(h): text for h, text in t.plain_texts.items()}, **shared} for t in tasks
    )
    path.write_text(json.dumps([{"data": entry} for entry in data], ensure_ascii=False, indent=1), encoding="utf-8")


def _account(annotation: Json) -> str:
    person = annotation["completed_by"]
    return (person.get("email") or f"user-{person['id']}") if isinstance(person, dict) else f"user-{person}"


def _answers(annotation: Json) -> dict[str, str]:
    """The text of each control's value. Several choices at once stay joined, and are then refused as a score."""
    answers = {}
    for result in annotation.get("result") or ():
        value = result.get("value") or {}
        given = next((value[kind] for kind in ("choices", "number", "rating", "text") if kind in value), "")
        answers[result.get("from_name")] = "\n".join(map(str, given)) if isinstance(given, list) else str(given)
    return answers


def read_export(path: Path, document: Any, questions: list[Question]) -> Returned:
    """Each person's latest annotation of a task is their vote."""
    returned = Returned()
    latest: dict[tuple[str, str], tuple[tuple[str, int], Response]] = {}
    accounts: dict[str, set[str]] = defaultdict(set)
    with expecting(path, "a Label Studio export in its JSON format (not JSON-MIN)"):
        for number, task in enumerate(document, 1):
            data, annotations = task["data"], task.get("annotations") or ()
            returned.left_out["predictions"] += len(task.get("predictions") or ())
            returned.left_out["drafts"] += len(task.get("drafts") or ())
            for annotation in annotations:
                if annotation.get("was_cancelled"):
                    returned.left_out["cancelled annotations"] += 1
                    continue
                account, answers = _account(annotation), _answers(annotation)
                label_id, rater = str(data.get(LABEL_ID) or f"task {number}"), data.get(RATER) or account
                accounts[rater].add(account)
                cells = {question.criterion: answers.get(_control(question)) for question in questions}
                place = f"{path}, task {task.get('id', number)}"
                when = (annotation.get("updated_at") or annotation.get("created_at") or "", annotation.get("id") or 0)
                if earlier := latest.get((label_id, account)):
                    returned.left_out["earlier annotations by the same person"] += 1
                if not earlier or when > earlier[0]:
                    latest[label_id, account] = when, Response(place, label_id, rater, cells, answers.get(COMMENT, ""))
    for rater, people in accounts.items():
        if len(people) > 1:
            raise InputError(
                f"{path}: the tasks of {rater!r} were annotated by {', '.join(sorted(people))}. "
                f"Remove `{RATER}` from the tasks' data, so that each account is a rater."
            )
    returned.responses = [response for _, response in latest.values()]
    return returned
