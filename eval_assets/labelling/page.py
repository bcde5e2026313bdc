"""The offline labelling page, and the file of answers that it saves."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from eval_assets.causes import Cause
from eval_assets.conversations import graded_turns
from eval_assets.display.rendering import templates
from eval_assets.errors import InputError
from eval_assets.labelling.form import RATERS_SAID, Form, Question, Task
from eval_assets.labelling.returned import Response, Returned
from eval_assets.readers.text import same_person
from eval_assets.store.hashing import value_hash

FORMAT = "eval-assets labels 1"
_SKIP = {Cause.NOT_APPLICABLE.value: "n"}
_KEYS = {"pass": "p", "fail": "f", "A": "a", "B": "b", "tie": "t", "0.5": "5", "10": "0", **_SKIP}


def _keys(question: Question) -> dict[str, str]:
    """The key for each choice. Empty where they cannot each have their own, so that a number is typed."""
    keys = {choice: _KEYS.get(choice, choice) for choice in question.choices}
    return keys if len({key for key in keys.values() if len(key) == 1}) == len(keys) else {}


def write_page(path: Path, form: Form, tasks: Sequence[Task], rater: str, stem: str) -> None:
    """`stem` begins the name of each file that the page saves."""
    script = files(__package__).joinpath("page.js").read_text(encoding="utf-8")
    criteria = [question.criterion for question in form.questions]
    settings = {
        "format": FORMAT,
        "rater": rater,
        "person": value_hash(same_person(rater))[:16],
        "page": value_hash([task.label_id for task in tasks])[:16],
        "stem": stem,
        "subject": form.subject.capitalize(),
        "questions": [{"criterion": q.criterion, "low": q.scale.low, "high": q.scale.high} for q in form.questions],
        "tasks": [{"id": task.label_id, "asks": [*map(criteria.index, task.only or criteria)]} for task in tasks],
    }
    page = templates().get_template("labelling/page.html")
    page.stream(
        form=form,
        tasks=tasks,
        rater=rater,
        keys=[*map(_keys, form.questions)],
        RATERS_SAID=RATERS_SAID,
        only_skip=_SKIP,
        graded_turns=graded_turns,
        settings=settings,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    ).dump(str(path), encoding="utf-8")


class _Answer(BaseModel, coerce_numbers_to_str=True):
    label_id: str
    scores: dict[str, str | None]
    comment: str = ""
    copy_: str = Field("", alias="copy")
    changed: int = 0


class _Saved(BaseModel):
    rater: str
    answers: list[_Answer]


def is_saved_from_page(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def read_saved(path: Path, document: Any, questions: Sequence[Question]) -> Returned:
    try:
        saved = _Saved.model_validate(document)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{path} is not as the labelling page saved it, at {where}. Have it saved again.") from None
    asked = {question.criterion for question in questions}
    others = sum(bool(score) for answer in saved.answers for name, score in answer.scores.items() if name not in asked)
    return Returned(
        [
            Response(
                f"{path}, answer {number}",
                answer.label_id,
                saved.rater,
                {question.criterion: answer.scores.get(question.criterion) for question in questions},
                answer.comment,
                (answer.copy_, answer.changed) if answer.copy_ else None,
            )
            for number, answer in enumerate(saved.answers, 1)
        ],
        Counter({"answers to a question that is no longer asked": others}),
    )
